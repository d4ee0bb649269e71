// Whose session it is, and what its run's row says.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  apiError,
  exit,
  hook,
  inTurn,
  interrupt,
  note,
  outcome,
  register,
  request,
  sessionEnd,
  stop,
  timeline,
} from '../support/timeline.js';

const outcomeAfter = (play) => {
  const session = timeline({ labels: { workload: 'nightly' } });
  let last;
  session.onRun = ({ outcome }) => {
    last = outcome;
  };
  play(session.send(hook('prompt')));
  return last;
};

test("a token's labels outrank all others", () => {
  const sender = (team) => note('sender', { scope: { team } });
  const session = timeline({ labels: { team: 'default' } }).send([sender('red'), hook('prompt')]);
  assert.deepEqual(session.send(register({ labels: { team: 'blue' } })).view.labels, { team: 'red' });
  session.send([sender('red'), stop()]).is('outcome_unknown', 'no_checks');
});

test('of labels that are one in Prometheus the strongest stays, and each loss counts once', () => {
  const session = timeline({ labels: { 'cost.centre': 'default', team: 'red' } });
  session.send(register({ labels: { cost_centre: 'run' } }), hook('prompt'), stop());
  assert.deepEqual(session.view.labels, { team: 'red', cost_centre: 'run' });
  assert.equal(session.total('dropped'), 1);
});

test('a later registration can say that nobody attends, and not that somebody does', () => {
  const attended = (first, later) =>
    inTurn().send(register({ attended: first }), register({ attended: later })).view.attended;
  assert.deepEqual([attended(true, false), attended(true, undefined), attended(false, true)], [false, true, false]);
});

test('a run is trouble once its failure cannot be revised, and passes once it is over', () => {
  const failure = hook('stop_failure', { error: 'overloaded' });
  assert.equal(
    outcomeAfter((run) => run.send(failure)),
    'trouble',
  );
  assert.equal(
    outcomeAfter((run) => run.send(failure, sessionEnd())),
    'trouble',
  );
  assert.equal(
    outcomeAfter((run) => run.send(stop(), outcome('tests', 1))),
    'trouble',
  );
  assert.equal(
    outcomeAfter((run) => run.send(sessionEnd())),
    'running',
  );
  assert.equal(
    outcomeAfter((run) => run.send(sessionEnd()).wait('5s')),
    'trouble',
  );
  assert.equal(
    outcomeAfter((run) => run.send(stop())),
    'running',
  );
  assert.equal(
    outcomeAfter((run) => run.send(stop(), exit(0))),
    'passed',
  );
  assert.equal(
    outcomeAfter((run) => run.send(interrupt(), exit(0))),
    'inconclusive',
  );
});

test("a run's event has its row, without what is unknown", () => {
  const played = (...events) =>
    timeline()
      .send([note('sender', { version: '2.1.358' }), hook('prompt')], ...events)
      .wait('5s')
      .announced('run')[0];
  const run = played(request(), stop(), outcome('lint', 0), outcome('tests', 1), exit(3));
  const shown = ['claude_code_version', 'exit_code', 'cost_usd', 'tokens.input', 'checks'].map((name) => run[name]);
  assert.deepEqual(shown, ['2.1.358', 3, 0.25, 1000, 'lint=passed,tests=failed']);
  const bare = played(stop(), sessionEnd());
  assert.deepEqual(
    ['exit_code', 'cost_usd', 'checks'].filter((name) => name in bare),
    [],
  );
  assert.equal(played(apiError(), hook('stop_failure', { error: 'overloaded' }), exit(1)).cost_usd, 0);
});

test('a transition names the check that failed or never reported', () => {
  const checkOf = (session) => session.announced('transition').at(-1).check;
  const finished = () => inTurn().send(register({ checks: ['lint', 'tests'] }), stop());
  assert.equal(checkOf(finished()), undefined);
  assert.equal(checkOf(finished().send(outcome('tests', 1))), 'tests');
  assert.equal(checkOf(finished().send(outcome('lint', 0)).wait('1h')), 'tests');
});

test('a new reason is a transition, which keeps the time of the state and ends an acknowledgement', () => {
  const session = inTurn()
    .send(register({ checks: ['tests'] }), stop())
    .wait('1h')
    .is('outcome_missing', 'no_result');
  const { since } = session.view;
  session.send(note('acknowledged'), note('acknowledged'), outcome('tests', 1));
  assert.equal(session.evidence.filter(({ kind }) => kind === 'acknowledged').length, 1);
  assert.deepEqual([session.view.since, session.session.status.acknowledged], [since, undefined]);
  assert.equal(session.total('transitions', { state: 'outcome_missing', reason: 'check_failed' }), 1);
});

test('a note alone starts no session', () => {
  assert.equal(timeline().send(note('acknowledged')).session, undefined);
});
