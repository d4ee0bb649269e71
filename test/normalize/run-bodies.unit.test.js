import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BadInput } from '#dist/model/errors.js';
import { eventsOf, hasher, SESSION, testNormalizer } from '../support/normalizer.js';

const normalizer = testNormalizer();
const read = (route, fields) =>
  normalizer[route]({ session_id: SESSION, ...fields }).events.get(hasher.sessionId(SESSION));
const [TRACE, SPAN] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

test('a run carries every field that it was given', () => {
  const whose = {
    owner: 'ci/nightly#7',
    labels: { workload: 'nightly', 'k8s.pod.name': 'p-1' },
    attended: false,
    sources: 'hooks',
  };
  const limits = {
    stall_after: '15m',
    background_stall_after: 90,
    wait_deadline: '1h30m',
    result_grace: 0,
    expire_after: '1d',
  };
  const more = {
    checks: ['tests', 'lint', 'tests'],
    budget_usd: 2.5,
    traceparent: `00-${TRACE}-${SPAN}-01`,
    new_attempt: true,
  };
  const inMs = {
    stallAfterMs: 900_000,
    backgroundStallAfterMs: 90_000,
    waitDeadlineMs: 5_400_000,
    resultGraceMs: 0,
    expireAfterMs: 86_400_000,
  };
  const run = { ...whose, ...inMs, budgetUsd: 2.5, link: { traceId: TRACE, spanId: SPAN } };
  assert.deepEqual(read('run', { ...whose, ...limits, ...more }), [
    { source: 'run', kind: 'run_registered', run, checks: ['tests', 'lint'], newAttempt: true },
  ]);
});

test('a field that is absent or null leaves no key that could hide a setting', () => {
  assert.deepEqual(read('run', { owner: null, checks: null }), [
    { source: 'run', kind: 'run_registered', run: {}, checks: [], newAttempt: false },
  ]);
});

test('an exit and an outcome carry their fields', () => {
  assert.deepEqual(read('runExit', { exit_code: 0 }), [{ source: 'run', kind: 'run_exit', exitCode: 0 }]);
  const given = {
    check: 'tests',
    exit_code: 1,
    digest: 'sha256:ab12',
    observed_at: '2026-01-01T01:00:00+01:00',
    duration_ms: 0,
  };
  assert.deepEqual(read('outcome', given), [
    {
      source: 'run',
      kind: 'outcome',
      check: 'tests',
      exitCode: 1,
      digest: 'sha256:ab12',
      observedAt: Date.UTC(2026, 0),
      durationMs: 0,
    },
  ]);
});

test('a job that is named after its session does not bring the raw id in', () => {
  const registered = normalizer.run({
    session_id: SESSION,
    owner: `job-${SESSION}`,
    labels: { workload: SESSION },
    checks: [`built-${SESSION}`],
  });
  const id = hasher.sessionId(SESSION);
  const [{ run, checks }] = eventsOf(registered);
  assert.deepEqual(run, { owner: `job-${id}`, labels: { workload: id } });
  assert.deepEqual(
    [checks[0], read('outcome', { check: `built-${SESSION}`, exit_code: 0 })[0].check],
    [`built-${id}`, `built-${id}`],
  );
});

const passed = { check: 'tests', exit_code: 0 };
const many = (count) => Array.from({ length: count }, (_, i) => `n${i}`);

for (const [route, fields, message] of [
  ['run', { session_id: undefined }, /^session_id is required$/],
  ['run', { cheks: ['tests'] }, /^cheks is unknown; the fields are session_id, checks,/],
  ['run', { 'CANARY text': 1 }, /^a field is unknown/],
  ['run', JSON.parse('{"__proto__":{"checks":[]}}'), /^a field is unknown/],
  ['run', { checks: 'CANARY' }, /^checks must be a list/],
  ['run', { checks: many(33) }, /^checks must be a list of at most 32/],
  ['run', { checks: ['<CANARY>'] }, /^checks must/],
  ['run', { owner: 'CANARY\n' }, /^owner must be one line/],
  ['run', { labels: ['CANARY'] }, /^labels must be an object/],
  ['run', { labels: Object.fromEntries(many(9).map((name) => [name, 'x'])) }, /^labels must be an object of at most 8/],
  ['run', { labels: { 'CANARY name': 'x' } }, /^labels must have names of/],
  ['run', { labels: { state: 'CANARY' } }, /^labels must not be named/],
  ['run', { labels: { 'session.id': 'x' } }, /^labels must not be named/],
  ['run', { labels: { 'a.b': 'x', a_b: 'y' } }, /^labels must have names that differ/],
  ['run', { labels: { team: 'CANARY'.repeat(30) } }, /^labels must each be one line/],
  ['run', { attended: 'CANARY', budget_usd: -1 }, /^attended must be true or false; budget_usd must/],
  ['run', { stall_after: 'CANARY' }, /^stall_after must be a duration/],
  ['run', { stall_after: 0 }, /^stall_after must .* not zero$/],
  ['run', { traceparent: `00-${'0'.repeat(32)}-${SPAN}-01` }, /^traceparent must/],
  ['runExit', { exit_code: '0' }, /^exit_code must be a whole number$/],
  ['outcome', {}, /^check is required; exit_code is required$/],
  ['outcome', { ...passed, output: 'CANARY' }, /^output is unknown/],
  ['outcome', { ...passed, digest: 'CANARY failed' }, /^digest must/],
  ['outcome', { ...passed, observed_at: '2026-01-01T01:00:00' }, /^observed_at must be an ISO time with its zone$/],
]) {
  test(`${route} refuses ${JSON.stringify(fields).slice(0, 60)} without quoting it`, () => {
    assert.throws(
      () => read(route, fields),
      (error) => error instanceof BadInput && message.test(error.message) && !error.message.includes('CANARY'),
    );
  });
}
