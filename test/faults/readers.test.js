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

  for (const url of [`${sidecar.opsUrl}/metrics`, `${sidecar.url}/v1/sessions?limit=1000`]) {
    const { hostname, port, host, pathname, search } = new URL(url);
    const read = () => fetch(url).then(async (reply) => [reply.status, await reply.text()]);
    const socket = connect(port, hostname).on('error', () => {});
    t.after(() => socket.destroy());
    socket.write(`GET ${pathname}${search} HTTP/1.1\r\nHost: ${host}\r\n\r\n`.repeat(100));
    await eventually(async () => assert.match(`${await read()}`, /^503,.*replies not yet read.*16 MiB/), PATIENT);
    await assertUnharmed(sidecar);
    socket.destroy();
    await eventually(async () => assert.equal((await read())[0], 200), PATIENT);
  }
});
