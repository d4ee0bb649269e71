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

const page = (filter: string) => `
  SELECT id, urgency, since, body FROM vitals_sessions
  WHERE listed = 1 AND ${filter} ORDER BY urgency, since, id LIMIT $1`;
const OF_STATE = 'urgency = $2 AND (since, id) > ($3, $4)';
// `+ 0` keeps the planner on the primary key, which finds a prefix at once.
const OF_PREFIX = `urgency + 0 = $2 AND (since, id) > ($3, $4) AND id >= $5 AND id < $5 || '~'`;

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

/** Sorted by urgency of state, then by the longest time in that state. Canaries are left out. */
export async function list(database: Sql, query: ListQuery): Promise<{ sessions: Session[]; nextCursor?: string }> {
  const { states, idPrefix, limit, cursor } = query;
  const from = CURSOR.exec(cursor ?? '0.0.-');
  if (!from) throw new BadInput('cursor is not the next_cursor of an earlier page');
  if (idPrefix && !ID.test(idPrefix)) return { sessions: [] };

  const whose = ownershipFilter(query.whose, idPrefix ? 6 : 5);
  const sql = page((idPrefix ? OF_PREFIX : OF_STATE) + whose.sql);
  const rows: { id: SessionId; urgency: number; since: number; body: string }[] = [];
  for (const [urgency, state] of STATES_BY_URGENCY.entries()) {
    if (rows.length > limit || urgency < Number(from[1]) || (states && !states.includes(state))) continue;
    const after = cursor && urgency === Number(from[1]) ? [Number(from[2]), String(from[3])] : [query.since ?? -1, ''];
    const parameters = [limit + 1 - rows.length, urgency, ...after, ...(idPrefix ? [idPrefix] : [])];
    rows.push(...(await database.query<(typeof rows)[number]>(sql, [...parameters, ...whose.parameters])));
  }
  const sessions = await readable(database, rows.slice(0, limit), ({ body }) => parseSession(body));
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return last ? { sessions, nextCursor: `${last.urgency}.${last.since}.${last.id}` } : { sessions };
}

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
