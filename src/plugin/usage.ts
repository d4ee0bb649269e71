// What this process has spent in its session. Claude Code's running cost is the total, and the rest says on what.

import type { TelemetryRecordEntry, TurnUsage } from 'claude-code';
import { MAX_MODELS, noUsage, type ProcessState, sumOf, USAGE_MEASURES, type UsageTotals } from '../model/plugin.js';
import { amount, modelName } from '../normalize/allowlist.js';

type ByModel = ProcessState['usage'];

export interface Spending {
  /** From each request's record, which a policy can hide from the plugin. */
  requests: ByModel;
  /** Tokens from the ends of turns, and cost by the model that answered last. */
  estimate: ByModel;
  lastModel: string;
  /** The running cost at the last look. Absent before the first, since a resumed session starts with its old cost. */
  seenUsd?: number;
  /** `/resume` is bringing back another session's cost, which is no spending. */
  isRestoring?: boolean;
}

export const noSpending = (): Spending => ({ requests: [], estimate: [], lastModel: 'unknown' });

function add(models: ByModel, name: string, more: Partial<UsageTotals>): void {
  const model = models.length < MAX_MODELS - 1 || models.some((each) => each.model === name) ? name : 'other';
  const totals = models.find((each) => each.model === model) ?? { model, ...noUsage() };
  if (!models.includes(totals)) models.push(totals);
  for (const measure of USAGE_MEASURES) totals[measure] += more[measure] ?? 0;
}

export function addRequest({ requests }: Spending, attributes: TelemetryRecordEntry['attributes']): void {
  const read = (name: string) => amount(attributes[name], Number.MAX_SAFE_INTEGER);
  add(requests, modelName(attributes.model), {
    costUsd: read('cost_usd'),
    input: read('input_tokens'),
    output: read('output_tokens'),
    cacheRead: read('cache_read_tokens'),
    cacheCreation: read('cache_creation_tokens'),
    durationMs: read('duration_ms'),
    requests: 1,
  });
}

export function addTurn({ estimate }: Spending, usage: TurnUsage): void {
  add(estimate, modelName(usage.model), {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheCreation: usage.cache_creation_input_tokens,
  });
}

/** Only an increase counts, because `/clear` and `/resume` replace the running cost. */
export function addCost(spending: Spending, usd: number): void {
  const costUsd = usd - (spending.seenUsd ?? usd);
  spending.seenUsd = usd;
  if (costUsd > 0 && !spending.isRestoring) add(spending.estimate, spending.lastModel, { costUsd });
}

/** Some cost has no record, such as an advisor's. It goes to the model that answered last. */
export function usageOf({ requests, estimate, lastModel }: Spending): ByModel {
  const models = (requests.length > 0 ? requests : estimate).map((totals) => ({ ...totals }));
  const costUsd = sumOf(estimate).costUsd - sumOf(models).costUsd;
  if (costUsd > 1e-9) add(models, lastModel, { costUsd });
  return models;
}
