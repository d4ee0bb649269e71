// Today's and yesterday's cost, by the reader's clock. `status` and the page share it.
import type { RunGroupView } from './runs.js';

type Summarize = (period: { since: string; until: string }) => Promise<{ groups: RunGroupView[] }>;

/**
 * The history keeps one cost for a run, so all of it counts on the day that the run began. Empty if there is no run.
 */
export async function recentSpending(
  summarize: Summarize,
  dollars: (amount: number) => string,
  now = new Date(),
): Promise<string> {
  const midnight = (days: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days).toISOString();
  const total = async (day: number) =>
    (await summarize({ since: midnight(day), until: midnight(day + 1) })).groups.find(({ runs }) => runs > 0);
  const totals = await Promise.all([total(0), total(-1)]);
  const [today, yesterday] = totals.map((group) => {
    if (!group) return dollars(0);
    return group.cost_usd === null
      ? 'unknown'
      : `${group.unknown_cost > 0 ? 'at least ' : ''}${dollars(group.cost_usd)}`;
  });
  return totals.some(Boolean) ? `Cost of runs begun today: ${today}, yesterday: ${yesterday}` : '';
}
