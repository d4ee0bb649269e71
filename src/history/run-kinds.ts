// Runs that differ only in their figures are one kind, and a summary adds up kinds. The kinds of a finished day are
// stored, so a month is read in thirty rows.

import type { Labels } from '../model/labels.js';

export interface RunKind {
  /** An index into `STATES`. */
  state: number;
  version: string | null;
  /** The labels, and `owner`. */
  whose: Labels;
  models: string[];
  runs: number;
  unknownCost: number;
  costUsd: number;
  /** The cost on each of `models`. */
  costs: number[];
  durations: number[];
}

/** All the runs' figures on one line, then a line with each run's kind. One text costs far less than rows. */
export const KINDS_TEXT = `string_agg(facts, ',') || '\n' ||
  string_agg('[' || state || ',' || version || ',' || whose || ',' || models || ']', '\n')`;

export function addKinds(kinds: Map<string, RunKind>, text: string): void {
  const [facts, ...keys] = text.split('\n');
  const figures: [costUsd: number | null, durationMs: number | null, ...costs: number[]][] = JSON.parse(`[${facts}]`);
  for (const [index, [costUsd, durationMs, ...costs]] of figures.entries()) {
    const key = keys[index] ?? '';
    let kind = kinds.get(key);
    if (!kind) {
      const [state, version, whose, models] = JSON.parse(key);
      kind = { state, version, whose, models, runs: 0, unknownCost: 0, costUsd: 0, costs: [], durations: [] };
      // A substring would keep the whole text in memory.
      kinds.set(Buffer.from(key).toString(), kind);
    }
    kind.runs++;
    if (costUsd === null) kind.unknownCost++;
    else kind.costUsd += costUsd;
    for (const [model, cost] of costs.entries()) kind.costs[model] = (kind.costs[model] ?? 0) + cost;
    if (durationMs !== null) kind.durations.push(durationMs);
  }
}
