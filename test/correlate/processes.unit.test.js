// Which process an event belongs to, and what its going means.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  hook,
  hookRan,
  inTurn,
  interrupt,
  note,
  register,
  reply,
  request,
  START,
  sessionEnd,
  sessionStart,
  stop,
  timeline,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const [sub, p2] = [{ agent: 'sub' }, { prompt: 'p2' }];
/** The times are in seconds from the start. */
function gone({ startedAt = 0, aliveAt = 30, goneAt = 60, others = [], killedAtWork = true } = {}) {
  const at = (seconds) => START + seconds * 1000;
  const times = { startedAt: at(startedAt), aliveAt: at(aliveAt), goneAt: at(goneAt), othersStartedAt: others.map(at) };
  return note('process_gone', { ...times, killedAtWork });
}
const resumed = () => inTurn().wait('20s').send(sessionStart('resume'), hook('prompt', p2));
const resumedAtRest = () =>
  inTurn().send(stop()).wait('20s').send(sessionStart('resume'), hook('prompt', p2)).wait('2s');
const exited = ({ session }) => session.attempts.map(({ exit }) => !!exit);

test('a process that is found gone has failed if it was at work, and may have finished if that is unknown', () => {
  const found = (more, policy) => inTurn(policy).wait('1m').send(gone(more));
  const killed = found().is('failed', 'ended_mid_turn');
  assert.equal(killed.evidence.find(({ kind }) => kind === 'session_ended').result, 'process_gone');
  found({ killedAtWork: false }).is('uncertain', 'no_hooks');
  found({}, { attended: true }).is('idle', 'interrupted');
  timeline().send([userPrompt(), request(), reply()], gone()).is('failed', 'ended_mid_turn');
});

test('with no log, a turn that never acted does not stall once a later prompt has been put down to another process', () => {
  const p3 = { prompt: 'p3' };
  resumedAtRest().wait('15m').is('stalled', 'model');
  resumedAtRest().send(hook('prompt', p3), stop(p3)).wait('15m').is('uncertain', 'possibly_interrupted');
  const acted = resumedAtRest().send(toolStart('a', p2), hook('batch_end', p2));
  acted.wait('2s').send(hook('prompt', p3), stop(p3)).wait('15m').is('stalled', 'model');
});

test("what follows a slash command is the resting process's, and leaves the other's turn open", () => {
  const command = { prompt: 'command' };
  resumedAtRest().send(hook('idle_notice', command)).wait('15m').is('stalled', 'model');
  const compacting = resumedAtRest().send(hook('compaction_start', command)).wait('1s').send(toolStart('a', p2));
  const owedBy = ({ session }) => session.attempts.map(({ obligations }) => obligations.map(({ kind }) => kind));
  assert.deepEqual(owedBy(compacting), [['compaction'], ['tool']]);
  assert.deepEqual(owedBy(compacting.send(hook('compaction_end', command))), [[], ['tool']]);
});

test("a dead process ends no attempt that may be another's", () => {
  const others = [{ startedAt: -60, aliveAt: -11 }, { startedAt: 11 }, { others: [3, 500] }];
  for (const more of others) inTurn().wait('1m').send(gone(more)).is('working', 'model');
  inTurn().wait('63s').send(toolStart('a'), gone()).is('working', 'tool');
  timeline().send(register(), gone()).is('idle', 'new');
  for (const more of [{ startedAt: -60, aliveAt: -9 }, { startedAt: 9 }])
    inTurn().wait('61s').send(toolStart('a'), gone(more)).is('failed', 'ended_mid_turn');
  timeline()
    .send(register())
    .wait('20s')
    .send(hook('prompt'), gone({ startedAt: 19 }))
    .is('failed', 'ended_mid_turn');
});

test('of two attempts, a dead process ends the one that started with it', () => {
  assert.deepEqual(exited(resumed().send(gone({ startedAt: 1, others: [19] }))), [true, false]);
  assert.deepEqual(exited(resumed().send(gone({ startedAt: 19, others: [1] }))), [false, true]);
});

test("a subagent's hook goes to the process that started it, and one that names nothing to the last that was heard", () => {
  const session = inTurn()
    .send(hook('subagent_start', sub))
    .wait('1s')
    .send(sessionStart('resume'), hook('prompt', p2));
  session.wait('1s').send(toolStart('a', { ...sub, prompt: undefined }), toolStart('b', { prompt: undefined }));
  assert.deepEqual(
    session.session.attempts.map(({ obligations }) => obligations.length),
    [2, 0],
  );
});

test('after an exit, a Stop of an unknown prompt is a new process, and a hook with no prompt a straggler', () => {
  const ended = () => inTurn().send(sessionEnd());
  ended().send(stop(p2)).is('outcome_unknown', 'no_checks');
  ended()
    .send(toolStart('a', { prompt: undefined }))
    .is('failed', 'ended_mid_turn');
});

