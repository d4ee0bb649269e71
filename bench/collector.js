import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { tempDir } from '../test/support/cli.js';
import { startBackend } from './rig.js';

export const NO_COLLECTOR =
  spawnSync('otelcol', ['--version']).error && 'otelcol is not on the PATH; .ci/install/collector.sh builds it';

/** A real OpenTelemetry Collector. `drained` resolves when the backend has this many more requests. */
export async function startCollector(scope) {
  const { url: backend } = await startBackend(scope);
  // It does not say which port it was given, so it gets a loopback address of its own.
  const address = `127.${randomInt(1, 255)}.${randomInt(255)}.1:4318`;
  const child = spawn('otelcol', ['--config', fileURLToPath(new URL('collector.yaml', import.meta.url))], {
    env: { PATH: process.env.PATH, ADDRESS: address, DATA_DIR: tempDir(), BACKEND_URL: backend },
  });
  const closed = once(child, 'close');
  scope.after(() => child.kill('SIGKILL') && closed);
  let output = '';
  await new Promise((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      output += chunk;
      if (output.includes('Everything is ready')) resolve();
    });
    closed.then(() => reject(new Error(output)));
  });
  let sent = 0;
  async function drained(requests) {
    sent += requests;
    while (Number(await (await fetch(backend)).text()) < sent) await sleep(20);
  }
  return { url: `http://${address}`, child, drained };
}
