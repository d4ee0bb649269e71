// A filter as SQL, for the runs of one day.

import type { RunFilter } from '../model/runs.js';
import { RESULTS } from '../model/runs.js';
import type { Parameter, Sql } from '../model/sql.js';
import { STATES } from '../model/states.js';
import { DAY_MS, dayOf, PART, signalBit, storable } from './run-rows.js';

/** The statement calls its table `run`, which is `vitals_runs` or `vitals_run_figures`. The day is `$1`. */
export function conditionsOf(filter: RunFilter, { since, until }: Period) {
  const { states, whose: { owner, labels } = {}, result, reason, signal, repository, version, job, session } = filter;
  const parameters: Parameter[] = [dayOf(since)];
  const bind = (value: Parameter) => `$${parameters.push(typeof value === 'string' ? storable(value) : value)}`;
  const conditions = [`run.started_at >= ${bind(since)} AND run.started_at < ${bind(until)}`];

  for (const [name, value] of Object.entries({ ...labels, owner, repository, version })) {
    if (!value) continue;
    const tagged = `SELECT whose FROM vitals_run_tags WHERE day = $1 AND name = ${bind(name)} AND value = ${bind(value)}`;
    // The first part skips at once a day with no such run.
    conditions.push(`EXISTS (${tagged}) AND run.whose IN (${tagged})`);
  }
  for (const part of ['model', 'tool'] as const) {
    const parts = `SELECT started_at, slot FROM vitals_run_figures WHERE part = ${PART[part]} AND day = $1`;
    if (filter[part]) conditions.push(`(run.started_at, run.slot) IN (${parts} AND name = ${bind(filter[part])})`);
  }
  for (const [column, value] of Object.entries({ job, session }))
    if (value)
      conditions.push(
        `(run.started_at, run.slot) IN (SELECT started_at, slot FROM vitals_runs WHERE ${column} = ${bind(value)})`,
      );
  if (states) conditions.push(`run.state = ANY(${bind(states.map((state) => STATES.indexOf(state)))})`);
  if (result) conditions.push(`run.result = ${bind(RESULTS.indexOf(result))}`);
  if (reason) conditions.push(`run.reason = ${bind(reason)}`);
  if (signal) conditions.push(`(run.signals & ${bind(signalBit(signal))}) <> 0`);
  return { where: conditions.join(' AND '), parameters, bind };
}

export interface Period {
  since: number;
  until: number;
}

const NEWEST = 'SELECT max(started_at) AS at FROM vitals_runs WHERE started_at >= $1 AND started_at < $2';

/** Each day on which a run began, clipped to the filter, newest first. */
export async function* daysOf(
  database: Sql,
  { since = 0, until = Number.MAX_SAFE_INTEGER }: RunFilter,
): AsyncIterable<Period> {
  for (let to = until; ; ) {
    const [{ at = null } = {}] = await database.query<{ at: number | null }>(NEWEST, [since, to]);
    if (at === null) return;
    const midnight = dayOf(at) * DAY_MS;
    yield { since: Math.max(since, midnight), until: Math.min(to, midnight + DAY_MS) };
    to = midnight;
  }
}
