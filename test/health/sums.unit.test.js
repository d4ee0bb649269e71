// What a session adds up, and what it tells of itself beside its state.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  exit,
  hook,
  inTurn,
  note,
  register,
  request,
  sessionEnd,
  sessionStart,
  stop,
  timeline,
  toolEnd,
  toolStart,
  userPrompt,
} from '../support/timeline.js';

const sub = { agent: 'sub' };
const runs = (session, call, tool, duration) =>
  session.send(toolStart(call, { tool })).wait(duration).send(toolEnd(call, { tool }));

test("tool time is summed by tool, slowest first, and a subagent's whole run is not tool time", () => {
  const session = inTurn();
  runs(session, 'a', 'Bash', '1s');
  runs(session, 'b', 'Read', '5s');
  runs(session, 'c', 'Bash', '3s');
  runs(session, 'd', 'Agent', '10s');
  runs(session, 'e', 'Task', '10s');
  const { byTool, slowestTools } = session.send(stop()).wait('1m').session.timing;
  assert.deepEqual(byTool, [
    { tool: 'Bash', calls: 2, durationMs: 4000 },
    { tool: 'Read', calls: 1, durationMs: 5000 },
  ]);
  assert.deepEqual(
    slowestTools.map(({ durationMs }) => durationMs),
    [5000, 3000, 1000],
  );
  assert.deepEqual([session.total('toolDuration'), session.total('turnDuration')], [9, 29]);
});

test('past their caps, tools and models are summed as other, and counted', () => {
  const session = inTurn();
  for (let i = 0; i < 100; i++) runs(session, `call ${i}`, `Tool${i}`, '1s').send(request({ model: `model ${i}` }));
  const { timing, attempts } = session.session;
  const [tools, models] = [timing.byTool, attempts[0].usage.models];
  assert.deepEqual([tools.at(-1).tool, tools.at(-1).calls], ['other', 101 - tools.length]);
  assert.deepEqual([models.at(-1).model, models.at(-1).requests], ['other', 101 - models.length]);
  assert.equal(session.total('dropped'), tools.at(-1).calls + models.at(-1).requests);
  assert.equal(session.view.usage.cost_usd, 25);
});

test("the context is that of the main agent's last request, in the last process that made one", () => {
  const tokens = { input: 1, output: 1, cacheRead: 0, cacheCreation: 0 };
  const session = inTurn().send(
    request(),
    request({ thread: 'subagent', tokens }),
    sessionEnd(),
    sessionStart('resume'),
  );
  assert.equal(session.view.usage.context_tokens, 4500);
  assert.equal(inTurn().view.usage.cache_hit_ratio, null);
});

test('where hooks name no prompts, a late request is charged to the turn of its time', () => {
  const unnamed = { prompt: undefined };
  const session = timeline().send(hook('prompt', unnamed)).wait('2s').send(stop(unnamed)).wait('2s');
  session
    .send(hook('prompt', unnamed))
    .wait('2s')
    .send([request({ ageMs: 5000 }), request({ prompt: 'p2', costUsd: 1 })]);
  assert.deepEqual(
    session.session.attempts[0].turns.map(({ costUsd }) => costUsd),
    [0.25, 1],
  );
});

test('a session is ready for its person once the turn has finished, until they come back to it', () => {
  const finished = (tasks = []) => inTurn({ attended: true }).send(stop({ tasks })).wait('1s');
  const command = (ageMs) => userPrompt({ prompt: 'command', command: true, ageMs });
  for (const session of [finished(), finished(['shell']), finished().send(command(2000))])
    assert.equal(session.view.ready, true);
  const others = [
    inTurn().send(stop()),
    inTurn({ attended: true }),
    finished(['shell', 'sub']),
    finished().send(note('acknowledged')),
    finished().send(command(0)),
    finished().send(sessionEnd()),
  ];
  assert.deepEqual(
    others.map(({ view }) => view.ready),
    others.map(() => false),
  );
});

test('a signal that has cleared is remembered until the next run', () => {
  const session = inTurn().send(toolStart('a'), asks('a')).wait('5s').signals('wait_unowned');
  session.send(toolEnd('a')).signals();
  assert.deepEqual(session.view.signals_raised, ['wait_unowned']);
  assert.deepEqual(session.send(sessionEnd(), register({ newAttempt: true })).view.signals_raised, []);
});

test('a registration is evidence when it is the first or starts a run, and each run has its own link', () => {
  const [first, second] = ['1', '2'].map((digit) => ({ traceId: digit.repeat(32), spanId: digit.repeat(16) }));
  const session = timeline().send(register({ link: first }), hook('prompt'), register({ link: second }));
  const registrations = () => session.evidence.filter(({ kind }) => kind === 'run_registered').length;
  assert.deepEqual([registrations(), session.session.run.link], [1, first]);
  session.send(exit(0), register({ newAttempt: true, link: second, budgetUsd: 1 }));
  assert.deepEqual([registrations(), session.session.run.link], [2, second]);
});

test('a later registration can shorten each limit', () => {
  const limits = { stallAfterMs: 1000, backgroundStallAfterMs: 2000, waitDeadlineMs: 3000, resultGraceMs: 4000 };
  const { run } = timeline().send(register(), register(limits)).session;
  assert.deepEqual({ ...run, ...limits }, run);
});

test("a run's exit after a presumed end gives the process's own result", () => {
  inTurn()
    .send(stop({ tasks: ['shell'] }), note('shutdown'))
    .is('failed', 'ended_mid_turn')
    .send(exit(0))
    .is('outcome_unknown', 'no_checks');
});

test('every obligation says what is owed, by whom, and until when or why not', () => {
  const sessions = [
    timeline().send(register()),
    inTurn().send(hook('subagent_start', sub), hook('subagent_stop', { ...sub, inBackground: true })),
    inTurn().send(hook('compaction_start'), toolStart('a', sub), asks('a', sub)),
    inTurn().send(stop({ tasks: ['shell'], wakeUp: {} })),
    inTurn().send(register({ checks: ['tests'] }), stop()),
  ];
  const owed = sessions.flatMap(({ view }) => view.obligations);
  assert.equal(new Set(owed.map(({ kind }) => kind)).size, 9);
  for (const { kind, what, owed_by, due_at, no_deadline } of owed)
    assert.ok(what && owed_by && (due_at || no_deadline), kind);
});

test('an unowned wait is remembered only once it has lasted, which needs no further event', () => {
  const waiting = () => inTurn().send(toolStart('a'), asks('a')).signals('wait_unowned');
  assert.deepEqual(waiting().wait('4s').view.signals_raised, []);
  assert.deepEqual(waiting().wait('4s').send(toolEnd('a')).wait('1m').view.signals_raised, []);
  assert.deepEqual(waiting().wait('5s').view.signals_raised, ['wait_unowned']);
});
