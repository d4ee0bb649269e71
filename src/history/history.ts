// Reads and trims the history, a slice at a time, so that no hook waits behind a million runs.

import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { dropped, type Recorder } from '../model/catalogue.js';
import { BadInput } from '../model/errors.js';
import { tryOr } from '../model/json.js';
import { ownershipFilter } from '../model/ownership.js';
import type { HistoryView, RunFilter, RunGroupView } from '../model/runs.js';
import type { Parameter, Sql } from '../model/sql.js';
import { STATES } from '../model/states.js';
import { createGrouping } from './run-groups.js';
import { addKinds, KINDS_TEXT, type RunKind } from './run-kinds.js';
import { CLAIM_DAY, DAY_MS, dayOf, type FoundRun, RUN_KEY, runOf } from './run-rows.js';

/** A few milliseconds of work. PostgreSQL works in parallel with us, so its slices are larger. */
const SLICE = { alone: 1000, shared: 5000 };
const DELETED_AT_ONCE = 100;
/** About 2 GB. */
const MAX_RUNS = 2_000_000;
/** Each is a few kilobytes, and at most about 80. */
const MAX_TIMELINES = 100_000;
/** Counting reads the whole index. */
const COUNT_EVERY_MS = 10 * 60_000;
/** More than replicas' clocks differ, so that every writer knows that the day is over. */
const SUM_DAY_AFTER_MS = 10 * 60_000;
/** The start, session and attempt of a page's last run. */
const CURSOR = /^(\d{1,15})\.([\w-]+)\.(\d{1,9})$/;

const IN_SLICE = 'FROM vitals_runs WHERE started_at >= $1 AND started_at < $2';
const EDGE = `SELECT started_at ${IN_SLICE} ORDER BY started_at DESC LIMIT 1 OFFSET $3`;
const NEWEST = `SELECT started_at ${IN_SLICE} ORDER BY started_at DESC LIMIT 1`;
const KINDS_OF_DAY = 'SELECT max(kinds) FROM vitals_run_days WHERE began_at = $1';
const SUMMED_DAYS = "SELECT began_at FROM vitals_run_days WHERE kinds <> ''";
const PUT_KINDS = 'UPDATE vitals_run_days SET kinds = $3 WHERE began_at = $1 AND claim = $2';
const DELETE_DAYS = 'DELETE FROM vitals_run_days WHERE began_at < $1';
const deletion = (condition: string) => `
  DELETE FROM vitals_runs WHERE (${RUN_KEY}) IN (
    SELECT ${RUN_KEY} FROM vitals_runs AS old WHERE started_at < $1 ${condition} ORDER BY started_at LIMIT ${DELETED_AT_ONCE})`;
const DELETE_OLDEST = deletion('');
const DELETE_EXPIRED = deletion(
  'AND heard_at < $1 AND NOT EXISTS (SELECT 1 FROM vitals_sessions WHERE id = old.session)',
);

const DELETE_TIMELINES = `
  DELETE FROM vitals_timelines WHERE session = ANY(ARRAY(
    SELECT session FROM vitals_timelines WHERE heard_at < $1 ORDER BY heard_at LIMIT ${DELETED_AT_ONCE}))`;
const LAST_TIMELINE = `SELECT heard_at FROM vitals_timelines ORDER BY heard_at DESC LIMIT 1 OFFSET ${MAX_TIMELINES - 1}`;

type Period = { since: number; until: number };

