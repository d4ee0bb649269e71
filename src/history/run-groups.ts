import { setImmediate as nextTurn } from 'node:timers/promises';
import quickselect from 'quickselect';
import { BadInput } from '../model/errors.js';
import { isWithin } from '../model/labels.js';
import { ownershipText } from '../model/ownership.js';
import type { RunFilter, RunGroupView } from '../model/runs.js';
import { STATES } from '../model/states.js';
import type { RunKind } from './run-kinds.js';

const MAX_GROUPS = 10_000;

type Key = string | null;
type Group = Omit<RunGroupView, 'cost_usd' | 'duration_ms'> & { costUsd: number; durations: number[][] };

/** `by` is a label's name, `owner`, `version`, `model` or `day`. Without it there is one group. */
export function createGrouping(by: string | undefined, { states, version, whose = {} }: RunFilter) {
  const groups = new Map<Key, Group>();
  const wanted = JSON.parse(ownershipText(whose));

  /** A run counts under each of its models, with what it spent on that one. */
  function sharesOf(kind: RunKind, day: string): [Key, costUsd: number][] {
    if (by === 'model' && kind.models.length > 0)
      return kind.models.map((model, index) => [model, kind.costs[index] ?? 0]);
    const label = by && Object.hasOwn(kind.whose, by) ? kind.whose[by] : undefined;
    return [[by === 'day' ? day : by === 'version' ? kind.version : (label ?? null), kind.costUsd]];
  }

  return {
    add(kind: RunKind, day: string): void {
      const state = STATES[kind.state] ?? 'idle';
      if (states?.includes(state) === false || (version && version !== kind.version) || !isWithin(kind.whose, wanted))
        return;
      for (const [key, costUsd] of sharesOf(kind, day)) {
        const group = groups.get(key) ?? { key, runs: 0, states: {}, unknown_cost: 0, costUsd: 0, durations: [] };
        if (groups.set(key, group).size > MAX_GROUPS)
          throw new BadInput(`by makes over ${MAX_GROUPS} groups; add a filter`);
        group.runs += kind.runs;
        group.states[state] = (group.states[state] ?? 0) + kind.runs;
        group.unknown_cost += kind.unknownCost;
        group.costUsd += costUsd;
        group.durations.push(kind.durations);
      }
    },

    async groups(): Promise<RunGroupView[]> {
      const views: RunGroupView[] = [];
      for (const { costUsd, durations, ...counts } of groups.values()) {
        const all = joined(durations);
        const cost_usd = counts.unknown_cost === counts.runs ? null : Number(costUsd.toFixed(6));
        const duration_ms = { p50: await percentile(all, 0.5), p95: await percentile(all, 0.95) };
        views.push({ ...counts, cost_usd, duration_ms });
      }
      const order = new Intl.Collator('en', { numeric: true }).compare;
      return views.sort((a, b) => (a.key === null ? 1 : b.key === null ? -1 : order(a.key, b.key)));
    },
  };
}

/** `flat` takes many times as long. */
function joined(lists: number[][]): Float64Array {
  const all = new Float64Array(lists.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const list of lists) {
    all.set(list, at);
    at += list.length;
  }
  return all;
}

/** By nearest rank, so the result is a duration that some run really had. */
async function percentile(values: Float64Array, share: number): Promise<number | null> {
  await nextTurn();
  const rank = Math.ceil(values.length * share) - 1;
  if (rank >= 0) quickselect(values as unknown as number[], rank);
  return values[rank] ?? null;
}
