// Invariant: the tallies change only after a commit, so a failed commit leaves nothing to undo. Sessions are not
// cached, because garbage collection of long-lived copies costs more than reading the row.

import type { SessionId } from '../../model/events.js';
import { ownershipText } from '../../model/ownership.js';
import { FORGET_EVIDENCE, type Rows, type SessionWrite } from '../database.js';
import type { Evicted } from '../sessions/room.js';
import { evictionsFor, type Room, rowOfEvicted } from '../sessions/room.js';
import type { SessionRow } from '../sessions/row.js';
import { type Place, placeOf, rowOf } from '../sessions/row.js';
import { KEEP_TIMELINE, timelinesOf } from '../sessions/timelines.js';
import type { SqliteConnection } from './connection.js';
import { createTallies } from './tallies.js';

const UPSERT = `
  INSERT INTO vitals_sessions (id, evidence_count, recent_evidence, body, whose, wake_at, tier, urgency, since, gauge, listed, behind)
  VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
  ON CONFLICT (id) DO UPDATE SET evidence_count = $2, recent_evidence = $3, body = $4, whose = $5, wake_at = $6,
    tier = $7, urgency = $8, since = $9, gauge = $10, listed = $11, behind = $12`;
/** SQLite rewrites the index of every column that is set, changed or not. */
const UPDATE_UNINDEXED =
  'UPDATE vitals_sessions SET evidence_count = $2, recent_evidence = $3, body = $4, whose = $5 WHERE id = $1';
const DELETE = 'DELETE FROM vitals_sessions WHERE id = $1';
const PUT_CHUNK = 'REPLACE INTO vitals_evidence VALUES ($1, $2, $3, $4)';
// As bytes, because libsql aborts on text that is not UTF-8. A control character separates the JSON values.
const LOAD = `
  SELECT wake_at + 0, evidence_count + 0, CAST(gauge || char(30) || recent_evidence || char(30) || body AS BLOB)
  FROM vitals_sessions WHERE id = ?`;

export function createSessionTable({ native, query, run }: SqliteConnection) {
  const { tallies, tally } = createTallies(query);
  const select = native.prepare(LOAD).raw();

  function keep(row: SessionRow | undefined): void {
    for (const timeline of timelinesOf([row])) run(KEEP_TIMELINE, timeline);
  }

  /** Begins one transaction's work on these sessions. */
  function load(ids: SessionId[]) {
    const rows: Rows = new Map();
    /** The gauges as stored and tallied. In a damaged row they differ from what the session says. */
    const gauges = new Map<SessionId, string>();
    const moves: [from?: string, to?: string][] = [];
    for (const id of ids) {
      const stored = select.get([id]) as [number, number, Buffer] | undefined;
      if (!stored) continue;
      const [gauge = '', recentEvidence = '', body = ''] = stored[2].toString().split('\x1e');
      gauges.set(id, gauge);
      rows.set(id, rowOf([stored[0], stored[1], recentEvidence, body]));
    }

    function evict(room: Room): SessionId[] {
      const absent = ids.filter((id) => !rows.has(id));
      const evicted: SessionId[] = [];
      for (const [sql, total] of evictionsFor(absent, room)) {
        if (total <= evicted.length) continue;
        for (const found of query<Evicted>(sql, [ids, total - evicted.length])) {
          evicted.push(found.id);
          moves.push([found.gauge]);
          keep(rowOfEvicted(found));
        }
      }
      if (evicted.length > 0) run(FORGET_EVIDENCE, [evicted]);
      return evicted;
    }

    function write(id: SessionId, { before, after, forget, chunks }: SessionWrite): void {
      const from = before && { ...placeOf(before.session), gauge: gauges.get(id) ?? '' };
      const to = after && placeOf(after.session);
      if (forget) {
        keep(before);
        run(FORGET_EVIDENCE, [[id]]);
      }
      if (after && to) {
        const { session, evidenceCount, recentEvidence } = after;
        const values = [id, evidenceCount, recentEvidence, JSON.stringify(session), ownershipText(session.status)];
        if (from && before.wakeAt === after.wakeAt && isSamePlace(from, to)) run(UPDATE_UNINDEXED, values);
        else run(UPSERT, [...values, after.wakeAt, to.tier, to.urgency, to.since, to.gauge, to.listed, to.behind]);
      } else {
        run(DELETE, [id]);
      }
      for (const { slot, number, lines } of chunks) run(PUT_CHUNK, [id, slot, number, lines]);
      if (gauges.get(id) !== to?.gauge) moves.push([gauges.get(id), to?.gauge]);
    }

    function committed(): void {
      for (const [from, to] of moves) {
        tally(from, -1);
        tally(to, 1);
      }
    }

    return { rows, evict, write, committed };
  }

  return { tallies, load };
}

function isSamePlace(a: Place, b: Place): boolean {
  return (Object.keys(a) as (keyof Place)[]).every((column) => a[column] === b[column]);
}
