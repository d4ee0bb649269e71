import type { WorkloadRule } from '../workloads/rules.js';
import type { Recorder } from '../model/catalogue.js';
import type { Change } from '../model/change.js';
import type { SessionId } from '../model/events.js';
import type { Logger } from '../model/logger.js';
import type { ForwardItem, OutboxItem, Queue } from '../model/outbox.js';
import type { Gap } from '../model/policy.js';
import type { HistoryView, RunGroupView, Workload } from '../model/runs.js';
import type { Session } from '../model/session.js';
import type { State } from '../model/states.js';
import type { Summary } from '../model/summary.js';
import type { Evidence } from '../model/view.js';
import type { Retention } from './retention.js';
import type { Whose } from '../model/ownership.js';

/** Pure, so a store may run it again after a conflict. It never alters the session that it is given. */
export type Step = (id: SessionId, session: Session | undefined) => Change;

/** `sent` and `refused` remove the batch from the outbox; `retry` leaves it at the head. */
export type SendResult = 'sent' | 'refused' | 'retry';

/** `session` is absent when it has expired or was evicted. */
export type Listener = (id: SessionId, session: Session | undefined) => void;

export interface UpdateOptions {
  /** For work that no agent waits for: how much it is, in events. */
  bulk?: number;
  /** It registers a run, for which a full store makes room that other new sessions do not get. */
  registers?: boolean;
}

export interface ListQuery {
  states?: State[];
  whose?: Whose;
  idPrefix?: string;
  limit: number;
  cursor?: string;
}

/** `since` and `until` are about when a run began. */
export interface RunFilter extends Pick<ListQuery, 'states' | 'whose'> {
  since?: number;
  until?: number;
  version?: string;
}

/**
 * The store owns read-modify-write. Each write is atomic and resolves after its commit.
 * Any method rejects with `StoreUnavailable` when the database cannot serve it.
 */
export interface Store {
  /** Names the database, and so survives a restart. */
  readonly instanceId: string;
  /** This process made the database. */
  readonly isNew: boolean;
  /** The limits in force. */
  readonly retention: Retention;

  /** A new session past the cap is left out of the result, and counted. */
  update(ids: readonly SessionId[], step: Step, options?: UpdateOptions): Promise<Map<SessionId, Change>>;
  /** The `limit` for `updateDue` that keeps no hook waiting long. */
  readonly dueAtOnce: number;
  /** It may step a session before it is due. A session whose step throws is logged, left out and tried again later. */
  updateDue(now: number, limit: number, step: Step): Promise<Change[]>;
  /** Steps sessions whose `exportBehind` is no longer right. A long list takes several calls. */
  updateLagging(queuedBefore: number, stepFor: (behind: boolean) => Step): AsyncIterable<Change[]>;
  /**
   * Steps every session, a few in each transaction, and yields what each one committed.
   * It does nothing if the last such sweep to finish had the same `edition`, and the clock has not been set back since.
   */
  updateAll(step: Step, edition?: string): AsyncIterable<Change[]>;
  /** An item whose key was queued recently is skipped. */
  enqueue(item: ForwardItem): Promise<void>;
  /** Hands the oldest items to `send`, or the newest one. Resolves to how many: 0 while another caller is at it. */
  drain(queue: Queue, limit: number | 'newest', send: (items: OutboxItem[]) => Promise<SendResult>): Promise<number>;
  /** Gives up the items that have waited longer. Resolves to how many. */
  expire(queue: Queue, maxAgeMs: number): Promise<number>;
  summary(limit: number): Promise<Summary>;
  /** By urgency of state, then the longest in that state first. Canaries are left out. A bad cursor is `BadInput`. */
  list(query: ListQuery): Promise<{ sessions: Session[]; nextCursor?: string }>;
  /** It must read the database, because it proves receipts. */
  detail(
    id: SessionId,
  ): Promise<{ session: Session; evidence: Evidence[]; evidenceCount: number; exports: ExportStatus } | undefined>;
  /** The run that began last comes first. A bad cursor is `BadInput`. */
  history(query: RunFilter & Pick<ListQuery, 'limit' | 'cursor'>): Promise<HistoryView>;
  summarizeRuns(by: string | undefined, filter: RunFilter): Promise<RunGroupView[]>;
  /** Deletes the runs of expired sessions last heard before `heardBefore`, or every run without it, and those past the cap. Sums up the days that are over. */
  tendHistory(now: number, heardBefore?: number): Promise<void>;
  workloads(): Promise<Map<string, Workload>>;
  updateWorkload(name: string, rule: WorkloadRule): Promise<void>;
  /**
   * Tells of each committed change, by any replica, until the returned function is called. Of another replica's
   * changes in quick succession it tells the last. `onMissed` says that some went untold, as in a database restart.
   */
  watch(listener: Listener, onMissed?: () => void): () => void;
  /** Records that we are up, and returns the recent times in which nobody was, or in which we `missed` events. */
  heartbeat(now: number, missed?: boolean): Promise<Gap[]>;
  /** Whether this process exports the gauges. Of the replicas on one database, one does. */
  leads(): Promise<boolean>;
  /** Rejects unless the database answers, and still has the schema that this release knows. */
  confirmUsable(): Promise<void>;
  /** Its files were deleted or replaced, which only a restart mends. */
  isLost(): boolean;
  close(): Promise<void>;
}

interface ExportStatus {
  queued: number;
  /** The last batch with a span of this session was refused or dropped. */
  refused: boolean;
}

export interface StoreOptions {
  location: { sqlite: string; keyFile?: string } | { postgres: string };
  /** Stands for the hash key, without giving it away. */
  keyFingerprint: string;
  maxSessions: number;
  retention: Retention;
  /** The lowered limits that may delete stored data, each as NAME=VALUE. */
  confirmedDeletions?: string[];
  record: Recorder;
  log: Logger;
  /** Stamps the outbox's items. */
  clock?: () => number;
}
