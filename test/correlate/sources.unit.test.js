import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  apiError,
  asks,
  decision,
  hook,
  hookRan,
  inTurn,
  interrupt,
  log,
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

const p2 = { prompt: 'p2' };
/** A turn whose log has shown that it tells of hooks. */
const logged = (policy) => inTurn(policy).send([userPrompt(), hookRan('UserPromptSubmit')]);
const withOtherHook = (event) => inTurn().send([...registered(), ...registered([event])]);
const notice = hook('person_needed', { reason: 'permission' });

test('telemetry from before an ending changes nothing, however late it is, and from after it is new work', () => {
  const session = logged()
    .send(stop())
    .wait('5m')
    .send([request(), reply(), decision('a')])
    .is('outcome_unknown', 'no_checks');
  session.send(hookRan('Stop')).is('outcome_unknown', 'no_checks').send(request()).is('working', 'model');
  session.send(hookRan('Stop')).is('outcome_unknown', 'no_checks');
});

test('where the log does not mark an ending, only a time well past it shows new work', () => {
  for (const [ending, verdict] of [
    [stop(), ['outcome_unknown', 'no_checks']],
    [interrupt(), ['idle', 'interrupted']],
    [hook('stop_failure', { error: 'overloaded' }), ['failed', 'overloaded']],
  ]) {
    inTurn()
      .send(ending)
      .wait('10s')
      .send(request())
      .is(...verdict)
      .wait('1s')
      .send(request())
      .is('working', 'model');
    inTurn({ senderClockMs: 600_000 })
      .send(ending)
      .wait('1m')
      .send(request())
      .is(...verdict);
  }
});

test("a stop's record does not end the work that the hooks have shown since", () => {
  logged().send(stop(), toolStart('a'), hookRan('Stop')).is('working', 'tool');
  logged()
    .send(stop(), stop({ afterVeto: true }), hookRan('Stop', { vetoed: true }))
    .is('outcome_unknown', 'no_checks');
  logged()
    .send(stop(), hook('prompt', p2), stop(p2), hookRan('Stop', { vetoed: true }))
    .is('outcome_unknown', 'no_checks');
  logged()
    .send(stop(), hook('idle_notice'), hookRan('Stop', { vetoed: true }))
    .is('outcome_unknown', 'no_checks');
});

test('a queued prompt starts its turn with no hook', () => {
  const session = logged()
    .send(stop(), [hookRan('Stop'), userPrompt(p2)])
    .is('working', 'model')
    .delivery('delivered');
  session.wait('15m').is('stalled', 'model');
  inTurn().send(stop()).wait('1s').send(userPrompt(p2)).is('working', 'model');
});

test('a prompt typed during the last request is owed a turn, with no log to tell of it', () => {
  const typed = (...before) =>
    inTurn({ attended: true })
      .send(...before)
      .wait('2s')
      .send(hook('prompt'));
  const batch = [toolStart('a'), toolEnd('a'), hook('batch_end')];
  for (const before of [[], batch]) {
    const session = typed(...before).send(stop());
    session.is('working', 'model').wait('15m').is('uncertain', 'unconfirmed');
    session.send(stop(p2)).is('outcome_unknown', 'no_checks');
  }
  typed()
    .send(hook('interrupt', { by: 'person' }))
    .is('working', 'model');
  typed().send(stop()).wait('1m').send(hook('idle_notice')).is('outcome_unknown', 'no_checks');
  typed()
    .send(...batch, stop())
    .is('outcome_unknown', 'no_checks');
  inTurn({ attended: true })
    .send(...batch, hook('prompt'), stop())
    .is('outcome_unknown', 'no_checks');
  const vetoed = inTurn().wait('2s').send(hook('prompt'), stop());
  vetoed.send(interrupt()).is('working', 'model');
  // Without the log, a person may not be known to attend.
  inTurn().wait('2s').send(hook('prompt'), stop()).is('working', 'model');
});

