// Reads the history a day at a time, and away from the thread that takes the hooks.

import pLimit from 'p-limit';
import type { Recorder } from '../model/catalogue.js';
import { dropped } from '../model/catalogue.js';
import { BadInput } from '../model/errors.js';
import type { SessionId } from '../model/events.js';
import { parseOr } from '../model/json.js';
import type { HistoryView, RunFilter, RunView } from '../model/runs.js';
import type { Sql } from '../model/sql.js';
import { conditionsOf, daysOf } from './conditions.js';
import { PART } from './run-rows.js';
import { summarizeRuns } from './summary.js';
import { createTending } from './tending.js';

/** The start, session and attempt of a page's last run. */
const CURSOR = /^(\d{1,15})\.([\w-]+)\.(\d{1,9})$/;
const MAX_VALUES = 50;
const ONE_RUN =
  'SELECT body FROM vitals_runs WHERE session = $1 AND attempt = $2 AND started_at >= $3 ORDER BY started_at LIMIT 1';
const OF_SESSION = 'SELECT body FROM vitals_runs WHERE session = $1 AND attempt = $2 ORDER BY started_at DESC LIMIT 1';

export function createHistory(database: Sql, record: Recorder) {
  /** A summary holds a number for each run, so summaries run one at a time. */
  const inTurn = pLimit(1);

  return {
    /** The run that began last comes first. */
    async list({ limit, cursor, ...filter }: RunFilter & { limit: number; cursor?: string }): Promise<HistoryView> {
      const after = cursor === undefined ? undefined : CURSOR.exec(cursor);
      if (after === null) throw new BadInput('cursor is not the next_cursor of an earlier page');
      const [, at = Number.MAX_SAFE_INTEGER - 1, session = '', attempt = 0] = after ?? [];
      const rows: { started_at: number; session: string; attempt: number; body: string }[] = [];
      for await (const day of daysOf(database, {
        ...filter,
        until: Math.min(filter.until ?? Infinity, Number(at) + 1),
      })) {
        const { where, parameters, bind } = conditionsOf(filter, day);
        const isLater = `(started_at < ${bind(Number(at))} OR (session, attempt) < (${bind(session)}, ${bind(Number(attempt))}))`;
        const select = `
          SELECT started_at, session, attempt, body FROM vitals_runs AS run WHERE $1 >= 0 AND ${where} AND ${isLater}
          ORDER BY started_at DESC, session DESC, attempt DESC LIMIT ${bind(limit + 1 - rows.length)}`;
        rows.push(...(await database.queryAside<(typeof rows)[number]>(select, parameters)));
        if (rows.length > limit) break;
      }
      const last = rows.length > limit ? rows[limit - 1] : undefined;
      const page = rows.slice(0, limit).map(({ body }) => parseOr<RunView>(body, ({ usage }) => usage.tokens));
      const runs = page.filter((run) => run !== undefined);
      if (runs.length < page.length) record(dropped('unreadable_run', page.length - runs.length));
      return { runs, next_cursor: last && `${last.started_at}.${last.session}.${last.attempt}` };
    },

    /** A session that has expired and begun again has several runs of one number. `startedAt` then tells which. */
    async one(id: SessionId, attempt: number, startedAt?: number): Promise<RunView | undefined> {
      const body = await (startedAt
        ? database.text(ONE_RUN, [id, attempt, startedAt])
        : database.text(OF_SESSION, [id, attempt]));
      return parseOr<RunView>(body ?? '');
    },

    summarize: (by: string | undefined, filter: RunFilter) => inTurn(() => summarizeRuns(database, by, filter)),

    /** The recent values of a label or a field that hold `text`, in any case. */
    async values(name: string, text: string, filter: RunFilter): Promise<string[]> {
      const found = new Set<string>();
      for await (const day of daysOf(database, filter)) {
        const { where, parameters, bind } = conditionsOf(filter, day);
        const isPart = name === 'model' || name === 'tool';
        const runs = `FROM vitals_run_figures AS run WHERE part = ${PART[isPart ? name : 'run']} AND day = $1 AND ${where}`;
        const all = isPart
          ? `SELECT name AS value ${runs} AND name <> ''`
          : `SELECT value FROM vitals_run_tags AS tag WHERE day = $1 AND name = ${bind(name)} AND EXISTS (SELECT 1 ${runs} AND run.whose = tag.whose)`;
        const select = `SELECT DISTINCT value FROM (${all}) AS known WHERE strpos(lower(value), lower(${bind(text)})) > 0 LIMIT ${MAX_VALUES}`;
        for (const { value } of await database.queryAside<{ value: string }>(select, parameters)) found.add(value);
        if (found.size >= MAX_VALUES) break;
      }
      return [...found].slice(0, MAX_VALUES).sort();
    },

    tend: createTending(database, record),
  };
}
