import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../support/checks.js';
import { prepareClaude } from '../support/claude.js';
import { eventually } from '../support/eventually.js';
import { bash, prompt, REPLY } from '../support/model-stub.js';
import { MAKES_REPORT, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const withPlan = (t, ...main) => prepareClaude(t, { allow: ['Bash'], plans: { main } });

for (const [mode, args] of [
  ['with hooks', []],
  ['under --bare', ['--bare']],
]) {
  test(`${mode}, a run that says it is done without making its file fails with outcome_missing`, async (t) => {
    const claude = await withPlan(t, { say: 'The report is written.' });
    const result = await startRun(claude, { flags: MAKES_REPORT, args }).done;
    assert.equal(verdictOf(result), '10 outcome_missing check_failed');
    assert.equal(result.stdout, 'The report is written.\n');
    assert.match(result.stderr, /outcome_missing \(check_failed\).*FAILED {2}report/s);
  });

  test(`${mode}, a run that makes its file exits 0 with complete`, async (t) => {
    const claude = await withPlan(t, bash('echo done > report.md'));
    const result = await startRun(claude, { flags: MAKES_REPORT, args }).done;
    assert.equal(verdictOf(result), '0 complete verified');
    assert.equal(result.stdout, `${REPLY}\n`);
    const { delivery, usage, id, run } = result.report;
    assert.deepEqual([delivery, usage.tokens.input], ['healthy', 2000]);
    for (const shown of [id, `$${usage.cost_usd.toFixed(4)}`, `claude --resume ${run.session_id}`]) {
      assert.ok(result.stderr.includes(shown), shown);
    }
  });
}

test('work after a passing check voids it', async (t) => {
  const sidecar = await startSidecar(t);
  const plans = { main: [bash('echo done > report.md')], more: [bash('rm report.md')] };
  const claude = await prepareClaude(t, { allow: ['Bash'], plans });
  const env = { VITALS_URL: sidecar.url };
  const first = await startRun(claude, { flags: MAKES_REPORT, env }).done;
  assert.equal(verdictOf(first), '0 complete verified');

  // Someone goes on with the session, outside `run`.
  const hooks = [{ hooks: [{ type: 'http', url: `${sidecar.url}/v1/hooks` }] }];
  const events = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop', 'SessionEnd'];
  const settings = JSON.stringify({ hooks: Object.fromEntries(events.map((event) => [event, hooks])) });
  await claude.print(prompt('more'), '--resume', first.report.run.session_id, '--settings', settings).done;

  const { body } = await sidecar.get(`/v1/sessions/${first.report.id}`);
  assert.deepEqual([body.state, body.reason, body.checks[0].status], ['outcome_unknown', 'pending', 'void']);
});

/** Spends more than its budget, waits for the test's word, and then calls one more tool. */
async function overspend(t, env) {
  const sidecar = await startSidecar(t, { env: { VITALS_BUDGET_USD: '0.001', ...env } });
  // The first call starts while its reply still streams, and so before its cost is known.
  const waits = { ...bash('until [ -e go ]; do sleep 0.1; done'), endDelayMs: 2000 };
  const claude = await withPlan(t, waits, bash('touch spent-more'));
  const run = startRun(claude, { env: { VITALS_URL: sidecar.url } });
  await eventually(async () =>
    assert.deepEqual((await sidecar.get('/v1/sessions')).body.sessions[0].signals, ['over_budget']),
  );
  writeFiles({ go: '' }, claude.cwd);
  return {
    ...(await run.done),
    spentMore: existsSync(join(claude.cwd, 'spent-more')),
    requests: claude.model.requests.length,
  };
}

test('the breaker stops a run that is over its budget before its next tool runs', async (t) => {
  const result = await overspend(t, { VITALS_BUDGET_ENFORCE: 'true' });
  assert.equal(verdictOf(result), '11 failed budget_exceeded');
  assert.deepEqual([result.spentMore, result.requests], [false, 2]);
});

test('by default the budget of a sidecar only raises its signal', async (t) => {
  const result = await overspend(t);
  assert.equal(verdictOf(result), '0 outcome_unknown no_checks');
  assert.deepEqual([result.spentMore, result.report.signals], [true, ['over_budget']]);
  assert.match(result.stderr, /no check was declared/);
});
