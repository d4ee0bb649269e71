import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  exit,
  hook,
  hookRan,
  inTurn,
  note,
  outcome,
  register,
  registered,
  reply,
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

test('a session is idle until its first turn, however long that takes', () => {
  timeline()
    .send(hook('session_start', { cause: 'startup' }))
    .wait('2h')
    .is('idle', 'new');
});

test('an open turn is working on the model, a tool or a compaction', () => {
  const session = inTurn().is('working', 'model');
  session.send(toolStart('a')).is('working', 'tool');
  session.send(toolEnd('a')).is('working', 'model');
  session.send(hook('compaction_start')).is('working', 'compaction');
  session.send(hook('compaction_end')).is('working', 'model');
  assert.deepEqual(
    session.announced('transition').map(({ state }) => state),
    ['working'],
  );
});

for (const [reason, events] of Object.entries({
  model: [],
  tool: [toolStart('a')],
  compaction: [hook('compaction_start')],
})) {
  test(`fifteen silent minutes of ${reason} work are a stall, which any progress clears`, () => {
    const session = inTurn().send(...events);
    session.wait('14m59s').is('working', reason).wait('1s').is('stalled', reason);
    session.send(request()).is('working', reason);
  });
}

test('a late timer stamps the transition with its deadline', () => {
  const session = inTurn();
  session.now += 3_600_000;
  assert.equal(session.deliver([]).is('stalled', 'model').view.since, '2026-01-01T00:15:00.000Z');
});

test('titles, notifications, metrics and hook bookkeeping are no progress', () => {
  const point = {
    source: 'metric',
    kind: 'usage_point',
    series: 's',
    measure: 'input',
    model: 'opus',
    value: 1,
    sentAt: 1,
  };
  const session = inTurn().wait('14m');
  session.send(
    point,
    request({ thread: 'auxiliary' }),
    reply({ thread: 'auxiliary' }),
    hook('other_hook'),
    hookRan('Notification'),
  );
  session.wait('1m').is('stalled', 'model');
});

test('a registered run that never reports stalls, at once if its process is gone', () => {
  timeline()
    .send(register({ stallAfterMs: 60_000 }))
    .is('idle', 'new')
    .wait('1m')
    .is('stalled', 'never_started');
  timeline().send(register(), exit(1)).is('stalled', 'never_started');
  timeline()
    .send(register(), hook('session_end', { left: false }), exit(1))
    .is('stalled', 'never_started');
  timeline()
    .send(register(), hook('session_start', { cause: 'startup' }))
    .wait('1h')
    .is('idle', 'new');
});

test('an API error fails the turn, and only more work clears it', () => {
  const session = inTurn()
    .send(hook('stop_failure', { error: 'rate_limit' }))
    .is('failed', 'rate_limit');
  assert.match(session.view.next_action, /bounded retry/);
  session.send(request(), toolEnd('a'), hook('batch_end')).wait('1h').is('failed', 'rate_limit');
  session.send(toolStart('b')).is('working', 'tool').send(stop()).is('outcome_unknown', 'no_checks');
});

test('a wait for a person never decays into a stall', () => {
  inTurn()
    .send(toolStart('a'), asks('a'), hook('person_needed', { reason: 'permission' }))
    .wait('11h')
    .is('waiting_human', 'permission');
});

test('an attended session without hooks is uncertain, where an unattended one is stalled', () => {
  timeline()
    .send(userPrompt({ attended: true }))
    .wait('15m')
    .is('uncertain', 'no_hooks');
  timeline().send(userPrompt()).wait('15m').is('stalled', 'model');
});

test('an attended session that is known to lack the Interrupt hook may have been interrupted', () => {
  const attended = () => inTurn({ attended: true });
  attended()
    .send([note('sender', { version: '2.1.224' }), userPrompt()])
    .wait('15m')
    .is('uncertain', 'possibly_interrupted');
  attended()
    .send(registered(['Stop']))
    .wait('15m')
    .is('uncertain', 'possibly_interrupted');
  attended().wait('15m').is('stalled', 'model');
});

test('a gap in our own uptime makes only the silence that it overlaps uncertain', () => {
  const session = inTurn();
  session.gaps.push({ from: START + 1000, to: START + 2000 });
  session.wait('15m').is('uncertain', 'monitor_gap');
  session.send(toolStart('a')).wait('15m').is('stalled', 'tool');
  session.gaps.push({ from: session.now - 1000, to: session.now });
  session.deliver([]).is('stalled', 'tool');
});