test('a prompt hook that equals the one before was typed, unless an outage or the log shows it to be a copy', () => {
  const ran = hookRan('UserPromptSubmit');
  const twice = () => inTurn().wait('2s').send(hook('prompt'));
  const ended = (...records) =>
    twice()
      .send(stop())
      .is('working', 'model')
      .send([...records, hookRan('Stop')]);
  ended(ran).is('outcome_unknown', 'no_checks');
  ended(ran, ran).is('working', 'model');
  // The first prompt's record is lost.
  twice()
    .send(stop(), [{ ...ran, sequence: 1 }, hookRan('Stop', { sequence: 2 })])
    .is('working', 'model');

  const retried = inTurn().wait('2s');
  retried.gaps.push({ from: START + 500, to: START + 1500 });
  retried.send(hook('prompt'), stop()).is('outcome_unknown', 'no_checks');

  // The log of a vetoed `Stop` says nothing of what was typed after it.
  const vetoed = inTurn().send(stop(), toolStart('a'), toolEnd('a'), hook('batch_end'), hook('prompt'));
  vetoed.wait('2s').send(hook('prompt'), stop({ afterVeto: true }));
  vetoed.send([ran, ran, hookRan('Stop', { vetoed: true })]).is('working', 'model');
});

test("dismissing a copy leaves the turn that a subagent's result is owed", () => {
  const agent = { agent: 'sub' };
  const session = inTurn().send(hook('subagent_start', agent)).wait('2s');
  session.send(hook('prompt'), stop({ tasks: ['sub'] }), hook('subagent_stop', { ...agent, inBackground: true }));
  session.send([hookRan('UserPromptSubmit'), hookRan('Stop')]).is('working', 'model');
  assert.equal(session.view.obligations.length, 1);
});

test("a subagent's logged error ends it if no hook has come since, unless it can compact and go on", () => {
  const failing = (more) => apiError({ thread: 'subagent', agent: 'sub', ...more });
  const behind = () =>
    logged()
      .send(hook('subagent_start', { agent: 'sub' }))
      .wait('5s');
  const isRunning = ({ view }) => view.obligations.some(({ agent }) => agent);
  assert.equal(isRunning(behind().send(failing())), false);
  assert.equal(isRunning(behind().send(failing({ tooLong: true }))), true);
  assert.equal(isRunning(behind().send(toolStart('a'), failing({ ageMs: 2000 }))), true);
});

test("the end of a first prompt's hooks opens its turn, though the records before it were lost", () => {
  timeline().send(registered(), hookRan('UserPromptSubmit')).is('working', 'model');
});

test('with a gap in the log, work from between a vetoed Stop and the next does not reopen the turn', () => {
  const session = logged().send(stop()).wait('40s').send(stop()).wait('30s');
  session.send(request({ sequence: 9, ageMs: 35_000 })).is('outcome_unknown', 'no_checks');
  session.send(request({ sequence: 10 })).is('working', 'model');
});

test('a prompt that the log tells of late does not displace the turn that the hooks have begun since', () => {
  const session = timeline().wait('5s').send(hook('prompt', p2), toolStart('a', p2)).wait('1s');
  session.send([userPrompt({ ageMs: 4000 }), request({ ageMs: 3000 }), reply({ ageMs: 3000 })]).is('working', 'tool');
});

test('a slash command in mid-turn changes the prompt id, and not the turn', () => {
  const session = logged().send(toolStart('a', p2), toolEnd('a', p2), stop(p2), [request(p2), hookRan('Stop', p2)]);
  assert.equal(session.is('outcome_unknown', 'no_checks').session.turnCount, 1);
});

test('a batch that arrives after a later one reopens and ends nothing', () => {
  const early = (sequence) => ({ sequence, sentAt: START });
  const session = timeline()
    .send(userPrompt(early(0)))
    .wait('1s')
    .send(apiError({ sequence: 9 }))
    .is('failed', 'overloaded');
  session.send(request(early(1))).is('failed', 'overloaded');
  timeline()
    .send([userPrompt(early(0)), request(early(9))], hookRan('Stop', early(1)))
    .is('working', 'model');
});

