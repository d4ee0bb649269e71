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
  interrupt,
  log,
  outcome,
  register,
  registered,
  request,
  START,
  sessionEnd,
  sessionStart,
  stop,
  timeline,
  toolEnd,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const [p2, p3] = [{ prompt: 'p2' }, { prompt: 'p3' }];
const resumed = (session, prompt = p2) =>
  session.wait('5s').send(sessionStart('resume')).wait('2s').send(hook('prompt', prompt));
const attempts = ({ view }, field) => view.attempts.map((attempt) => attempt[field]);
const costs = (session) => attempts(session, 'usage').map((usage) => usage.cost_usd);
const total = (value, startedAt, sentAt) => ({
  source: 'metric',
  kind: 'usage_point',
  series: 'cost',
  measure: 'costUsd',
  model: 'opus',
  cumulative: true,
  value,
  startedAt,
  sentAt,
});

test('a retry that passes clears the failure of the process before it', () => {
  const session = resumed(inTurn().send(toolStart('a'), sessionEnd()).is('failed', 'ended_mid_turn'));
  session.send(stop(p2), sessionEnd(p2)).wait('3h').is('outcome_unknown', 'no_checks');
  assert.deepEqual(attempts(session, 'attempt'), [1, 2]);
});

test('a resume that does nothing leaves the verdict', () => {
  const session = inTurn().send(sessionEnd()).wait('5s').send(sessionStart('resume')).is('failed', 'ended_mid_turn');
  assert.equal(session.view.ended, false);
  assert.equal(session.send(sessionEnd({ prompt: undefined })).is('failed', 'ended_mid_turn').view.ended, true);
});

test('a silent process is taken for dead once another has started, until it is heard from', () => {
  const session = resumed(inTurn().send(toolStart('a'))).send(stop(p2), sessionEnd(p2));
  session.wait('1h').is('outcome_unknown', 'no_checks');
  assert.deepEqual([session.view.ended, attempts(session, 'superseded')], [true, [true, false]]);
  session.send(toolEnd('a')).is('working', 'model');
  assert.equal(session.view.ended, false);
  session.wait('15m').is('stalled', 'model');
});

test('its telemetry or its running totals show a process to be alive, and late ones do not', () => {
  const overlapped = () =>
    resumed(inTurn().send([userPrompt(), request()], toolStart('a')))
      .send(stop(p2), sessionEnd(p2))
      .wait('1s');
  overlapped().send(log('other_log')).is('working', 'tool');
  overlapped()
    .send(log('other_log', { ageMs: 7000 }))
    .is('outcome_unknown', 'no_checks');
  overlapped()
    .send(total(1, START, START + 8000))
    .is('working', 'tool');
  overlapped()
    .send(total(1, START, START + 1000))
    .is('outcome_unknown', 'no_checks');
});

test("one process's end is not the other's, and the more urgent speaks for both", () => {
  const session = resumed(inTurn())
    .wait('1s')
    .send(toolStart('a'), toolStart('b', p2), asks('b', p2))
    .is('waiting_human', 'permission');
  session.send(toolEnd('b', p2), stop(p2), sessionEnd(p2)).is('working', 'tool');
  assert.deepEqual(
    session.view.obligations.map(({ attempt }) => attempt),
    [1],
  );
  session.wait('1s').send(sessionEnd()).is('failed', 'ended_mid_turn');
});

test('two processes that start together are told from a hook that is installed twice', () => {
  const started = () => timeline().send(sessionStart('resume'), sessionStart('resume'), hook('prompt'));
  assert.deepEqual(attempts(started().send(hook('prompt', p2)), 'superseded'), [true, false]);
  assert.equal(started().wait('2s').send(hook('prompt', p2)).view.attempts.length, 1);
  assert.equal(timeline().send(sessionStart(), hook('prompt'), hook('prompt', p2)).view.attempts.length, 1);
});

test("a resume's own logged prompt and a doubled start are not a second process", () => {
  const session = timeline().send(sessionStart('resume'), sessionStart('resume'), userPrompt());
  session.send(hook('prompt', p2), stop(p2)).wait('20m').is('outcome_unknown', 'no_checks');
  assert.equal(session.view.attempts.length, 1);
});

test('a new prompt goes to the process that is at rest', () => {
  const session = resumed(inTurn().send(stop()))
    .send(toolStart('a', p2))
    .wait('1s')
    .send(hook('prompt', p3), toolEnd('a', p2));
  assert.deepEqual(session.view.obligations.map(({ attempt }) => attempt).sort(), [1, 2]);
  const halted = resumed(inTurn().send(stop())).send(toolStart('a', p2), toolEnd('a', p2), hook('prompt', p3));
  assert.deepEqual(
    halted.view.obligations.map(({ attempt }) => attempt),
    [2],
  );
});

