import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  decision,
  exit,
  hook,
  hookRan,
  inTurn,
  interrupt,
  note,
  outcome,
  reply,
  request,
  sessionEnd,
  stop,
  timeline,
  toolEnd,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const sub = { agent: 'sub' };
const version = (text) => [note('sender', { version: text }), userPrompt()];

test('an unattended process that exits with work owed has failed, and a person who leaves it has not', () => {
  const owing = {
    subagent: [hook('subagent_start', sub), stop({ tasks: ['sub'] })],
    'listed task': [stop({ tasks: ['sub'] })],
    wake: [stop({ tasks: ['sub'] }), hook('subagent_stop', sub)],
    reply: [],
  };
  for (const events of Object.values(owing)) {
    const session = inTurn()
      .send(...events, sessionEnd())
      .is('failed', 'ended_mid_turn');
    assert.deepEqual(session.view.obligations, []);
    inTurn({ attended: true })
      .send(...events, sessionEnd())
      .is('idle', 'interrupted');
    inTurn()
      .send(...events, sessionEnd({ left: true }))
      .is('idle', 'interrupted');
  }
});

test('telemetry that shows a person after the exit takes the failure back', () => {
  inTurn()
    .send(sessionEnd(), request({ attended: true }))
    .is('idle', 'interrupted');
});

test('an exit leaves an earlier failure its reason, and fails a program that drops a wake-up', () => {
  inTurn()
    .send(hook('subagent_start', sub), hook('stop_failure', { error: 'rate_limit' }), sessionEnd())
    .is('failed', 'rate_limit');
  const dropsWakeUp = (policy) => inTurn(policy).send(stop({ wakeUp: {} }), sessionEnd());
  dropsWakeUp().is('failed', 'ended_mid_turn');
  dropsWakeUp({ attended: true }).is('outcome_unknown', 'no_checks');
});

test('a shell is cut off by the exit of an unattended process, on a version that would have waited for it', () => {
  const left = (...before) => inTurn().send(...before, stop({ tasks: ['shell'] }));
  left().send(sessionEnd()).is('failed', 'ended_mid_turn');
  left(version('2.1.358')).send(sessionEnd()).is('failed', 'ended_mid_turn');
  left(version('2.1.224')).send(sessionEnd()).is('outcome_unknown', 'no_checks');
  left(version('2.1.224')).send(exit(137)).is('failed', 'ended_mid_turn');
  left().send(exit(0)).is('outcome_unknown', 'no_checks');
  left()
    .send(sessionEnd({ left: true }))
    .is('outcome_unknown', 'no_checks');
  left(request({ attended: true }))
    .send(sessionEnd())
    .is('outcome_unknown', 'no_checks');
});

test('a finished turn fails with an error code, and not with a signal after it', () => {
  const finished = (code) => inTurn().send(stop(), outcome('tests', 0), sessionEnd(), exit(code));
  finished(1).is('failed', 'agent_failed');
  finished(127).is('failed', 'agent_failed');
  finished(128).is('complete', 'verified');
  timeline().send([userPrompt(), request(), reply()], exit(137)).is('outcome_unknown', 'no_checks');
});

test('exit code 0 proves nothing: with hooks the turn was cut short, and without them it may have been', () => {
  inTurn().wait('1s').send(request(), sessionEnd(), exit(0)).is('failed', 'ended_mid_turn');
  timeline().send(userPrompt(), exit(0)).is('uncertain', 'no_hooks');
  inTurn()
    .send(stop({ tasks: ['sub'] }), exit(0))
    .is('uncertain', 'no_hooks');
  timeline()
    .send([userPrompt(), request(), hookRan('PreToolUse')], exit(0))
    .is('uncertain', 'no_hooks');
});

test("another hook's interrupt fails an unattended turn", () => {
  inTurn().send(interrupt('system')).wait('2s').is('failed', 'halted');
  inTurn({ attended: true }).send(interrupt('system')).is('idle', 'interrupted');
});

test('Escape during a manual compaction leaves the verdict', () => {
  inTurn()
    .send(stop(), hook('compaction_start', { prompt: 'p2' }), interrupt())
    .is('outcome_unknown', 'no_checks');
  inTurn().send(hook('compaction_start'), interrupt()).is('idle', 'interrupted');
});

test('a call that is undecided when the process leaves at once was deferred, if the log says so', () => {
  const called = (policy) => inTurn(policy).send(toolStart('a')).wait('50ms');
  inTurn().send(toolStart('a'), sessionEnd()).is('failed', 'ended_mid_turn');
  called().send(hookRan('PreToolUse'), sessionEnd(), exit(0)).is('waiting_human', 'deferred');
  called()
    .send(sessionEnd())
    .is('uncertain', 'no_telemetry')
    .send([request(), hookRan('PreToolUse')])
    .is('waiting_human', 'deferred');
  called().send(hookRan('UserPromptSubmit'), sessionEnd()).is('uncertain', 'no_telemetry');
  called()
    .send(sessionEnd(), [hookRan('PreToolUse'), decision('a')])
    .is('failed', 'ended_mid_turn');
  called().send(hookRan('PreToolUse')).wait('1s').send(sessionEnd()).is('failed', 'ended_mid_turn');
  called().send(decision('a'), sessionEnd()).is('failed', 'ended_mid_turn');
  called({ attended: true }).send(sessionEnd()).is('idle', 'interrupted');
});

