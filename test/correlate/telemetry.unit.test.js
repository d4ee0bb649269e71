import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  apiError,
  asks,
  decision,
  exit,
  hook,
  hookRan,
  inTurn,
  log,
  register,
  reply,
  request,
  START,
  sessionEnd,
  stop,
  timeline,
  toolEnd,
  toolResult,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const point = (value, sentAt, more) => ({
  source: 'metric',
  kind: 'usage_point',
  series: 'cost',
  measure: 'costUsd',
  model: 'opus',
  cumulative: false,
  startedAt: 0,
  value,
  sentAt,
  ...more,
});

test('late telemetry adds usage and reopens nothing', () => {
  const session = inTurn()
    .send(stop(), hook('session_end', { left: false }))
    .wait('5s');
  session.send([userPrompt(), request(), decision('a'), toolResult('a')]).is('outcome_unknown', 'no_checks');
  assert.deepEqual(session.view.usage, {
    cost_usd: 0.25,
    cache_hit_ratio: 2 / 3,
    context_tokens: 4500,
    context_window: null,
    tokens: { input: 1000, output: 200, cache_read: 3000, cache_creation: 500 },
  });
});

test('titles and slash commands cost money and open no turn', () => {
  const session = timeline()
    .send([userPrompt({ command: true }), request({ thread: 'auxiliary' })])
    .is('idle', 'new');
  assert.equal(session.view.usage.cost_usd, 0.25);
});

test('a skill opens its turn with its first request', () => {
  timeline()
    .send([userPrompt({ command: true }), request()])
    .is('working', 'model');
});

test('with telemetry alone, a reply and a quiet minute with no open tool finish the turn', () => {
  const session = timeline()
    .send([userPrompt(), request(), reply(), decision('a')])
    .wait('5m')
    .is('working', 'tool');
  session.send(toolResult('a')).wait('5m').is('working', 'model');
  session.send([request(), reply()]).wait('59s').is('working', 'model').wait('1s').is('outcome_unknown', 'no_checks');
  session.send([request(), decision('b')]).is('working', 'tool');
});

test("with telemetry alone, only the main thread's API error fails the turn", () => {
  timeline()
    .send([userPrompt(), apiError({ thread: 'subagent' }), apiError({ thread: 'auxiliary' })])
    .is('working', 'model');
  timeline().send([userPrompt(), apiError()]).is('failed', 'overloaded');
});

test('each turn in one batch gets its transitions', () => {
  const session = timeline().send([userPrompt(), apiError(), userPrompt({ prompt: 'p2' })]);
  assert.deepEqual(
    session.announced('transition').map(({ state }) => state),
    ['working', 'failed', 'working'],
  );
});

test("the process's exit settles a turn that no hook reports, even if its telemetry comes after", () => {
  const turn = [userPrompt({ ageMs: 100 }), request({ ageMs: 50 })];
  timeline().send(register(), turn, exit(0)).is('outcome_unknown', 'no_checks');
  timeline().send(register(), turn, exit(1)).is('failed', 'ended_mid_turn');
  timeline().send(register(), turn, decision('a'), exit(0)).is('uncertain', 'no_hooks');
  timeline().send(register(), exit(0), turn).is('outcome_unknown', 'no_checks');
  timeline()
    .send(register(), exit(1), [...turn, apiError()])
    .is('failed', 'overloaded');
});

test('hooks take over a turn that telemetry opened', () => {
  const session = timeline().send([userPrompt(), request(), reply()], toolStart('a'), toolEnd('a'));
  session.wait('5m').is('working', 'model').send(stop()).is('outcome_unknown', 'no_checks');
  assert.equal(session.session.turnCount, 1);
});

test('without ids, decisions are matched to calls by tool and order', () => {
  const old = { prompt: undefined };
  const session = timeline().send(
    hook('prompt', old),
    toolStart('a', old),
    toolEnd('a', old),
    toolStart('b', old),
    asks('b', old),
  );
  session.send([decision(undefined), toolResult(undefined)]).is('waiting_human', 'permission');
  session.send(decision(undefined)).is('working', 'tool');
});

for (const senderClockMs of [-600_000, 600_000]) {
  test(`silence is measured on our clock when the sender's is ${senderClockMs / 1000} s off`, () => {
    timeline({ senderClockMs }).send(userPrompt()).wait('14m').is('working', 'model').wait('1m').is('stalled', 'model');
  });
}

test('deltas add up once each, in any order', () => {
  assert.equal(timeline().send(point(1, 20), point(2, 10), point(1, 20)).view.usage.cost_usd, 3);
});

test('running totals count only their growth, and start again with a new process', () => {
  const total = (value, sentAt, startedAt = 0) => point(value, sentAt, { cumulative: true, startedAt });
  assert.equal(timeline().send(total(1, 10), total(3, 30), total(2, 20), total(4, 50, 40)).view.usage.cost_usd, 7);
});

