// Turns the updates that share a transaction into its writes. It does no I/O.
import { takeRun, type WorkloadRule } from '../workloads/rules.js';
import type { Change } from '../model/change.js';
import type { SessionId } from '../model/events.js';
import type { Rows, SessionWrite, Writes } from './database.js';
import { appendEvidence } from './evidence.js';
import type { Room } from './room.js';
import type { Row } from './row.js';
import { runRow } from '../history/run-rows.js';
import type { Step, UpdateOptions } from './store.js';

export interface Update extends UpdateOptions {
  ids: readonly SessionId[];
  step?: Step;
  /** Set for a timer's step, after which the session sleeps until its real deadline. */
  wokenAt?: number;
  workload?: [name: string, rule: WorkloadRule];
}

export interface Plan extends Writes {
  /** For each update: its changes, or what its step threw. */
  results: (Map<SessionId, Change> | Error)[];
  /** Sessions added, less those deleted. */
  growth: number;
  refusedSessions: number;
  droppedEvidence: number;
  /** Their rows could not be read. Each is deleted, and its next event begins a new session. */
  damaged: SessionId[];
}

export function planGroup(updates: readonly Update[], rows: Rows, room: Room, now: number): Plan {
  const plan: Plan = {
    sessions: new Map(),
    spans: [],
    runs: new Map(),
    workloads: new Map(),
    now,
    results: [],
    growth: 0,
    refusedSessions: 0,
    droppedEvidence: 0,
    damaged: [...rows.keys()].filter((id) => !rows.get(id)),
  };
  for (const id of plan.damaged) plan.sessions.set(id, { forget: true, chunks: [] });
  plan.growth -= plan.damaged.length;
  /** The room that was made for these is nobody else's. */
  const awaitedRuns = new Set([...room.runs].filter((id) => !rows.has(id)));

  function current(id: SessionId): Row | undefined {
    const write = plan.sessions.get(id);
    return write ? write.after : rows.get(id);
  }

  function admit(id: SessionId): boolean {
    if (rows.has(id)) return true;
    return plan.growth < room.free + (awaitedRuns.delete(id) ? room.headroom : -awaitedRuns.size);
  }

  function addRule(name: string, rule: WorkloadRule): void {
    const key = JSON.stringify(name);
    plan.workloads.set(key, [...(plan.workloads.get(key) ?? []), rule]);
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
    for (const { span } of change.outbox) {
      const body = JSON.stringify(span);
      plan.spans.push({ queue: 'spans', session: id, queuedAt: now, bytes: body.length, body });
    }
    for (const news of change.runs) {
      const { run } = news;
      if (!news.demo) plan.runs.set(`${run.id} ${run.attempt} ${run.started_at}`, runRow(news));
      if (run.labels.workload) addRule(run.labels.workload, takeRun(news));
    }
    return true;
  }

  for (const { ids, step, wokenAt, workload } of updates) {
    if (workload) addRule(...workload);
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

/** Returns how many lines of evidence were given up. */
function advance(write: SessionWrite, { session, dueAt, evidence }: Change, wokenAt?: number): number {
  if (!session) {
    Object.assign(write, { after: undefined, forget: true, chunks: [] });
    return 0;
  }
  const { wakeAt = Number.MAX_SAFE_INTEGER, evidenceCount = 0, recentEvidence = '' } = write.after ?? {};
  // A timer's step always moves the session on, or a deadline in the past would hold the timers in a loop.
  const next = wokenAt === undefined ? Math.min(wakeAt, dueAt) : Math.max(wokenAt + 1, dueAt);
  write.after = { session, wakeAt: Math.min(Math.floor(next), Number.MAX_SAFE_INTEGER), evidenceCount, recentEvidence };
  return appendEvidence(write.after, write.chunks, evidence);
}
