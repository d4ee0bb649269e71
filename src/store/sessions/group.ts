// Turns the updates that share a transaction into its writes. It does no I/O.

import { addRunUpdates } from '../../history/run-rows.js';
import type { Change } from '../../model/change.js';
import type { SessionId } from '../../model/events.js';
import type { Session } from '../../model/session.js';
import type { FoundWorkload, WorkloadRow } from '../../workloads/rows.js';
import { foldWorkload } from '../../workloads/rows.js';
import type { Notify } from '../database.js';
import { queuedItem, type Rows, type SessionWrite, type Writes } from '../database.js';
import { appendEvidence } from './evidence.js';
import type { Room } from './room.js';
import type { SessionRow } from './row.js';

/** It must be pure, because the store may run it again after a conflict. */
export type Step = (id: SessionId, session: Session | undefined) => Change;

export interface Update {
  /** The size in events of work that no agent waits for. */
  bulk?: number;
  /** It registers a run. A full store makes room for a run, and not for other new sessions. */
  registers?: boolean;
  ids: readonly SessionId[];
  step?: Step;
  /** Set for a timer's step. The session then sleeps until its real deadline. */
  wokenAt?: number;
  workloads?: Change['workloads'];
}

export interface GroupWrites extends Writes {
  /** For each update: its changes, or what its step threw. */
  results: (Map<SessionId, Change> | Error)[];
  /** Sessions added, minus those deleted. */
  growth: number;
  refusedSessions: number;
  droppedEvidence: number;
  droppedJobs: number;
  /** Sessions whose rows could not be read. Each is deleted, and its next event begins a new session. */
  damaged: SessionId[];
}

export function planGroup(
  updates: readonly Update[],
  rows: Rows,
  room: Room,
  now: number,
  notify: Notify,
): GroupWrites {
  const plan: GroupWrites = {
    sessions: new Map(),
    spans: [],
    queued: [],
    runs: new Map(),
    workloads: new Map(),
    fold,
    droppedJobs: 0,
    now,
    results: [],
    growth: 0,
    refusedSessions: 0,
    droppedEvidence: 0,
    damaged: [...rows.keys()].filter((id) => !rows.get(id)),
  };
  for (const id of plan.damaged) plan.sessions.set(id, { forget: true, chunks: [] });
  plan.growth -= plan.damaged.length;
  /** The room that was made for these runs is reserved for them. */
  const awaitedRuns = new Set([...room.runs].filter((id) => !rows.has(id)));

  function current(id: SessionId): SessionRow | undefined {
    const write = plan.sessions.get(id);
    return write ? write.after : rows.get(id);
  }

  function admit(id: SessionId): boolean {
    if (rows.has(id)) return true;
    return plan.growth < room.free + (awaitedRuns.delete(id) ? room.headroom : -awaitedRuns.size);
  }

  function addWorkloadUpdates(updates: Change['workloads'] = []): void {
    for (const [key, update] of updates) plan.workloads.set(key, [...(plan.workloads.get(key) ?? []), update]);
  }

  function fold(found: FoundWorkload): WorkloadRow {
    const { row, notices, droppedJobs } = foldWorkload(found, plan.workloads.get(found.name) ?? [], now);
    for (const [queue, body] of notices.flatMap(notify)) plan.queued.push(queuedItem(queue, body, now));
    plan.droppedJobs += droppedJobs;
    return row;
  }

  /** Returns false for a new session that has no room. */
  function apply(id: SessionId, change: Change, wokenAt?: number): boolean {
    const row = current(id);
    if (!row && change.session && !admit(id)) return false;
    if (row || change.session) {
      const write = plan.sessions.get(id) ?? { before: row, after: row, forget: false, chunks: [] };
      plan.sessions.set(id, write);
      plan.droppedEvidence += advance(write, change, wokenAt);
      plan.growth += Number(!row) - Number(!change.session);
    }
    for (const { span } of change.outbox) plan.spans.push(queuedItem('spans', JSON.stringify(span), now, id));
    for (const record of change.records) plan.queued.push(queuedItem('records', JSON.stringify(record), now));
    for (const { json, subject } of change.entries ?? []) plan.queued.push(queuedItem('relay', json, now, subject));
    addRunUpdates(plan.runs, change.runs);
    addWorkloadUpdates(change.workloads);
    return true;
  }

  for (const { ids, step, wokenAt, workloads } of updates) {
    addWorkloadUpdates(workloads);
    const changes = new Map<SessionId, Change>();
    try {
      if (step) for (const id of ids) changes.set(id, step(id, current(id)?.session));
    } catch (error) {
      plan.results.push(error instanceof Error ? error : new Error(String(error)));
      continue;
    }
    for (const [id, change] of changes) {
      if (apply(id, change, wokenAt)) continue;
      changes.delete(id);
      plan.refusedSessions++;
    }
    plan.results.push(changes);
  }
  return plan;
}

/** Returns how many lines of evidence were dropped. */
function advance(write: SessionWrite, { session, dueAt, evidence }: Change, wokenAt?: number): number {
  if (!session) {
    write.after = undefined;
    write.forget = true;
    write.chunks = [];
    return 0;
  }
  const { wakeAt = Number.MAX_SAFE_INTEGER, evidenceCount = 0, recentEvidence = '' } = write.after ?? {};
  // A timer's step always moves the wake time on. Otherwise a past deadline would keep the timer in a loop.
  const next = wokenAt === undefined ? Math.min(wakeAt, dueAt) : Math.max(wokenAt + 1, dueAt);
  write.after = { session, wakeAt: Math.min(Math.floor(next), Number.MAX_SAFE_INTEGER), evidenceCount, recentEvidence };
  return appendEvidence(write.after, write.chunks, evidence);
}
