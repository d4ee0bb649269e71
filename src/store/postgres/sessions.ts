// Invariant: a transaction locks sessions in id order, then workloads in name order, then the runs' tags in order.

import type { SessionId } from '../../model/events.js';
import { ownershipText } from '../../model/ownership.js';
import { type FoundWorkload, WORKLOAD_COLUMNS, WORKLOAD_FIELDS } from '../../workloads/rows.js';
import { FORGET_EVIDENCE, type Rows, type Writes } from '../database.js';
import type { Evicted } from '../sessions/room.js';
import { rowOfEvicted } from '../sessions/room.js';
import { placeOf, rowOf } from '../sessions/row.js';
import { KEEP_TIMELINE, timelinesOf } from '../sessions/timelines.js';
import type { SendSql } from './connections.js';

// In an array, the driver would escape every quote of our JSON. JSON holds no raw control character, so one can
// separate the values. The newline already separates lines of evidence.
const SEPARATOR = '\x1e';
const jsonColumn = (parameter: string) => `(string_to_array(${parameter}, '${SEPARATOR}'))[2:]`;

const LOAD = `
  SELECT id, wake_at, evidence_count, recent_evidence, body
  FROM vitals_sessions WHERE id = ANY($1) AND body <> '' ORDER BY id FOR UPDATE`;
// Locks the existing rows without rewriting them, and inserts an empty row, as a lock, for each missing one.
const LOCK_OR_INSERT = `
  INSERT INTO vitals_sessions (id) SELECT unnest($1::text[])
  ON CONFLICT (id) DO UPDATE SET listed = excluded.listed WHERE false`;
// One statement for three tables, because a statement costs more than a row and most transactions write all three.
const PUT = `
  WITH sessions AS (
    UPDATE vitals_sessions AS old
    SET (wake_at, tier, urgency, since, gauge, listed, behind, evidence_count, recent_evidence, body, whose) =
      (new.wake_at, new.tier, new.urgency, new.since, new.gauge, new.listed, new.behind,
       new.evidence_count, new.recent_evidence, new.body, new.whose)
    FROM unnest($1::text[], $2::float8[], $3::int[], $4::int[], $5::float8[], $6::int[], $7::int[], $8::int[],
      ${jsonColumn('$9')}, ${jsonColumn('$10')}, ${jsonColumn('$11')}, ${jsonColumn('$12')})
      AS new (id, wake_at, tier, urgency, since, listed, behind, evidence_count, gauge, recent_evidence, body, whose)
    WHERE old.id = new.id AND old.id = ANY($1)
  ), chunks AS (
    INSERT INTO vitals_evidence SELECT * FROM unnest($13::text[], $14::int[], $15::int[], ${jsonColumn('$16')})
    ON CONFLICT (session, slot) DO UPDATE SET number = excluded.number, lines = excluded.lines
  )
  INSERT INTO vitals_outbox (queue, session, queued_at, bytes, body)
  SELECT 'spans', * FROM unnest($17::text[], $18::float8[], $19::int[], ${jsonColumn('$20')})`;
const DELETE = 'DELETE FROM vitals_sessions WHERE id = ANY($1)';

const LOCK_WORKLOADS = `
  INSERT INTO vitals_workloads (name, completed_at, body) SELECT unnest($1::text[]), 0, ''
  ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING ${WORKLOAD_COLUMNS}`;
const PUT_WORKLOADS = `
  UPDATE vitals_workloads AS old SET (${WORKLOAD_FIELDS}) = (${WORKLOAD_FIELDS.replaceAll(/\w+/g, 'new.$&')})
  FROM unnest($1::text[], $2::float8[], $3::float8[], $4::float8[], $5::int[], $6::int[], ${jsonColumn('$7')})
    AS new (name, ${WORKLOAD_FIELDS})
  WHERE old.name = new.name`;