test('usage is never counted from both the metrics and the events', () => {
  for (const order of [
    [point(0.25, 10), request()],
    [request(), point(0.25, 10)],
  ]) {
    const session = timeline().send(...order, request());
    assert.deepEqual([session.view.usage.cost_usd, session.total('cost')], [0.5, 0.5]);
  }
});

test('models past the cap still add to the total', () => {
  const session = timeline().send(Array.from({ length: 12 }, (_, i) => request({ model: `model-${i}` })));
  assert.deepEqual([session.view.usage.cost_usd, session.view.breakdown.models.length], [3, 9]);
});

test('a running total that dips and recovers is counted once', () => {
  const total = (value, sentAt) => point(value, sentAt, { cumulative: true });
  assert.equal(timeline().send(total(3, 10), total(1, 20), total(4, 30)).view.usage.cost_usd, 4);
});

test('a delta older than the last four is taken for a retry', () => {
  const session = timeline().send(...[20, 30, 40, 50, 10, 45].map((sentAt) => point(1, sentAt)));
  assert.equal(session.view.usage.cost_usd, 5);
});

test('series past the cap are counted as dropped', () => {
  const session = timeline().send(Array.from({ length: 201 }, (_, i) => point(1, 10, { series: `s${i}` })));
  assert.deepEqual([session.view.usage.cost_usd, session.total('dropped', { what: 'usage_series' })], [200, 1]);
});

test('the counters get each model and type of token', () => {
  const session = timeline().send(
    request({ durationMs: 5 }),
    request({ model: 'haiku', costUsd: 1, thread: 'auxiliary' }),
  );
  const types = ['input', 'output', 'cache_read', 'cache_creation'];
  assert.deepEqual(
    types.map((type) => session.total('tokens', { model: 'opus', type })),
    [1000, 200, 3000, 500],
  );
  assert.deepEqual(
    session.view.breakdown.models.map(({ model, requests, duration_ms }) => [model, requests, duration_ms]),
    [
      ['haiku', 1, 0],
      ['opus', 1, 5],
    ],
  );
  assert.equal(session.total('cost', { model: 'haiku' }), 1);
});

test('with telemetry alone, a reply that called a tool as it streamed is not the last', () => {
  const session = timeline().send(userPrompt()).wait('2s');
  session.send([
    decision('a', { ageMs: 1000 }),
    toolResult('a', { ageMs: 500 }),
    request({ durationMs: 2000 }),
    reply(),
  ]);
  session.wait('5m').is('working', 'model');
});

test('with telemetry alone, structured output ends the turn', () => {
  const tool = 'StructuredOutput';
  const ending = (failed) =>
    timeline().send([userPrompt(), decision('a', { tool }), toolResult('a', { tool, failed })]);
  ending(false).wait('1m').is('outcome_unknown', 'no_checks');
  ending(true).wait('1m').is('working', 'model');
});

test('with telemetry alone, a second refusal fails the turn, and a first may be retried', () => {
  const refusal = [log('api_refusal', { thread: 'main' }), request(), reply()];
  const session = timeline()
    .send([userPrompt(), ...refusal])
    .wait('5m')
    .is('working', 'model');
  session.send(refusal).is('failed', 'invalid_request');
  timeline()
    .send([userPrompt(), ...refusal], [request(), decision('a'), toolResult('a')], refusal)
    .is('failed', 'invalid_request');
  timeline()
    .send([userPrompt(), ...refusal])
    .wait('1s')
    .send([request(), reply()])
    .wait('1m')
    .is('outcome_unknown', 'no_checks');
});

test('a setback fails the turn only if the process then flushed its metrics, as it does on its way out', () => {
  for (const [setback, reason] of [
    [request({ cutBy: 'server_error' }), 'server_error'],
    [apiError({ tooLong: true, error: 'invalid_request' }), 'invalid_request'],
  ]) {
    const begun = () => timeline().send([userPrompt(), setback, reply()]);
    begun().wait('14m').is('working', 'model').wait('1m').is('stalled', 'model');
    begun()
      .wait('5s')
      .send(point(1, START + 5000))
      .wait('2m')
      .is('working', 'model');
    begun().send(point(1, START)).wait('59s').is('working', 'model').wait('1s').is('failed', reason);
    begun().send(exit(1)).is('failed', reason);
    const attended = [userPrompt({ attended: true }), { ...setback, attended: true }];
    timeline().send(attended, point(1, START)).wait('1m').is('uncertain', 'no_hooks');
    inTurn().send(setback, point(1, START)).wait('2m').is('working', 'model');
  }
});

