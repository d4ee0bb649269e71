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
  outcome,
  request,
  stop,
  timeline,
  toolEnd,
  toolResult,
  toolStart,
} from '../support/timeline.js';

const sub = { agent: 'sub' };

test('only the logged decision shows that a permission was approved', () => {
  const session = inTurn().send(toolStart('a'), asks('a')).wait('20m');
  session.send(decision('a')).is('working', 'tool').wait('14m').is('working', 'tool');
});

test('a permission request belongs to the open call with the same input', () => {
  const session = inTurn().send(toolStart('a'), toolStart('b'), asks('a'));
  session.send(toolEnd('b')).is('waiting_human', 'permission');
  session.send(toolEnd('a')).is('working', 'model');
});

test('a request whose input another hook rewrote still finds its call', () => {
  inTurn().send(toolStart('a'), asks('rewritten'), decision('a')).is('working', 'tool');
});

test('a batch end or a stop closes the waits that a headless run denied', () => {
  const session = inTurn().send(toolStart('a'), asks('a'), hook('batch_end')).is('working', 'model');
  assert.deepEqual(session.view.denied_tools, ['Bash']);
  inTurn().send(toolStart('a'), asks('a'), stop()).is('outcome_unknown', 'no_checks');
});

test("the tool's name gives the wait's reason", () => {
  for (const [tool, reason] of [
    ['AskUserQuestion', 'question'],
    ['ExitPlanMode', 'plan_approval'],
  ]) {
    inTurn().send(toolStart('a', { tool }), asks('a', { tool })).is('waiting_human', reason);
  }
});

test('an elicitation waits until its own result', () => {
  const session = inTurn().send(toolStart('a'), hook('elicitation', { request: 'form' }));
  session.send(hook('elicitation_result', { request: 'another' })).is('waiting_human', 'elicitation');
  session.send(hook('elicitation_result', { request: 'form' })).is('working', 'tool');
});

test("one agent's events never close another's wait", () => {
  const session = inTurn().send(toolStart('a', sub), asks('a', sub), hook('batch_end'), stop({ tasks: ['sub'] }));
  session.send(
    toolStart('b', { agent: 'busy' }),
    hook('batch_end', { agent: 'busy' }),
    hook('subagent_stop', { agent: 'busy' }),
  );
  session.send(hook('prompt', { prompt: 'p2' }), hook('interrupt', { prompt: 'p2' })).is('waiting_human', 'permission');
  session.send(toolEnd('a', sub)).is('waiting_background', 'tasks');
});

test('an interrupt takes a foreground subagent and its wait with it', () => {
  const session = inTurn().send(toolStart('agent', { tool: 'Agent' }), toolStart('a', sub), asks('a', sub));
  session.send(hook('interrupt', { by: 'person' })).is('idle', 'interrupted');
});

test('a notification opens a wait only where none is known', () => {
  const needed = hook('person_needed', { reason: 'permission' });
  inTurn().send(toolStart('a'), needed).is('waiting_human', 'permission').send(decision('a')).is('working', 'tool');
  inTurn().send(toolStart('a', sub), asks('a', sub), needed, toolEnd('a', sub)).is('working', 'model');
  inTurn().send(toolStart('a'), asks('a'), decision('a'), needed).is('working', 'tool');
  inTurn().send(stop(), needed).is('outcome_unknown', 'no_checks');
});

test('an interrupt needs no stop and no end of its tool, and stragglers do not undo it', () => {
  const session = inTurn().send(toolStart('a'), hook('interrupt', { by: 'person' }), toolEnd('a'), toolResult('a'));
  session.wait('1h').is('idle', 'interrupted');
});

test("without an Interrupt hook, a person's rejection ends the turn unless work goes on", () => {
  const rejection = decision('a', { accepted: false });
  const asking = () => inTurn().send(toolStart('a'), asks('a')).wait('1s');
  asking().send(rejection).is('idle', 'interrupted').send(stop()).is('outcome_unknown', 'no_checks');
  asking().send([rejection, request()]).is('working', 'model');
  asking().send(hook('batch_end'), rejection).is('working', 'model');
  asking()
    .send(toolStart('b'), { ...rejection, ageMs: 500 })
    .is('working', 'tool');
  asking()
    .send({ ...rejection, byPerson: false })
    .is('working', 'model');
});

test('a prompt that another hook refused does not stall', () => {
  const held = () => inTurn().send(log('prompt_hooks_started', { shared: true }));
  inTurn().send(log('prompt_hooks_started')).wait('1h').is('stalled', 'model');
  held().wait('1h').is('idle', 'interrupted');
  held().send(hookRan('UserPromptSubmit'), log('prompt_hooks_started')).wait('1h').is('stalled', 'model');
  held().send(toolStart('a')).wait('1h').is('stalled', 'tool');
});

