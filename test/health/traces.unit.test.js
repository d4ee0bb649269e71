import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  decision,
  exit,
  hook,
  inTurn,
  register,
  request,
  SESSION_ID,
  START,
  stop,
  timeline,
  toolEnd,
  toolStart,
} from '../support/timeline.js';

const named = (session, name) => session.spans.filter((span) => span.name === name);
const seconds = ({ startedAt, endedAt }) => [(startedAt - START) / 1000, (endedAt - START) / 1000];

test('a wait and its tool split the time between them, with or without the logged decision', () => {
  const asked = () => inTurn().send(toolStart('a'), asks('a')).wait('60s');
  const hooksAlone = asked()
    .wait('40s')
    .send(toolEnd('a', { durationMs: 40_000 }));
  const withLogs = asked()
    .wait('5s')
    .send(decision('a', { ageMs: 5000 }))
    .wait('35s')
    .send(toolEnd('a'));
  for (const session of [hooksAlone, withLogs]) {
    assert.deepEqual(named(session, 'human_wait permission').map(seconds), [[0, 60]]);
    assert.deepEqual(named(session, 'execute_tool Bash').map(seconds), [[60, 100]]);
    assert.deepEqual(session.view.breakdown.time_ms, { model: 0, tool: 40_000, human_wait: 60_000 });
  }
});

test('late telemetry lands under its own turn, whose span waits for its cost', () => {
  const session = inTurn()
    .wait('1s')
    .send(stop(), hook('prompt', { prompt: 'p2' }))
    .wait('4s');
  session.send(request({ ageMs: 4500, durationMs: 400 })).wait('10s');
  const [[chat], [turn]] = [named(session, 'chat opus'), named(session, 'invoke_agent claude-code')];
  assert.deepEqual([chat.traceId, chat.parentSpanId, seconds(chat)], [turn.traceId, turn.spanId, [0.1, 0.5]]);
  assert.equal(turn.attributes['claude_code.turn.cost_usd'], 0.25);
  assert.equal(chat.attributes['gen_ai.usage.input_tokens'], 4500);
});

test("a subagent's work stays under it, in the trace of the turn that started it", () => {
  const sub = { agent: 'sub', prompt: 'p2' };
  const session = inTurn().send(
    hook('subagent_start', { agent: 'sub', agentType: 'Explore' }),
    stop({ tasks: ['sub'] }),
  );
  session.send(hook('prompt', { prompt: 'p2' }), toolStart('a', sub), toolEnd('a', sub), hook('subagent_stop', sub));
  session.send(request({ thread: 'subagent', prompt: 'p2' })).wait('10s');
  const [[turn], [subagent]] = [named(session, 'invoke_agent claude-code'), named(session, 'invoke_agent Explore')];
  assert.equal(subagent.parentSpanId, turn.spanId);
  for (const name of ['execute_tool Bash', 'chat opus'])
    assert.equal(named(session, name)[0].parentSpanId, subagent.spanId);
});

test('a vetoed stop gives one turn span, or a child of it if the first had gone out', () => {
  const vetoedAfter = (delay) =>
    inTurn().send(stop()).wait(delay).send(toolStart('a')).wait('5s').send(stop()).wait('10s');
  assert.deepEqual(named(vetoedAfter('1s'), 'invoke_agent claude-code').map(seconds), [[0, 6]]);
  const [turn, rest] = named(vetoedAfter('1m'), 'invoke_agent claude-code');
  assert.deepEqual([rest.parentSpanId, seconds(rest)], [turn.spanId, [60, 65]]);
});

test("a killed turn's span closes on expiry, at its last sign of life", () => {
  const [turn] = named(inTurn().wait('5s').send(toolStart('a')).wait('13h'), 'invoke_agent claude-code');
  assert.deepEqual([seconds(turn), turn.failed, turn.attributes['error.type']], [[0, 5], true, 'ended_mid_turn']);
});

test("a run's turns link to its CI trace", () => {
  const link = { traceId: 'c'.repeat(32), spanId: 'd'.repeat(16) };
  const session = timeline().send(register({ link }), hook('prompt'), stop(), exit(0));
  assert.deepEqual(named(session, 'invoke_agent claude-code')[0].link, link);
});

test('a transition says what changed, whose session it is and what to do', () => {
  const session = inTurn({ owner: 'ops', labels: { workload: 'nightly' } }).send(toolStart('a'), asks('a'));
  assert.deepEqual(session.announced('transition').at(-1), {
    state: 'waiting_human',
    previous_state: 'working',
    reason: 'permission',
    next_action: 'Tell the owner that a tool needs permission.',
    owner: 'ops',
    workload: 'nightly',
    attended: false,
    'session.id': SESSION_ID,
  });
});

test('with no backend for traces, nothing is queued', () => {
  assert.deepEqual(
    inTurn({ exportSpans: false }).send(toolStart('a'), asks('a'), request(), stop()).wait('13h').spans,
    [],
  );
});
