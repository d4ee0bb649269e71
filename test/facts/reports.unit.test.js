// What the plugin's reports do to a session.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { noUsage } from '#dist/model/plugin.js';
import { pluginOn } from '../support/reports.js';
import {
  exit,
  hook,
  note,
  outcome,
  register,
  request,
  sessionEnd,
  sessionStart,
  stop,
  timeline,
  userPrompt,
} from '../support/timeline.js';

function start(given, policy) {
  const session = timeline(policy);
  return [session, pluginOn(session, given)];
}
const bash = { tool: 'Bash', input: 'ls' };
const shell = { tasks: [{ id: 's', type: 'shell' }] };
const closed = (isAlive) => note('watch_closed', { stay: 'stay', agoMs: 5000, isAlive });

test('a turn, a wait, a call and an exit are facts, and the attempt says that it has the plugin', () => {
  const [session, plugin] = start();
  plugin.report().is('idle', 'new');
  plugin.turn().report().is('working', 'model');
  plugin.begin('wait', 'c1', { reason: 'question' }).report().wait('1h').is('waiting_human', 'question');
  plugin.end('c1').begin('call', 'c1', bash).report().is('working', 'tool');
  plugin.end('c1', { result: 'ok' }).finish().report().is('outcome_unknown', 'no_checks');
  plugin.report({ end: 'exited' }).wait('1h').is('outcome_unknown', 'no_checks');
  assert.deepEqual([session.view.ended, session.view.attempts.map((each) => each.plugin)], [true, [true]]);
  assert.equal(session.view.breakdown.time_ms.human_wait, 3_600_000);
});

test('each way for a turn to end has its verdict', () => {
  for (const [result, unattended, attended = unattended] of [
    ['unconfirmed', 'uncertain/unconfirmed'],
    ['interrupted', 'idle/interrupted'],
    ['halted', 'failed/halted', 'idle/interrupted'],
    ['aborted', 'failed/ended_mid_turn', 'idle/interrupted'],
    ['deferred', 'waiting_human/deferred', 'idle/interrupted'],
    ['max_turns', 'failed/max_turns'],
    ['over_budget', 'failed/budget_exceeded'],
    ['failed', 'failed/overloaded'],
  ]) {
    for (const [given, verdict] of [
      [{}, unattended],
      [{ attended: true }, attended],
    ]) {
      const [, plugin] = start(given);
      plugin
        .turn()
        .finish(result, 't1', { error: 'overloaded' })
        .report()
        .wait('5s')
        .is(...verdict.split('/'));
    }
  }
});

test('a check decides where a Stop hook has objected', () => {
  const [, plugin] = start();
  plugin.turn().finish('unconfirmed').report().wait('1s').send(outcome('tests', 0)).is('complete', 'verified');
});

test('hooks and log records open and close nothing while the plugin reports', () => {
  const [session, plugin] = start();
  plugin.turn().report();
  session.send(stop(), hook('permission_request', bash), hook('subagent_start', { agent: 'a' })).is('working', 'model');
  plugin.beats(60).is('working', 'model');
  assert.equal(session.view.attempts[0].plugin, true);
});

test("a heartbeat is no progress, whatever the sender's clock does", () => {
  for (const clockMs of [0, 600_000, -600_000]) {
    const [, plugin] = start({ clockMs }, { stallAfterMs: 60_000 });
    plugin.turn().beats(55).is('working', 'model');
    plugin.beats(10).is('stalled', 'model');
  }
});

test('a silent process is a stall without a person, and only uncertain with one', () => {
  start()[1].turn().report().wait('14m').is('working', 'model').wait('2m').is('stalled', 'model');
  const [, plugin] = start({ attended: true });
  plugin.turn().report().wait('15s').is('uncertain', 'suspended').wait('1h').is('uncertain', 'suspended');
  plugin.finish().report().wait('1h').is('outcome_unknown', 'no_checks');
});

