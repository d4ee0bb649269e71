// The database sums up each day. Its cells are then added to their groups here.

import { setImmediate as nextTurn } from 'node:timers/promises';
import quickselect from 'quickselect';
import { BadInput } from '../model/errors.js';
import type { RunFilter, RunGroupView } from '../model/runs.js';
import { RESULTS } from '../model/runs.js';
import type { Sql } from '../model/sql.js';
import { SIGNALS, STATES } from '../model/states.js';
import { iso } from '../model/time.js';
import type { Period } from './conditions.js';
import { conditionsOf, daysOf } from './conditions.js';
import { PART, signalBit } from './run-rows.js';

const MAX_GROUPS = 10_000;
const CELLS_AT_ONCE = 200;
const SUMMED = ['runs', 'priced', 'cost_usd', 'model_ms', 'tool_ms', 'wait_ms', 'calls', 'failures'] as const;
const KIND = 'result, state, reason, signals';
/** These need no tag. */
const OF_CELL = ['result', 'state', 'reason', 'signal', 'model', 'tool', 'day'];

type Totals = Record<(typeof SUMMED)[number], number>;

/** The runs of one day that agree in their key and their verdict. */
interface Cell extends Totals {
  name: string | null;
  result: number;
  state: number;
  reason: string;
  signals: number;
  durations: string | null;
}

interface Group extends Pick<RunGroupView, 'states' | 'results'> {
  totals: Totals;
  durations: Float64Array[];
}

const tooMany = () => new BadInput(`by makes over ${MAX_GROUPS} groups; add a filter`);

async function cellsOf(database: Sql, by: string | undefined, filter: RunFilter, day: Period): Promise<Cell[]> {
  const { where, parameters, bind } = conditionsOf(filter, day);
  const part = by === 'model' || by === 'tool' ? PART[by] : PART.run;
  const inKeyOrder = `
    SELECT whose, name, ${KIND}, count(*) AS runs, count(cost_usd) AS priced,
      ${SUMMED.slice(2).map((column) => `sum(${column}) AS ${column}`)},
      string_agg(CAST(CAST(duration_ms AS bigint) AS text), ',') AS durations
    FROM vitals_run_figures AS run WHERE part = ${part} AND day = $1 AND ${where} GROUP BY whose, name, ${KIND}`;
  const isByTag = by && !OF_CELL.includes(by);
  const tag = isByTag
    ? `LEFT JOIN vitals_run_tags AS tag ON tag.day = $1 AND tag.name = ${bind(by)} AND tag.whose = cell.whose`
    : '';
  const key = isByTag ? 'tag.value' : "nullif(cell.name, '')";
  // Each group has a few cells. The limit keeps a label that differs for every run from filling the memory.
  const limit = 3 * MAX_GROUPS;
  const cells = await database.queryAside<Cell>(
    `SELECT ${key} AS name, ${KIND}, ${SUMMED.map((column) => `CAST(coalesce(sum(${column}), 0) AS float8) AS ${column}`)},
      string_agg(durations, ',') AS durations
    FROM (${inKeyOrder}) AS cell ${tag} GROUP BY ${key}, ${KIND} LIMIT ${limit}`,
    parameters,
  );
  if (cells.length === limit) throw tooMany();
  return cells;
}

/** A run counts under each of its signals. */
function keysOf(by: string | undefined, cell: Cell, day: Period): (string | null)[] {
  const signals = by === 'signal' ? SIGNALS.filter((signal) => cell.signals & signalBit(signal)) : [];
  const keys = { result: RESULTS[cell.result], state: STATES[cell.state], reason: cell.reason };
  if (by === 'day') return [iso(day.since).slice(0, 10)];
  if (by === 'result' || by === 'state' || by === 'reason') return [keys[by] ?? null];
  return signals.length > 0 ? signals : [cell.name];
}

/** `by` is a label's name or one of `RUN_FIELDS`. Without it there is one group. */
export async function summarizeRuns(database: Sql, by: string | undefined, filter: RunFilter): Promise<RunGroupView[]> {
  const groups = new Map<string | null, Group>();
  const zeros = <K extends string>(keys: readonly K[]) =>
    Object.fromEntries(keys.map((key) => [key, 0])) as Record<K, number>;

  async function add(day: Period): Promise<void> {
    for (const [index, cell] of (await cellsOf(database, by, filter, day)).entries()) {
      if (index % CELLS_AT_ONCE === 0) await nextTurn();
      const durations = new Float64Array(JSON.parse(`[${cell.durations ?? ''}]`));
      const state = STATES[cell.state] ?? 'idle';
      for (const key of keysOf(by, cell, day)) {
        const group = groups.get(key) ?? { totals: zeros(SUMMED), results: zeros(RESULTS), states: {}, durations: [] };
        if (groups.set(key, group).size > MAX_GROUPS) throw tooMany();
        for (const column of SUMMED) group.totals[column] += cell[column];
        group.results[RESULTS[cell.result] ?? 'none'] += cell.runs;
        group.states[state] = (group.states[state] ?? 0) + cell.runs;
        group.durations.push(durations);
      }
    }
  }

  // PostgreSQL sums up two days at once. The loops share the list, and one that fails ends it for both.
  const days = daysOf(database, filter);
  const addAll = async () => {
    for await (const day of days) await add(day);
  };
  await Promise.all([addAll(), addAll()]);

  const views: RunGroupView[] = [];
  for (const [key, group] of groups) views.push(await groupView(key, group));
  const order = new Intl.Collator('en', { numeric: true }).compare;
  return views.sort((a, b) => (a.key === null ? 1 : b.key === null ? -1 : order(a.key, b.key)));
}

async function groupView(key: string | null, { totals, states, results, durations }: Group): Promise<RunGroupView> {
  const all = new Float64Array(durations.reduce((sum, { length }) => sum + length, 0));
  let filled = 0;
  for (const part of durations) {
    all.set(part, filled);
    filled += part.length;
  }
  return {
    key,
    runs: totals.runs,
    states,
    results,
    cost_usd: totals.priced === 0 ? null : Number(totals.cost_usd.toFixed(6)),
    unknown_cost: totals.runs - totals.priced,
    duration_ms: { p50: await percentile(all, 0.5), p95: await percentile(all, 0.95) },
    time_ms: { model: totals.model_ms, tool: totals.tool_ms, human_wait: totals.wait_ms },
    tool_calls: totals.calls,
    tool_failures: totals.failures,
  };
}

/** By nearest rank, so the result is a duration that some run really had. SQLite has no function for it. */
async function percentile(values: Float64Array, share: number): Promise<number | null> {
  await nextTurn();
  const rank = Math.ceil(values.length * share) - 1;
  if (rank >= 0) quickselect(values as unknown as number[], rank);
  return values[rank] ?? null;
}
