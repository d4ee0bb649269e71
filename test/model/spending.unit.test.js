import assert from 'node:assert/strict';
import { test } from 'node:test';
import { recentSpending } from '#dist/model/figures.js';

process.env.TZ = 'Europe/Berlin';
/** The clocks went forward on the day before. */
const NOW = new Date('2026-03-29T22:30:00Z');
const [TODAY, YESTERDAY] = ['2026-03-29T22:00:00.000Z', '2026-03-28T23:00:00.000Z'];

const said = (bySince) =>
  recentSpending(
    async ({ since }) => ({ groups: bySince[since] ?? [] }),
    (amount) => `$${amount}`,
    NOW,
  );
const group = (cost_usd, unknown_cost = 0) => [{ runs: 2, cost_usd, unknown_cost }];

test("days begin at the reader's midnight, and a cost that is unknown is never zero", async () => {
  assert.match(await said({ [TODAY]: group(1), [YESTERDAY]: group(2, 1) }), /today: \$1, yesterday: at least \$2$/);
  assert.match(await said({ [TODAY]: group(null, 2) }), /today: unknown, yesterday: \$0$/);
  assert.equal(await said({}), '');
});