test('a prompt that was too long stands or falls with its compaction', () => {
  const compacted = (failed) =>
    timeline().send([
      userPrompt(),
      apiError({ tooLong: true, error: 'invalid_request' }),
      log('compaction', { failed, durationMs: 9 }),
    ]);
  compacted(true).is('failed', 'invalid_request');
  const session = compacted(false).send(point(1, START)).wait('5m').is('working', 'model');
  assert.deepEqual(
    session.evidence.filter(({ kind }) => kind === 'compaction').map((row) => row.duration_ms),
    [9],
  );
});

test('four replies in a row may be a reply that hit its limit for good', () => {
  const replying = (count) => timeline().send([userPrompt(), ...Array(count).fill([request(), reply()]).flat()]);
  replying(3).wait('1m').is('outcome_unknown', 'no_checks');
  replying(4).wait('1m').is('working', 'model').wait('14m').is('uncertain', 'possibly_interrupted');
  replying(4).send(exit(1)).is('failed', 'ended_mid_turn');
});

test('with telemetry alone, a subagent is followed from its first request to the wake that it causes', () => {
  const [sub, tool] = [{ agent: 'sub', thread: 'subagent' }, 'Agent'];
  const launched = () =>
    timeline()
      .send([userPrompt(), decision('a', { tool }), toolResult('a', { tool })])
      .wait('1s')
      .send([request(), reply()])
      .wait('1m');
  launched().is('waiting_background', 'tasks').wait('2h').is('uncertain', 'no_hooks');
  launched().send(log('subagent_completed')).is('outcome_unknown', 'no_checks');
  launched().send(apiError(sub)).is('working', 'model');

  const session = launched()
    .send([request(sub), decision('b', sub)])
    .is('waiting_background', 'tasks');
  assert.deepEqual(
    session.view.obligations.map(({ kind, agent }) => [kind, agent]),
    [['tool', 'sub']],
  );
  session.send([toolResult('b', sub), log('subagent_completed', sub)]).is('working', 'model');
  session.send([userPrompt({ prompt: 'p2' }), request({ prompt: 'p2' }), reply({ prompt: 'p2' })]);
  session.wait('1m').is('outcome_unknown', 'no_checks');
});

test('with telemetry alone, a subagent in the foreground leaves nothing owed', () => {
  for (const sub of [{ agent: 'sub' }, {}]) {
    const inside = [request({ ...sub, thread: 'subagent' }), log('subagent_completed', sub)];
    const session = timeline().send([
      userPrompt(),
      decision('a', { tool: 'Agent' }),
      ...inside,
      toolResult('a', { tool: 'Agent' }),
    ]);
    session.wait('1s').send([request(), reply()]).wait('1m').is('outcome_unknown', 'no_checks');
  }
});

test('with telemetry alone, a request that nothing follows may be waiting for a person', () => {
  timeline().send([userPrompt(), request()]).wait('15m').is('uncertain', 'no_hooks');
});

test("a reply still ends the turn when the sender's clock has gone back since the last decision", () => {
  const session = timeline().send([userPrompt(), request(), decision('a'), toolResult('a')]);
  session.wait('5s').send([request({ ageMs: 600_000 }), reply({ ageMs: 600_000 })]);
  session.wait('1m').is('outcome_unknown', 'no_checks');
});

test('a person who closes the terminal during a retry has interrupted it', () => {
  const retrying = (policy) => inTurn(policy).send([userPrompt(), log('api_refusal', { thread: 'main' }), request()]);
  retrying()
    .send(sessionEnd({ left: true }))
    .is('idle', 'interrupted');
  retrying().send(sessionEnd()).is('failed', 'invalid_request');
});

test("a teammate's call does not undo its lead's error", () => {
  const call = [hookRan('PreToolUse'), decision('a'), toolResult('a')];
  inTurn().send([userPrompt(), apiError()], call).wait('1m').is('failed', 'overloaded');
  timeline()
    .send([userPrompt(), decision('a'), apiError()])
    .is('failed', 'overloaded');
});

test('a subagent whose start went unheard leaves no task behind once it has completed', () => {
  inTurn()
    .send(toolStart('a', { tool: 'Agent' }))
    .send([log('subagent_completed', { agent: 'sub' }), toolResult('a', { tool: 'Agent' })], hookRan('Stop'))
    .is('outcome_unknown', 'no_checks');
});

test('a reply that a batch of calls follows was not the last', () => {
  const afterLostRecords = (...records) =>
    timeline().send(
      userPrompt(),
      [request(), reply(), ...records].map((record, index) => ({ ...record, sequence: 9 + index })),
    );
  afterLostRecords().wait('2m').is('outcome_unknown', 'no_checks');
  afterLostRecords(hookRan('PostToolBatch')).wait('2m').is('working', 'model');
});
