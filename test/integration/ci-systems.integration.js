// The GitHub Action and the GitLab recipe, as deploy/ci has them, around the real Claude Code.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse, stringify } from 'yaml';
import { writeFiles } from '../support/checks.js';
import { CLI, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { createJob, readAction } from '../support/github-runner.js';
import { prompt } from '../support/model-stub.js';
import { attempt, succeed } from '../support/programs.js';
import { JOB_PLANS, prepareJob, sdkProgram } from '../support/run.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const WORKFLOW = read('deploy/ci/github-workflow.yml');
const CONNECT = parse(WORKFLOW).jobs.agent.steps.find(({ uses }) => uses?.includes('/connect@')).with;

/** Calls the SDK as anthropics/claude-code-action does: with every settings file, and leaving at the result. */
function agentStep(job, plan) {
  const options = { settingSources: ['user', 'project', 'local'] };
  const words = sdkProgram({ rounds: [[plan]], options, leavesAtResult: true });
  return job.run(words.map((word) => `'${word}'`).join(' '), { CLAUDE_CODE_ENTRYPOINT: 'claude-code-github-action' });
}

async function connected(t, inputs = CONNECT, claude = undefined) {
  const job = createJob(claude ?? (await prepareJob(t)), { OTEL_LOGS_EXPORTER: 'console' });
  const { code, stdout, stderr } = await job.uses('connect', inputs, { OTEL_EXPORTER_OTLP_HEADERS: 'key=secret' });
  assert.equal(code, 0, stdout + stderr);
  t.after(() => job.env.CLAUDE_VITALS_JOB && job.uses('gate', { 'job-status': 'cancelled' }));
  return job;
}

test('actionlint accepts the workflow, the inputs and outputs that it uses, and the steps of the actions', async () => {
  const repo = tempDir();
  await succeed('git', ['init', '-q'], { cwd: repo });
  cpSync(new URL('../../action', import.meta.url), join(repo, 'action'), { recursive: true });
  mkdirSync(join(repo, '.github/workflows'), { recursive: true });
  const write = (name, text) => writeFileSync(join(repo, `.github/workflows/${name}.yml`), text);
  const local = WORKFLOW.replace(/OWNER\/claude-vitals(\S+)@main/g, '.$1');
  write('example', local);
  // actionlint does not read a composite action's steps, so each is given to it as a workflow too.
  for (const name of ['connect', 'gate']) {
    const { inputs, runs } = readAction(name);
    const declared = Object.fromEntries(Object.keys(inputs).map((input) => [input, { type: 'string' }]));
    const jobs = { action: { 'runs-on': 'ubuntu-latest', steps: runs.steps } };
    write(name, stringify({ on: { workflow_call: { inputs: declared } }, jobs }, { aliasDuplicateObjects: false }));
  }
  await succeed('actionlint', [], { cwd: repo });

  write('example', local.replace('fail-on', 'fail-if').replace('outputs.verdict', 'outputs.verdikt'));
  assert.match(
    (await attempt('actionlint', [], { cwd: repo })).stdout,
    /"fail-if" is not defined.*"verdikt" is not defined/s,
  );
});

test("actionlint accepts the project's own workflows", async () => {
  const repo = tempDir();
  await succeed('git', ['init', '-q'], { cwd: repo });
  cpSync(new URL('../../.github', import.meta.url), join(repo, '.github'), { recursive: true });
  assert.equal((await attempt('actionlint', [], { cwd: repo })).code, 0);
});

test('a job that did its work passes, with outputs and a summary, and its variables are put back', async (t) => {
  const job = await connected(t);
  const agent = await agentStep(job, 'works');
  const { code, stdout, outputs } = await job.uses('gate');
  assert.deepEqual([code, stdout], [0, '']);
  const { session, 'cost-usd': cost, ...rest } = outputs;
  assert.deepEqual(rest, {
    verdict: 'complete',
    reason: 'verified',
    'exit-code': '0',
    'session-id': agent.stdout.trim(),
  });
  assert.ok(Number(cost) > 0);
  assert.match(job.summary, new RegExp(`Claude Vitals: complete \\(verified\\).*Delivery +healthy.*${session}`, 's'));
  assert.deepEqual([job.env.OTEL_LOGS_EXPORTER, job.env.OTEL_EXPORTER_OTLP_ENDPOINT], ['console', '']);
  assert.doesNotMatch(JSON.stringify(job.env), /key=secret/);
});

for (const [plan, code, annotation] of [
  ['talks', 10, /^::error .*::outcome_missing \(check_failed\), exit 10.*\n::error .*::FAILED {2}report/],
  ['refused', 11, /^::error .*::failed \(authentication_failed\), exit 11.*repair the credentials/],
  ['stumbles', 19, /^::error .*exit 19: the run raised looping/],
]) {
  test(`an agent step that ${plan} and exits 0 fails the job with ${code}, and an annotation says why`, async (t) => {
    const job = await connected(t);
    assert.equal((await agentStep(job, plan)).code, 0);
    const gate = await job.uses('gate');
    assert.deepEqual([gate.code, gate.outputs['exit-code']], [code, String(code)]);
    assert.match(gate.stdout, annotation);
  });
}

test('the checks are those of the connect step, and run with the variables of the gate step', async (t) => {
  const claude = await prepareJob(t);
  writeFiles({ 'checks.yaml': 'checks:\n  later: { command: test "$LATER" = set }' }, claude.cwd);
  const job = await connected(t, { checks: 'checks.yaml' }, claude);
  await job.run(`claude -p hello; echo 'checks: { easy: { command: "false" } }' > checks.yaml`);
  job.env.LATER = 'set';
  assert.match((await job.uses('gate')).stderr, /complete \(verified\).*passed {2}later/s);
});

test('a cancelled job is reported, and its keeper leaves nothing behind', async (t) => {
  const job = await connected(t);
  const dir = job.env.CLAUDE_VITALS_JOB;
  job.status = 'cancelled';
  assert.equal((await job.uses('gate')).code, 130);
  assert.match(job.summary, /130: interrupted by SIGINT/);
  await eventually(() => assert.equal(existsSync(dir), false));
});

test('an agent that leaves a dev server running fails with a report that names the cause', async (t) => {
  const serves = { tools: [['Bash', { command: 'sleep 30', run_in_background: true }]] };
  const job = await connected(t, CONNECT, await prepareJob(t, { plans: { serves: [serves, ...JOB_PLANS.works] } }));
  await agentStep(job, 'serves');
  const { code, stderr } = await job.uses('gate');
  assert.match(`${code} ${stderr}`, /^11 .*dev server/s);
});

test('a mistake in an input fails the connect step with 2, and the gate step says what is missing', async (t) => {
  const job = createJob(await prepareJob(t));
  const connect = await job.uses('connect', { 'fail-on': 'loop' });
  assert.match(`${connect.code} ${connect.stdout}`, /^2 ::error .*one of looping.*\n$/);
  const gate = await job.uses('gate');
  assert.match(`${gate.code} ${gate.stdout}`, /^2 ::error .*connect action must succeed/);
});

test("the GitLab recipe's script passes work and fails talk, and leaves its artifacts either way", async (t) => {
  const { script, artifacts } = parse(read('deploy/ci/gitlab-ci.yml')).agent;
  const claude = await prepareJob(t);
  writeFileSync(join(claude.home, 'bin/claude-vitals'), `#!/bin/sh\nexec node '${CLI}' "$@"`, { mode: 0o755 });
  // The port of a sidecar that this machine may have is not the test's to use.
  const env = (plan) => ({ PROMPT: prompt(plan), VITALS_HTTP_ADDR: '127.0.0.1:0' });
  for (const [plan, code, failures] of [
    ['talks', 10, 2],
    ['works', 0, 0],
  ]) {
    assert.equal(
      (await claude.start('bash', ['-eo', 'pipefail', '-c', script.join('\n')], { env: env(plan) }).done).code,
      code,
    );
    const [json, junit] = [...artifacts.paths, artifacts.reports.junit].map((file) =>
      readFileSync(join(claude.cwd, file), 'utf8'),
    );
    assert.equal(JSON.parse(json).run.exit_code, code);
    assert.match(junit, new RegExp(`<testsuite name="claude-vitals" tests="2" failures="${failures}">`));
  }
});
