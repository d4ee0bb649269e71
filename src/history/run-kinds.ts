// Runs that differ only in their figures are one kind, and a summary is a sum of kinds. A day that is over has its kinds
// stored, so a month is read in thirty rows.
import type { Labels } from '../model/events.js';

export interface RunKind {
  /** A place in `STATES`. */
  state: number;
  version: string | null;
  /** The labels, and `owner`. */
  whose: Labels;
  models: string[];
  runs: number;
  unknownCost: number;
  costUsd: number;
  /** For each of `models`. */
  costs: number[];
  durations: number[];
}

/** The runs' facts on one line, then a line for each with its kind. One text costs far less than rows would. */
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
      // A part of a text would keep the whole of it in memory.
      kinds.set(Buffer.from(key).toString(), kind);
    }
    kind.runs++;
    if (costUsd === null) kind.unknownCost++;
    else kind.costUsd += costUsd;
    for (const [model, cost] of costs.entries()) kind.costs[model] = (kind.costs[model] ?? 0) + cost;
    if (durationMs !== null) kind.durations.push(durationMs);
  }
}
