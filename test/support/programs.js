// Runs the outside programs that test the deployment kit. Each sees only PATH and a throw-away home,
// so that none can find a kubeconfig, a credential or an engine of the person who runs the tests.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { tempDir } from './cli.js';

const start = (program, args, { env, ...options } = {}) =>
  spawn(program, args, { ...options, env: { PATH: process.env.PATH, HOME: tempDir(), ...env } });

export async function attempt(program, args, { input, ...options } = {}) {
  const child = start(program, args, options);
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

/** Resolves to the standard output of a program that must succeed. */
export async function succeed(program, args, options) {
  const { code, stdout, stderr } = await attempt(program, args, options);
  assert.equal(code, 0, `${program} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout;
}

/** Starts a server, until the test ends. Resolves to a function that returns its output, or throws if it has exited. */
export async function startServer(t, program, args, options) {
  const child = start(program, args, options);
  await once(child, 'spawn');
  const closed = once(child, 'close');
  t.after(() => {
    child.kill('SIGKILL');
    return closed;
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (chunk) => {
      output += chunk;
    });
  }
  return () => {
    assert.equal(child.exitCode, null, `${program} exited:\n${output}`);
    return output;
  };
}
