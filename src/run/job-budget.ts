// One budget covers all the processes of a job, so each may spend what the others have left.

import type { PluginReport } from '../model/plugin.js';

/** Past this, a process's cost still counts in the job's sum, which `run` polls. */
const MAX_STAYS = 8000;

export function createJobBudget(budgetUsd = Infinity) {
  const costs = new Map<string, number>();
  let totalUsd = 0;
  return {
    /** Takes a report that a sidecar has accepted. */
    limitFor({ stay, usage }: Partial<PluginReport>): number {
      if (!stay || !Array.isArray(usage) || (!costs.has(stay) && costs.size >= MAX_STAYS)) return budgetUsd - totalUsd;
      const costUsd = usage.reduce((sum, each) => sum + Number(each?.costUsd), 0) || 0;
      totalUsd += costUsd - (costs.get(stay) ?? 0);
      costs.set(stay, costUsd);
      return budgetUsd - (totalUsd - costUsd);
    },
  };
}