test('work after the end is a new process, and a straggler is not', () => {
  const ended = () => inTurn().send(stop(), sessionEnd()).wait('1s');
  for (const work of [hook('prompt', p2), toolStart('a', p2)]) assert.equal(ended().send(work).view.state, 'working');
  for (const straggler of [
    toolStart('a'),
    hook('prompt'),
    toolStart('a', { ...p2, agent: 'sub' }),
    hook('batch_end', p2),
  ]) {
    assert.equal(ended().send(straggler).is('outcome_unknown', 'no_checks').view.attempts.length, 1);
  }
});

test('a resume with no hooks is followed by its telemetry, whatever its clock says', () => {
  for (const offMs of [0, -20_000, 600_000, -600_000]) {
    const session = inTurn().send([userPrompt(), request()], stop(), sessionEnd()).wait('5s');
    const stamp = (sequence) => ({ ...p2, sequence, sentAt: session.now + offMs });
    session.send([userPrompt(stamp(0)), request(stamp(1)), decision('a', stamp(2))]).is('working', 'tool');
    assert.deepEqual(costs(session), [0.25, 0.25]);
  }
});

test('a process that had only hooks does not get the telemetry of the next', () => {
  for (const senderClockMs of [0, 600_000]) {
    const session = inTurn({ senderClockMs }).send(stop(), sessionEnd()).wait('5s').send(userPrompt(p2));
    assert.deepEqual([session.view.state, session.view.attempts.length], ['working', 2]);
  }
});

test('the late telemetry of an earlier process does not take the verdict from a later one', () => {
  const session = timeline()
    .wait('20s')
    .send(sessionStart('resume'), hook('prompt', p2), stop(p2), sessionEnd(p2))
    .wait('10s');
  session.send([userPrompt({ ageMs: 30_000 }), apiError({ ageMs: 29_000 })]).is('outcome_unknown', 'no_checks');
});

test('records with no prompt find their process by its numbers and its start', () => {
  const numbered = (sequence, at) =>
    log('hook_registered', { prompt: undefined, event: 'Stop', sequence, sentAt: START + at });
  const session = resumed(timeline().send(sessionStart(), hook('prompt'), stop(), sessionEnd())).wait('20s');
  session.send(numbered(0, 5000), numbered(0, 0), numbered(1, 5001), numbered(5, 6000), numbered(5, 6000));
  assert.deepEqual(
    session.session.attempts.map(({ logs }) => logs.ranges),
    [
      [[0, 0]],
      [
        [0, 1],
        [5, 5],
      ],
    ],
  );
});

test('each process has its own running total, and one may count from events while another counts from metrics', () => {
  const twice = resumed(inTurn()).wait('1s').send(toolStart('a'));
  twice.send(total(1, 10, 20), total(2, 11, 21), total(3, 10, 30), total(2, 11, 31));
  assert.deepEqual(costs(twice), [3, 2]);
  const mixed = resumed(inTurn().send(request(), stop(), sessionEnd())).send(
    total(0.25, START, START + 1),
    total(2, START + 7000, START + 7000),
  );
  assert.deepEqual([costs(mixed), mixed.total('cost')], [[0.25, 2], 2.25]);
});

test('attempts past the cap leave their usage and their spans behind', () => {
  const session = timeline();
  for (let i = 0; i < 10; i++) resumed(session, { prompt: `p${i}` }).send(request({ prompt: `p${i}`, sequence: 0 }));
  assert.deepEqual(
    [session.view.usage.cost_usd, attempts(session, 'attempt')[0], session.total('dropped', { what: 'attempt' })],
    [2.5, 3, 2],
  );
  assert.equal(session.spans.filter(({ name }) => name === 'invoke_agent claude-code').length, 2);
});

test('whether a person attends, and which hooks are registered, belong to the process', () => {
  const session = inTurn()
    .send([...registered(['Stop']), request({ attended: true })], stop(), sessionEnd())
    .delivery('manifest_drift');
  assert.equal(resumed(session).delivery('delivered').view.attended, true);
  assert.equal(session.send(request({ ...p2, sequence: 0 })).view.attended, false);
  assert.deepEqual(attempts(session, 'attended'), [true, false]);
});

test("a resume is taken to have the last process's other hooks, until its own log lists them", () => {
  const first = () => inTurn().send([...registered(), ...registered(['Stop'])], stop(), hookRan('Stop'), sessionEnd());
  resumed(first()).send(stop(p2)).wait('2m').is('uncertain', 'no_telemetry');
  const ownLog = registered().map((record, sequence) => ({ ...record, ...p2, sequence }));
  resumed(first()).send(ownLog, stop(p2)).wait('2m').is('outcome_unknown', 'no_checks');
});

