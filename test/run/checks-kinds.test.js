import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { describeWithOutput } from '#dist/run/checks/describe.js';
import { runCheck } from '#dist/run/checks/run-check.js';
import { isAlive, shell, writeFiles } from '../support/checks.js';
import { tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';

const SHA256_OF_ABC = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';

function run(check, dir = tempDir(), cancel = new AbortController().signal) {
  return runCheck({ name: 'it', timeoutMs: 60_000, ...check }, { dir, env: { PATH: process.env.PATH } }, cancel);
}
const command = (text, more) => ({ kind: 'command', command: text, ...more });
const file = (path, sha256) => ({ kind: 'file', path, sha256 });

test("a command's status is the result, and a failure keeps the end of its output", async () => {
  assert.equal((await run(command('true'))).exitCode, 0);
  const { exitCode, output } = await run(command('seq 100000; exit 3'));
  assert.equal(exitCode, 3);
  assert.ok(output.endsWith('\n100000\n') && output.length <= 4000);
});

test('a script fails at its first failing line', async () => {
  assert.equal((await run(command('false\ntrue'))).exitCode, 1);
});

test('a command that is missing, crashes or has no workspace has failed', async () => {
  const missing = await run(command('no-such-program'));
  assert.equal(missing.exitCode, 127);
  assert.match(missing.output, /no-such-program.*not found/);
  assert.equal((await run(command('kill -KILL $$'))).exitCode, 137);
  const homeless = await run(command('true'), join(tempDir(), 'gone'));
  assert.equal(homeless.exitCode, 126);
  assert.match(homeless.cause, /^could not run: .*ENOENT/);
});

test('the time limit kills the whole process group, also what ignores SIGTERM', async () => {
  const dir = tempDir();
  const result = await run(command('trap "" TERM; sleep 600 & echo $! > pid; wait', { timeoutMs: 2000 }), dir);
  assert.deepEqual([result.exitCode, result.cause], [124, 'did not finish in 2s']);
  await eventually(() => assert.equal(isAlive(join(dir, 'pid')), false));
});

test('a server that a passing command leaves behind is stopped, and does not hold the check open', async () => {
  const dir = tempDir();
  assert.equal((await run(command('sleep 600 & echo $! > pid'), dir)).exitCode, 0);
  await eventually(() => assert.equal(isAlive(join(dir, 'pid')), false));
});

test('a daemon that has left the group does not hold the check open', async (t) => {
  const dir = tempDir();
  const script = `const d = child_process.spawn("sleep", ["600"], {detached: true, stdio: "inherit"}); d.unref(); fs.writeFileSync("pid", String(d.pid))`;
  t.after(() => process.kill(Number(readFileSync(join(dir, 'pid'), 'utf8'))));
  assert.equal((await run(command(`node -e '${script}'`), dir)).exitCode, 0);
});

test('a cancelled check fails without running', async () => {
  const dir = tempDir();
  const { exitCode, cause } = await run(command('touch ran'), dir, AbortSignal.abort('SIGTERM'));
  assert.deepEqual([exitCode, cause, existsSync(join(dir, 'ran'))], [125, 'cancelled by SIGTERM', false]);
});

test('a file passes when it is there and not empty, and gives its digest', async () => {
  const { exitCode, digest } = await run(file('a b/c.txt'), writeFiles({ 'a b/c.txt': 'abc' }));
  assert.deepEqual([exitCode, digest], [0, SHA256_OF_ABC]);
});

test('a missing or empty file, a folder, a pipe and a wrong digest each fail with their cause', async () => {
  const dir = writeFiles({ empty: '', 'folder/abc': 'abc', other: 'abd' });
  shell(dir, 'mkfifo pipe');
  const causeOf = async (...args) => (await run(file(...args), dir)).cause;
  assert.equal(await causeOf('absent'), 'absent does not exist');
  assert.equal(await causeOf('empty'), 'empty is empty');
  assert.equal(await causeOf('folder'), 'folder is not a regular file');
  assert.equal(await causeOf('pipe'), 'pipe is not a regular file');
  assert.match(await causeOf('other', SHA256_OF_ABC), /^other has the SHA-256 a52d159f/);
  assert.equal(await causeOf('folder/abc', SHA256_OF_ABC), undefined);
});

test("a command's output can neither drive the terminal nor begin a line with a CI directive", async () => {
  const result = await run(command(String.raw`printf '\033[31mred\033[0m\r::error::x\n\007'; exit 1`));
  assert.deepEqual(describeWithOutput(result).slice(1), ['  | red', '  | ::error::x', '  | \uFFFD']);
});
