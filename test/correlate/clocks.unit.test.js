// A clock, ours or the sender's, that is wrong or is stepped.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  decision,
  hook,
  inTurn,
  outcome,
  request,
  START,
  sessionEnd,
  stop,
  timeline,
  toolResult,
  userPrompt,
} from '../support/timeline.js';

const HOUR = 3_600_000;
const requestTimes = ({ evidence }) =>
  evidence.filter(({ kind }) => kind === 'model_request').map(({ at }) => at - START);

test("a request is placed on our clock, however far off the sender's is", () => {
  for (const senderClockMs of [0, HOUR, -HOUR]) {
    const session = inTurn({ senderClockMs }).wait('10s').send(request()).wait('10s');
    assert.deepEqual(requestTimes(session.send(request({ ageMs: 4000 }))), [10_000, 16_000]);
  }
});

test("a process is alive when it logs, however far off the sender's clock is", () => {
  for (const senderClockMs of [0, HOUR, -HOUR]) {
    const session = inTurn({ senderClockMs }).wait('10s').send(request()).wait('10s');
    assert.equal(session.send(request({ ageMs: 4000 })).session.attempts[0].aliveAt, START + 16_000);
  }
});

test("a step of the sender's clock is learnt from the next batch", () => {
  for (const stepMs of [HOUR, -HOUR]) {
    const session = inTurn()
      .send(request())
      .wait('10s')
      .send(request({ ageMs: -stepMs }))
      .wait('10s');
    assert.deepEqual(requestTimes(session.send(request({ ageMs: 4000 - stepMs }))), [0, 10_000, 16_000]);
  }
});

test('work that the log tells late voids only the results from before it', () => {
  const checked = (ageMs, senderClockMs) =>
    timeline({ senderClockMs })
      .send(userPrompt(), decision('a'))
      .wait('5s')
      .send(outcome('tests', 0))
      .wait('2s')
      .send(toolResult('a', { ageMs }));
  assert.equal(checked(3000).view.checks[0].status, 'passed');
  assert.notEqual(checked(1000).view.checks[0].status, 'passed');
  assert.notEqual(checked(1000, -30_000).view.checks[0].status, 'passed');
});

test("when our clock is set back, the sender's times stay, so a repeat is still known", () => {
  const session = inTurn().send([request(), request()]);
  session.now -= HOUR;
  const { view } = session.deliver(session.lastRequest);
  assert.deepEqual([view.usage.cost_usd, view.attempts.length], [0.5, 1]);
});

test('when our clock is set back, a wake-up keeps its time, and an older pass stays older', () => {
  const session = inTurn().send(stop({ wakeUp: { at: START + HOUR } }), outcome('tests', 1, { observedAt: START }));
  session.now -= 30_000;
  session.send(outcome('tests', 0, { observedAt: START - 10_000 }));
  assert.equal(session.view.checks[0].status, 'failed');
  session.wait('1h15m').is('waiting_background', 'scheduled').wait('30s').is('stalled', 'wake_up');
});

test('the silence across a step back is doubted, and an earlier gap changes nothing', () => {
  const afterStep = (gapEndedAgoMs) => {
    const session = inTurn();
    session.now -= HOUR;
    session.gaps = [{ from: session.now - gapEndedAgoMs - 1000, to: session.now - gapEndedAgoMs }];
    return session.deliver([]).wait('15m');
  };
  afterStep(0).is('uncertain', 'monitor_gap');
  afterStep(HOUR).is('stalled', 'model');
});

test('a gap that begins after the deadline does not explain the silence before it', () => {
  const session = inTurn();
  session.now += HOUR;
  session.gaps = [{ from: START + HOUR / 2, to: session.now }];
  session.deliver([]).is('stalled', 'model');
});

test('a failure is believed whatever its stamp, and a result that work has voided can be sent again', () => {
  const passed = () =>
    inTurn()
      .send(stop())
      .wait('5s')
      .send(outcome('tests', 0, { observedAt: START + 5000 }));
  passed()
    .send(outcome('tests', 1, { observedAt: START }))
    .is('outcome_missing', 'check_failed');
  const again = inTurn().send(stop(), outcome('tests', 0), outcome('tests', 0));
  assert.equal(again.evidence.filter(({ kind }) => kind === 'check').length, 1);
  again.send(hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2' }), outcome('tests', 0)).is('complete', 'verified');
});

test('a whole log is ordered by its numbers, so a record stamped ahead does not displace a turn that it has yet to reach', () => {
  const lostWork = { prompt: 'lost', ageMs: -HOUR };
  const session = inTurn().send([userPrompt(lostWork), userPrompt()]);
  session.send(stop(), sessionEnd()).is('outcome_unknown', 'no_checks');
});