test('a terminal shows its person without telemetry', () => {
  const signs = [hook('session_start', { cause: 'startup', inTerminal: true }), hook('idle_notice'), interrupt()];
  for (const sign of signs) assert.equal(timeline().send(sign).view.attended, true);
  assert.equal(timeline().send(interrupt('client')).view.attended, false);
  assert.equal(timeline().send([userPrompt({ attended: true })]).view.attended, true);
});

test("a run's registration and its process are one attempt, which its exit ends", () => {
  const session = timeline().send(
    register({ newAttempt: true }),
    register({ newAttempt: true }),
    sessionStart(),
    hook('prompt'),
    stop(),
    sessionEnd(),
  );
  session.wait('1s').send(exit(0), exit(9));
  const at = new Date(START).toISOString();
  const [{ usage: _, ...attempt }, ...more] = session.view.attempts;
  assert.deepEqual(
    [attempt, more],
    [
      {
        attempt: 1,
        job: session.view.id,
        started_at: at,
        ended_at: at,
        exit_code: 0,
        attended: false,
        superseded: false,
        hooks: true,
        plugin: false,
        telemetry: false,
        cost_complete: false,
      },
      [],
    ],
  );
});

test('a turn that lapses in a dead process does not take the verdict back', () => {
  const refused = inTurn().send(log('prompt_hooks_started', { shared: true }));
  resumed(refused).send(stop(p2)).wait('5m').is('outcome_unknown', 'no_checks');
});

test("a batch shows its process alive at its sending, which the newcomer's own first batch dates", () => {
  const afterBatch = (ageMs) => {
    const session = resumed(inTurn().send(toolStart('a'))).send(request({ ageMs: 7000 }), stop(p2), sessionEnd(p2));
    return session.wait('3s').send(request({ ...p2, sequence: 0, ageMs }));
  };
  afterBatch(1000).is('working', 'tool');
  afterBatch(9000).is('outcome_unknown', 'no_checks');
});

test('a process whose start went unheard keeps its hooks and its log together', () => {
  const session = inTurn()
    .send([...registered(), request()], stop())
    .wait('1m')
    .send(hook('prompt', p2), toolStart('a', p2), toolEnd('a', p2));
  session.send(
    [...registered(), request(p2), decision('a', p2)].map((event, sequence) => ({ ...event, ...p2, sequence })),
  );
  assert.deepEqual(
    [costs(session), session.view.open_tools, session.session.attempts[0].hooks.shared],
    [[0.5], [], []],
  );
});

for (const backMs of [3000, 3_600_000]) {
  test(`after our clock is set back by ${backMs} ms, what comes next still counts as later`, () => {
    const setBack = (session) => Object.assign(session, { now: session.now - backMs });
    setBack(inTurn()).send(toolStart('a')).is('working', 'tool').wait('15m').is('stalled', 'tool');
    const finished = () => setBack(inTurn().wait('1s').send(stop()));
    finished().send(outcome('tests', 1)).is('outcome_missing', 'check_failed');
    finished().send(sessionEnd(), sessionStart('resume'), hook('prompt', p2)).is('working', 'model');
    setBack(inTurn()).send(sessionStart('resume'), hook('prompt', p2), stop(p2)).is('outcome_unknown', 'no_checks');
  });
}

test('a process that has failed and is still there is not outvoted by one that finishes beside it', () => {
  const fails = hook('stop_failure', { ...p2, error: 'rate_limit' });
  const beside = (...ending) =>
    resumed(inTurn())
      .send(...ending)
      .wait('1s')
      .send(toolStart('a'), toolEnd('a'), stop());
  beside(fails).is('failed', 'rate_limit');
  beside(fails, sessionEnd(p2)).is('outcome_unknown', 'no_checks');
});

test('a late log with a prompt is not that of a process whose hooks told of none from start to exit', () => {
  const session = timeline().send(sessionStart('resume'), sessionEnd({ prompt: undefined }));
  session.wait('20s').send([userPrompt({ ageMs: 22_000 }), request({ ageMs: 22_000 })]);
  assert.deepEqual(attempts(session.is('idle', 'interrupted'), 'superseded'), [false, true]);
});

test('of two logs that have reached one number, a new prompt continues that of the process at rest', () => {
  const session = timeline()
    .send(userPrompt({ sequence: 0 }))
    .wait('1s');
  session.send(userPrompt({ ...p2, sequence: 0 })).wait('1s');
  session.send(request({ ...p2, sequence: 1 })).wait('1s');
  session
    .send(apiError({ sequence: 1 }))
    .wait('1s')
    .is('failed', 'overloaded');
  session.send(userPrompt({ ...p3, sequence: 2 })).is('working', 'model');
  assert.deepEqual(session.view.obligations.map(({ attempt }) => attempt).sort(), [1, 2]);
});