test("on a gateway an attended session's silence is uncertain, and an unattended one's is a stall", () => {
  inTurn({ gateway: true, attended: true }).wait('15m').is('uncertain', 'monitor_gap');
  inTurn({ gateway: true }).wait('15m').is('stalled', 'model');
});

test('background work stalls after two silent hours, and a wake-up of unknown time never does', () => {
  const session = inTurn().send(stop({ tasks: ['shell'] }));
  session.wait('119m').is('waiting_background', 'tasks').wait('1m').is('stalled', 'background');
  inTurn()
    .send(stop({ wakeUp: {} }))
    .wait('11h')
    .is('waiting_background', 'scheduled');
});

test('a stop alone never turns green', () => {
  inTurn().send(stop()).wait('11h').is('outcome_unknown', 'no_checks');
});

test('an ended session keeps its verdict, leaves the gauges after 15 minutes and expires after 12 hours', () => {
  const session = inTurn().send(hook('session_end', { left: false }));
  assert.equal(session.wait('14m59s').session.status.inGauges, true);
  assert.equal(session.wait('1s').session.status.inGauges, false);
  assert.equal(session.wait('11h44m').is('failed', 'ended_mid_turn').view.ended, true);
  assert.equal(session.wait('1m').session, undefined);
});

test('a hook after a final shutdown takes it back, with all that was open', () => {
  const shutdown = note('shutdown');
  const run = inTurn().send(register({ checks: ['tests'] }), toolStart('a'), toolStart('b'), shutdown);
  run.is('failed', 'ended_mid_turn').send(toolEnd('a')).is('working', 'tool');
  assert.deepEqual([run.view.ended, run.view.open_tools.length, run.session.attempts.length], [false, 1, 1]);
  run.send(toolEnd('b'), stop(), sessionEnd(), exit(0), outcome('tests', 0)).is('complete', 'verified');

  const delegated = inTurn().send(toolStart('a', { agent: 'sub' }), stop({ tasks: ['sub'] }));
  const { state, reason } = delegated.view;
  delegated.send(shutdown, toolStart('b', { agent: 'sub' })).is(state, reason);
  delegated.send(shutdown).is('failed', 'ended_mid_turn');
});

test('a final shutdown stands after late telemetry, a resume, or the exit of a process that was killed', () => {
  for (const event of [request(), sessionStart('resume'), exit(137), sessionEnd()]) {
    inTurn().send(note('shutdown'), event).is('failed', 'ended_mid_turn');
  }
});

test('a final shutdown fails open turns and waits, and gives up on checks', () => {
  const shutdown = note('shutdown');
  inTurn().send(shutdown).is('failed', 'ended_mid_turn');
  const waiting = inTurn().send(
    toolStart('a', { agent: 'sub' }),
    asks('a', { agent: 'sub' }),
    stop({ tasks: ['sub'] }),
  );
  waiting.send(shutdown).is('failed', 'ended_mid_turn');
  inTurn()
    .send(register({ checks: ['tests'] }), stop(), shutdown)
    .is('outcome_missing', 'no_result');
  inTurn().send(stop(), outcome('tests', 0), shutdown).is('complete', 'verified');
  timeline().send(register(), shutdown).is('stalled', 'never_started');
});

test('owner, labels and attendance come from the run, else the sender, else the settings', () => {
  const session = inTurn({ owner: 'settings', labels: { team: 'settings', workload: 'settings' } });
  const facts = () => [session.view.owner, session.view.labels, session.view.attended];
  assert.deepEqual(facts(), ['settings', { team: 'settings', workload: 'settings' }, false]);
  session.send([note('sender', { owner: 'sender', labels: { team: 'sender' } }), request({ attended: true })]);
  assert.deepEqual(facts(), ['sender', { team: 'sender', workload: 'settings' }, true]);
  session.send(register({ owner: 'run', labels: { workload: 'run' }, attended: false }));
  assert.deepEqual(facts(), ['run', { team: 'sender', workload: 'run' }, false]);
});

test('a canary reaches no gauge, counter or transition event', () => {
  const session = timeline({ labels: { workload: 'nightly' } });
  session.send([note('sender', { canary: true }), hook('prompt')], toolStart('a'), stop(), outcome('canary', 0));
  assert.equal(session.is('complete', 'verified').session.status.inGauges, false);
  assert.ok(session.change.runs.every(({ run }) => run.state !== 'complete'));
  assert.equal(session.wait('10m').session, undefined);
  assert.deepEqual([session.measurements, session.announced('transition')], [[], []]);
  assert.equal(session.announced('canary').length, 3);
});
