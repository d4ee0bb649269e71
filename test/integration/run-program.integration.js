// `run --program` around the real Agent SDK.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { isAlive } from '../support/checks.js';
import { telemetryEnv } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { prompt } from '../support/model-stub.js';
import { MAKES_REPORT, prepareJob, sdkProgram, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const start = (claude, script, { flags = MAKES_REPORT, env } = {}) =>
  startRun(claude, { flags: ['--program', ...flags], command: sdkProgram(script), env });
const run = async (t, script, more) => start(await prepareJob(t), script, more).done;
const statesOf = ({ report }) => report.run.sessions.map(({ state }) => state).sort();
const NO_HOOKS = { extraArgs: { bare: null } };

test('one query that did its work passes, with hooks and a cost, though the program knows nothing of us', async (t) => {
  const result = await run(t, { rounds: [['works']], options: { settingSources: [] } });
  assert.equal(verdictOf(result), '0 complete verified');
  const { report, stdout } = result;
  assert.deepEqual([report.delivery, report.attempts[0].hooks, report.run.cost_usd > 0], ['healthy', true, true]);
  assert.equal(report.run.session_id, stdout.trim());
});

test('one query that only talks fails its check', async (t) => {
  const result = await run(t, { rounds: [['talks']] });
  assert.equal(verdictOf(result), '10 outcome_missing check_failed');
  assert.match(result.stderr, /FAILED {2}report/);
});

for (const [how, arrange] of [
  ['in a row', (plans) => plans.map((plan) => [plan])],
  ['at once', (plans) => [plans]],
]) {
  test(`several queries ${how} pass together, and fail for one whose error the program swallows`, async (t) => {
    const good = await run(t, { rounds: arrange(['talks', 'works', 'talks']) });
    assert.deepEqual([good.code, statesOf(good)], [0, ['complete', 'complete', 'complete']]);

    const bad = await run(t, { rounds: arrange(['works', 'refused', 'talks']) });
    assert.equal(verdictOf(bad), '11 failed authentication_failed');
    assert.deepEqual([bad.report.run.agent_exit_code, statesOf(bad)], [0, ['complete', 'complete', 'failed']]);
    assert.match(bad.stderr, /Sessions +3, .*\n +\w{32} {2}failed \(authentication_failed\)/);
  });
}

test('a query that was cut off by maxTurns fails, though its check passes and the program exits 0', async (t) => {
  const result = await run(t, { rounds: [['works']], options: { maxTurns: 1 } });
  assert.equal(verdictOf(result), '11 failed max_turns');
});

test('with no hooks, telemetry alone tells a good query from a swallowed error', async (t) => {
  assert.equal(verdictOf(await run(t, { rounds: [['works']], options: NO_HOOKS })), '0 complete verified');
  const bad = await run(t, { rounds: [['refused'], ['works']], options: NO_HOOKS });
  assert.equal(verdictOf(bad), '11 failed authentication_failed');
});

test('a program that exits before its Claude Code has is still heard to the end', async (t) => {
  const result = await run(t, { rounds: [['works']], leavesAtResult: true, options: NO_HOOKS });
  assert.equal(verdictOf(result), '0 complete verified');
});

test('a process that was given no prompt does not count, and a program that starts none fails', async (t) => {
  const listed = await run(t, { rounds: [['works']], listsModels: true });
  assert.deepEqual([listed.code, statesOf(listed)], [0, ['complete']]);
  const none = await run(t, { rounds: [] }, { flags: [] });
  assert.deepEqual([verdictOf(none), none.report.run.session_id], ['13 stalled never_started', null]);
});

test("the program's own failure is kept, and blames only its last session", async (t) => {
  const result = await run(t, { rounds: [['works'], ['talks']], exitCode: 3 });
  assert.deepEqual([verdictOf(result), statesOf(result)], ['20 failed agent_failed', ['complete', 'failed']]);
});

test('a shared sidecar has each session marked, and the program has none of its tokens', async (t) => {
  const tokens = { VITALS_TOKEN: 'ingest-secret', VITALS_OUTCOME_TOKEN: 'outcome-secret' };
  const [sidecar, claude] = await Promise.all([startSidecar(t, { env: tokens }), prepareJob(t)]);
  const script = `env; claude -p '${prompt('works')}'; claude -p '${prompt('talks')}'; node '${CLI}' status --json`;
  const flags = ['--program', ...MAKES_REPORT, '--owner', 'ops', '--labels', 'workload=nightly'];
  const env = { ...tokens, VITALS_URL: sidecar.url };
  const { code, stdout } = await startRun(claude, { flags, command: ['sh', '-c', script], env }).done;
  assert.deepEqual([code, stdout.includes('-secret')], [0, false]);
  assert.equal(stdout.match(/"reason": "pending"/g).length, 2);
  const { sessions } = (await sidecar.get('/v1/sessions', { authorization: 'Bearer ingest-secret' })).body;
  const marks = sessions.map(({ state, owner, labels, attended }) => [state, owner, labels.workload, attended]);
  assert.deepEqual(marks, Array(2).fill(['complete', 'ops', 'nightly', false]));
});

test('the budget covers all the queries together', async (t) => {
  const flags = ['--budget-usd', '0.03', '--stop-on', 'over_budget'];
  const { code, report } = await run(t, { rounds: Array(100).fill(['talks']) }, { flags });
  assert.deepEqual([code, report.run.stopped_on], [19, 'over_budget']);
  assert.ok(report.run.sessions.every(({ cost_usd }) => cost_usd < 0.03));
});

test('a signal ends the program, its Claude Code and the tool, and is reported', async (t) => {
  const claude = await prepareJob(t);
  const { child, done } = start(claude, { rounds: [['hangs']] });
  await eventually(() => assert.ok(isAlive(join(claude.cwd, 'pid'))));
  child.kill('SIGTERM');
  assert.equal(verdictOf(await done), '143 failed terminated');
  assert.equal(isAlive(join(claude.cwd, 'pid')), false);
});

test('agentOptions leaves logs that go elsewhere where they are, and no hook runs twice', async (t) => {
  const other = await startSidecar(t);
  const env = { ...telemetryEnv(other.url), OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `${other.url}/v1/logs` };
  const claude = await prepareJob(t, { settings: { env } });
  const { code, report } = await start(claude, { rounds: [['works']], library: {} }).done;
  assert.deepEqual([code, report.delivery, report.attempts.length, report.run.cost_usd > 0], [0, 'healthy', 1, true]);
  assert.deepEqual(
    (await other.get('/v1/sessions')).body.sessions.map(({ usage }) => usage.cost_usd),
    [report.run.cost_usd],
  );
});

test('agentOptions connects a program to a sidecar of its choice, and without one changes nothing', async (t) => {
  const [sidecar, claude] = await Promise.all([startSidecar(t, { env: { VITALS_TOKEN: 'secret' } }), prepareJob(t)]);
  for (const library of [{}, { url: sidecar.url, token: 'secret' }]) {
    const [program, ...args] = sdkProgram({ rounds: [['works']], library });
    assert.match((await claude.start(program, args).done).stdout, /^[\w-]{36}\n$/);
  }
  const { sessions } = (await sidecar.get('/v1/sessions', { authorization: 'Bearer secret' })).body;
  const seen = sessions.map(({ reason, ended, usage }) => [reason, ended, usage.cost_usd > 0]);
  assert.deepEqual(seen, [['no_checks', true, true]]);
});

test('hooks for a sidecar on another machine are stripped of content before they leave', async (t) => {
  const [sidecar, claude] = await Promise.all([startSidecar(t), prepareJob(t)]);
  const hooks = [];
  const front = createServer(async (request, response) => {
    const body = request.method === 'GET' ? undefined : await text(request);
    if (request.url === '/v1/hooks') hooks.push(body);
    const reply = await (body ? sidecar.post(request.url, body) : sidecar.get(request.url));
    response.writeHead(reply.status, { 'content-type': 'application/json' }).end(reply.text);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  t.after(() => front.close());
  // It reaches this machine, under a name that is not loopback's.
  const env = { VITALS_URL: `http://0.0.0.0:${front.address().port}` };
  assert.equal(verdictOf(await start(claude, { rounds: [['works']] }, { env }).done), '0 complete verified');
  assert.match(hooks.join(), /PreToolUse/);
  assert.doesNotMatch(hooks.join(), /CANARY/);
});
