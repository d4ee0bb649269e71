// Runs that go wrong slowly, and runs that are cancelled.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isAlive } from '../support/checks.js';
import { CLI } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { bash, prompt } from '../support/model-stub.js';
import { MAKES_REPORT, prepareJob, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const run = (claude, plan, flags, more) =>
  startRun(claude, { flags, command: ['claude', '-p', prompt(plan)], ...more }).done;

test('--fail-on fails a run that looped, though it recovered and passed its check', async (t) => {
  const claude = await prepareJob(t);
  const flags = [...MAKES_REPORT, '--budget-usd', '5', '--fail-on', 'looping,over_budget', '--stop-on', 'stalled'];
  assert.equal(verdictOf(await run(claude, 'works', flags)), '0 complete verified');
  const result = await run(claude, 'stumbles', flags);
  assert.deepEqual([verdictOf(result), result.report.signals], ['19 complete verified', []]);
  assert.match(result.stderr, /Exit +19: the run raised looping\n/);
});

test('a call that a headless run denies by itself is no wait for a person, with the plugin or without', async (t) => {
  const denied = bash('touch file');
  const plans = { denied: [denied], besideSlowCall: [{ tools: [...denied.tools, ...bash('sleep 6').tools] }] };
  const claude = await prepareJob(t, { plans, allow: ['Bash(sleep:*)'] });
  for (const plan of Object.keys(plans)) {
    for (const withoutPlugin of [[], ['--claude-version', '2.1.290']]) {
      const result = await run(claude, plan, ['--stop-on', 'wait_unowned', ...withoutPlugin]);
      assert.equal(verdictOf(result), '0 outcome_unknown no_checks', `${plan} ${withoutPlugin}: ${result.stderr}`);
      assert.equal(existsSync(join(claude.cwd, 'file')), false);
    }
  }
});

test('--stop-on ends a loop with 19', async (t) => {
  const { code, stderr } = await run(await prepareJob(t), 'loops', ['--stop-on', 'looping']);
  assert.equal(code, 19);
  assert.match(stderr, /--stop-on looping ended the agent/);
});

test('--stop-on ends a stall with 13, and the tool with it', async (t) => {
  const claude = await prepareJob(t);
  const { code, report } = await run(claude, 'hangs', ['--stop-on', 'stalled', '--stall-after', '10s']);
  assert.deepEqual([code, report.run.at_stop], [13, { state: 'stalled', reason: 'tool' }]);
  assert.equal(isAlive(join(claude.cwd, 'pid')), false);
});

test('--stop-on ends a program that never starts Claude Code', async (t) => {
  const flags = ['--program', '--stop-on', 'stalled', '--stall-after', '1s'];
  const result = await startRun(await prepareJob(t), { flags, command: ['sleep', '100'] }).done;
  assert.deepEqual([verdictOf(result), result.report.run.stopped_on], ['13 stalled never_started', 'stalled']);
});

test('a run enforces its own budget with no hooks, and a resumed one can be given more', async (t) => {
  const tokens = { VITALS_TOKEN: 'ingest', VITALS_OUTCOME_TOKEN: 'outcome' };
  const [sidecar, claude] = await Promise.all([startSidecar(t, { env: tokens }), prepareJob(t)]);
  const env = { ...tokens, VITALS_URL: sidecar.url };
  const limit = (usd) => ['--budget-usd', usd];
  const first = await run(claude, 'spends', limit('0.03'), { env, args: ['--bare'] });
  assert.deepEqual([first.code, first.report.run.stopped_on], [19, 'over_budget']);

  const args = ['--resume', first.report.run.session_id];
  const unentitled = await run(claude, 'works', limit('50'), { env: { ...env, VITALS_OUTCOME_TOKEN: '' }, args });
  assert.deepEqual([unentitled.report.run.reported, /VITALS_OUTCOME_TOKEN/.test(unentitled.stderr)], [false, true]);
  assert.equal((await run(claude, 'works', limit('0.03'), { env, args })).code, 19);
  assert.equal(
    verdictOf(await run(claude, 'works', [...limit('50'), ...MAKES_REPORT], { env, args })),
    '0 complete verified',
  );
});

const inShell = (claude, script, plan) =>
  claude.start('bash', [
    '-c',
    script,
    'bash',
    'node',
    CLI,
    'run',
    '--embedded',
    '--json',
    'report.json',
    '--',
    'claude',
    '-p',
    prompt(plan),
  ]);
const reportIn = ({ cwd }) => JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8'));

test('a signal that reaches only the shell of the step ends the agent, and the run still reports', async (t) => {
  const claude = await prepareJob(t);
  // As npx would, a second shell stands between the two.
  const step = inShell(claude, `sh -c '"$@"; exit' sh "$@" | cat; exit`, 'hangs');
  await eventually(() => assert.ok(isAlive(join(claude.cwd, 'pid'))));
  step.child.kill('SIGTERM');
  assert.match((await step.done).stderr, /failed \(cancelled\)\n +Exit +129: interrupted by SIGHUP/);
  assert.deepEqual([reportIn(claude).run.exit_code, isAlive(join(claude.cwd, 'pid'))], [129, false]);
});

test('a run that a script has left in the background goes on', async (t) => {
  const waits = [{ tools: [['Bash', { command: 'touch started; until [ -e go ]; do sleep 0.1; done; sleep 1' }]] }];
  const claude = await prepareJob(t, { plans: { waits } });
  const step = inShell(claude, `trap 'touch go' EXIT; "$@" & until [ -e started ]; do sleep 0.5; done`, 'waits');
  await step.done;
  assert.deepEqual([existsSync(join(claude.cwd, 'go')), reportIn(claude).run.exit_code], [true, 0]);
});