test('the logs of two processes are told apart by their numbers and times, in one request too', () => {
  const record = (sequence, seconds) => request({ prompt: undefined, sequence, sentAt: START + seconds * 1000 });
  const ranges = (...requests) =>
    timeline()
      .wait('30s')
      .send(...requests)
      .session.attempts.map(({ logs }) => logs.ranges);
  const first = [record(0, 1), record(1, 2), record(2, 3)];
  assert.deepEqual(ranges([...first, record(0, 2)]), [[[0, 2]], [[0, 0]]]);
  assert.deepEqual(ranges(first, record(1, 9)), [[[0, 2]], [[1, 1]]]);
  assert.deepEqual(ranges(first, record(1, 0)), [[[0, 2]], [[1, 1]]]);
  assert.deepEqual(ranges(first, record(0, 10), record(3, 11), record(1, 12)), [[[0, 3]], [[0, 1]]]);
  assert.deepEqual(ranges(record(5, 5), record(5, 10), record(6, 11), record(4, 4), record(2, 2)).flat().length, 3);
  assert.deepEqual(ranges(record(2, 3), record(1, 2), record(1, 2)), [[[1, 2]]]);
});

test("a log that begins well after an exit is a new process's", () => {
  const late = (pause) =>
    inTurn()
      .send(sessionEnd())
      .wait(pause)
      .send(request({ prompt: undefined })).view.attempts;
  assert.deepEqual([late('1s').length, late('3s').length], [1, 2]);
});

test('a halt is a failure once it has stood, or its process has gone, and not if a queued turn follows', () => {
  const halted = () => inTurn().send(interrupt('system'));
  halted().wait('1s').is('idle', 'interrupted').wait('1s').is('failed', 'halted');
  halted().send(sessionEnd()).is('failed', 'halted');
  const states = halted().wait('1s').send(hook('prompt', p2)).wait('5s').announced('transition');
  assert.deepEqual(
    states.map(({ state }) => state),
    ['working', 'idle', 'working'],
  );
});

test('a halt is no failure while a subagent works on, or has just ended', () => {
  const halted = () => inTurn().send(hook('subagent_start', sub), interrupt('system')).wait('5s');
  halted().is('waiting_background', 'tasks');
  halted().send(toolStart('a', sub), asks('a', sub)).is('waiting_human', 'permission');
  halted().send(sessionEnd()).is('failed', 'halted');
  const resumes = halted().send(hook('subagent_stop', sub)).wait('1s').send(hook('prompt', p2));
  assert.ok(!resumes.announced('transition').some(({ state }) => state === 'failed'));
});

test("a subagent's work is its process's, and outdates the failure of another that has gone", () => {
  const session = inTurn().send(hook('subagent_start', sub), stop({ tasks: ['sub'] }));
  session.wait('20s').send(sessionStart('resume'), hook('prompt', p2));
  session.wait('1s').send(sessionEnd(p2)).is('failed', 'ended_mid_turn');
  session.wait('5s').send(toolStart('a', sub)).is('waiting_background', 'tasks');
});

test("a teammate's message outlasts a prompt and an interruption, and a terminal that closes on it is not green", () => {
  const teammateRests = [hook('subagent_start', sub), hook('subagent_stop', { ...sub, inBackground: false })];
  const written = () => inTurn({ attended: true }).send(...teammateRests);
  written().send(hook('prompt'), interrupt()).is('working', 'model');
  const woken = () =>
    written()
      .send(stop({ tasks: ['teammate'] }))
      .is('working', 'model');
  woken().send(sessionEnd()).is('idle', 'interrupted');
  woken()
    .send(sessionEnd({ left: true }))
    .is('outcome_unknown', 'no_checks');
});

test('the prompt that a resume logs for lost work is no third process', () => {
  const session = timeline().send(sessionStart('resume'), hook('prompt')).wait('30s');
  session.send([hookRan('SessionStart', { prompt: undefined, ageMs: 30_000 }), userPrompt({ ...p2, ageMs: 30_000 })]);
  session.send(stop(), sessionEnd()).is('outcome_unknown', 'no_checks');
  assert.deepEqual(exited(session), [true]);
});

test("a terminal session's second process has deferred its call, once the log shows it to be headless", () => {
  const session = timeline().send(hook('session_start', { cause: 'startup', inTerminal: true, prompt: undefined }));
  session.send(hook('prompt'), stop()).wait('20s').send(sessionStart('resume'), hook('prompt', p2), toolStart('a', p2));
  session.wait('50ms').send(sessionEnd(p2)).is('idle', 'interrupted');
  session.send([userPrompt({ ...p2, attended: false }), hookRan('PreToolUse', { ...p2, shared: true })]);
  session.is('waiting_human', 'deferred');
});
