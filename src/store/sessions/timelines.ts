// What is kept of a session after it has expired or been evicted.

import { neededAttention } from '../../health/attempts.js';
import type { SessionId } from '../../model/events.js';
import { tryOr } from '../../model/json.js';
import type { Labels } from '../../model/labels.js';
import { ownershipFilter, ownershipText } from '../../model/ownership.js';
import type { Parameter, Sql } from '../../model/sql.js';
import { parseEvidence } from './evidence.js';
import { parseSession, type SessionRow } from './row.js';

/** It must run before the session's evidence is deleted. */
export const KEEP_TIMELINE = `
  INSERT INTO vitals_timelines VALUES ($1, $2, $3, $4, $5,
    (SELECT coalesce(string_agg(lines, '' ORDER BY number), '') FROM vitals_evidence WHERE session = $1) || $6, $7)
  ON CONFLICT (session) DO UPDATE SET heard_at = $2, whose = $3, evidence_count = $4, body = $5, evidence = excluded.evidence, troubled = $7
  WHERE vitals_timelines.troubled <= $7`;
const READ = 'SELECT body, evidence_count, evidence, troubled FROM vitals_timelines WHERE session = $1';

/** The parameters of `KEEP_TIMELINE`, for each of the rows that is to be kept. */
export function timelinesOf(rows: (SessionRow | undefined)[]): Parameter[][] {
  return rows.flatMap((row) => {
    // A damaged session may lack the time.
    if (!row?.session.lastSeenAt || row.session.sender.canary || row.session.sender.demo) return [];
    const { session, evidenceCount, recentEvidence } = row;
    const troubled = tryOr(() => neededAttention(session)) ? 1 : 0;
    const { id, lastSeenAt, status } = session;
    return [
      [
        id,
        Math.ceil(lastSeenAt),
        ownershipText(status),
        evidenceCount,
        JSON.stringify(session),
        recentEvidence,
        troubled,
      ],
    ];
  });
}

export async function keptDetail(database: Sql, id: SessionId) {
  const [row] = await database.query<{ body: string; evidence_count: number; evidence: string; troubled: number }>(
    READ,
    [id],
  );
  const session = row && parseSession(row.body);
  const evidence = parseEvidence(row?.evidence ?? '').filter((line) => line !== undefined);
  return session && { session, evidence, evidenceCount: row.evidence_count, isTroubled: row.troubled === 1 };
}

/** Two at most, which is enough to tell whether the prefix is ambiguous. */
export async function keptIds(database: Sql, prefix: string, labels?: Labels): Promise<SessionId[]> {
  const { sql, parameters } = ownershipFilter({ labels }, 2);
  const select = `SELECT session FROM vitals_timelines WHERE troubled + 0 = 1 AND session >= $1 AND session < $1 || '~' ${sql} LIMIT 2`;
  return (await database.query<{ session: SessionId }>(select, [prefix, ...parameters])).map(({ session }) => session);
}
