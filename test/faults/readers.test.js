import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { test } from 'node:test';
import { eventually } from '../support/eventually.js';
import { assertUnharmed, inParallel, PATIENT, startProbed } from './rig.js';

const NAMES = Array.from({ length: 8 }, (_, i) => `label${i}`);
const env = { VITALS_LABEL_NAMES: `${NAMES}`, VITALS_LABELS: `${NAMES.map((name) => `${name}=${'x'.repeat(128)}`)}` };

test('readers that ask for much and read nothing are refused by name, and their share comes back', async (t) => {
  const sidecar = await startProbed(t, { env });
  const wait = { hook_event_name: 'PermissionRequest', tool_name: 'Bash' };
  await inParallel(300, (i) => sidecar.post('/v1/hooks', { session_id: `session-${i}`, ...wait }));

  const urls = [`${sidecar.opsUrl}/metrics`, `${sidecar.url}/v1/sessions?limit=1000`];
  const readAll = () => Promise.all(urls.map((url) => fetch(url).then(async (r) => `${r.status} ${await r.text()}`)));
  const { hostname, port, host } = new URL(sidecar.opsUrl);
  const sockets = [];
  const hangUp = () => sockets.splice(0).map((socket) => socket.destroy());
  t.after(hangUp);
  // The kernel takes a few MiB off our hands for each connection, so one is not enough.
  await eventually(async () => {
    sockets.push(connect(port, hostname).on('error', () => {}));
    sockets.at(-1).write(`GET /metrics HTTP/1.1\r\nHost: ${host}\r\n\r\n`.repeat(100));
    for (const answer of await readAll())
      assert.match(answer.slice(0, 200), /^503 .*replies not yet read.*limit of \d+ MiB/);
  }, PATIENT);
  await assertUnharmed(sidecar);
  hangUp();
  await eventually(async () => assert.ok((await readAll()).every((answer) => answer.startsWith('200'))), PATIENT);
});
