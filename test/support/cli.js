import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const SCRATCH = mkdtempSync(join(tmpdir(), 'vitals-test-'));
process.on('exit', () => rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 3 }));

/** A new empty directory, which is removed when the test file ends. */
export function tempDir() {
  return mkdtempSync(join(SCRATCH, 'dir-'));
}

/** Starts the built CLI. It inherits only PATH, and has a throw-away home unless `env` names one. */
export function spawnCli(args, { env, cli = CLI, ...options } = {}) {
  return spawn(process.execPath, [cli, ...args], {
    ...options,
    env: { PATH: process.env.PATH, HOME: tempDir(), ...env },
  });
}

export async function runCli(args, { env, cwd, input, timeoutMs = 120_000 } = {}) {
  const child = spawnCli(args, { env, cwd, timeout: timeoutMs, killSignal: 'SIGKILL' });
  // A command may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}
