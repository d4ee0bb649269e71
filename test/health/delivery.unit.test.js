import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  hook,
  hookRan,
  inTurn,
  log,
  note,
  outcome,
  register,
  registered,
  START,
  stop,
  timeline,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const ranUnheard = [...registered(), hookRan('SessionStart'), userPrompt()];

test('hooks that are all registered and run, and never arrive, have failed in hiding', () => {
  const session = timeline()
    .send(ranUnheard)
    .wait('59s')
    .delivery('delivered')
    .wait('1s')
    .delivery('delivery_failed_hidden');
  session.send(stop()).delivery('delivered');
});

test("someone else's hooks are no hidden failure", () => {
  timeline()
    .send([...registered(['Stop']), hookRan('Stop')])
    .wait('2m')
    .delivery('manifest_drift');
  inTurn()
    .send(stop(), [...registered(), ...registered(['Stop']), hookRan('Stop'), hookRan('Stop')])
    .wait('2m')
    .delivery('delivered');
});

test('a missing registration is drift, unless that version does not know the event', () => {
  const allButInterrupt = registered().filter(({ event }) => event !== 'Interrupt');
  assert.deepEqual(inTurn().send(allButInterrupt).delivery('manifest_drift').view.unregistered_hooks, ['Interrupt']);
  inTurn()
    .send([note('sender', { version: '2.1.224' }), ...allButInterrupt])
    .delivery('delivered');
});

test('unknown registration, as after /clear, is no fault while hooks arrive', () => {
  inTurn()
    .send([userPrompt({ sequence: 60 }), hookRan('UserPromptSubmit', { sequence: 61 })])
    .wait('2m')
    .delivery('delivered');
});

test('a turn without hooks is drift after a minute, unless telemetry alone was declared', () => {
  timeline().send(userPrompt()).wait('59s').delivery('delivered').wait('1s').delivery('manifest_drift');
  timeline({ sources: 'telemetry' }).send(ranUnheard).wait('2m').delivery('delivered');
  timeline()
    .send(register({ sources: 'telemetry' }), userPrompt())
    .wait('2m')
    .delivery('delivered');
});

test('a hook that ran and did not arrive is a coverage gap until the next turn', () => {
  for (const missed of [hookRan('Stop'), hookRan('PreToolUse'), hookRan('UserPromptSubmit', { prompt: 'unseen' })]) {
    inTurn()
      .send(missed)
      .delivery('coverage_gap')
      .send(hook('prompt', { prompt: 'p2' }))
      .delivery('delivered');
  }
});

test("the record of a company's managed hook is not taken for a lost one of ours", () => {
  const managed = log('hook_registered', { event: 'PreToolUse', managed: true });
  inTurn().send(registered(), managed, hookRan('PreToolUse')).delivery('delivered');
  inTurn().send(registered(), managed, hookRan('Stop')).delivery('coverage_gap');
});

test('a skip in the log sequence is a coverage gap until the late batch fills it', () => {
  const numbered = (...numbers) => numbers.map((sequence) => log('other_log', { sequence, sentAt: START + sequence }));
  inTurn()
    .wait('1s')
    .send(numbered(5, 6), numbered(9))
    .delivery('coverage_gap')
    .send(numbered(7, 8))
    .delivery('delivered');
  const cleared = inTurn()
    .wait('1s')
    .send(numbered(0, 1), hook('session_end', { left: true }));
  cleared.send(hook('session_start', { cause: 'resume' }), hook('prompt', { prompt: 'p2' }));
  cleared.send(log('other_log', { sequence: 40, prompt: 'p2' })).delivery('delivered');
});

test('a wait is fine while it is owned and inside its deadline', () => {
  inTurn({ owner: 'ops' }).send(toolStart('a'), asks('a')).delivery('waiting').wait('30m').delivery('coverage_gap');
  inTurn().send(toolStart('a'), asks('a')).delivery('coverage_gap');
});

test('a stalled session is stale only while no evidence at all arrives', () => {
  inTurn().wait('15m').delivery('stale').send(log('other_log')).delivery('delivered').wait('15m').delivery('stale');
});

test('an export that lags makes the dashboard stale without counting as a sign of life', () => {
  const session = inTurn()
    .wait('2m')
    .send(note('export_lag', { behind: true }))
    .delivery('dashboard_stale');
  assert.equal(session.view.last_seen_at, new Date(START).toISOString());
  session.send(note('export_lag', { behind: false })).delivery('delivered');
});

test('only a passed check is healthy', () => {
  const session = inTurn().send(stop()).delivery('delivered');
  session.send(outcome('tests', 1)).delivery('false_complete').send(outcome('tests', 0)).delivery('healthy');
});
