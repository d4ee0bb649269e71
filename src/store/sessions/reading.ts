import { setImmediate as nextTurn } from 'node:timers/promises';
import { dropped, type Recorder } from '../../model/catalogue.js';
import { BadInput } from '../../model/errors.js';
import type { SessionId } from '../../model/events.js';
import { ownershipFilter } from '../../model/ownership.js';
import type { RunFilter } from '../../model/runs.js';
import type { Session } from '../../model/session.js';
import type { Sql } from '../../model/sql.js';
import { STATES_BY_URGENCY } from '../../model/states.js';
import { parseEvidence } from './evidence.js';
import { parseSession } from './row.js';

/** Any other text is no session id, and a database may refuse it. */
const ID = /^[\w-]*$/;
/** The urgency, `since` and id of a page's last session. */
const CURSOR = /^(\d)\.(\d{1,15})\.([\w-]+)$/;

/** A session can be a hundred times the size of its view, so a list reads only this many at once. */
const SESSIONS_AT_ONCE = 50;

// One statement for all states. With one for each, a session that turned more urgent between two would be missed.
const places = (range: string) => `
  SELECT id, urgency, since FROM vitals_sessions
  WHERE listed = 1 AND ${range} AND urgency + 0 = ANY($6) AND since + 0 >= $7`;
// `+ 0` keeps the planner on one range of the list's index, or on the primary key, which finds a prefix at once.
const IN_RANGE = places('(urgency, since, id) > ($2, $3, $4) AND urgency <= $5');
const OF_PREFIX = places(
  `(urgency + 0, since, id) > ($2, $3, $4) AND urgency + 0 <= $5 AND id >= $8 AND id < $8 || '~'`,
);
const BODIES = 'SELECT id, body FROM vitals_sessions WHERE id = ANY($1)';

const DETAIL = `
  SELECT body, evidence_count, recent_evidence, refused,
    (SELECT count(*) FROM vitals_outbox WHERE session = $1) AS queued,
    (SELECT coalesce(string_agg(lines, '' ORDER BY number), '') FROM vitals_evidence WHERE session = $1) AS evidence
  FROM vitals_sessions WHERE id = $1`;

const WAKE = `
  UPDATE vitals_sessions SET wake_at = 0 WHERE id = ANY(ARRAY(
    SELECT id FROM vitals_sessions WHERE id = ANY($1) FOR UPDATE SKIP LOCKED))`;

/** Leaves out the rows that cannot be read, and wakes them. The next tick repairs each one, or drops and counts it. */
export async function readable<R extends { id: SessionId }, T>(
  database: Sql,
  rows: R[],
  read: (row: R) => T | undefined,
): Promise<T[]> {
  const values = rows.map(read);
  const damaged = rows.filter((_, index) => values[index] === undefined).map(({ id }) => id);
  // A read must not fail because the database takes no writes. The next read tries again.
  if (damaged.length > 0) await database.change(WAKE, [damaged]).catch(() => {});
  return values.filter((value) => value !== undefined);
}

export interface ListQuery extends Pick<RunFilter, 'states' | 'whose'> {
  idPrefix?: string;
  /** Only the sessions that entered their state after this time. */
  since?: number;
  limit: number;
  cursor?: string;
}

/** Who is on a page is decided at one moment. */
async function findPage(database: Sql, query: ListQuery): Promise<{ ids: SessionId[]; nextCursor?: string }> {
  const { states = STATES_BY_URGENCY, since = -1, idPrefix, limit, cursor } = query;
  const from = CURSOR.exec(cursor ?? '0.0.-');
  if (!from) throw new BadInput('cursor is not the next_cursor of an earlier page');
  if (states.length === 0 || (idPrefix && !ID.test(idPrefix))) return { ids: [] };

  const urgencies = states.map((state) => STATES_BY_URGENCY.indexOf(state));
  const after = cursor ? [Number(from[1]), Number(from[2]), String(from[3])] : [Math.min(...urgencies), since, ''];
  const parameters = [limit + 1, ...after, Math.max(...urgencies), urgencies, since, ...(idPrefix ? [idPrefix] : [])];
  const whose = ownershipFilter(query.whose, parameters.length + 1);
  const found = await database.query<{ id: SessionId; urgency: number; since: number }>(
    `${idPrefix ? OF_PREFIX : IN_RANGE}${whose.sql} ORDER BY urgency, since, id LIMIT $1`,
    [...parameters, ...whose.parameters],
  );
  const ids = found.slice(0, limit).map(({ id }) => id);
  const last = found.length > limit ? found[limit - 1] : undefined;
  return last ? { ids, nextCursor: `${last.urgency}.${last.since}.${last.id}` } : { ids };
}

/**
 * Sorted by urgency of state, then by the longest time in that state. Canaries are left out, and so is a session for
 * which `shown` gives nothing.
 */
export async function listAs<T>(
  database: Sql,
  query: ListQuery,
  shown: (session: Session) => T | undefined,
): Promise<{ sessions: T[]; nextCursor?: string }> {
  const { ids, ...rest } = await findPage(database, query);
  const found = new Map<SessionId, T | undefined>();
  for (let start = 0; start < ids.length; start += SESSIONS_AT_ONCE) {
    if (start > 0) await nextTurn();
    const some = ids.slice(start, start + SESSIONS_AT_ONCE);
    const rows = await database.query<{ id: SessionId; body: string }>(BODIES, [some]);
    for (const session of await readable(database, rows, ({ body }) => parseSession(body))) {
      if (query.states?.includes(session.status.state) ?? true) found.set(session.id, shown(session));
    }
  }
  return { sessions: ids.map((id) => found.get(id)).filter((each) => each !== undefined), ...rest };
}

export const list = (database: Sql, query: ListQuery) => listAs(database, query, (session) => session);

/** Every page of a list. Hooks get a turn between two pages. */
export async function* pages(database: Sql, query: ListQuery): AsyncIterable<Session[]> {
  let { cursor } = query;
  do {
    const page = await list(database, { ...query, cursor });
    yield page.sessions;
    cursor = page.nextCursor;
    await nextTurn();
  } while (cursor);
}

/** It always reads the database, because it proves receipts. */
export async function detail(database: Sql, id: SessionId, record: Recorder) {
  if (!ID.test(id)) return undefined;
  type Counted = Record<'evidence_count' | 'refused' | 'queued', number>;
  const [row] = await database.query<Counted & Record<'body' | 'recent_evidence' | 'evidence', string>>(DETAIL, [id]);
  if (!row) return undefined;
  const [session] = await readable(database, [{ id }], () => parseSession(row.body));
  if (!session) return undefined;
  const lines = parseEvidence(row.evidence + row.recent_evidence);
  const evidence = lines.filter((line) => line !== undefined);
  if (evidence.length < lines.length) record(dropped('damaged_evidence', lines.length - evidence.length));
  const exports = { queued: row.queued, refused: row.refused === 1 };
  return { session, evidence, evidenceCount: row.evidence_count, exports };
}