test('when hooks stop arriving, the log takes over, and its silence is uncertain', () => {
  const session = logged()
    .send([hookRan('PreToolUse'), decision('a')])
    .is('working', 'tool')
    .delivery('coverage_gap');
  session.wait('15m').is('uncertain', 'no_hooks');
  session
    .send([toolResult('a'), hookRan('PreToolUse'), hookRan('PermissionRequest')])
    .is('waiting_human', 'permission');
  session.send(decision('b')).is('working', 'tool');
  session.send([toolResult('b'), hookRan('PermissionRequest'), hookRan('PostToolBatch')]).is('working', 'model');
  session.send([request(), reply()]).wait('5m').is('working', 'model');
  session.send([hookRan('SubagentStart', { agent: 'sub' }), hookRan('Stop')]).is('waiting_background', 'tasks');
  session.send(hook('prompt', p2)).wait('15m').is('stalled', 'model');
});

test('while hooks arrive, the log of them opens nothing', () => {
  const session = logged().send(toolStart('a'), asks('a'), toolEnd('a'), hook('batch_end'));
  session.send([
    hookRan('PreToolUse'),
    hookRan('PermissionRequest'),
    hookRan('SubagentStart', { agent: 'sub' }),
    decision('b'),
  ]);
  assert.deepEqual(
    session.delivery('delivered').view.obligations.map(({ kind }) => kind),
    ['reply'],
  );
});

test('a call that only the log has ended may have been interrupted unheard', () => {
  for (const end of [toolResult('a'), decision('a', { accepted: false, byPerson: false })]) {
    logged().send(toolStart('a'), end).wait('15m').is('uncertain', 'no_hooks');
    logged().send(toolStart('a'), end, hook('batch_end')).wait('15m').is('stalled', 'model');
  }
});

test("beside hooks, a logged error waits a minute for the hook's better reason", () => {
  logged().send(apiError()).wait('59s').is('working', 'model').wait('1s').is('failed', 'overloaded');
  logged()
    .send(apiError(), hook('stop_failure', { error: 'billing_error' }))
    .is('failed', 'billing_error');
  timeline()
    .send([userPrompt(), apiError()], hook('stop_failure', { error: 'billing_error' }))
    .is('failed', 'billing_error');
  logged().send(apiError(), hook('compaction_start'), hook('compaction_end')).wait('5m').is('working', 'model');
});

test('a request for permission stands only if something confirms it', () => {
  const asking = (session) => session.send(toolStart('a'), asks('a'));
  asking(inTurn())
    .wait('74s')
    .is('waiting_human', 'permission')
    .wait('1s')
    .is('uncertain', 'unconfirmed')
    .send(notice)
    .is('waiting_human', 'permission');
  asking(logged()).send(hookRan('PreToolUse')).wait('1h').is('waiting_human', 'permission');
  asking(logged()).send(notice).wait('75s').is('uncertain', 'no_telemetry');
  const shared = () => asking(withOtherHook('PermissionRequest')).send(hookRan('PreToolUse'));
  shared().wait('75s').is('uncertain', 'unconfirmed');
  shared().send(notice).wait('1h').is('waiting_human', 'permission');
  const tool = 'AskUserQuestion';
  asking(inTurn()).send(toolStart('b', { tool }), asks('b', { tool })).wait('1h').is('waiting_human', 'question');
});

test('after a gap in our uptime a wait is doubted and a call is flagged, until something confirms them', () => {
  const afterGap = (...events) => {
    const session = inTurn({ owner: 'ops' })
      .send(...events)
      .wait('30s');
    session.gaps.push({ from: START + 1000, to: session.now });
    return session.deliver([]).wait('1s');
  };
  afterGap(toolStart('a'), asks('a')).is('uncertain', 'monitor_gap').send(notice).is('waiting_human', 'permission');
  afterGap(toolStart('a')).is('working', 'tool').delivery('coverage_gap').send(toolStart('b')).delivery('delivered');
  afterGap().delivery('delivered').send(toolStart('a'), asks('a')).is('waiting_human', 'permission');
});

