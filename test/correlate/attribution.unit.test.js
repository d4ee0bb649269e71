// With several agents, calls or waits open, evidence settles only the one that it is about.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  decision,
  exit,
  hook,
  hookRan,
  inTurn,
  log,
  owed,
  reply,
  request,
  sessionEnd,
  sessionStart,
  stop,
  timeline,
  toolEnd,
  toolResult,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const [a, b, p2] = [{ agent: 'a' }, { agent: 'b' }, { prompt: 'p2' }];
const starts = (who) => hook('subagent_start', who);
const returns = (who) => hook('subagent_stop', { ...who, inBackground: true });
const logged = () => timeline().send(userPrompt());

test("one subagent's start or end leaves what another's left owed", () => {
  const both = () => inTurn().send(starts(a), stop({ tasks: ['a', 'shell'] }));
  assert.deepEqual(owed(both().send(returns(a), starts(b))), ['reply b', 'wake', 'task']);
  assert.deepEqual(owed(both().send(starts(b))), ['reply a', 'reply b', 'task']);
});

test("a veto of a subagent's stop stands while its own result is unread, whoever has spoken since", () => {
  const veto = (who) => hookRan('SubagentStop', { ...who, vetoed: true });
  const spoken = () => inTurn().send(starts(a), starts(b), stop({ tasks: ['a', 'b'] }), returns(a), toolStart('x', b));
  assert.deepEqual(owed(spoken().send(veto(a))), ['tool b', 'reply a']);
  assert.deepEqual(owed(spoken().send(veto({ agent: 'unknown' }))), ['tool b', 'wake']);
});

test('a subagent that starts again is one subagent, and only the last few that ended are kept', () => {
  const ids = ({ session }) => session.attempts[0].subagents.map(({ id }) => id);
  assert.deepEqual(ids(inTurn().send(starts(a), returns(a), starts(a))), ['a']);
  const short = [...'123456'].flatMap((agent) => [starts({ agent }), returns({ agent })]);
  assert.deepEqual(ids(inTurn().send(starts(a), ...short)), ['a', '3', '4', '5', '6']);
});

test('an idle notice forgets a wake, and not the work in the background', () => {
  const session = inTurn().send(starts(a), stop({ tasks: ['a', 'shell'] }), returns(a));
  assert.deepEqual(owed(session.wait('1m').send(hook('idle_notice'))), ['task']);
});

test('a new turn forgets the listed tasks, but only a list ends one that was never seen', () => {
  assert.deepEqual(owed(inTurn().send(stop({ tasks: ['shell'] }), hook('prompt', p2))), ['reply']);
  const agent = { tool: 'Agent' };
  const unseen = () => logged().send(decision('x', agent), toolResult('x', agent), userPrompt(p2));
  assert.deepEqual(owed(unseen()), ['reply', 'task']);
  assert.deepEqual(owed(unseen().send(stop(p2))), []);
});

test("a Stop that lists no ended subagent shows that the turn's results were read", () => {
  assert.deepEqual(owed(inTurn().send(starts(a), returns(a), stop({ tasks: ['shell'] }))), ['task']);
});

test("a new turn's prompt reads what was queued, and a prompt in mid-turn leaves a teammate's message", () => {
  const written = () => inTurn().send(starts(a), toolStart('m', a), toolEnd('m', { ...a, wakesMain: true }));
  assert.ok(owed(written().wait('1m').send(hook('prompt'))).includes('wake'));
  assert.ok(!owed(written().send(hook('prompt', p2))).includes('wake'));
});

test('a compaction outlasts a prompt that is typed during its turn, and not a new turn', () => {
  inTurn().send(hook('compaction_start'), hook('prompt')).is('working', 'compaction');
  const compacting = inTurn().send(stop(), hook('compaction_start', { prompt: 'command' }));
  compacting.send(hook('prompt', p2)).is('working', 'model');
});

