import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { REASONS } from '#dist/model/states.js';
import { EXIT_CODES, judge, worstOf } from '#dist/run/exit-codes.js';

const VERDICTS = Object.entries(REASONS).flatMap(([state, reasons]) => reasons.map((reason) => ({ state, reason })));
const passing = (more) =>
  VERDICTS.filter((session) => judge({ session, agentExitCode: 0, results: [], ...more }).exitCode === 0).map(
    ({ reason }) => reason,
  );

test('only a verified run, and a finished one with no checks, exit 0', () => {
  assert.deepEqual(passing(), ['verified', 'no_checks']);
  assert.deepEqual(passing({ requireChecks: true }), ['verified']);
});

test("no verdict turns the agent's failure, a failed check, a signal or the deadline into exit 0", () => {
  assert.deepEqual(passing({ agentExitCode: 1 }), []);
  assert.deepEqual(passing({ results: [{ exitCode: 0 }, { exitCode: 1 }] }), []);
  assert.deepEqual(passing({ interruption: 'SIGINT' }), []);
  assert.deepEqual(passing({ interruption: 'deadline' }), []);
  assert.deepEqual(passing({ session: undefined }), []);
  assert.deepEqual(passing({ tripped: ['looping'] }), []);
  assert.deepEqual(passing({ stoppedOn: 'stalled' }), []);
});

test('two sessions pass together only if each passes alone', () => {
  for (const requireChecks of [false, true]) {
    const passes = (session) => judge({ session, results: [], requireChecks }).exitCode === 0;
    for (const pair of VERDICTS.flatMap((a) => VERDICTS.map((b) => [a, b]))) {
      assert.equal(passes(worstOf(pair.map((view) => ({ view }))).view), pair.every(passes));
    }
  }
});

test('each ending has a code of its own, which is the documented one', () => {
  const docs = readFileSync(new URL('../../docs/guides/runs.md', import.meta.url), 'utf8');
  const documented = [...docs.matchAll(/^\| (\d+) \| `(\w+)`/gm)].map(([, code, name]) => [name, Number(code)]);
  assert.deepEqual(Object.fromEntries(documented), { ...EXIT_CODES });
  assert.equal(new Set(Object.values(EXIT_CODES)).size, Object.keys(EXIT_CODES).length);
});
