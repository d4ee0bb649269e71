// Sums up runs. The database hands each slice over as one text, which costs far less than its rows would.
import { setImmediate as nextTurn } from 'node:timers/promises';
import quickselect from 'quickselect';
import { BadInput } from '../model/errors.js';
import type { RunGroupView } from '../model/runs.js';
import { STATES } from '../model/states.js';
import { DAY_MS } from './run-rows.js';

const MAX_GROUPS = 10_000;
/** Texts that are known to stand for a group. When it is full, it starts afresh. */
const MAX_KNOWN = 20_000;

interface Group {
  states: number[];
  costUsd: number;
  unknownCost: number;
  durations: number[];
}

type Key = string | number | null;

/** `by` is a label's name, `owner`, `version`, `model` or `day`. Without it there is one group. */
export function createGrouping(by: string | undefined) {
  const column = by && by !== 'day' && (by === 'version' ? 'version' : by === 'model' ? 'models' : 'whose');
  const groups = new Map<Key, Group>();
  const known = new Map<string, Group[]>();

  function groupOf(key: Key): Group {
    let group = groups.get(key);
    if (group) return group;
    if (groups.size >= MAX_GROUPS) throw new BadInput(`by makes over ${MAX_GROUPS} groups; narrow it with a filter`);
    group = { states: STATES.map(() => 0), costUsd: 0, unknownCost: 0, durations: [] };
    groups.set(key, group);
    return group;
  }

  function learn(text: string): Group[] {
    const value = JSON.parse(text);
    const keys: Key[] =
      column === 'whose' ? [new Map<string, Key>(Object.entries(value)).get(String(by)) ?? null] : [value].flat();
    if (known.size >= MAX_KNOWN) known.clear();
    known.set(text, keys.map(groupOf));
    return keys.map(groupOf);
  }

  return {
    /** The facts on one line, then a line for each run with its key. */
    select: `string_agg(${by === 'model' ? 'facts || costs' : 'facts'}, ',')${column ? ` || '\n' || string_agg(${column}, '\n')` : ''}`,

    add(text: string): void {
      const lines = text.split('\n');
      const numbers: (number | null)[] = JSON.parse(`[${lines[0]}]`);
      for (let at = 0, line = 1; at < numbers.length; line++) {
        const day = numbers[at++] ?? null;
        const state = numbers[at++] ?? 0;
        const costUsd = numbers[at++] ?? null;
        const durationMs = numbers[at++] ?? null;
        const key = lines[line];
        const own = key === undefined ? [] : (known.get(key) ?? learn(key));
        // A run counts under each of its models, with what it spent on that one.
        for (const group of own) count(group, state, by === 'model' ? (numbers[at++] ?? null) : costUsd, durationMs);
        if (own.length === 0) count(groupOf(by === 'day' ? day : null), state, costUsd, durationMs);
      }
    },

    async groups(): Promise<RunGroupView[]> {
      const views: RunGroupView[] = [];
      for (const [key, group] of groups) {
        views.push(viewOf(typeof key === 'number' ? new Date(key * DAY_MS).toISOString().slice(0, 10) : key, group));
        await nextTurn();
      }
      const order = new Intl.Collator('en', { numeric: true }).compare;
      return views.sort((a, b) => (a.key === null ? 1 : b.key === null ? -1 : order(a.key, b.key)));
    },
  };
}

function count(group: Group, state: number, costUsd: number | null, durationMs: number | null): void {
  group.states[state] = (group.states[state] ?? 0) + 1;
  if (costUsd === null) group.unknownCost++;
  else group.costUsd += costUsd;
  if (durationMs !== null) group.durations.push(durationMs);
}

function viewOf(key: string | null, { states, costUsd, unknownCost, durations }: Group): RunGroupView {
  const runs = states.reduce((sum, each) => sum + each);
  return {
    key,
    runs,
    states: Object.fromEntries(STATES.map((state, index) => [state, states[index]]).filter(([, each]) => each)),
    cost_usd: unknownCost === runs ? null : Number(costUsd.toFixed(6)),
    unknown_cost: unknownCost,
    duration_ms: { p50: percentile(durations, 0.5), p95: percentile(durations, 0.95) },
  };
}

/** By nearest rank, so it is a duration that some run really had. */
function percentile(values: number[], share: number): number | null {
  const rank = Math.ceil(values.length * share) - 1;
  if (rank >= 0) quickselect(values, rank);
  return values[rank] ?? null;
}