test('without ids, a result ends the call and the wait of its own agent and tool', () => {
  const anonymous = (more) => ({ call: undefined, input: JSON.stringify(more), ...more });
  const calls = [anonymous({}), anonymous({ tool: 'Edit' }), anonymous(a)];
  const asked = () => inTurn().send(...calls.flatMap((call) => [toolStart('', call), asks('', call)]));
  const left = ({ session }) =>
    session.attempts[0].obligations.map(({ agent = 'main', name, tool = name }) => `${agent} ${tool}`);
  assert.deepEqual(left(asked().send(toolEnd('', calls[1]))), ['main Bash', 'main Bash', 'a Bash', 'a Bash']);
  assert.deepEqual(left(asked().send(toolEnd('', calls[2]))), ['main Bash', 'main Bash', 'main Edit', 'main Edit']);
});

test('an elicitation ends with the last call to a server, and its result ends no other wait', () => {
  const mcp = { tool: 'mcp_tool' };
  const elicited = inTurn().send(toolStart('x'), toolStart('m', mcp), hook('elicitation', { request: 'r' }));
  elicited.send(toolEnd('m', mcp)).is('working', 'tool');
  inTurn()
    .send(asks('x'), hook('elicitation_result', { request: 'r' }))
    .is('waiting_human', 'permission');
});

test("a wait with no call ends with its own agent's batch, from either source", () => {
  inTurn()
    .send(asks('x'), hook('batch_end', a))
    .is('waiting_human', 'permission')
    .send(hook('batch_end'))
    .is('working', 'model');
  const session = logged().send(hookRan('PermissionRequest'), hookRan('PostToolBatch', a));
  session.is('waiting_human', 'permission').send(hookRan('PostToolBatch')).is('working', 'model');
});

test('the log of a request for permission opens no second wait where the hooks have told of it', () => {
  const answered = inTurn().send(toolStart('x'), asks('x'), toolEnd('x'));
  answered.send(hookRan('PreToolUse'), hookRan('PermissionRequest')).is('working', 'model');
});

test("a subagent's Stop record does not end the main agent's turn", () => {
  logged().send(hookRan('Stop', a)).is('working', 'model').send(hookRan('Stop')).is('outcome_unknown', 'no_checks');
});

test("neither a title, a teammate's words nor a notification is progress of the main agent", () => {
  const others = [
    reply({ thread: 'auxiliary' }),
    reply({ thread: 'subagent' }),
    hook('person_needed', { reason: 'permission' }),
    hook('elicitation'),
    asks('x'),
  ];
  for (const event of others) {
    const { main, startedAt } = inTurn().wait('1m').send(event).session.attempts[0];
    assert.equal(main.progressAt, startedAt, event.kind);
  }
  inTurn().wait('10m').send(reply()).wait('10m').is('working', 'model');
});

test("a subagent's call, or its compaction, does not take back the main agent's last word", () => {
  const replied = () => logged().send(request(), reply());
  const { lastModelEvent } = replied().send(decision('x', a)).session.attempts[0].turns[0];
  assert.equal(lastModelEvent.kind, 'reply');
  const cut = logged().send(
    request({ cutBy: 'max_output_tokens' }),
    log('compaction', { ...a, failed: true, durationMs: 0 }),
  );
  cut.is('working', 'model');
});

test('a rejection interrupts the turn only where a person attends, and the agent has not gone on since', () => {
  const rejected = (more) => decision('x', { accepted: false, ...more });
  const asked = (attended) => inTurn().send(userPrompt({ attended }), toolStart('x'), toolStart('y')).wait('5s');
  asked(true).send(rejected()).is('idle', 'interrupted');
  asked(false).send(rejected()).is('working', 'tool');
  asked(true)
    .send(toolStart('z'), rejected({ ageMs: 2000 }))
    .is('working', 'tool');
});

test('the breaker closes the call that it denies, as denied, and no other', () => {
  const session = inTurn({ budgetUsd: 0.1, budgetEnforce: true }).send(toolStart('x', a), request(), toolStart('y'));
  assert.equal(session.total('toolCalls', { result: 'denied' }), 1);
  assert.deepEqual(owed(session.send(toolStart('y'))), ['tool a']);
});