test("silence right after another hook's chance to stop the turn is uncertain", () => {
  const silent = (event, ...events) =>
    withOtherHook(event)
      .send(...events)
      .wait('15m');
  silent('UserPromptSubmit').is('uncertain', 'possibly_interrupted');
  silent('UserPromptSubmit', hookRan('UserPromptSubmit')).is('stalled', 'model');
  silent('PreToolUse', toolStart('a')).is('uncertain', 'possibly_interrupted');
  silent('PreToolUse', toolStart('a'), decision('a')).is('stalled', 'tool');
  silent('PostToolUse', toolStart('a'), toolEnd('a')).is('uncertain', 'possibly_interrupted');
  silent('PostToolUse', toolStart('a'), toolEnd('a'), hook('batch_end')).is('stalled', 'model');
  silent('Stop', toolStart('a'), toolEnd('a')).is('stalled', 'model');
  inTurn()
    .send(hookRan('PostToolUse', { shared: true }), toolStart('a'), toolEnd('a'))
    .wait('15m')
    .is('uncertain', 'possibly_interrupted');
});

test('an idle terminal proves that the main agent is at rest, and nothing about the others', () => {
  inTurn().send(toolStart('a'), toolEnd('a'), hook('idle_notice')).is('idle', 'interrupted');
  inTurn()
    .send(toolStart('a', { agent: 'sub' }), hook('idle_notice'))
    .is('waiting_background', 'tasks');
  inTurn().send(hook('prompt', p2), hook('idle_notice')).is('working', 'model');
  inTurn()
    .send(stop(), hook('compaction_start', { prompt: 'p2' }), hook('idle_notice'))
    .is('outcome_unknown', 'no_checks');
});

test('an elicitation belongs to the call to its server, and ends with it if its result never comes', () => {
  const call = { agent: 'sub', tool: 'mcp_tool' };
  const session = inTurn().send(
    toolStart('a', call),
    hook('elicitation', { request: 'form' }),
    stop({ tasks: ['sub'] }),
  );
  assert.equal(session.is('waiting_human', 'elicitation').view.waits[0].agent, 'sub');
  session.send(toolStart('b', call), toolEnd('b', call), decision('a')).is('waiting_human', 'elicitation');
  session.send(toolEnd('a', { ...call, result: 'failed' })).is('waiting_background', 'tasks');
  const noticed = inTurn()
    .send(hook('person_needed', { reason: 'elicitation' }))
    .is('waiting_human', 'elicitation');
  noticed.send(hook('elicitation_result', { request: 'any' })).is('working', 'model');
});

test('a set-up without TeammateIdle has not drifted', () => {
  inTurn()
    .send(registered().filter(({ event }) => event !== 'TeammateIdle'))
    .delivery('delivered');
});

test('gaps past the cap are given up for lost, and counted', () => {
  const session = inTurn().send(...Array.from({ length: 34 }, (_, i) => request({ sequence: i * 2 })));
  session.send(request({ sequence: 1 }), request({ sequence: 65 }));
  assert.deepEqual([session.total('dropped', { what: 'log_range' }), session.view.usage.cost_usd], [2, 35 * 0.25]);
});

test('records with no number are told apart by their time', () => {
  const unnumbered = (ms) => request({ sequence: undefined, sentAt: START + ms });
  const session = inTurn().wait('1s').send(unnumbered(1), unnumbered(2), unnumbered(1));
  assert.deepEqual([session.view.usage.cost_usd, session.view.attempts.length], [0.5, 1]);
});

test('the prompt that a resume logs for its lost subagents starts no turn', () => {
  const resumed = () => timeline().send(hook('session_start', { cause: 'resume' }), [...registered(), userPrompt()]);
  resumed().wait('1h').is('idle', 'new');
  resumed()
    .send(log('prompt_hooks_started'))
    .is('working', 'model')
    .send(hookRan('UserPromptSubmit'))
    .delivery('coverage_gap');
  timeline()
    .send([...registered(['SessionStart']), hookRan('SessionStart'), userPrompt()])
    .is('working', 'model');
});

test("a compaction under a stopped turn's own prompt shows a veto, and one under another prompt does not", () => {
  const compacted = (prompt) =>
    inTurn().send(stop(), hook('compaction_start', { prompt }), hook('compaction_end', { prompt }));
  compacted('p1').is('working', 'model');
  compacted('p2').is('outcome_unknown', 'no_checks');
});
