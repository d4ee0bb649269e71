import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rewound } from '#dist/correlate/rewind.js';
import * as on from '../support/timeline.js';

const { exit, hook, note, outcome, register, request, sessionEnd, sessionStart, stop, toolStart } = on;
const begin = (run) => register({ newAttempt: true, attended: false, checks: ['tests'], ...run });
const verdicts = (session) => session.runs().map(({ state, reason }) => `${state}/${reason}`);

test('each attempt keeps its own verdict, checks and cost, and is announced once', () => {
  const session = on.timeline().send(begin({ labels: { workload: 'nightly' }, owner: 'docs' }), sessionStart());
  session.send(hook('prompt'), request(), stop()).wait('10s').send(sessionEnd(), exit(0));
  assert.deepEqual(session.finished, []);
  session.send(outcome('tests', 1)).wait('1m');
  const second = { prompt: 'p2' };
  session.send(
    begin(),
    sessionStart('resume'),
    hook('prompt', second),
    request({ ...second, costUsd: 1 }),
    stop(second),
  );
  session.wait('5s').send(sessionEnd(second), exit(0), outcome('tests', 0)).wait('13h');

  const facts = ({ attempt, state, checks, usage, owner }) => [attempt, state, checks[0].status, usage.cost_usd, owner];
  assert.deepEqual(session.runs().map(facts), [
    [1, 'outcome_missing', 'failed', 0.25, 'docs'],
    [2, 'complete', 'passed', 1, 'docs'],
  ]);
  assert.deepEqual(session.finished, session.runs());
  const event = ({ state, workload, cost_usd, duration_ms, checks }) => [
    state,
    workload,
    cost_usd,
    duration_ms,
    checks,
  ];
  assert.deepEqual(session.announced('run').map(event), [
    ['outcome_missing', 'nightly', 0.25, 10_000, 'tests=failed'],
    ['complete', 'nightly', 1, 5000, 'tests=passed'],
  ]);
});

test('a cost that no telemetry has told is unknown, and late telemetry corrects the row but counts no second run', () => {
  const session = on.inTurn().send(stop(), sessionEnd()).wait('20s');
  assert.equal(session.runs()[0].usage.cost_usd, null);
  session.send(request({ ageMs: 20_000 }));
  assert.deepEqual([session.runs().map(({ usage }) => usage.cost_usd), session.finished.length], [[0.25], 1]);
});

test('a run that vanished stays stalled when its session expires, and ends at its last sign of life', () => {
  const session = on.inTurn().wait('1m').send(toolStart('c1')).wait('1h');
  assert.equal(session.runs()[0].ended_at, null);
  session.wait('12h');
  assert.deepEqual([verdicts(session), session.finished[0].ended_at], [['stalled/tool'], '2026-01-01T00:01:00.000Z']);
});

test('a killed attempt that another took over from has failed, but counts only once it has stayed silent', () => {
  const session = on.inTurn().send(toolStart('c1')).wait('1m');
  session.send(sessionStart('resume'), hook('prompt', { prompt: 'p2' })).wait('1m');
  assert.deepEqual([verdicts(session), session.finished], [['failed/ended_mid_turn', 'working/model'], []]);
  assert.equal(session.wait('13m').finished.length, 1);
});

test('a run keeps its row when our clock is set back', () => {
  const session = on.inTurn();
  session.now -= 3_600_000;
  session.session = rewound(session.session, session.now, []);
  assert.equal(session.send(stop()).runs()[0].started_at, '2026-01-01T00:00:00.000Z');
});

test('the calls of a turn write no row, and a canary has none', () => {
  const session = on.inTurn().send(toolStart('c1'));
  assert.deepEqual(session.change.runs, []);
  assert.deepEqual(
    on
      .timeline()
      .send([note('sender', { canary: true }), hook('prompt')])
      .runs(),
    [],
  );
});

test('a chosen stop has a reason of its own, and a crash under --max-turns does not', () => {
  const ended = (stoppedBy, ...last) =>
    on.inTurn().send(begin({ newAttempt: false }), ...last, { ...exit(1), stoppedBy });
  for (const cause of ['cancelled', 'terminated']) ended(cause).is('failed', cause);
  ended('max_turns', sessionEnd()).is('failed', 'max_turns');
  ended('max_turns').is('failed', 'ended_mid_turn');
  ended('max_turns', hook('stop_failure', { error: 'overloaded' }), sessionEnd()).is('failed', 'overloaded');
});

test('an acknowledgement leaves the state, and lasts until the verdict changes', () => {
  const session = on.inTurn().wait('20m').send(note('acknowledged')).wait('1m').is('stalled', 'model');
  assert.equal(session.view.acknowledged, true);
  assert.equal(session.send(toolStart('c1')).view.acknowledged, false);
});
