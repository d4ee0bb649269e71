// Invariant: the tallies change only after a commit, so a failed one leaves nothing to undo.
// No session is cached: the garbage collector's work on long-lived copies costs more than reading the row.
import type { SessionId } from '../../model/events.js';
import { EVICT, FORGET_EVIDENCE, type Rows, type SessionWrite } from '../database.js';
import { type Place, placeOf, ROW_COLUMNS, rowOf, type StoredRow, TALLIES } from '../row.js';
import { whoseText } from '../whose.js';
import type { Connection } from './connection.js';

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

export function createSessions({ native, query, run }: Connection) {
  const tallies = new Map(query<{ gauge: string; sessions: number }>(TALLIES).map((row) => [row.gauge, row.sessions]));
  const select = native.prepare(`SELECT ${ROW_COLUMNS} FROM vitals_sessions WHERE id = ?`).raw();

  function tally(place: Place | undefined, change: number): void {
    if (!place?.gauge) return;
    const sessions = (tallies.get(place.gauge) ?? 0) + change;
    if (sessions > 0) tallies.set(place.gauge, sessions);
    else tallies.delete(place.gauge);
  }

  return {
    tallies,

    load(ids: SessionId[]): Rows {
      const rows: Rows = new Map();
      for (const id of ids) {
        const stored = select.get([id]) as StoredRow | undefined;
        if (stored) rows.set(id, rowOf(stored));
      }
      return rows;
    },

    evict(count: number, spared: SessionId[]): SessionId[] {
      const ids = query<{ id: SessionId }>(EVICT, [spared, count]).map(({ id }) => id);
      run(FORGET_EVIDENCE, [ids]);
      return ids;
    },

    /** Returns what to do once the transaction has committed. */
    write(id: SessionId, { before, after, forget, chunks }: SessionWrite): () => void {
      const from = before && placeOf(before.session);
      const to = after && placeOf(after.session);
      if (forget) run(FORGET_EVIDENCE, [[id]]);
      if (after && to) {
        const { session, evidenceCount, recentEvidence } = after;
        const values = [id, evidenceCount, recentEvidence, JSON.stringify(session), whoseText(session.status)];
        if (from && before.wakeAt === after.wakeAt && isSamePlace(from, to)) run(UPDATE_UNINDEXED, values);
        else run(UPSERT, [...values, after.wakeAt, to.tier, to.urgency, to.since, to.gauge, to.listed, to.behind]);
      } else {
        run(DELETE, [id]);
      }
      for (const { slot, number, lines } of chunks) run(PUT_CHUNK, [id, slot, number, lines]);
      return () => {
        if (from?.gauge === to?.gauge) return;
        tally(from, -1);
        tally(to, 1);
      };
    },
  };
}

function isSamePlace(a: Place, b: Place): boolean {
  return (Object.keys(a) as (keyof Place)[]).every((column) => a[column] === b[column]);
}