test('a closed watch is a death, until the process is heard from again', () => {
  const killed = () => {
    const [session, plugin] = start();
    plugin.turn().begin('call', 'c1', bash).report().wait('6s').send(closed(false)).is('failed', 'ended_mid_turn');
    return [session, plugin];
  };
  killed()[1].report().is('working', 'tool');
  killed()[0].send(stop()).is('outcome_unknown', 'no_checks');
  const [session, plugin] = start();
  plugin.turn().report().wait('3s');
  plugin.report().wait('2s').send(closed(false)).is('working', 'model');
  assert.equal(session.view.ended, false);
});

test('an exit while the process is busy, or drops a wake-up, cuts its work off', () => {
  start()[1].busy().report({ end: 'exited' }).is('failed', 'ended_mid_turn');
  start()[1].turn().finish().busy().report({ end: 'exited' }).is('failed', 'ended_mid_turn');
  for (const background of [shell, { tasks: [], wakeUp: {} }]) {
    start({ background })[1].turn().finish().report({ end: 'exited' }).is('failed', 'ended_mid_turn');
    start({ background, attended: true })[1].turn().finish().report({ end: 'left' }).is('outcome_unknown', 'no_checks');
  }
});

test('a process with one prompt owes its exit, and a worker does not', () => {
  const policy = { stallAfterMs: 60_000 };
  start({ isOneShot: true }, policy)[1].turn().finish().beats(65).is('stalled', 'exit');
  start({}, policy)[1].turn().finish().beats(65).is('outcome_unknown', 'no_checks');
});

test('inference takes over when hooks go on without the plugin, and hands back when it returns', () => {
  const [session, plugin] = start();
  plugin.turn().report().wait('1s');
  session
    .send(hook('stop_failure', { error: 'rate_limit' }))
    .is('working', 'model')
    .wait('15s')
    .is('failed', 'rate_limit');
  assert.equal(session.view.attempts[0].plugin, false);
  plugin.finish('failed', 't1', { error: 'rate_limit' }).turn('t2', 'p2').report().is('working', 'model');
  assert.deepEqual([session.view.attempts.length, session.view.attempts[0].plugin], [1, true]);
});

test('an event that trails the report of it does not give up a plugin at rest, until its next report is overdue', () => {
  const rests = {
    dialog: [(plugin) => plugin.begin('wait', 'c1', { reason: 'permission' }), () => hook('permission_request')],
    failure: [(plugin) => plugin.finish('failed'), () => hook('stop_failure', { error: 'rate_limit' })],
    reply: [(plugin) => plugin.finish(), () => request()],
  };
  for (const [name, [comesToRest, trailing]] of Object.entries(rests)) {
    const leadsAfter = (delay, silence) => {
      const [session, plugin] = start({ attended: true });
      comesToRest(plugin.turn()).report({ nextInMs: 60_000 }).wait(delay);
      return session.send(trailing()).wait(silence).view.attempts[0].plugin;
    };
    assert.deepEqual(
      [leadsAfter('1s', '60s'), leadsAfter('1s', '70s'), leadsAfter('10s', '15s')],
      [true, false, false],
      name,
    );
  }
});

test('with the plugin lost and no tool hooks, a long silence is no stall, and an exit is still seen', () => {
  start()[1].turn().report().wait('6s').send(closed(true)).wait('1h').is('uncertain', 'no_hooks');
  start()[1].turn().report().send(sessionEnd()).wait('3s').is('failed', 'ended_mid_turn');
  timeline()
    .send(hook('prompt', { withoutTools: true }))
    .wait('1h')
    .is('uncertain', 'no_hooks');
});

test("a run's registration, its hooks, its log and its plugin are one attempt, in any order", () => {
  const steps = {
    hooks: (session) => session.send(sessionStart(), hook('prompt')),
    log: (session) => session.send([userPrompt()]),
    plugin: (_, plugin) => plugin.turn().report(),
  };
  for (const order of ['hooks log plugin', 'hooks plugin log']) {
    const [session, plugin] = start();
    session.send(register({ newAttempt: true }));
    for (const name of order.split(' ')) steps[name](session, plugin);
    plugin.finish().report({ end: 'exited' }).send(exit(0)).is('outcome_unknown', 'no_checks');
    assert.deepEqual([session.view.attempts.length, session.session.turnCount], [1, 1]);
  }
});

