import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  asks,
  decision,
  hook,
  inTurn,
  request,
  sessionEnd,
  sessionStart,
  stop,
  toolEnd,
  toolStart,
} from '../support/timeline.js';

let calls = 0;
const call = (input, { result = 'ok', agent, tool = 'Bash' } = {}) => [
  toolStart(`c${++calls}`, { input, agent, tool }),
  toolEnd(`c${calls}`, { result, agent, tool }),
];
const calling = (inputs) => [...inputs].flatMap((input) => call(input));

test('the same call three times in five is a loop, alternating too, until it leaves the window or the turn', () => {
  inTurn()
    .send(...calling('ABCDAEA'))
    .signals();
  const session = inTurn()
    .send(...calling('ABAB'))
    .signals()
    .send(...calling('A'))
    .signals('looping');
  session.send(...calling('C')).signals();
  assert.deepEqual(
    session.announced('signal').map(({ signal, raised }) => [signal, raised]),
    [
      ['looping', true],
      ['looping', false],
    ],
  );
  inTurn()
    .send(...calling('AAA'), stop())
    .signals('looping')
    .send(hook('prompt', { prompt: 'p2' }))
    .signals();
});

test('three agents making the same call are no loop', () => {
  inTurn()
    .send(...['x', 'y', 'z'].flatMap((agent) => call('A', { agent })))
    .signals();
  inTurn()
    .send(...['x', 'x', 'x'].flatMap((agent) => call('A', { agent })))
    .signals('looping');
});

test('five failures in a row raise tool_failures, and one success clears it', () => {
  const failing = (inputs) => [...inputs].flatMap((input) => call(input, { result: 'failed' }));
  inTurn()
    .send(...failing('ABCD'))
    .signals()
    .send(...failing('E'))
    .signals('tool_failures')
    .send(...call('F'))
    .signals();
});

test('a budget raises its signal, and by default denies nothing', () => {
  const session = inTurn({ budgetUsd: 0.25 }).send(request()).signals().send(request()).signals('over_budget');
  assert.equal(session.send(toolStart('a')).is('working', 'tool').change.denial, undefined);
});

test('an enforced budget denies the next tool, its repeat, and the tools of later turns', () => {
  const session = inTurn({ budgetUsd: 0.2, budgetEnforce: true }).send(toolStart('a'), toolEnd('a'));
  assert.equal(session.send(request()).change.denial, undefined);
  for (const start of [toolStart('b'), toolStart('b'), toolStart('c', { prompt: 'p2' })]) {
    assert.deepEqual(session.send(start).is('failed', 'budget_exceeded').change.denial, {
      costUsd: 0.25,
      budgetUsd: 0.2,
    });
  }
  session.send(hook('session_end', { left: false })).is('failed', 'budget_exceeded');
});

test("the breaker fails a session whose subagent spends on after the main agent's stop", () => {
  const session = inTurn({ budgetUsd: 0.2, budgetEnforce: true }).send(stop({ tasks: ['sub'] }), request());
  session.send(toolStart('a', { agent: 'sub' })).is('failed', 'budget_exceeded');
  session.send(hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2' })).is('failed', 'budget_exceeded');
});

test('burn_rate needs sustained spending, stays raised while it lasts, and clears by itself', () => {
  const spend = (session, costUsd, minutes) => {
    for (let i = 0; i < minutes; i++) session.send(request({ costUsd })).wait('1m');
    return session;
  };
  spend(inTurn(), 50, 1).signals().wait('3m').signals();
  spend(inTurn(), 1.9, 10).signals();
  const session = spend(spend(inTurn(), 3, 3).signals(), 3, 7).signals('burn_rate');
  session.wait('2m').signals();
  assert.equal(session.announced('signal').length, 2);
});

test('low_cache_hit waits for ten requests', () => {
  const cold = request({ tokens: { input: 600, output: 1, cacheRead: 400, cacheCreation: 0 } });
  inTurn()
    .send(Array(9).fill(cold))
    .signals()
    .send(cold)
    .signals('low_cache_hit')
    .send(request())
    .send(request())
    .signals();
});

test('a wait is unowned only if unattended and ownerless, and overdue after 30 minutes', () => {
  const waiting = (policy) => inTurn(policy).send(toolStart('a'), asks('a'));
  waiting({}).signals('wait_unowned');
  waiting({ attended: true }).signals();
  waiting({ owner: 'ops' }).wait('29m').signals().wait('1m').signals('wait_overdue').send(toolEnd('a')).signals();
});

test('to run the same test after each new edit is no loop, and to undo and redo an edit is', () => {
  const steps = (edits, result) =>
    [...edits].flatMap((edit) => [...call(edit, { tool: 'Edit', result }), ...call('test', { result: 'failed' })]);
  const raised = (session) => session.announced('signal').some(({ signal }) => signal === 'looping');
  assert.equal(raised(inTurn().send(...steps('abcdef'))), false);
  assert.equal(raised(inTurn().send(...steps('abab'))), true);
  assert.equal(raised(inTurn().send(...steps('abc', 'failed'))), true);
  const reading = [...'abc'].flatMap((file) => [...call('test'), ...call(file, { tool: 'Read' })]);
  assert.equal(raised(inTurn().send(...reading)), true);
});

test('a round of up to five calls, made three times, is a loop', () => {
  for (const round of ['ABC', 'ABCD', 'ABCDE']) {
    const session = inTurn()
      .send(...calling(`X${round.repeat(3).slice(0, -1)}`))
      .signals();
    session.send(...calling(round.at(-1))).signals('looping');
  }
});

test('a denied call is a failed one, whoever denied it, and a cancelled one is neither', () => {
  const denials = [
    ...call('A', { result: 'denied' }),
    ...[toolStart('asked'), asks('asked'), hook('batch_end')],
    ...[toolStart('blocked'), hook('batch_end')],
    ...[toolStart('logged'), decision('logged', { accepted: false, byPerson: false })],
    ...[toolStart('ran'), decision('ran'), hook('batch_end')],
  ];
  const session = inTurn()
    .send(...denials)
    .signals()
    .send(...call('B', { result: 'failed' }))
    .signals('tool_failures');
  assert.deepEqual(
    ['denied', 'cancelled'].map((result) => session.total('toolCalls', { result })),
    [4, 1],
  );
});

test('a resumed process is not held to the budget that stopped the last one', () => {
  const session = inTurn({ budgetUsd: 0.2, budgetEnforce: true }).send(request(), toolStart('a'), sessionEnd());
  session
    .is('failed', 'budget_exceeded')
    .wait('1s')
    .send(sessionStart('resume'), hook('prompt', { prompt: 'p2' }), stop({ prompt: 'p2' }));
  session.is('outcome_unknown', 'no_checks');
});