export function createHistory(database: Sql, record: Recorder) {
  const sliceSize = database.shared ? SLICE.shared : SLICE.alone;
  /** A summary holds a number for each run, so summaries run one at a time. */
  let summarizing: Promise<unknown> = Promise.resolve();
  let countedAt = Number.NEGATIVE_INFINITY;

  /** Periods with about one slice of runs each, newest first. */
  async function* slices({ since = 0, until = Number.MAX_SAFE_INTEGER }: RunFilter): AsyncIterable<[number, number]> {
    for (let to = until; to > since; await nextTurn()) {
      const [edge] = await database.query<{ started_at: number }>(EDGE, [since, to, sliceSize - 1]);
      const from = edge?.started_at ?? since;
      yield [from, to];
      to = from;
    }
  }

  async function deleteAll(sql: string, before: number): Promise<number> {
    for (let total = 0; ; await nextTurn()) {
      const deleted = await database.change(sql, [before]);
      total += deleted;
      if (deleted === DELETED_AT_ONCE) continue;
      if (total > 0) await database.change(DELETE_DAYS, [before]);
      return total;
    }
  }

  /** Each day on which a run began, clipped to the filter, newest first. */
  async function* days({ since = 0, until = Number.MAX_SAFE_INTEGER }: RunFilter): AsyncIterable<Period> {
    for (let to = until; ; await nextTurn()) {
      const [newest] = await database.query<{ started_at: number }>(NEWEST, [since, to]);
      if (!newest) return;
      const day = dayOf(newest.started_at);
      yield { since: Math.max(since, day), until: Math.min(to, day + DAY_MS) };
      to = day;
    }
  }

  async function readKinds(period: Period): Promise<RunKind[]> {
    const kinds = new Map<string, RunKind>();
    for await (const slice of slices(period)) {
      const text = await database.text(`SELECT ${KINDS_TEXT} ${IN_SLICE}`, slice);
      if (text) addKinds(kinds, text);
    }
    return [...kinds.values()];
  }

  async function forgetTimelines(heardBefore: number): Promise<void> {
    while ((await database.change(DELETE_TIMELINES, [heardBefore])) > 0) await nextTurn();
    const [last] = await database.query<{ heard_at: number }>(LAST_TIMELINE);
    const surplus = last ? await database.change(DELETE_TIMELINES, [last.heard_at]) : 0;
    if (surplus === 0) return;
    record(dropped('timeline', surplus));
    await forgetTimelines(heardBefore);
  }

  async function sumUpDays(period: Period): Promise<void> {
    const summed = await database.query<{ began_at: number }>(SUMMED_DAYS);
    for await (const day of days(period)) {
      if (day.until - day.since < DAY_MS || summed.some(({ began_at }) => began_at === day.since)) continue;
      const claim = randomUUID();
      await database.change(CLAIM_DAY, [day.since, claim]);
      await database.change(PUT_KINDS, [day.since, claim, JSON.stringify(await readKinds(day))]);
    }
  }

  return {
    /** The run that began last comes first. */
    async list({ limit, cursor, ...filter }: RunFilter & { limit: number; cursor?: string }): Promise<HistoryView> {
      const after = cursor === undefined ? undefined : CURSOR.exec(cursor);
      if (after === null) throw new BadInput('cursor is not the next_cursor of an earlier page');
      const [, at = Number.MAX_SAFE_INTEGER - 1, session = '', attempt = 0] = after ?? [];
      const { sql, parameters } = conditionsOf(filter, 7);
      // The inner query reads only an index.
      const select = `
        SELECT ${RUN_KEY}, version, whose, body FROM vitals_runs
        WHERE started_at = ANY(ARRAY(SELECT started_at ${IN_SLICE} ${sql}))
          AND (started_at < $4 OR (session, attempt) < ($5, $6)) ${sql}
        ORDER BY started_at DESC, session DESC, attempt DESC LIMIT $3`;
      const rows: FoundRun[] = [];
      for await (const slice of slices({ ...filter, until: Math.min(filter.until ?? Infinity, Number(at) + 1) })) {
        const values = [...slice, limit + 1 - rows.length, Number(at), session, Number(attempt), ...parameters];
        rows.push(...(await database.query<FoundRun>(select, values)));
        if (rows.length > limit) break;
      }
      const last = rows.length > limit ? rows[limit - 1] : undefined;
      const page = rows.slice(0, limit).map((row) => tryOr(() => runOf(row)));
      const runs = page.filter((run) => run !== undefined);
      if (runs.length < page.length) record(dropped('unreadable_run', page.length - runs.length));
      return { runs, next_cursor: last && `${last.started_at}.${last.session}.${last.attempt}` };
    },

    summarize(by: string | undefined, filter: RunFilter): Promise<RunGroupView[]> {
      const summary = summarizing.then(async () => {
        const grouping = createGrouping(by, filter);
        for await (const day of days(filter)) {
          const stored = day.until - day.since === DAY_MS && (await database.text(KINDS_OF_DAY, [day.since]));
          const date = new Date(day.since).toISOString().slice(0, 10);
          for (const kind of stored ? JSON.parse(stored) : await readKinds(day)) grouping.add(kind, date);
        }
        return grouping.groups();
      });
      summarizing = summary.catch(() => {});
      return summary;
    },

    /**
     * Deletes the runs past the cap, and those of expired sessions last heard before `heardBefore`. Without
     * `heardBefore` it deletes every run. Then it sums up the days that are over.
     */
    async tend(now: number, heardBefore?: number): Promise<void> {
      await deleteAll(heardBefore === undefined ? DELETE_OLDEST : DELETE_EXPIRED, heardBefore ?? now);
      await forgetTimelines(heardBefore ?? Number.MAX_SAFE_INTEGER);
      await sumUpDays({ since: Math.max(0, heardBefore ?? now), until: now - SUM_DAY_AFTER_MS });
      if (Math.abs(now - countedAt) < COUNT_EVERY_MS) return;
      countedAt = now;
      let runs = 0;
      for await (const [from] of slices({})) {
        runs += sliceSize;
        if (runs >= MAX_RUNS) return record(dropped('run', await deleteAll(DELETE_OLDEST, from)));
      }
    },
  };
}

/** SQL conditions, with parameters numbered from `first`. */
function conditionsOf({ states, version, whose }: RunFilter, first: number): { sql: string; parameters: Parameter[] } {
  const filter = ownershipFilter(whose, first);
  const parameters: Parameter[] = filter.parameters;
  let { sql } = filter;
  if (states) sql += ` AND state = ANY($${first - 1 + parameters.push(states.map((state) => STATES.indexOf(state)))})`;
  if (version) sql += ` AND version = $${first - 1 + parameters.push(JSON.stringify(version))}`;
  return { sql, parameters };
}
