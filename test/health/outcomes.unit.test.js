import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  decision,
  exit,
  hook,
  hookRan,
  inTurn,
  outcome,
  register,
  registered,
  reply,
  request,
  START,
  stop,
  timeline,
  toolEnd,
  toolResult,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const stopped = (...checks) => timeline().send(register({ checks }), hook('prompt'), stop());

test('a turn is complete only when every declared check has passed', () => {
  const session = stopped('tests', 'patch').send(outcome('tests', 0)).is('outcome_unknown', 'pending');
  session.send(outcome('patch', 0)).is('complete', 'verified');
});

test('a failed check is a missing outcome, and its transition names it', () => {
  const session = stopped('tests', 'patch').send(outcome('patch', 1)).is('outcome_missing', 'check_failed');
  assert.equal(session.announced('transition').at(-1).check, 'patch');
});

test('a result that does not come in two minutes is missing, and a late one still counts', () => {
  const session = stopped('tests')
    .wait('119s')
    .is('outcome_unknown', 'pending')
    .wait('1s')
    .is('outcome_missing', 'no_result');
  session.send(outcome('tests', 0)).is('complete', 'verified');
});

test('a later turn or tool call voids a result, and the check stays declared', () => {
  for (const work of [
    [hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2' })],
    [toolStart('a'), toolEnd('a'), stop()],
    [toolStart('a', { agent: 'sub' }), hook('interrupt', { agent: 'sub' })],
  ]) {
    const session = stopped().send(outcome('tests', 0)).is('complete', 'verified');
    session
      .send(...work)
      .is('outcome_unknown', 'pending')
      .wait('2m')
      .is('outcome_missing', 'no_result');
    assert.equal(session.view.checks[0].status, 'void');
  }
});

test("a Stop hook's result may come before our own Stop", () => {
  inTurn().send(toolStart('a'), toolEnd('a'), outcome('tests', 0), stop()).is('complete', 'verified');
});

test('late telemetry voids nothing, and telemetry of later work does', () => {
  stopped()
    .send(outcome('tests', 0))
    .wait('3s')
    .send([userPrompt(), decision('a'), toolResult('a')])
    .is('complete', 'verified');

  const late = { ageMs: 4000 };
  const bare = timeline().send(register(), userPrompt()).wait('10s').send(exit(0), outcome('tests', 0)).wait('1s');
  bare
    .send([request(late), decision('a', late), toolResult('a', late), request({ ageMs: 3000 }), reply({ ageMs: 3000 })])
    .is('complete', 'verified');
  bare
    .wait('1m')
    .send([
      userPrompt({ prompt: 'p2', sequence: 0 }),
      request({ prompt: 'p2', sequence: 1 }),
      reply({ prompt: 'p2', sequence: 2 }),
    ])
    .wait('1m')
    .is('outcome_unknown', 'pending');
});

test('a check that began before the last work proves nothing', () => {
  const worked = () => inTurn().wait('10s').send(toolStart('a'), toolEnd('a'), stop()).wait('1s');
  worked()
    .send(outcome('tests', 0, { durationMs: 5000 }))
    .is('outcome_unknown', 'pending');
  worked()
    .send(outcome('tests', 0, { observedAt: START }))
    .is('outcome_unknown', 'pending');
  worked()
    .send(outcome('tests', 0, { observedAt: START - 600_000, durationMs: 500 }))
    .is('complete', 'verified');
});

test('a retry of a voided result does not revive it', () => {
  const result = outcome('tests', 0, { observedAt: START, durationMs: 0 });
  stopped().send(result).wait('1s').send(toolStart('a'), toolEnd('a'), stop(), result).is('outcome_unknown', 'pending');
});

test('checks past the cap keep the session from turning green', () => {
  const session = stopped().send(...Array.from({ length: 65 }, (_, i) => outcome(`check${i}`, i === 64 ? 1 : 0)));
  session.wait('2m').is('outcome_missing', 'no_result');
});

test('registering again can tighten a run and cannot loosen it', () => {
  const session = timeline().send(
    register({ checks: ['tests'], budgetUsd: 1, owner: 'ops', labels: { workload: 'nightly' } }),
  );
  session.send(
    register({
      budgetUsd: 99,
      stallAfterMs: 9e6,
      expireAfterMs: 1,
      attended: true,
      owner: 'nobody',
      labels: { workload: 'x' },
    }),
  );
  session
    .send(hook('prompt'), request({ costUsd: 2 }))
    .signals('over_budget')
    .wait('15m')
    .is('stalled', 'model');
  const { owner, labels, attended, checks } = session.view;
  assert.deepEqual([owner, labels, attended, checks.length], ['ops', { workload: 'nightly' }, false, 1]);
  session
    .send(request(), register({ stallAfterMs: 1000 }))
    .wait('1s')
    .is('stalled', 'model');
});

test('a new attempt raises the budget only when the agent cannot be the one who asks', () => {
  const overspent = (policy) =>
    timeline(policy).send(register({ budgetUsd: 1 }), hook('prompt'), request({ costUsd: 2 }));
  const more = register({ budgetUsd: 99, newAttempt: true });
  overspent().send(more).signals('over_budget');
  overspent()
    .send(exit(1), register({ budgetUsd: 99 }))
    .signals('over_budget');
  overspent({ hasOutcomeToken: true }).send(more).signals();
  const resumed = overspent().send(exit(1));
  assert.deepEqual(resumed.view.signals_raised, ['over_budget']);
  assert.deepEqual(resumed.send(more).signals().view.signals_raised, []);
});

test('declaring checks after the end keeps the verdict, and a new attempt does not', () => {
  const session = inTurn()
    .send(stop(), exit(0), register({ checks: ['tests'] }), outcome('tests', 0))
    .is('complete', 'verified');
  session
    .send(register({ newAttempt: true }))
    .is('idle', 'new')
    .wait('15m')
    .is('stalled', 'never_started');
  session.send(hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2' })).is('outcome_unknown', 'pending');
});

test("a named workload's completion is reported to the store", () => {
  const session = inTurn({ labels: { workload: 'nightly' } })
    .send(stop())
    .wait('1s');
  const [{ run, outcome: runOutcome, heardAt }] = session.send(outcome('tests', 0)).change.runs;
  assert.deepEqual([run.labels.workload, runOutcome, heardAt], ['nightly', 'passed', START + 1000]);
});

test("no sender's clock can keep a verdict green", () => {
  const [ahead, behind] = [{ observedAt: START + 86_400_000 }, { observedAt: START - 86_400_000 }];
  const session = stopped('tests')
    .send(outcome('tests', 0, ahead))
    .is('complete', 'verified')
    .wait('1s');
  session.send(outcome('tests', 1, behind)).is('outcome_missing', 'check_failed');
  session.send(outcome('tests', 0, ahead)).is('outcome_missing', 'check_failed');
  session.send(outcome('tests', 0, { observedAt: session.now })).is('complete', 'verified');
  stopped('tests')
    .send(outcome('tests', 1, ahead), outcome('tests', 0, { observedAt: ahead.observedAt + 1 }))
    .is('complete', 'verified');
});

test('a pass that a newer failure has overtaken is ignored', () => {
  const session = stopped('tests')
    .wait('9s')
    .send(outcome('tests', 1, { observedAt: START + 5000 }));
  session.send(outcome('tests', 0, { observedAt: START + 4000 })).is('outcome_missing', 'check_failed');
});

for (const [name, before, after] of [
  ['put right', 600_000, 0],
  ['set back a little', 0, -30_000],
  ['slow', -30_000, -30_000],
]) {
  test(`work after a check voids it though the sender's clock is ${name}`, () => {
    const session = timeline()
      .send(userPrompt({ sentAt: START + before }), outcome('tests', 0))
      .wait('2s');
    const stamp = { sentAt: session.now + after };
    session.send([decision('a', stamp), toolResult('a', stamp), request(stamp), reply(stamp)], exit(0));
    session.is('outcome_unknown', 'pending');
  });
}

test('a pass does not turn green while another hook may have vetoed the stop', () => {
  const passed = () => inTurn().send([...registered(), ...registered(['Stop'])], outcome('tests', 0), stop());
  passed().is('outcome_unknown', 'pending').send(hookRan('Stop')).is('complete', 'verified');
  passed().send(hook('idle_notice')).is('complete', 'verified');
  passed()
    .send(hook('session_end', { left: false }))
    .is('complete', 'verified');
  passed().wait('74s').is('outcome_unknown', 'pending').wait('1s').is('uncertain', 'no_telemetry');
  const vetoed = passed()
    .wait('1s')
    .send(hookRan('Stop', { vetoed: true }))
    .is('working', 'model');
  vetoed.send(stop(), hookRan('Stop')).is('outcome_unknown', 'pending');
});

test('the timeline and the view tell of each result', () => {
  const session = stopped('a', 'b', 'c')
    .wait('1s')
    .send(outcome('a', 0, { digest: 'ff', durationMs: 5 }), outcome('b', 3));
  const at = new Date(START + 1000).toISOString();
  assert.deepEqual(session.view.checks, [
    { name: 'a', status: 'passed', exit_code: 0, at, digest: 'ff' },
    { name: 'b', status: 'failed', exit_code: 3, at, digest: null },
    { name: 'c', status: 'no_result', exit_code: null, at: null, digest: null },
  ]);
  session.send(outcome('a', 0, { durationMs: 9000 }));
  assert.deepEqual(
    session.evidence.filter(({ kind }) => kind === 'check').map(({ result }) => result),
    ['passed', 'failed', 'void'],
  );
  assert.equal(session.view.checks[0].status, 'passed');
});