test('two processes of one session each keep their own state', () => {
  const [session, first] = start({ attended: true });
  first.turn().begin('wait', 'c1', { reason: 'permission' }).report({ nextInMs: 60_000 }).wait('10s');
  const second = pluginOn(session, { stay: 'second' });
  second.turn('t2', 'p2').finish('finished', 't2').report({ end: 'exited' }).is('waiting_human', 'permission');
});

test("where the plugin sees no hook events, the hooks give an error's class and Stop's lists", () => {
  const [session, plugin] = start({ seesHooks: false });
  plugin
    .turn()
    .report()
    .send(hook('stop_failure', { error: 'billing_error' }));
  plugin.finish('failed', 't1', { error: 'invalid_request' }).report().is('failed', 'billing_error');
  plugin.turn('t2', 'p2').report().wait('1s');
  session.send(stop({ prompt: 'p2', wakeUp: {} }));
  plugin.finish('finished', 't2').report().is('waiting_background', 'scheduled');
});

test('the same cost from the plugin and from the log counts once', () => {
  const [session, plugin] = start();
  plugin.turn().spend(0.25).report().send([request(), request()]);
  plugin.spend(0.5).report();
  plugin.spend(2).report();
  assert.deepEqual([session.view.usage.cost_usd, session.total('cost'), session.view.usage.tokens.input], [2, 2, 2000]);
});

test('what an expired session counted is not counted again, and the cost is then known to be partial', () => {
  const [session, plugin] = start({ acknowledgedUsage: { ...noUsage(), costUsd: 10 } });
  plugin.spend(10.5).report();
  assert.deepEqual([session.view.usage.cost_usd, session.view.attempts[0].cost_complete], [0.5, false]);
});

test('the reply leaves the plugin what other processes have not spent, and only if the breaker is on', () => {
  const limitUnder = (budgetEnforce) => {
    const [session, first] = start({}, { budgetUsd: 5, budgetEnforce });
    first.turn().spend(2).finish().report({ end: 'exited' });
    return pluginOn(session, { stay: 'second' }).spend(1).report().change.limitUsd;
  };
  assert.deepEqual([limitUnder(true), limitUnder(false)], [3, undefined]);
});

test('polling whose results change is no loop, and a loop is seen even inside one report', () => {
  function raisedBy(outputOf) {
    const [session, plugin] = start();
    plugin.turn();
    for (const i of [1, 2, 3, 4])
      plugin.begin('call', `c${i}`, bash).end(`c${i}`, { result: 'ok', output: outputOf(i) });
    plugin.finish().turn('t2', 'p2').report();
    return session.view.signals_raised;
  }
  assert.deepEqual([raisedBy(String), raisedBy(() => 'same')], [[], ['looping']]);
});

test('calls that hooks told of before the first report count once towards a loop, though their digests differ', () => {
  function raisedBy(hooked, calls) {
    const [session, plugin] = start();
    session.send(hook('prompt', { prompt: 'p1' }));
    for (const [kind, call] of hooked) session.send(hook(kind, { tool: 'Bash', input: 'of-hook', call, result: 'ok' }));
    plugin.turn();
    for (const [i, [input, output]] of calls.entries())
      plugin.begin('call', `c${i}`, { tool: 'Bash', input }).end(`c${i}`, { result: 'ok', output });
    plugin.finish().report();
    return session.view.signals_raised;
  }
  const [started, ended] = ['tool_start', 'tool_end'].map((kind) => [kind, 'c0']);
  const same = ['ls', 'same'];
  for (const hooked of [[started], [started, ended]]) {
    assert.deepEqual(raisedBy(hooked, [same, same, same]), ['looping']);
    assert.deepEqual(raisedBy(hooked, [same, same]), []);
    assert.deepEqual(raisedBy(hooked, [['ls', 'other'], same, same]), []);
  }
});

