// Rules that a mutation tester could change with no other test noticing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  exit,
  hook,
  inTurn,
  log,
  note,
  register,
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

const [a, b, p2] = [{ agent: 'a' }, { agent: 'b' }, { prompt: 'p2' }];
const rows = ({ evidence }, kind) => evidence.filter((row) => row.kind === kind);
const owed = ({ session }, kind) => session.attempts.at(-1).obligations.filter((each) => each.kind === kind);

test('a compaction starts no attempt, and ends for its own agent alone', () => {
  const session = inTurn().send(hook('compaction_start'), sessionStart('compact'), hook('compaction_end', a));
  assert.equal(session.is('working', 'compaction').view.attempts.length, 1);
});

test("a compaction's log record ends it, unless it is an earlier one's", () => {
  const record = (ageMs) => log('compaction', { durationMs: 0, ageMs });
  const session = inTurn().wait('5s').send(hook('compaction_start'));
  session.send(record(1000)).is('working', 'compaction').send(record(0)).is('working', 'model');
});

test('a request that may be a title goes on with a turn, and starts none', () => {
  const unmarked = () => [request({ attended: undefined }), reply()];
  timeline().send(unmarked()).is('idle', 'new');
  timeline().send(userPrompt(), unmarked()).wait('1m').is('outcome_unknown', 'no_checks');
});

test('the next prompt ends a turn as its last word says, and else as interrupted', () => {
  const endings = (...records) => {
    const session = timeline().send(userPrompt()).wait('1s').send(records).wait('2s').send(userPrompt(p2));
    return rows(session, 'turn_ended').map(({ result, duration_ms }) => [result, duration_ms]);
  };
  assert.deepEqual(endings(request(), reply()), [['finished', 1000]]);
  assert.deepEqual(endings(), [['interrupted', 3000]]);
});

test("a subagent's end, or a helper's failure, leaves the other subagents running", () => {
  const session = inTurn().send(hook('subagent_start', a), hook('subagent_start', b), hook('subagent_stop', b));
  session.send(hook('compaction_start'), hook('stop_failure', { agent: 'helper', error: 'overloaded' }));
  assert.deepEqual(
    rows(session, 'subagent_ended').map(({ agent }) => agent),
    ['b'],
  );
  assert.deepEqual(owed(session, 'compaction'), []);
});

test('a subagent that starts takes the place of its own task alone', () => {
  const session = inTurn().send(stop({ tasks: ['shell', 'b'] }), hook('subagent_start', b));
  assert.deepEqual(
    owed(session, 'task').map(({ id }) => id),
    ['shell'],
  );
});

test('the end of a call counts once, also when its start was lost', () => {
  const session = inTurn().send(toolStart('a'), toolEnd('a'), stop(), toolEnd('a')).is('outcome_unknown', 'no_checks');
  session.send(toolEnd('b')).is('working', 'model');
  inTurn().send(stop(), toolEnd(undefined)).is('working', 'model');
});

test("only a subagent's message wakes the main agent", () => {
  const session = inTurn().send(toolStart('a'), toolEnd('a', { wakesMain: true }));
  assert.deepEqual(owed(session, 'wake'), []);
});

test('a later registration can tighten each limit, lengthen the expiry and add a label', () => {
  const later = { waitDeadlineMs: 1000, budgetUsd: 1, expireAfterMs: 1e10, labels: { team: 'docs' } };
  assert.deepEqual(timeline().send(register(), register(later)).session.run, later);
});

test('the timeline tells once of each subagent, wait and exit', () => {
  const session = timeline().send(register(), hook('prompt'), hook('subagent_start', a), toolStart('c'), asks('c'));
  session.send(toolEnd('c'), sessionEnd(), exit(0), exit(0));
  for (const kind of ['subagent_started', 'wait_ended', 'session_ended', 'run_exited'])
    assert.equal(rows(session, kind).length, 1, kind);
});

test('the timeline tells of a change in delivery, and not of a good start', () => {
  const session = inTurn();
  assert.deepEqual(rows(session, 'delivery'), []);
  assert.equal(rows(session.wait('20m'), 'delivery').at(-1).name, session.view.delivery);
});

test('a canary says so, and outlives the reading of its receipts', () => {
  assert.equal(
    inTurn()
      .send(note('sender', { canary: true }))
      .wait('9m').view.canary,
    true,
  );
  assert.ok(!('canary' in inTurn().view));
});

test('a verdict that comes after the exit still gets its time in the gauges', () => {
  const session = timeline().send(register({ checks: ['tests'] }), hook('prompt'), stop(), sessionEnd());
  assert.equal(session.wait('16m').is('outcome_missing', 'no_result').session.status.inGauges, true);
  assert.match(session.view.next_action, /did not report/);
  assert.equal(session.wait('2m').session.status.inGauges, false);
});

test("a model request's span and its time name the session, the model and the tokens", () => {
  const session = inTurn()
    .wait('5s')
    .send(request({ durationMs: 2000 }));
  const { attributes } = session.spans.find(({ name }) => name.startsWith('chat'));
  const names = ['session.id', 'gen_ai.provider.name', 'gen_ai.request.model', 'gen_ai.usage.output_tokens'];
  assert.deepEqual(
    names.map((name) => attributes[name]),
    [session.view.id, 'anthropic', 'opus', 200],
  );
  assert.ok(!('error.type' in attributes));
  assert.equal(session.view.breakdown.time_ms.model, 2000);
});

test('a late log goes to the attempt that started nearest to it', () => {
  const session = timeline().send(sessionStart(), sessionEnd()).wait('1s').send(sessionStart('resume')).wait('1s');
  session.send(request({ prompt: undefined, thread: 'auxiliary', sentAt: START + 1000 }));
  assert.deepEqual(
    session.view.attempts.map(({ usage }) => usage.cost_usd),
    [0, 0.25],
  );
});
