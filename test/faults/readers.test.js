import assert from 'node:assert/strict';
import { once } from 'node:events';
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

  const { hostname, port, host } = new URL(sidecar.opsUrl);
  const get = (header = '') => `GET /metrics HTTP/1.1\r\nHost: ${host}\r\n${header}\r\n`;
  async function askForMuch() {
    const socket = connect(port, hostname).on('error', () => {});
    t.after(() => socket.destroy());
    socket.write(get().repeat(99) + get('Connection: close\r\n'));
    await once(socket, 'readable');
    return socket;
  }

  const hoarder = await askForMuch();
  await assertUnharmed(sidecar);
  hoarder.destroy();
  await eventually(async () => {
    const replies = (await (await askForMuch()).toArray()).join('');
    const refused = replies.match(/replies not yet read have reached their limit of 16 MiB/g).length;
    assert.equal(replies.match(/HTTP\/1.1 200/g).length, 100 - refused);
    assert.equal(Math.ceil(replies.length / 2 ** 20), 16);
  }, PATIENT);
});
