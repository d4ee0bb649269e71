import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { COMMIT, commitAll, isAlive, shell, writeFiles } from '../support/checks.js';
import { runCli, spawnCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';

const CHECKS = 'checks:\n  report: { file: report.md }\n  ran: { command: touch ran }\n';
const PIN = createHash('sha256').update(CHECKS).digest('hex');

test('verify reports to a sidecar', async (t) => {
  const sidecar = await startSidecar(t, { env: { VITALS_OUTCOME_TOKEN: 'outcome-secret' } });
  const env = { VITALS_URL: sidecar.url, VITALS_OUTCOME_TOKEN: 'outcome-secret' };

  async function finishedTurn() {
    const id = randomUUID();
    for (const hook_event_name of ['UserPromptSubmit', 'Stop']) {
      await sidecar.post('/v1/hooks', { session_id: id, hook_event_name });
    }
    const headers = { authorization: 'Bearer outcome-secret' };
    const read = async () => (await sidecar.post('/v1/sessions/lookup', { session_id: id }, headers)).body;
    return { id, read, input: JSON.stringify({ session_id: id, hook_event_name: 'Stop' }) };
  }

  await t.test('a failed check is explained to the person, and the sidecar gets no text', async () => {
    const { id, read } = await finishedTurn();
    const checks = ['--check', 'first=true', '--check', 'second=echo CANARY a=b; exit 3'];
    const { code, stdout } = await runCli(['verify', '--session-id', id, ...checks], { env });
    assert.equal(code, 10);
    assert.match(stdout, /^passed {2}first .*\nFAILED {2}second .*: exited with 3\n {2}\| CANARY a=b\n$/);
    const session = await read();
    assert.deepEqual([session.state, session.reason], ['outcome_missing', 'check_failed']);
    assert.doesNotMatch(JSON.stringify(session), /CANARY/);
    // The second check was declared before the first one passed.
    assert.ok(!session.evidence.some(({ name }) => name === 'complete'));
  });

  await t.test('passing checks complete the session, and never see our secrets', async () => {
    const { id, read } = await finishedTurn();
    const cwd = tempDir();
    const more = { OTEL_EXPORTER_OTLP_HEADERS: 'key=backend-secret', MINE: 'kept' };
    const args = ['verify', '--session-id', id, '--check', 'env=env > env.txt'];
    assert.equal((await runCli(args, { cwd, env: { ...env, ...more } })).code, 0);
    assert.equal((await read()).state, 'complete');
    const seen = readFileSync(join(cwd, 'env.txt'), 'utf8');
    assert.match(seen, /MINE=kept/);
    assert.doesNotMatch(seen, /-secret/);
  });

  await t.test('results that the sidecar refuses fail the step, after the checks have run', async () => {
    const { id, read } = await finishedTurn();
    const args = ['verify', '--url', sidecar.url, '--session-id', id, '--check', 'a=true'];
    const { code, stdout, stderr } = await runCli(args);
    assert.equal(code, 21);
    assert.match(stdout, /passed {2}a/);
    assert.match(stderr, /results were not reported: .*refused the request \(401\)/);
    assert.equal((await read()).reason, 'no_checks');
  });

  await t.test('a signal kills the running check, and fails it and those after it', async () => {
    const { id, read } = await finishedTurn();
    const cwd = tempDir();
    const checks = ['--check', 'slow=echo $$ > pid; sleep 600', '--check', 'next=true'];
    const child = spawnCli(['verify', '--session-id', id, ...checks], { cwd, env });
    await eventually(() => assert.ok(isAlive(join(cwd, 'pid'))));
    child.kill('SIGTERM');
    assert.deepEqual(await once(child, 'exit'), [143, null]);
    assert.equal(isAlive(join(cwd, 'pid')), false);
    assert.deepEqual(
      (await read()).checks.map(({ exit_code }) => exit_code),
      [125, 125],
    );
  });

  await t.test('as a hook, an edited or unpinned file runs nothing and leaves the outcome missing', async () => {
    for (const [pin, message] of [
      [['--sha256', PIN], /does not have the pinned SHA-256/],
      [[], /needs --sha256/],
    ]) {
      const { read, input } = await finishedTurn();
      const cwd = writeFiles({ 'checks.yaml': `${CHECKS}#`, 'report.md': 'x' });
      const result = await runCli(['verify', '--hook', '--checks', 'checks.yaml', ...pin], { cwd, env, input });
      assert.deepEqual([result.code, result.stderr, existsSync(join(cwd, 'ran'))], [0, '', false]);
      assert.match(JSON.parse(result.stdout).systemMessage, message);
      assert.equal((await read()).state, 'outcome_missing');
    }
  });

  await t.test("as a hook, it checks the project's folder and prints nothing on success", async () => {
    const { read, input } = await finishedTurn();
    const CLAUDE_PROJECT_DIR = writeFiles({ 'checks.yaml': CHECKS, 'report.md': 'x' });
    const args = ['verify', '--hook', '--checks', 'checks.yaml', '--sha256', PIN];
    const result = await runCli(args, { cwd: tempDir(), env: { ...env, CLAUDE_PROJECT_DIR }, input });
    assert.deepEqual(result, { code: 0, stdout: '', stderr: '' });
    assert.equal((await read()).state, 'complete');
  });
});

test('a usage error exits 2, but never as a hook, where 2 would block the agent', async () => {
  assert.equal((await runCli(['verify', '--check', 'tests='])).code, 2);
  const { code, stdout } = await runCli(['verify', '--hook', '--check', 'tests=']);
  assert.equal(code, 0);
  assert.match(JSON.parse(stdout).systemMessage, /must be NAME=COMMAND/);
});

test('without a session it only runs the checks, comparing with the commit that --base names', async () => {
  const cwd = writeFiles({ 'checks.yaml': 'checks:\n  patch:\n    git: { changed: a.txt }' });
  commitAll(cwd);
  shell(cwd, `git checkout -qb fix; echo a > a.txt; ${COMMIT}`);
  const { code, stderr } = await runCli(['verify', '--checks', 'checks.yaml', '--base', 'main'], { cwd });
  assert.equal(code, 0);
  assert.match(stderr, /not reported: no --session-id/);
});
