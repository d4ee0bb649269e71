// The ways in which a run ends badly.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isAlive, writeFiles } from '../support/checks.js';
import { ASKS_PERMISSION, prepareClaude } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { bash, prompt } from '../support/model-stub.js';
import { MAKES_REPORT, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const HANGS = { allow: ['Bash'], plans: { main: [bash(`sh -c 'echo $$ > pid; exec sleep 100'`)] } };
const PASSES = ['--check', 'passes=true'];
const toolStarted = ({ cwd }) => eventually(() => assert.ok(isAlive(join(cwd, 'pid'))));

for (const [mode, args] of [
  ['with hooks', []],
  ['under --bare', ['--bare']],
]) {
  test(`${mode}, an API error fails the run though its checks pass`, async (t) => {
    const plans = { main: [{ status: 401, error: 'authentication_error' }] };
    const claude = await prepareClaude(t, { plans, env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
    assert.equal(verdictOf(await startRun(claude, { flags: PASSES, args }).done), '11 failed authentication_failed');
  });

  test(`${mode}, a turn cut off by --max-turns fails the run, also when the model had spoken`, async (t) => {
    const claude = await prepareClaude(t, {
      allow: ['Bash'],
      plans: { main: [{ ...bash('true'), say: 'Looking.' }, bash('true')] },
    });
    const result = await startRun(claude, { flags: PASSES, args: [...args, '--max-turns', '1'] }).done;
    assert.equal(verdictOf(result), `11 failed ${args.length === 0 ? 'max_turns' : 'ended_mid_turn'}`);
  });

  test(`${mode}, denied tools are named, and --require-checks fails a run with no check`, async (t) => {
    const claude = await prepareClaude(t, { plans: { main: [bash('touch x')] } });
    const result = await startRun(claude, { flags: ['--require-checks'], args }).done;
    assert.equal(verdictOf(result), '12 outcome_unknown no_checks');
    assert.match(result.stderr, /Denied +Bash\n/);
  });
}

for (const [signal, code] of [
  ['SIGTERM', 143],
  ['SIGINT', 130],
]) {
  test(`${signal} reaches the agent, ends its tool and is still reported`, async (t) => {
    const claude = await prepareClaude(t, HANGS);
    const run = startRun(claude, { flags: PASSES });
    await toolStarted(claude);
    run.child.kill(signal);
    assert.equal(verdictOf(await run.done), `${code} failed ${code === 143 ? 'terminated' : 'cancelled'}`);
    assert.equal(isAlive(join(claude.cwd, 'pid')), false);
  });
}

test('under --bare, SIGINT during a model request does not read as a finished turn', async (t) => {
  const claude = await prepareClaude(t, { plans: { main: [{ delayMs: 100_000 }] } });
  const run = startRun(claude, { args: ['--bare'] });
  await eventually(() => assert.equal(claude.model.requests.length, 1));
  run.child.kill('SIGINT');
  assert.equal(verdictOf(await run.done), '130 failed cancelled');
});

test('a run fails when the breaker stops a background subagent, though the main agent then replies', async (t) => {
  const main = [
    { tools: [['Agent', { description: 'loop', prompt: prompt('loop'), subagent_type: 'general-purpose' }]] },
  ];
  const loop = Array.from({ length: 500 }, (_, step) => ({ ...bash(`echo ${step}`), delayMs: 300 }));
  const claude = await prepareClaude(t, { allow: ['Bash', 'Agent'], plans: { main, loop } });
  const sidecar = await startSidecar(t, { env: { VITALS_BUDGET_USD: '0.05', VITALS_BUDGET_ENFORCE: 'true' } });
  const run = startRun(claude, { env: { VITALS_URL: sidecar.url } });
  assert.equal(verdictOf(await run.done), '11 failed budget_exceeded');
});

test('a signal also ends an agent behind a wrapper that does not pass it on', async (t) => {
  const claude = await prepareClaude(t, HANGS);
  const run = startRun(claude, { command: ['sh', '-c', 'claude "$@"; exit', 'sh', '-p', prompt('main')] });
  await toolStarted(claude);
  run.child.kill('SIGTERM');
  assert.equal(verdictOf(await run.done), '143 failed terminated');
  assert.equal(isAlive(join(claude.cwd, 'pid')), false);
});

test('a hang before the first event shows as never_started, and the deadline ends it by force', async (t) => {
  const claude = await prepareClaude(t);
  const command = ['sh', '-c', 'trap "" TERM; sleep 100 & echo $! > pid; wait'];
  const flags = ['--stall-after', '500ms', '--deadline', '4s'];
  const { code, report } = await startRun(claude, { flags, command }).done;
  assert.deepEqual([code, report.run.agent_exit_code], [124, 137]);
  assert.deepEqual(report.run.at_deadline, { state: 'stalled', reason: 'never_started' });
  await eventually(() => assert.equal(isAlive(join(claude.cwd, 'pid')), false));
});

test('the deadline covers the checks too', async (t) => {
  const claude = await prepareClaude(t);
  const flags = ['--deadline', '2s', '--check', 'slow=sleep 100'];
  const { code, report } = await startRun(claude, { flags, command: ['true'] }).done;
  assert.deepEqual([code, report.run.checks[0].cause], [124, 'cancelled by the deadline']);
});

test('a command that is missing, or that exits 0 with no turn, does not pass', async (t) => {
  const claude = await prepareClaude(t);
  const missing = await startRun(claude, { flags: PASSES, command: ['no-such-agent'] }).done;
  assert.match(missing.stderr, /cannot start no-such-agent \(ENOENT\)/);
  for (const result of [missing, await startRun(claude, { flags: PASSES, command: ['true'] }).done]) {
    assert.equal(verdictOf(result), '13 stalled never_started');
  }
});

test("the agent's non-zero exit is kept when the verdict is complete", async (t) => {
  const command = ['sh', '-c', 'claude "$@"; exit 3', 'sh', '-p', 'hello'];
  const result = await startRun(await prepareClaude(t), { flags: PASSES, command }).done;
  assert.deepEqual([result.code, result.report.run.agent_exit_code], [20, 3]);
});

test('a mistake in the checks stops the run before the agent starts', async (t) => {
  const claude = await prepareClaude(t);
  writeFiles({ 'checks.yaml': 'checks:\n  a: { comand: x }' }, claude.cwd);
  assert.match(verdictOf(await startRun(claude, { flags: ['--checks', 'checks.yaml'] }).done), /^2 .*checks\.yaml:2:8/);
  assert.equal(claude.model.requests.length, 0);
});

test('a run whose sidecar is lost midway is judged locally, and says so', async (t) => {
  const sidecar = await startSidecar(t);
  const main = [bash(`kill -KILL ${sidecar.child.pid}; echo done > report.md`)];
  const claude = await prepareClaude(t, { allow: ['Bash'], plans: { main } });
  const { code, stderr } = await startRun(claude, { flags: MAKES_REPORT, env: { VITALS_URL: sidecar.url } }).done;
  assert.equal(code, 0);
  assert.match(stderr, /complete \(verified\).*has not heard.*cannot reach the sidecar.*passed {2}report/s);
});

test('a sidecar that restarts during the checks still gets their results', async (t) => {
  const first = await startSidecar(t);
  const claude = await prepareClaude(t);
  const flags = ['--check', `restart=kill -KILL ${first.child.pid}`];
  const run = startRun(claude, { flags, env: { VITALS_URL: first.url } });
  await eventually(() => assert.equal(first.child.signalCode, 'SIGKILL'));
  await startSidecar(t, { dataDir: first.dataDir, env: { VITALS_HTTP_ADDR: new URL(first.url).host } });
  assert.equal(verdictOf(await run.done), '0 complete verified');
});

test('the job summary is appended to, stays in a code block, and has no path, output or raw id', async (t) => {
  const claude = await prepareClaude(t);
  const checks = 'checks:\n  page: { file: "a\\n```\\n<img src=x>" }\n  log: { command: echo OUTPUT; false }';
  writeFiles({ 'checks.yaml': checks, 'summary.md': 'earlier' }, claude.cwd);
  const path = join(claude.cwd, 'summary.md');
  const id = randomUUID();
  const flags = ['--checks', 'checks.yaml', '--check', `${id}=false`];
  const { stderr } = await startRun(claude, { flags, args: ['--session-id', id], env: { GITHUB_STEP_SUMMARY: path } })
    .done;
  const summary = readFileSync(path, 'utf8');
  assert.match(summary, /^earlier\n### Claude Vitals: outcome_missing \(check_failed\)\n\n( {4}.*\n)+$/);
  for (const text of ['<img src=x>', 'OUTPUT', claude.cwd, id])
    assert.deepEqual([stderr.includes(text), summary.includes(text)], [true, false], text);
});

test('in a terminal, the agent keeps the keyboard', async (t) => {
  const claude = await prepareClaude(t, { plans: { main: [bash('echo done > report.md')] } });
  const words = ['node', CLI, 'run', '--embedded', ...MAKES_REPORT, '--', 'claude', prompt('main')];
  claude.launch('sh', '-c', '"$@"; echo "exit=$?"; sleep 100', 'sh', ...words);
  await claude.sees(ASKS_PERMISSION);
  await claude.answer('Enter');
  await claude.sees(/CANARY-REPLY/);
  await claude.type('/exit');
  await claude.sees(/complete \(verified\).*exit=0/s);
});