test("the main agent's tools reopen a turn whose stop was vetoed, and a subagent's do not", () => {
  inTurn().send(stop(), toolStart('a')).is('working', 'tool');
  inTurn()
    .send(stop({ tasks: ['sub'] }), toolStart('a', sub))
    .is('waiting_background', 'tasks');
});

test('finished background work starts a turn, which proves no person', () => {
  const session = inTurn()
    .send(stop({ tasks: ['shell'] }), hook('prompt', { prompt: 'p2' }))
    .is('working', 'model');
  assert.equal(session.view.attended, false);
});

test("a prompt with the open turn's id continues that turn", () => {
  const session = inTurn().send(toolStart('a'), asks('a'), hook('prompt')).is('waiting_human', 'permission');
  assert.equal(session.session.turnCount, 1);
});

test('a stop for an older prompt closes nothing', () => {
  inTurn()
    .send(hook('prompt', { prompt: 'p2' }), stop())
    .is('working', 'model');
});

test("a subagent's or a helper's failure is not the main agent's", () => {
  const failure = (more) => hook('stop_failure', { error: 'overloaded', ...more });
  inTurn().send(failure(sub)).is('working', 'model');
  inTurn().send(stop(), hookRan('Stop'), failure()).is('outcome_unknown', 'no_checks');
  for (const helper of [sub, {}]) {
    inTurn()
      .send(stop(), hook('compaction_start', { prompt: 'p2' }), failure({ prompt: 'p2', ...helper }))
      .is('outcome_unknown', 'no_checks');
  }
});

test('a failure proves a turn that began with no hook', () => {
  const failure = (more) => hook('stop_failure', { error: 'overloaded', ...more });
  inTurn().send(stop(), failure()).is('failed', 'overloaded');
  inTurn()
    .send(stop(), hookRan('Stop'), failure({ prompt: 'p2' }))
    .is('failed', 'overloaded');
  timeline().send(failure()).is('failed', 'overloaded');
  inTurn()
    .send(hook('prompt', { prompt: 'p2' }), failure())
    .is('working', 'model');
});

test('a manual compaction changes no verdict', () => {
  const session = inTurn().send(stop(), outcome('tests', 0));
  session.send(
    hook('compaction_start', { prompt: 'p2' }),
    hook('subagent_stop', sub),
    hook('session_start', { cause: 'compact' }),
  );
  session.send(hook('compaction_end')).wait('1h').is('complete', 'verified');
});

test('a session that dies mid-turn has failed, and one that a person left has not', () => {
  const waiting = () => inTurn().send(toolStart('a'), asks('a'));
  waiting()
    .send(hook('session_end', { left: false }))
    .is('failed', 'ended_mid_turn');
  waiting()
    .send(hook('session_end', { left: true }))
    .is('idle', 'interrupted');
  waiting().send(exit(137)).is('failed', 'ended_mid_turn');
});

test('a resumed session reopens, and its sequence starts again', () => {
  const session = inTurn()
    .send(request(), stop(), hook('session_end', { left: false }))
    .wait('1m');
  session.send(hook('session_start', { cause: 'resume' }), hook('prompt', { prompt: 'p2' }));
  session
    .send(request({ prompt: 'p2', sequence: 0 }))
    .is('working', 'model')
    .delivery('delivered');
  assert.deepEqual([session.view.ended, session.view.usage.cost_usd], [false, 0.5]);
});

test('resuming a killed session ends its stall', () => {
  inTurn()
    .send(toolStart('a'))
    .wait('1h')
    .send(hook('session_start', { cause: 'resume' }))
    .is('idle', 'interrupted');
});

test('a sidecar that starts mid-session picks up from any hook', () => {
  timeline().send(toolEnd('a')).is('working', 'model');
  timeline().send(stop()).is('outcome_unknown', 'no_checks');
});

test('the tool calls, waits, subagents and checks of a session are capped, and the excess is counted', () => {
  const session = inTurn();
  for (let i = 0; i < 200; i++) {
    session.send(toolStart(`c${i}`, { agent: `a${i}` }), asks(`c${i}`, { agent: `a${i}` }), outcome(`check${i}`, 0));
  }
  const { open_tools, waits, background, checks } = session.view;
  assert.deepEqual([open_tools.length, background.tasks, checks.length], [128, 64, 65]);
  assert.ok(waits.length <= 64 && session.total('dropped', { what: 'wait' }) > 0);
  assert.deepEqual(
    ['tool_call', 'subagent', 'check'].map((what) => session.total('dropped', { what })),
    [72, 136, 136],
  );
});