test('what the plugin had to drop is counted, and shows as a gap', () => {
  const [session, plugin] = start();
  plugin.turn().report({ dropped: 3 });
  plugin.report({ dropped: 3 }).delivery('coverage_gap');
  assert.equal(session.total('dropped', { what: 'plugin_activity' }), 3);
});

test('reports that are lost, repeated or overtaken give the same totals and verdict', () => {
  const fates = fc.array(fc.constantFrom('acknowledged', 'lost', 'unacknowledged', 'late'), {
    minLength: 8,
    maxLength: 8,
  });
  const property = fc.property(fates, (chosen) => {
    const [session, plugin] = start();
    const late = [];
    plugin.turn();
    for (const [i, fate] of chosen.entries()) {
      if (i % 2 === 0) plugin.begin('call', `c${i}`, { tool: 'Bash', input: `${i}` });
      else plugin.end(`c${i - 1}`, { result: 'ok' }).spend(i);
      if (fate === 'acknowledged') plugin.report();
      else if (fate === 'unacknowledged') session.deliver([plugin.write()]);
      else if (fate === 'late') late.push(plugin.write());
      session.wait('1s');
    }
    plugin.finish().report({ end: 'exited' });
    for (const report of late) session.deliver([report]);
    session.is('outcome_unknown', 'no_checks');
    assert.deepEqual(
      [session.total('toolCalls', { result: 'ok' }), session.total('cost'), session.view.ended],
      [4, 7, true],
    );
  });
  fc.assert(property, { seed: 24, numRuns: 150 });
});

test('work that begins after a failure, as a ! command does, is work', () => {
  const [, plugin] = start({ attended: true });
  plugin.turn().end('t1', { result: 'failed', error: 'rate_limit' }).report().is('failed', 'rate_limit');
  plugin.busy().report().is('working', 'model');
});

test('a process that has not been heard since an outage is uncertain, and not at work', () => {
  const [session, plugin] = start();
  plugin.turn().report();
  session.gaps = [{ from: session.now + 1000, to: session.now + 5000 }];
  session.wait('20s').is('uncertain', 'monitor_gap');
});

test("a first report whose turn names no prompt joins the hooks' attempt", () => {
  const [session, plugin] = start();
  session.send(sessionStart(), hook('prompt'));
  plugin.busy().begin('turn', 't1').report();
  plugin.finish().report({ end: 'exited' }).is('outcome_unknown', 'no_checks');
  assert.equal(session.view.attempts.length, 1);
});

test("an earlier Stop's list does not hide a shell that the plugin sees", () => {
  const [session, plugin] = start({ seesHooks: false });
  plugin.turn().report();
  session.send(stop({ tasks: [] }));
  plugin.set({ seesHooks: true, background: shell }).finish().report().is('waiting_background', 'tasks');
});

test('a second process drops no wake-up that the first still has', () => {
  const background = { tasks: [], wakeUp: {} };
  const [session, first] = start({ background });
  first.turn().report();
  const second = pluginOn(session, { stay: 'second', background });
  second.turn('t2', 'p2').finish('finished', 't2').report({ end: 'exited' }).is('working', 'model');
});

test("an error's class is taken from a hook that comes after the report, also after the last one", () => {
  for (const end of [undefined, 'exited']) {
    const [session, plugin] = start({ seesHooks: false });
    plugin.turn().finish('failed', 't1', { error: 'unknown' }).report({ end }).is('failed', 'unknown');
    session.send(hook('stop_failure', { error: 'billing_error' })).is('failed', 'billing_error');
    assert.deepEqual([session.view.attempts.length, session.view.ended], [1, !!end]);
  }
});

test('a first report with no news begins no second attempt, however late it comes', () => {
  for (const hooks of [[stop()], [stop(), sessionEnd()]]) {
    const [session, plugin] = start();
    session.send(sessionStart(), hook('prompt', { prompt: 'p1' }), ...hooks);
    plugin.report();
    plugin.turn('t1', 'p1').finish().report({ end: 'exited' }).is('outcome_unknown', 'no_checks');
    assert.equal(session.view.attempts.length, 1);
  }
});
