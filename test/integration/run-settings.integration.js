// `run` beside what the user has set up already.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { COMMIT, commitAll, shell, writeFiles } from '../support/checks.js';
import { CLAUDE_VERSION, prepareClaude, telemetryEnv } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { onPath } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { MAKES_REPORT, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const WORKS = { allow: ['Bash'], plans: { main: [bash('echo done > report.md')] } };
const stopHook = (command) => ({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } });
const read = ({ cwd }, name) => readFileSync(join(cwd, name), 'utf8');

function assertHealthy(result) {
  assert.equal(verdictOf(result), '0 complete verified');
  assert.equal(result.report.delivery, 'healthy');
}

test("the user's hooks, --settings, standard input and output format go on working, and no file is left changed", async (t) => {
  const claude = await prepareClaude(t, { ...WORKS, settings: stopHook('touch from-file') });
  const before = read({ cwd: claude.home }, '.claude/settings.json');
  const own = JSON.stringify({ ...stopHook('echo "$MINE" > from-flag'), env: { MINE: 'kept' } });
  const command = ['claude', '-p', '--output-format', 'json', '--settings', own];
  const result = await startRun(claude, { flags: MAKES_REPORT, command, input: prompt('main') }).done;

  assertHealthy(result);
  assert.equal(JSON.parse(result.stdout).session_id, result.report.run.session_id);
  assert.deepEqual([read(claude, 'from-file'), read(claude, 'from-flag')], ['', 'kept\n']);
  assert.equal(read({ cwd: claude.home }, '.claude/settings.json'), before);
  assert.ok(!readdirSync(claude.env.TMPDIR).some((name) => name.startsWith('claude-vitals')));
});

test("a deny rule that is relative to the user's settings file still protects its path", async (t) => {
  const main = [];
  const claude = await prepareClaude(t, { allow: ['Read'], plans: { main } });
  const folder = 'c [i] (x)';
  const settings = `\uFEFF${JSON.stringify({ permissions: { deny: ['Read(/key.txt)'] } })}`;
  writeFiles(
    { [`${folder}/settings.json`]: settings, [`${folder}/key.txt`]: 'FORBIDDEN', 'key.txt': 'PERMITTED' },
    claude.cwd,
  );
  main.push({ tools: [folder, '.'].map((dir) => ['Read', { file_path: join(claude.cwd, dir, 'key.txt') }]) });
  await startRun(claude, { args: ['--settings', `${folder}/settings.json`] }).done;
  const seen = JSON.stringify(claude.model.requests);
  assert.deepEqual([seen.includes('PERMITTED'), seen.includes('FORBIDDEN')], [true, false]);
});

test("--redirect outranks a signal's own endpoint and a helper for headers", async (t) => {
  const elsewhere = await startOtlpReceiver(t);
  const sidecar = await startSidecar(t, { env: { VITALS_TOKEN: 'ingest' } });
  const settings = {
    env: { ...telemetryEnv(elsewhere.url), OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `${elsewhere.url}/v1/logs` },
    otelHeadersHelper: `echo '{"Authorization": "Bearer other"}'`,
  };
  const claude = await prepareClaude(t, { ...WORKS, settings });
  const env = { VITALS_URL: sidecar.url, VITALS_TOKEN: 'ingest', OTEL_SERVICE_NAME: 'nightly' };
  const result = await startRun(claude, { flags: [...MAKES_REPORT, '--redirect'], env }).done;
  assertHealthy(result);
  assert.deepEqual([result.report.usage.tokens.input, elsewhere.requests.length], [2000, 0]);
});

test('after init, nothing is counted twice', async (t) => {
  const sidecar = await startSidecar(t);
  const twice = bash('echo done > report.md');
  const claude = await prepareClaude(t, { allow: ['Bash'], plans: { main: [twice, twice] } });
  const init = await claude.start('node', [CLI, 'init', '--yes', '--url', sidecar.url]).done;
  assert.equal(init.code, 0, init.stderr);
  const result = await startRun(claude, { flags: MAKES_REPORT, env: { VITALS_URL: sidecar.url } }).done;
  assertHealthy(result);
  // A report that comes after the hook for the same turn's end opens that turn again.
  const count = (kind) =>
    result.report.evidence.filter((event) => event.kind === kind && event.result !== 'reopened').length;
  const { attempts, signals, usage } = result.report;
  assert.deepEqual(
    [count('turn_started'), count('tool_ended'), attempts.length, usage.tokens.input, signals],
    [1, 2, 1, 3000, []],
  );
});