const vetoed = (count, session = inTurn()) => {
  for (let i = 0; i < count; i++)
    session.wait('1s').send(stop({ afterVeto: i > 0 }), hookRan('Stop', { vetoed: true }));
  return session;
};

test('the ninth veto in a row is not heeded, and a tool call starts the count again', () => {
  vetoed(8).is('working', 'model');
  vetoed(9).is('outcome_unknown', 'no_checks');
  vetoed(8, vetoed(8).send(toolStart('a'), decision('a'), toolEnd('a'))).is('working', 'model');
});

test('under a lower cap, the last veto is known by what follows it', () => {
  vetoed(3).send(sessionEnd()).is('outcome_unknown', 'no_checks');
  vetoed(3).wait('1m').send(hook('idle_notice')).is('outcome_unknown', 'no_checks');
  vetoed(3).wait('1s').send(sessionEnd()).is('failed', 'ended_mid_turn');
  vetoed(1).send(sessionEnd()).is('failed', 'ended_mid_turn');
});

test('a veto that is logged after the exit shows that work was cut off', () => {
  const session = inTurn().send(stop()).wait('1s').send(sessionEnd()).is('outcome_unknown', 'no_checks');
  session.send(hookRan('Stop', { vetoed: true, ageMs: 1000 })).is('failed', 'ended_mid_turn');
});

test('a stop that only the log tells of undoes the failure that its absence caused', () => {
  inTurn().send(sessionEnd(), hookRan('Stop')).is('outcome_unknown', 'no_checks');
  inTurn().send(exit(0), hookRan('Stop')).is('outcome_unknown', 'no_checks');
  inTurn()
    .send(stop({ tasks: ['sub'] }), sessionEnd(), hookRan('Stop'))
    .is('failed', 'ended_mid_turn');
});

test('a process that stays has deferred a call too, once the log has had time to tell of a decision', () => {
  const called = (policy) => inTurn(policy).send(toolStart('a'), hookRan('PreToolUse', { shared: true }));
  called().wait('74s').is('working', 'tool').wait('1s').is('waiting_human', 'deferred');
  called().wait('5s').send(sessionEnd()).is('waiting_human', 'deferred');
  called().wait('5s').send(exit(143)).is('waiting_human', 'deferred');
  called().wait('5s').send(exit(1)).is('failed', 'ended_mid_turn');
  called().send(decision('a')).wait('5m').is('working', 'tool');
  called().send(asks('a')).wait('5m').is('waiting_human', 'permission');
  called().send(toolStart('b')).wait('5m').is('working', 'tool');
  called({ attended: true }).wait('5m').is('working', 'tool');
});

test('work in the background outlasts a veto', () => {
  const session = inTurn();
  for (let i = 0; i < 9; i++)
    session.send(i < 2 ? stop({ tasks: ['shell'], afterVeto: i > 0 }) : [], hookRan('Stop', { vetoed: true }));
  session.is('waiting_background', 'tasks');
});

test('a deferral can be shown late, and taken back', () => {
  const ran = hookRan('PreToolUse', { shared: true });
  const left = () => inTurn().send(toolStart('a')).wait('5s').send(sessionEnd()).is('failed', 'ended_mid_turn');
  left().send(ran).is('waiting_human', 'deferred');
  left()
    .send([ran, decision('a')])
    .is('failed', 'ended_mid_turn');
  left().send(exit(143), ran).is('failed', 'ended_mid_turn');
  inTurn()
    .send(toolStart('a'), ran)
    .wait('5m')
    .is('waiting_human', 'deferred')
    .send(toolEnd('a'))
    .is('working', 'model');
});

test('work that an exit cut off stays cut off, whatever the log then says of the turn', () => {
  inTurn()
    .send(stop({ tasks: ['sub'] }), sessionEnd(), [hookRan('Stop'), hookRan('Stop')])
    .is('failed', 'ended_mid_turn');
});

test('equal stops whose vetoes are logged after the exit are never a failure on the way to the last', () => {
  const session = inTurn();
  for (let i = 0; i < 9; i++) session.wait('1s').send(stop({ afterVeto: i > 0 }));
  session.wait('5s').send(sessionEnd());
  for (let i = 0; i < 8; i++) {
    session.send([request(), hookRan('Stop', { vetoed: true })]);
    assert.equal(session.view.state, i === 0 ? 'outcome_unknown' : 'uncertain');
  }
  session.send(hookRan('Stop', { vetoed: true })).is('outcome_unknown', 'no_checks');
});