const PUT_ITEMS = `
  INSERT INTO vitals_outbox (queue, queued_at, bytes, body)
  SELECT * FROM unnest($1::text[], $2::float8[], $3::int[], ${jsonColumn('$4')})`;

type FoundSession = { id: SessionId; wake_at: number; evidence_count: number; recent_evidence: string; body: string };

/** Begins the transaction. */
export async function lockSessions(send: SendSql, ids: SessionId[]): Promise<Rows> {
  let [, found] = await Promise.all([send('BEGIN'), send<FoundSession>(LOAD, [ids])]);
  if (found.length < ids.length) {
    // Locking the new sessions now, after the others, would break the lock order.
    const again = [send('ROLLBACK AND CHAIN'), send(LOCK_OR_INSERT, [ids.toSorted()])];
    [found] = await Promise.all([send<FoundSession>(LOAD, [ids]), ...again]);
  }
  return new Map(found.map((row) => [row.id, rowOf([row.wake_at, row.evidence_count, row.recent_evidence, row.body])]));
}

/** Sends the statements without waiting. The sessions in `absent` had no row before. */
export function sendWrites(send: SendSql, writes: Writes, absent: SessionId[], evicted: Evicted[]) {
  const updated: unknown[][] = [];
  const chunks: unknown[][] = [];
  const deleted = absent.filter((id) => !writes.sessions.has(id));
  const forgotten = evicted.map(({ id }) => id);
  const gone = evicted.map(rowOfEvicted);
  for (const [id, { before, after, forget, chunks: full }] of writes.sessions) {
    if (forget) {
      forgotten.push(id);
      gone.push(before);
    }
    for (const { slot, number, lines } of full) chunks.push([id, slot, number, lines]);
    if (!after) {
      deleted.push(id);
      continue;
    }
    const { tier, urgency, since, gauge, listed, behind } = placeOf(after.session);
    const json = [gauge, after.recentEvidence, JSON.stringify(after.session), ownershipText(after.session.status)];
    updated.push([id, after.wakeAt, tier, urgency, since, listed, behind, after.evidenceCount, ...json]);
  }
  const spans = writes.spans.map(({ session, queuedAt, bytes, body }) => [session, queuedAt, bytes, body]);

  const sent = timelinesOf(gone).map((timeline) => send(KEEP_TIMELINE, timeline));
  if (deleted.length > 0) sent.push(send(DELETE, [deleted]));
  if (forgotten.length > 0) sent.push(send(FORGET_EVIDENCE, [forgotten]));
  sent.push(send(PUT, [...columnsOf(updated, 8, 4), ...columnsOf(chunks, 3, 1), ...columnsOf(spans, 3, 1)]));

  return sent;
}

/** Locks and reads the workloads. Returns the function that writes them back. */
export async function lockWorkloads(send: SendSql, { workloads, fold }: Writes): Promise<() => Promise<unknown>> {
  const found = await send<FoundWorkload>(LOCK_WORKLOADS, [[...workloads.keys()].sort()]);
  const rows = found.map(fold);
  return () => send(PUT_WORKLOADS, columnsOf(rows, 6, 1));
}

/** Call it after `lockWorkloads`, which adds the notifications. */
export function sendQueued(send: SendSql, { queued }: Writes) {
  const items = queued.map(({ queue, queuedAt, bytes, body }) => [queue, queuedAt, bytes, body]);
  return items.length > 0 && send(PUT_ITEMS, columnsOf(items, 3, 1));
}

/** The JSON columns come last. Each value follows a separator, so that an empty one differs from none. */
function columnsOf(rows: unknown[][], plainColumns: number, jsonColumns: number): unknown[] {
  const columns: unknown[] = [];
  for (let column = 0; column < plainColumns + jsonColumns; column++) {
    const values = rows.map((row) => row[column]);
    columns.push(column < plainColumns ? values : ['', ...values].join(SEPARATOR));
  }
  return columns;
}