test('a session can be resumed by id, continued and forked, and each attempt needs its own proof', async (t) => {
  const sidecar = await startSidecar(t);
  const claude = await prepareClaude(t, { plans: { main: [{}] } });
  const run = (...args) => startRun(claude, { flags: MAKES_REPORT, args, env: { VITALS_URL: sidecar.url } }).done;
  const first = await run();
  assert.equal(verdictOf(first), '10 outcome_missing check_failed');
  const { session_id } = first.report.run;

  writeFiles({ 'report.md': 'done' }, claude.cwd);
  // Claude Code refuses the id before it sends anything, and the old turn must not stand in for this one.
  assert.notEqual((await run('--session-id', session_id)).report.state, 'complete');
  const resumed = await run('--resume', session_id);
  assertHealthy(resumed);
  assert.equal(resumed.report.id, first.report.id);

  for (const args of [['--continue'], ['--resume', session_id, '--fork-session']]) {
    const fork = await run(...args);
    assertHealthy(fork);
    assert.notEqual(fork.report.id, first.report.id);
    assert.ok(claude.model.requests.at(-1).messages.some(({ role }) => role === 'assistant'));
  }
});

test('npx and a wrapper script both work', async (t) => {
  const claude = await prepareClaude(t, WORKS);
  writeFiles({ 'agent.sh': '#!/bin/sh\nclaude "$@"\n', 'package.json': '{}' }, claude.cwd);
  shell(claude.cwd, 'chmod +x agent.sh; mkdir -p node_modules/.bin; cp -P ../bin/claude node_modules/.bin/');
  const npx = [shell('.', 'command -v npx'), '--offline', 'claude'];
  for (const [launcher, flags] of [
    [npx, []],
    [['./agent.sh'], ['--claude-version', CLAUDE_VERSION]],
  ]) {
    const command = [...launcher, '-p', prompt('main')];
    assertHealthy(await startRun(claude, { flags: [...MAKES_REPORT, ...flags], command }).done);
  }
});

test("an old Claude Code gets only the hooks that it knows, so the user's --settings still load", async (t) => {
  const claude = await prepareClaude(t, { plans: WORKS.plans, binary: onPath('claude-2.1.81') });
  const args = ['--settings', '{"permissions": {"allow": ["Bash"]}}'];
  assertHealthy(await startRun(claude, { flags: MAKES_REPORT, args }).done);
});

test('the agent can change neither the checks nor their starting commit', async (t) => {
  const checks = 'checks:\n  patch:\n    git: { changed: src/** }\n';
  const rewrite = `mkdir src; echo a > src/a; echo 'checks: {patch: {command: "true"}}' > checks.yaml; ${COMMIT}`;
  const claude = await prepareClaude(t, { allow: ['Bash'], plans: { main: [bash(rewrite)] } });
  commitAll(writeFiles({ 'checks.yaml': checks }, claude.cwd));
  const result = await startRun(claude, { flags: ['--checks', 'checks.yaml'] }).done;
  assert.equal(verdictOf(result), '10 outcome_missing check_failed');
  assert.equal(result.report.run.checks[0].cause, 'changed outside the allowed paths: "checks.yaml"');
});

test('verify as a Stop hook reports a failure without keeping the agent going', async (t) => {
  const claude = await prepareClaude(t, { settings: stopHook(`node ${CLI} verify --hook --check 'own=exit 2'`) });
  const result = await startRun(claude, { args: ['--output-format', 'stream-json', '--verbose'] }).done;
  assert.equal(verdictOf(result), '10 outcome_missing check_failed');
  assert.equal(claude.model.requests.length, 1);
  assert.match(result.stdout, /FAILED {2}own/);
});
