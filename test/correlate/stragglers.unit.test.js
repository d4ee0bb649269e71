// Events that come late, twice, or about someone else must not move the main agent.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  apiError,
  decision,
  hook,
  hookRan,
  inTurn,
  interrupt,
  log,
  owed,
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

const [sub, p2] = [{ agent: 'sub' }, { prompt: 'p2' }];
const rows = ({ evidence }, kind) => evidence.filter((row) => row.kind === kind);
const inSecondTurn = () => inTurn().send(stop(), hook('prompt', p2));

test('no hook of an earlier turn touches the open one, or reopens a finished one', () => {
  const failure = hook('stop_failure', { error: 'overloaded' });
  const stale = [hook('prompt'), toolStart('a'), toolEnd('a'), hook('batch_end'), stop({ tasks: ['shell'] })];
  for (const event of [...stale, failure, interrupt(), hook('idle_notice')]) {
    assert.deepEqual(owed(inSecondTurn().send(toolStart('b', p2), event).is('working', 'tool')), ['tool']);
    inSecondTurn().send(stop(p2), event).is('outcome_unknown', 'no_checks');
  }
});

test("a subagent's prompt, result or batch opens no turn", () => {
  for (const event of [hook('prompt', sub), toolEnd('a', sub), hook('batch_end', sub)])
    inTurn().send(stop(), event).is('outcome_unknown', 'no_checks');
});

test('a call whose start was lost is timed back from its end', () => {
  const session = inTurn()
    .wait('10s')
    .send(toolEnd('a', { durationMs: 4000 }));
  const [{ startedAt, endedAt }] = session.spans.filter(({ name }) => name === 'execute_tool Bash');
  assert.deepEqual([startedAt - START, endedAt - START], [6000, 10_000]);
});

test("a call's start counts once, also with other hooks between the copies, and after its end", () => {
  const session = inTurn().send(toolStart('a'), toolStart('b'), toolStart('a'), toolEnd('a'), toolStart('a'));
  assert.deepEqual([rows(session, 'tool_started').length, owed(session)], [2, ['tool']]);
});

test("another agent's hook between two copies does not hide the repeat, and a minute does", () => {
  const dialog = hook('elicitation', { request: 'r' });
  const answer = hook('elicitation_result', { ...sub, request: 'r' });
  const answered = () => inTurn().send(dialog, answer).is('working', 'model');
  answered().wait('59s').send(dialog).is('working', 'model');
  answered().wait('61s').send(dialog).is('waiting_human', 'elicitation');
});

test('a second ending of the same kind does not start the turn again, and one of another kind does', () => {
  const twice = inTurn().send(stop(), stop({ tasks: undefined }));
  assert.equal(rows(twice, 'turn_ended').length, 1);
  twice.send(interrupt()).is('idle', 'interrupted');
});

test("a subagent's or a helper's records say nothing of the main agent's turn", () => {
  const quiet = (...records) => timeline().send(userPrompt(), records).wait('2m');
  quiet(request(), reply({ thread: 'auxiliary' })).is('working', 'model');
  quiet(request(), reply({ thread: 'subagent' })).is('working', 'model');
  const refusal = log('api_refusal', { thread: 'auxiliary' });
  quiet(request(), reply(), refusal, refusal).is('outcome_unknown', 'no_checks');
});

test("a subagent's requests keep no main agent from stalling", () => {
  const session = inTurn().send(hook('subagent_start', sub)).wait('10m');
  session.send(request({ thread: 'subagent', ...sub }), reply({ thread: 'subagent', ...sub })).wait('5m');
  session.is('stalled', 'model');
});

test("where hooks arrive, a subagent's logged error does not end it, and where they do not, it does", () => {
  const error = apiError({ thread: 'subagent', ...sub });
  assert.deepEqual(rows(inTurn().send(hook('subagent_start', sub), error), 'subagent_ended'), []);
  const unhooked = timeline().send(userPrompt(), request({ thread: 'subagent', ...sub }), error);
  assert.equal(rows(unhooked, 'subagent_ended')[0].result, 'overloaded');
});

test('the log does not open again a call that the hooks have closed', () => {
  const session = inTurn().send(toolStart('a'), toolEnd('a'), toolStart('b'), toolResult('b'), decision('a'));
  assert.deepEqual(owed(session), ['reply']);
});

test('an ending that a hook told stands against the late record of a Stop', () => {
  inTurn().send(interrupt(), sessionEnd()).wait('20s').send(hookRan('Stop')).is('idle', 'interrupted');
});

test('a reply ends no turn while a compaction of the main agent is under way', () => {
  const session = inTurn().send(hook('compaction_start'), [request(), reply()]);
  session.wait('2m').is('working', 'compaction');
});

test('without ids, a result closes the call of that name and that agent', () => {
  const unnamed = (make, more) => make(undefined, more);
  const calls = [unnamed(toolStart, { tool: 'Read' }), unnamed(toolStart, sub), unnamed(toolStart)];
  const ended = rows(inTurn().send(...calls, unnamed(toolEnd)), 'tool_ended');
  assert.deepEqual(
    ended.map(({ name, agent }) => [name, agent]),
    [['Bash', undefined]],
  );

  const logged = [userPrompt(), unnamed(decision, { tool: 'Read' }), unnamed(decision), unnamed(toolResult)];
  const { view } = timeline().send(logged);
  assert.deepEqual(
    view.obligations.map(({ name }) => name),
    ['Read'],
  );
});

test('a request that names no subagent is placed only if one alone was running', () => {
  const agentOfRequest = (...hooks) => {
    const session = inTurn();
    for (const each of hooks) session.send(each).wait('1s');
    return rows(session.send(request({ thread: 'subagent' })), 'model_request')[0].agent;
  };
  const [a, b] = ['a', 'b'].map((agent) => hook('subagent_start', { agent }));
  assert.equal(agentOfRequest(a, b), undefined);
  assert.equal(agentOfRequest(a, b, hook('subagent_stop', { agent: 'a' })), 'b');
});

test('only a denied tool is listed as denied', () => {
  const session = inTurn().send(decision('a'), decision('b', { tool: 'Edit', accepted: false }));
  assert.deepEqual(session.session.attempts[0].deniedTools, ['Edit']);
});

test('a logged Stop that comes after the exit is no finished work while the log has a subagent running', () => {
  const late = (...records) =>
    timeline().send(sessionEnd(), [userPrompt(), hookRan('UserPromptSubmit')], records, hookRan('Stop'));
  late(hookRan('SubagentStart', sub)).is('uncertain', 'no_hooks');
  late(hookRan('SubagentStart', sub), log('subagent_completed')).is('outcome_unknown', 'no_checks');
});

test('a late copy of the log of a process that exited unseen does not hide the failure of the next', () => {
  const session = timeline().send([userPrompt(), request(), reply()]);
  const copy = session.lastRequest;
  session.wait('5s').send(hook('prompt', p2));
  session.deliver([{ ...userPrompt(p2), sequence: 0, sentAt: session.now }]);
  session.send(sessionEnd(p2)).is('failed', 'ended_mid_turn');
  session.wait('1s').deliver(copy).wait('3m').is('failed', 'ended_mid_turn');
  assert.equal(session.view.attempts.length, 1);
});
