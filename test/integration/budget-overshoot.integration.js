// How far a run with no plugin overshoots its budget. It prints the figures, and asserts only what holds at any speed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prepareClaude } from '../support/claude.js';
import { bash } from '../support/model-stub.js';
import { startRun, verdictOf } from '../support/run.js';

const TRIALS = 3;
const ENDLESS = 500;
/** The third request is the one that crosses the budget. */
const BUDGET_IN_REQUESTS = 2.5;

test('without the plugin, a budget stops a loop that would not end, after an overshoot', async (t) => {
  const oneRequestUsd = (await startRun(await prepareClaude(t)).done).report.usage.cost_usd;
  const flags = ['--budget-usd', (oneRequestUsd * BUDGET_IN_REQUESTS).toFixed(6)];
  for (const delayMs of [100, 500, 2000]) {
    const extraRequests = [];
    for (let trial = 0; trial < TRIALS; trial++) {
      const main = Array.from({ length: ENDLESS }, (_, step) => ({ ...bash(`echo ${step}`), delayMs }));
      const claude = await prepareClaude(t, { allow: ['Bash'], plans: { main } });
      const result = await startRun(claude, { flags: [...flags, '--claude-version', '2.1.290'] }).done;
      assert.equal(verdictOf(result), '19 failed budget_exceeded');
      extraRequests.push(claude.model.requests.length - Math.ceil(BUDGET_IN_REQUESTS));
    }
    assert.ok(Math.min(...extraRequests) >= 0, 'no run is stopped within its budget');
    t.diagnostic(`${delayMs} ms a request: ${extraRequests.join(', ')} more after the one that crossed the budget`);
  }
});
