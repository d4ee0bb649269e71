import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  exit,
  hook,
  hookRan,
  log,
  note,
  register,
  registered,
  reply,
  request,
  sessionEnd,
  stop,
  timeline,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const inTurn = () => timeline().send(hook('prompt'));

test('a wait for a person outlasts a long weekend, unless it is acknowledged or its process has gone', () => {
  const waiting = () =>
    inTurn().send(toolStart('a', { tool: 'AskUserQuestion' }), asks('a', { tool: 'AskUserQuestion' }));
  waiting().wait('4d').is('waiting_human', 'question');
  assert.equal(waiting().wait('8d').session, undefined);
  assert.equal(waiting().send(note('acknowledged')).wait('13h').session, undefined);
  assert.equal(waiting().send(sessionEnd()).wait('13h').session, undefined);
});

test('a cost is complete only once the log has told of all the work, with no record missing', () => {
  const isComplete = (session) => session.view.attempts[0].cost_complete;
  const logged = () => inTurn().send([...registered(), hookRan('UserPromptSubmit'), userPrompt(), request()]);
  assert.equal(isComplete(inTurn().send(stop())), false);
  assert.equal(isComplete(logged().send(stop())), false);
  assert.equal(isComplete(logged().send(toolStart('a'))), false);
  assert.equal(isComplete(logged().send(stop(), [reply(), hookRan('Stop')])), true);
  assert.equal(isComplete(logged().send(stop(), [log('other_log', { sequence: 900 }), hookRan('Stop')])), false);
});

test('a run that promised both sources, and has exited with one, is not delivered', () => {
  const deliveryOf = (sources, ...events) => timeline().send(register({ sources }), ...events, exit(0)).view.delivery;
  assert.equal(deliveryOf('both', hook('prompt'), stop()), 'coverage_gap');
  assert.equal(deliveryOf('both', [userPrompt(), request(), reply()]), 'manifest_drift');
  assert.equal(deliveryOf('hooks', hook('prompt'), stop()), 'delivered');
});

test("a signal during a call's hooks is no deferral", () => {
  inTurn()
    .send(toolStart('a'))
    .wait('50ms')
    .send(sessionEnd(), { ...exit(143), stoppedBy: 'budget_exceeded' })
    .is('failed', 'budget_exceeded');
});