test('a denied tool is named once', () => {
  const session = inTurn().send(decision('x', { accepted: false }), decision('y', { accepted: false }));
  assert.deepEqual(session.session.attempts[0].deniedTools, ['Bash']);
});

test('a result that the log alone has told shows that hooks have stopped, so the silence after it is no stall', () => {
  for (const record of [toolResult('x'), decision('x', { accepted: false, byPerson: false })])
    inTurn().send(toolStart('x'), record).wait('20m').is('uncertain', 'no_hooks');
  inTurn()
    .send(userPrompt(), stop(), hookRan('Stop'))
    .wait('1m')
    .send(request(p2))
    .wait('20m')
    .is('uncertain', 'no_hooks');
});

test('an idle notice after a veto shows that the turn finished, not that it was interrupted', () => {
  const vetoed = inTurn()
    .send(stop(), hookRan('Stop', { vetoed: true }))
    .is('working', 'model');
  vetoed.send(hook('idle_notice')).is('outcome_unknown', 'no_checks');
});

test('a Stop that equals the vetoed one is new once the log has shown the main agent at work again', () => {
  const vetoed = inTurn().send(stop(), hookRan('Stop', { vetoed: true }));
  vetoed.wait('1s').send(stop()).is('outcome_unknown', 'no_checks');
});

test("a prompt hook in a turn that a veto kept open may be a task's result, so the old list no longer holds", () => {
  const vetoed = () => inTurn().send(stop({ tasks: ['shell'] }), hookRan('Stop', { vetoed: true }));
  assert.deepEqual(owed(vetoed()), ['reply', 'task']);
  assert.deepEqual(owed(vetoed().send(hook('prompt'))), ['reply']);
});

test("an idle notice does not make a process's old turn later than another's new one", () => {
  const session = inTurn().wait('5s').send(sessionStart('resume'), hook('prompt', p2), stop(p2), sessionEnd(p2));
  session.wait('1m').send(hook('idle_notice')).is('outcome_unknown', 'no_checks');
});

test('an exit closes the calls of a subagent whose start was never heard', () => {
  const session = inTurn().send(asks('x', a), hook('compaction_start', b), sessionEnd());
  assert.equal(session.evidence.filter(({ kind }) => kind === 'wait_ended').length, 1);
});

test("an open call of the main agent's outweighs its last reply, and a subagent's does not", () => {
  const replied = (...calls) =>
    timeline()
      .send(userPrompt(), ...calls)
      .wait('1s')
      .send(request(), reply());
  replied(decision('x')).wait('2m').is('working', 'tool').send(exit(0)).is('uncertain', 'no_hooks');
  replied(decision('x', a)).wait('2m').is('waiting_background', 'tasks');
});

test("a record of a subagent that has ended opens no call, and nor does a teammate's between turns", () => {
  const rested = () => logged().send(hookRan('SubagentStart', a), log('subagent_completed', a), hookRan('Stop'));
  assert.deepEqual(owed(rested().send(decision('x', a))), []);
  assert.deepEqual(owed(rested().send(decision('x'))), []);
});

test('without ids, each decision belongs to the next undecided call of its tool', () => {
  const anonymous = (tool, input) => toolStart(undefined, { tool, input });
  const session = inTurn().send(anonymous('Edit', '1'), anonymous('Bash', '2'), anonymous('Bash', '3'));
  const decided = () => session.session.attempts[0].obligations.map((call) => !!call.decided);
  session.send(decision(undefined));
  assert.deepEqual(decided(), [false, true, false]);
  session.send(decision(undefined));
  assert.deepEqual(decided(), [false, true, true]);
});

test('an exit that names no known turn is that of the process at rest', () => {
  const session = inTurn().send(stop()).wait('5s').send(sessionStart('resume'), hook('prompt', p2));
  session
    .wait('5s')
    .send(sessionEnd({ prompt: 'command', left: true }))
    .is('working', 'model');
});
