// Deletes what is too old or too much, a little at a time, so that no hook waits long.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Recorder } from '../model/catalogue.js';
import { dropped } from '../model/catalogue.js';
import type { Sql } from '../model/sql.js';
import { DAY_MS, dayOf } from './run-rows.js';

const DELETED_AT_ONCE = 100;
/** About 4 GB. */
const MAX_RUNS = 2_000_000;
/** Each is a few kilobytes, and at most about 80. Those that needed attention have a cap of their own. */
const MAX_TIMELINES = [20_000, 100_000];
/** Counting reads the whole index. */
const COUNT_EVERY_MS = 10 * 60_000;

const deletion = (condition: string) => `
  DELETE FROM vitals_runs WHERE (started_at, session, attempt) IN (
    SELECT started_at, session, attempt FROM vitals_runs AS old WHERE started_at < $1 ${condition}
    ORDER BY started_at LIMIT ${DELETED_AT_ONCE})
  RETURNING started_at, slot`;
const DELETE_OLDEST = deletion('');
const DELETE_EXPIRED = deletion(
  'AND heard_at < $1 AND NOT EXISTS (SELECT 1 FROM vitals_sessions WHERE id = old.session)',
);
const DELETE_FIGURES = 'DELETE FROM vitals_run_figures WHERE started_at = ANY($1) AND slot + 0 = ANY($2)';
const OLDEST = 'SELECT min(started_at) AS at FROM vitals_runs';
/** The second also takes the figures that a crash has left without their run. */
const DELETE_BEFORE = [
  `DELETE FROM vitals_run_tags WHERE (day, name, whose) IN (
    SELECT day, name, whose FROM vitals_run_tags WHERE day < $1 LIMIT ${DELETED_AT_ONCE})`,
  `DELETE FROM vitals_run_figures WHERE started_at < CAST($1 AS float8) * ${DAY_MS}`,
];
const LAST_RUN = `SELECT started_at FROM vitals_runs ORDER BY started_at DESC LIMIT 1 OFFSET ${MAX_RUNS - 1}`;
const DELETE_TIMELINES = `
  DELETE FROM vitals_timelines WHERE session = ANY(ARRAY(
    SELECT session FROM vitals_timelines WHERE troubled = $2 AND heard_at < $1 ORDER BY heard_at LIMIT ${DELETED_AT_ONCE}))`;
const LAST_TIMELINE =
  'SELECT heard_at FROM vitals_timelines WHERE troubled = $1 ORDER BY heard_at DESC LIMIT 1 OFFSET $2';

export function createTending(database: Sql, record: Recorder) {
  let countedAt = Number.NEGATIVE_INFINITY;

  async function untilNone(deleteSome: () => Promise<number>): Promise<number> {
    for (let total = 0; ; await nextTurn()) {
      const deleted = await deleteSome();
      if (deleted === 0) return total;
      total += deleted;
    }
  }

  const deleteRuns = (sql: string, before: number) =>
    untilNone(async () => {
      const runs = await database.query<{ started_at: number; slot: number }>(sql, [before]);
      if (runs.length > 0)
        await database.change(DELETE_FIGURES, [runs.map((run) => run.started_at), runs.map(({ slot }) => slot)]);
      return runs.length;
    });
  const deleteTimelines = (before: number, troubled: number) =>
    untilNone(() => database.change(DELETE_TIMELINES, [before, troubled]));

  async function applyCaps(): Promise<void> {
    const [run] = await database.queryAside<{ started_at: number }>(LAST_RUN, []);
    if (run) record(dropped('run', await deleteRuns(DELETE_OLDEST, run.started_at)));
    for (const [troubled, cap] of MAX_TIMELINES.entries()) {
      const [last] = await database.queryAside<{ heard_at: number }>(LAST_TIMELINE, [troubled, cap - 1]);
      if (last) record(dropped('timeline', await deleteTimelines(last.heard_at, troubled)));
    }
  }

  /** Deletes the runs of expired sessions that were last heard before `heardBefore`. Without it, it deletes every run. */
  return async (now: number, heardBefore?: number): Promise<void> => {
    await deleteRuns(heardBefore === undefined ? DELETE_OLDEST : DELETE_EXPIRED, heardBefore ?? now);
    for (const troubled of [0, 1]) await deleteTimelines(heardBefore ?? Number.MAX_SAFE_INTEGER, troubled);
    const [{ at = null } = {}] = await database.query<{ at: number | null }>(OLDEST);
    for (const sql of DELETE_BEFORE) await untilNone(() => database.change(sql, [dayOf(at ?? now)]));
    if (Math.abs(now - countedAt) < COUNT_EVERY_MS) return;
    countedAt = now;
    await applyCaps();
  };
}
