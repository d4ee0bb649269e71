// The queue of a relay whose gateway went away. To print the dump for a release that is built in DIR:
//   node test/store/formats/relay.js DIR
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { hook, logs } from '../../server/requests.js';
import { tempDir } from '../../support/cli.js';
import { printDump } from './mid-turn.js';

export const RELAY_KEY = 'the-key-of-the-relay';
/** When the last entry was queued. */
export const QUEUED_AT = Date.parse('2026-12-01T12:00:00Z');

async function dump(dir) {
  const dist = pathToFileURL(join(dir, 'dist/'));
  const { startSidecar } = await import(new URL('index.js', dist));
  const { now } = Date;
  let offsetMs = QUEUED_AT - 13 * 3_600_000 - now();
  Date.now = () => now() + offsetMs;

  let isUp = true;
  const gateway = createServer((_, response) => response.writeHead(isUp ? 200 : 503).end('{"rejected":0}'));
  await once(gateway.listen(0, '127.0.0.1'), 'listening');
  const data_dir = tempDir();
  const relay = await startSidecar({
    ...{ data_dir, hash_key: RELAY_KEY, relay_url: `http://127.0.0.1:${gateway.address().port}` },
    ...{ http_addr: '127.0.0.1:0', grpc_addr: 'off', ops_addr: 'off', log_level: 'silent' },
  });
  const headers = { 'content-type': 'application/json' };
  const post = (path, json) => fetch(relay.url + path, { method: 'POST', headers, body: JSON.stringify(json) });
  async function begin(session_id, expire_after) {
    await post('/v1/runs', {
      session_id,
      checks: ['tests'],
      labels: { workload: session_id.replace('-', ', ') },
      expire_after,
    });
    await post('/v1/hooks', hook(session_id, 'UserPromptSubmit'));
  }
  async function end(session_id, exit_code) {
    await post('/v1/logs', logs([session_id]));
    for (const name of ['Stop', 'SessionEnd']) await post('/v1/hooks', hook(session_id, name));
    await post('/v1/runs/exit', { session_id, exit_code: 0 });
    await post('/v1/outcomes', { session_id, check: 'tests', exit_code });
  }

  await begin('tail-expired');
  await begin('tail-stored', '48h');
  await post('/v1/flush', {});
  isUp = false;
  await end('tail-expired', 0);
  await end('tail-stored', 0);
  await begin('whole-expired');
  await end('whole-expired', 1);
  offsetMs = QUEUED_AT - now();
  await sleep(2000);
  await begin('whole-stored');
  await end('whole-stored', 0);
  await relay.close();
  gateway.close();
  await printDump(dist, join(data_dir, 'vitals.db'));
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) await dump(process.argv[2]);
