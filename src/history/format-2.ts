// Format 2 kept a run in JSON columns. The migration has renamed that table, and its rows are moved here.

import type { Recorder } from '../model/catalogue.js';
import { dropped } from '../model/catalogue.js';
import { tryOr } from '../model/json.js';
import { upgradeRun } from '../model/runs.js';
import type { Sql } from '../model/sql.js';
import { iso } from '../model/time.js';
import type { RunRows } from './run-rows.js';
import { rowsOfRun } from './run-rows.js';

const MOVED_AT_ONCE = 1000;
const OLDEST = `SELECT * FROM vitals_runs_before ORDER BY started_at, session, attempt LIMIT ${MOVED_AT_ONCE}`;
const FORGET = 'DELETE FROM vitals_runs_before WHERE (started_at, session, attempt) <= ($1, $2, $3)';

type RowV2 = Record<'started_at' | 'attempt' | 'heard_at', number> &
  Record<'session' | 'version' | 'whose' | 'facts' | 'models' | 'body', string>;

function rowsOf({ started_at, session, attempt, heard_at, version, whose, facts, models, body }: RowV2): RunRows {
  const { owner = null, ...labels } = JSON.parse(whose);
  const named = {
    id: session,
    attempt,
    started_at: iso(started_at),
    owner,
    labels,
    claude_code_version: JSON.parse(version),
  };
  const costs: number[] = JSON.parse(facts).slice(2);
  const costByModel = Object.fromEntries(costs.map((cost, index) => [JSON.parse(models)[index], cost]));
  return rowsOfRun({ run: upgradeRun({ ...JSON.parse(body), ...named }), costByModel, heardAt: heard_at });
}

/** Each row is written before it is deleted, so a start that is cut short loses none. */
export async function upgradeHistory(
  database: Sql,
  put: (runs: RunRows[]) => Promise<void>,
  record: Recorder,
): Promise<void> {
  for (;;) {
    const rows = await database.query<RowV2>(OLDEST);
    const last = rows.at(-1);
    if (!last) return;
    const runs = rows.flatMap((row) => tryOr(() => rowsOf(row)) ?? []);
    if (runs.length < rows.length) record(dropped('unreadable_run', rows.length - runs.length));
    await put(runs);
    await database.change(FORGET, [last.started_at, last.session, last.attempt]);
  }
}
