import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  decision,
  hook,
  hookRan,
  inTurn,
  interrupt,
  log,
  owed,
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

const sub = { agent: 'sub' };
const starts = (agent = 'sub') => hook('subagent_start', { agent, agentType: 'Explore' });
const returns = (more) => hook('subagent_stop', { ...sub, inBackground: true, ...more });
const behind = (policy) => inTurn(policy).send(starts(), stop({ tasks: ['sub'] }));

test('a subagent that ends owes the main agent a turn, which its prompt settles', () => {
  const session = behind().is('waiting_background', 'tasks').send(returns()).is('working', 'model');
  session.send(hookRan('SubagentStop', sub)).wait('14m59s').is('working', 'model').wait('1s').is('stalled', 'model');
  session.send(hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2' })).is('outcome_unknown', 'no_checks');
  behind()
    .send(hook('stop_failure', { ...sub, error: 'overloaded' }))
    .is('working', 'model');
  behind().send(hook('stop', sub)).is('working', 'model');
  behind().send(hook('interrupt', sub)).is('outcome_unknown', 'no_checks');
});

test('a subagent that we never saw start is owed from the list, or from its own', () => {
  const listed = () =>
    inTurn()
      .send(stop({ tasks: ['sub'] }))
      .is('waiting_background', 'tasks');
  assert.deepEqual(owed(listed().send(returns({ inBackground: false }))), ['wake']);
  assert.deepEqual(owed(listed().send(hook('stop_failure', { ...sub, error: 'unknown' }))), ['wake']);
  assert.deepEqual(owed(listed().send(toolStart('a', sub))), ['tool sub']);
  timeline().send(sessionStart('clear'), returns()).is('working', 'model');
  timeline()
    .send(sessionStart('clear'), returns({ inBackground: false }))
    .is('idle', 'new');
});

test('a subagent that ends during a turn may be read in that turn, so the wake after it is only doubted', () => {
  const during = () => inTurn().send(starts(), returns());
  during().send(stop()).is('outcome_unknown', 'no_checks');
  during()
    .wait('1s')
    .send(hook('prompt'), stop({ tasks: ['sub'] }))
    .is('outcome_unknown', 'no_checks');
  during()
    .send(stop({ tasks: ['sub'] }))
    .wait('74s')
    .is('working', 'model')
    .wait('1s')
    .is('uncertain', 'unconfirmed');
  during()
    .send(stop({ tasks: ['sub'] }), sessionEnd())
    .is('outcome_unknown', 'no_checks');
  during()
    .send(toolStart('a', { timeoutMs: 3_600_000 }))
    .wait('30m')
    .is('working', 'tool');
  during().send(interrupt()).is('idle', 'interrupted');
});

test('a subagent in the foreground wakes nobody, and its progress and patience are those of its call', () => {
  const inside = () => inTurn().send(toolStart('agent', { tool: 'Agent' }), starts());
  assert.deepEqual(owed(inside().send(returns({ inBackground: false }))), ['tool']);
  inside().wait('10m').send(toolStart('a', sub)).wait('14m').is('working', 'tool').wait('1m').is('stalled', 'tool');
  inside()
    .send(toolStart('a', { ...sub, timeoutMs: 3_600_000 }))
    .wait('1h')
    .is('working', 'tool')
    .wait('1m')
    .is('stalled', 'tool');
  assert.deepEqual(owed(inTurn().send(starts(), toolStart('agent', { tool: 'Task' }), returns())), ['tool', 'wake']);
});

test("a subagent's progress does not hide the main agent's stall", () => {
  inTurn().send(starts()).wait('14m').send(toolStart('a', sub)).wait('1m').is('stalled', 'model');
});

test('a silent subagent stalls as background work, and any progress renews it', () => {
  behind()
    .wait('119m')
    .send(toolStart('a', sub))
    .wait('119m')
    .is('waiting_background', 'tasks')
    .wait('1m')
    .is('stalled', 'background');
  behind()
    .wait('119m')
    .send(request({ thread: 'subagent' }))
    .wait('119m')
    .is('waiting_background', 'tasks');
});

test('a subagent outlives Escape, but not the interrupt of a client', () => {
  inTurn()
    .send(starts())
    .wait('1s')
    .send(toolStart('agent', { tool: 'Agent' }), interrupt())
    .is('waiting_background', 'tasks');
  inTurn().send(starts(), interrupt('client')).is('idle', 'interrupted');
});

test('a stop that leaves a subagent out has seen it killed, unless another task may hold it', () => {
  const after = (session, tasks) => owed(session.send(hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2', tasks })));
  assert.deepEqual(after(behind().send(toolStart('a', sub), asks('a', sub)), []), []);
  assert.deepEqual(after(behind(), ['teammate']), []);
  assert.deepEqual(after(inTurn().send(starts()), ['shell']), ['task']);
  assert.deepEqual(after(inTurn().send(starts()), ['shell', 'teammate']), ['reply sub', 'task']);
  assert.deepEqual(after(inTurn().send(starts()), undefined), ['reply sub']);
});

test("a veto of a subagent's stop sets it to work again", () => {
  const veto = hookRan('SubagentStop', { ...sub, vetoed: true });
  assert.deepEqual(owed(behind().send(returns(), veto)), ['reply sub']);
  assert.deepEqual(owed(behind().send(returns(), hookRan('SubagentStop', sub))), ['wake']);
  assert.deepEqual(owed(behind().send(returns(), hook('prompt', { prompt: 'p2' }), veto)), ['reply']);
});

test("a late veto of a subagent's stop stands though the log has ended the main agent's turn again", () => {
  const session = behind().send(returns(), hookRan('Stop'), hookRan('Stop'));
  assert.deepEqual(owed(session), []);
  assert.deepEqual(owed(session.send(hookRan('SubagentStop', { ...sub, vetoed: true }))), ['reply sub']);
});

test('a late veto stands if the next Stop lists the subagent, whichever comes first, unless it has stopped since', () => {
  const p2 = { prompt: 'p2' };
  const veto = hookRan('SubagentStop', { ...sub, vetoed: true });
  const lists = stop({ ...p2, tasks: ['sub'] });
  const woken = () => behind().send(returns(), hook('prompt', p2));
  assert.deepEqual(owed(woken().send(veto, lists)), ['reply sub']);
  assert.deepEqual(owed(woken().send(lists, veto)), ['reply sub']);
  assert.deepEqual(owed(woken().send(veto, stop(p2))), []);
  assert.deepEqual(owed(woken().send(stop(p2), veto)), []);
  assert.deepEqual(owed(woken().send(veto, log('subagent_completed', sub), lists)), []);
});

test("a subagent's stop that another hook may have vetoed is in doubt until the log or the next Stop tells", () => {
  const stopped = () => inTurn().send(hookRan('SubagentStop', { shared: true }), starts(), returns());
  const escaped = () => stopped().send(interrupt());
  escaped().wait('74s').is('idle', 'interrupted').wait('1s').is('uncertain', 'no_telemetry');
  escaped().send(log('subagent_completed', sub)).wait('5m').is('idle', 'interrupted');
  escaped().send(sessionEnd()).wait('5m').is('idle', 'interrupted');
  stopped().wait('5m').is('working', 'model');
  stopped()
    .send(stop({ tasks: ['teammate'] }), interrupt())
    .wait('5m')
    .is('idle', 'interrupted');
  inTurn().send(starts(), returns(), interrupt()).wait('5m').is('idle', 'interrupted');

  const woken = behind().send(hookRan('SubagentStop', { shared: true }), returns());
  woken.wait('20m').is('uncertain', 'no_telemetry');
});

test('after /clear, a shell left running is a stall only once nobody is known to attend', () => {
  const left = (...first) =>
    timeline()
      .send(...first, hook('prompt'), stop({ tasks: ['shell'] }))
      .wait('3h');
  left(sessionStart('clear')).is('uncertain', 'unconfirmed');
  left(sessionStart('clear'), register({ attended: false })).is('stalled', 'background');
  left(sessionStart('startup')).is('stalled', 'background');
});

test('after /clear, an exit with work owed is a failure only once nobody is known to attend', () => {
  const cleared = () => timeline().send(sessionStart('clear'), toolStart('a', sub));
  cleared().send(sessionEnd()).is('uncertain', 'unconfirmed');
  cleared().send(request(), sessionEnd()).is('failed', 'ended_mid_turn');
  cleared()
    .send(request({ attended: true }), sessionEnd())
    .is('idle', 'interrupted');
});

test('a result that starts no turn is a stall only if the log could have told of a veto', () => {
  behind().send(returns()).wait('74s').is('working', 'model').wait('1s').is('uncertain', 'unconfirmed');
  behind().send(returns()).wait('20m').is('uncertain', 'unconfirmed');
  behind()
    .send(returns(), hookRan('SubagentStop', sub))
    .wait('5m')
    .is('working', 'model')
    .wait('15m')
    .is('stalled', 'model');
});

const listsMate = stop({ tasks: ['teammate'] });
const mateRests = returns({ inBackground: false });
const team = () => inTurn().send(starts(), listsMate).wait('5s');
const writes = [toolStart('m', sub), toolEnd('m', { ...sub, wakesMain: true })];

test('a teammate at rest is still listed, and owes nothing once its lead has answered', () => {
  const session = team().is('waiting_background', 'tasks').send(mateRests).is('working', 'model');
  session.wait('1s').send(listsMate).wait('3h').is('outcome_unknown', 'no_checks');
});

test('a teammate whose stop is vetoed works on, though the record of the veto names no agent', () => {
  const [veto, idles] = [hookRan('SubagentStop', { vetoed: true, shared: true }), returns({ inBackground: undefined })];
  const answered = (session) => session.wait('1s').send(listsMate);
  team().send(mateRests, veto).is('waiting_background', 'tasks').wait('3h').is('stalled', 'background');
  answered(team().send(mateRests)).send(veto).is('waiting_background', 'tasks');
  answered(team().send(mateRests, veto, mateRests, idles)).is('outcome_unknown', 'no_checks');
  answered(team().send(mateRests, idles, veto)).is('outcome_unknown', 'no_checks');

  const shared = (events) => team().send([...registered(events), ...registered(['SubagentStop'])], mateRests);
  const confirmed = (session) => answered(session).send(hookRan('Stop'), hookRan('Stop')).wait('2m');
  confirmed(shared()).is('uncertain', 'no_telemetry');
  confirmed(shared().send(idles)).is('outcome_unknown', 'no_checks');
  confirmed(shared(['SubagentStop'])).is('outcome_unknown', 'no_checks');
});

test('a teammate that writes after a vetoed Stop is read after the turn, whichever source tells of the veto', () => {
  const written = () => team().send(mateRests).wait('2s');
  const again = stop({ tasks: ['teammate'], afterVeto: true });
  written().send(again).is('working', 'model');
  written()
    .send(hookRan('Stop', { vetoed: true }), listsMate)
    .is('working', 'model');
  written().send(listsMate).is('outcome_unknown', 'no_checks');
});

test("a teammate's message wakes its lead, and what comes during that turn wakes it again", () => {
  team()
    .send(...writes)
    .wait('15m')
    .is('stalled', 'model');
  team()
    .send(...writes, mateRests)
    .wait('1s')
    .send(listsMate)
    .is('outcome_unknown', 'no_checks');
  const twice = team()
    .send(...writes)
    .wait('5s')
    .send(mateRests)
    .wait('1s')
    .send(listsMate)
    .is('working', 'model');
  twice.send(listsMate).is('working', 'model').wait('1s').send(listsMate).is('outcome_unknown', 'no_checks');
});

test('an idle terminal settles a wake, unless that wake is what set the notice off', () => {
  team().send(mateRests, hook('idle_notice')).is('working', 'model');
  team().send(mateRests).wait('1m').send(hook('idle_notice')).is('outcome_unknown', 'no_checks');
});

test('a server that a person left running has no deadline, and a subagent has', () => {
  const session = inTurn({ attended: true })
    .send(stop({ tasks: ['shell'] }))
    .wait('11h')
    .is('waiting_background', 'tasks');
  assert.match(session.view.obligations[0].no_deadline, /server/);
  inTurn({ attended: true })
    .send(stop({ tasks: ['sub'] }))
    .wait('2h')
    .is('stalled', 'background');
});

for (const senderClockMs of [0, 600_000, -600_000]) {
  test(`a wake-up is overdue by the sender's clock, which is ${senderClockMs / 1000} s off`, () => {
    const wakeUp = { at: START + senderClockMs + 3_600_000 };
    const session = inTurn({ senderClockMs })
      .send(userPrompt(), stop({ wakeUp }))
      .wait('74m')
      .is('waiting_background', 'scheduled');
    session
      .wait('1m')
      .is('stalled', 'wake_up')
      .send(hook('prompt', { prompt: 'p2' }))
      .is('working', 'model');
  });
}

test('running work names the state before a schedule does', () => {
  inTurn()
    .send(starts(), stop({ tasks: ['sub'], wakeUp: {} }))
    .is('waiting_background', 'tasks');
  const { background } = inTurn()
    .send(stop({ tasks: ['shell', 'sub'], wakeUp: {} }))
    .is('waiting_background', 'tasks').view;
  assert.deepEqual(background, { tasks: 2, scheduled: true });
});

test('a call is not stalled before its own timeout, counted from its approval', () => {
  const timeoutMs = 3_600_000;
  inTurn().send(toolStart('a', { timeoutMs })).wait('60m59s').is('working', 'tool').wait('1s').is('stalled', 'tool');
  inTurn()
    .send(toolStart('a', { timeoutMs: 1000 }))
    .wait('14m')
    .is('working', 'tool');
  inTurn()
    .send(toolStart('a', { timeoutMs }), asks('a'))
    .wait('30m')
    .send(decision('a'))
    .wait('1h')
    .is('working', 'tool');
});

test('the view says what is owed, by whom, since when and until when', () => {
  const at = (minutes) => new Date(START + minutes * 60_000).toISOString();
  const session = inTurn().send(starts()).wait('1m').send(toolStart('a'), toolStart('b', sub), asks('b', sub));
  const base = { attempt: 1, since: at(1), due_at: null, no_deadline: null };
  assert.deepEqual(session.view.obligations, [
    {
      ...base,
      kind: 'answer',
      what: 'an answer',
      owed_by: 'a person',
      name: 'permission',
      agent: 'sub',
      no_deadline: 'a person may take any time',
    },
    { ...base, kind: 'tool', what: 'a result', owed_by: 'a tool', name: 'Bash', agent: null, due_at: at(16) },
    {
      ...base,
      kind: 'tool',
      what: 'a result',
      owed_by: 'a tool',
      name: 'Bash',
      agent: 'sub',
      no_deadline: 'it waits for a person',
    },
  ]);
  assert.deepEqual(session.view.waits, [{ reason: 'permission', tool: 'Bash', agent: 'sub', since: at(1) }]);
  assert.deepEqual(session.view.open_tools[0], { tool: 'Bash', agent: null, since: at(1) });
  session.send(register({ checks: ['tests'] }), stop());
  assert.deepEqual(session.view.obligations, [
    { ...base, kind: 'check', what: 'a result', owed_by: 'a check', name: 'tests', agent: null, due_at: at(3) },
  ]);
});

test("a failed teammate's news outlasts an interruption, and a failed subagent's does not", () => {
  const call = { tool: 'Agent' };
  const fails = [hook('stop_failure', { ...sub, error: 'unknown' }), interrupt()];
  inTurn()
    .send(toolStart('a', call), toolEnd('a', call), starts(), ...fails)
    .is('working', 'model');
  inTurn()
    .send(toolStart('a', call), starts(), toolEnd('a', call), ...fails)
    .is('idle', 'interrupted');
});

test("the main agent's wait for a subagent is not lengthened by the timeout of one in the background", () => {
  const long = toolStart('long', { ...sub, timeoutMs: 3_600_000 });
  const delegating = toolStart('a', { tool: 'Agent' });
  inTurn().send(starts(), long).wait('1s').send(delegating, starts('other')).wait('15m').is('stalled', 'tool');
  inTurn().send(delegating, starts(), long).wait('1h').is('working', 'tool');
});
