// The limits that delete stored data. The database remembers them, so that a mistyped or lost setting deletes nothing.

import { DAY_MS } from '../history/run-rows.js';
import type { Logger } from '../model/logger.js';
import type { Sql } from '../model/sql.js';
import { formatDuration } from '../model/time.js';
import { pages } from './sessions/reading.js';

/** Named as their settings are. All but the last are in milliseconds. */
export type Retention = Record<'history' | 'expire_after' | 'max_outbox_age' | 'max_outbox_items', number>;

type Limit = keyof Retention;

/** How many stored items a limit would delete at the time `now`. */
type CountLost = (database: Sql, retention: Retention, now: number) => Promise<number>;

const LONGEST_HISTORY_MS = 366 * DAY_MS;

const RUNS_PAST = `
  SELECT count(*) AS count FROM vitals_runs AS old
  WHERE started_at < $1 AND heard_at < $1 AND NOT EXISTS (SELECT 1 FROM vitals_sessions WHERE id = old.session)`;
const RUNS_BEFORE = 'SELECT count(*) AS count FROM vitals_runs WHERE started_at < $1';
const ITEMS_BEFORE = 'SELECT count(*) AS count FROM vitals_outbox WHERE queued_at < $1';
const ITEMS_OVER = 'SELECT count(*) - $1 AS count FROM vitals_outbox GROUP BY queue HAVING count(*) > $1';
const PUT = 'INSERT INTO vitals_retention VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2';

async function sumOf(database: Sql, sql: string, value: number): Promise<number> {
  const rows = await database.query<{ count: number }>(sql, [value]);
  return rows.reduce((sum, { count }) => sum + count, 0);
}

const countRuns: CountLost = (database, { history, expire_after }, now) =>
  history === 0 ? sumOf(database, RUNS_BEFORE, now) : sumOf(database, RUNS_PAST, now - history - expire_after);

const countSessions: CountLost = async (database, { expire_after }, now) => {
  let count = 0;
  for await (const sessions of pages(database, { limit: 100 })) {
    count += sessions.filter(({ run, lastSeenAt }) => !run?.expireAfterMs && lastSeenAt + expire_after <= now).length;
  }
  return count;
};

const LIMITS: Record<Limit, { items: string; count: CountLost }> = {
  history: { items: 'runs', count: countRuns },
  expire_after: { items: 'sessions', count: countSessions },
  max_outbox_age: {
    items: 'unsent exports',
    count: (database, { max_outbox_age }, now) => sumOf(database, ITEMS_BEFORE, now - max_outbox_age),
  },
  max_outbox_items: {
    items: 'unsent exports',
    count: (database, { max_outbox_items }) => sumOf(database, ITEMS_OVER, max_outbox_items),
  },
};

const written = (limit: Limit, value: number) =>
  limit === 'max_outbox_items' || value === 0 ? String(value) : formatDuration(value);

/**
 * A schema 2 database remembers no limits. Runs that were overdue a day before its last heartbeat show a longer one.
 */
async function earlierHistory(database: Sql, wanted: Retention): Promise<number> {
  const [pulse] = await database.query<{ beat_at: number | null }>('SELECT beat_at FROM vitals_pulse');
  const at = Math.floor(pulse?.beat_at ?? 0) - (wanted.history > 0 ? DAY_MS : 0);
  return (await countRuns(database, wanted, at)) > 0 ? LONGEST_HISTORY_MS : wanted.history;
}

/** The limits to apply. A lower limit that would delete data at once applies only when it is confirmed. */
export async function settleRetention(
  database: Sql,
  wanted: Retention,
  { confirmedDeletions, now, log }: { confirmedDeletions: string[]; now: number; log: Logger },
): Promise<Retention> {
  const rows = await database.query<{ name: Limit; value: number }>('SELECT name, value FROM vitals_retention');
  const earlier = { ...wanted };
  for (const { name, value } of rows) earlier[name] = value;
  if (rows.length === 0) earlier.history = await earlierHistory(database, wanted);

  const settled = { ...wanted };
  for (const limit of Object.keys(LIMITS) as Limit[]) {
    const { items, count } = LIMITS[limit];
    const setting = `${limit}=${written(limit, wanted[limit])}`;
    const needsConsent = wanted[limit] < earlier[limit] && !confirmedDeletions.includes(setting);
    const countUnder = (value: number) => count(database, { ...earlier, [limit]: value }, now);
    const lost = needsConsent ? (await countUnder(wanted[limit])) - (await countUnder(earlier[limit])) : 0;
    if (lost > 0) {
      settled[limit] = earlier[limit];
      const kept = `${written(limit, earlier[limit])} stays in force`;
      const advice = `To delete them, set VITALS_CONFIRM_DELETION=${setting}`;
      log.warn({}, `${setting} would delete ${lost} stored ${items}, so ${kept}. ${advice}`);
    }
    await database.change(PUT, [limit, settled[limit]]);
  }
  return settled;
}
