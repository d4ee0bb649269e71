import type { RunRows } from '../history/run-rows.js';
import type { Recorder } from '../model/catalogue.js';
import type { SessionId } from '../model/events.js';
import type { Logger } from '../model/logger.js';
import type { NotifyQueue, Queue } from '../model/outbox.js';
import type { Gap } from '../model/policy.js';
import type { RunUpdate } from '../model/runs.js';
import type { Sql } from '../model/sql.js';
import type { IncidentNotice, WorkloadKey, WorkloadUpdate } from '../model/workloads.js';
import type { FoundWorkload, WorkloadRow } from '../workloads/rows.js';
import type { Identity } from './meta.js';
import type { Retention } from './retention.js';
import type { EvidenceChunk } from './sessions/evidence.js';
import type { Room } from './sessions/room.js';
import type { SessionRow } from './sessions/row.js';
import type { Watchers } from './sessions/watchers.js';

/** The part that differs between SQLite and PostgreSQL. The rest of the store is written once, on top of it. */
export interface Database extends Sql {
  readonly identity: Identity;
  /**
   * One transaction. It locks the sessions, evicts others if new ones lack room, writes what `decide` returns, and
   * notifies the watchers.
   */
  commit<P extends Writes>(
    ids: SessionId[],
    room: Room,
    decide: (rows: Rows, evicted: number) => P,
  ): Promise<{ plan: P; evicted: number }>;
  putRuns(runs: RunRows[]): Promise<void>;
  /** Resolves to false, and queues nothing, when the key is known. */
  enqueueOnce(key: string, item: QueuedItem): Promise<boolean>;
  /** Runs `work` unless another replica is draining that queue. */
  whileDraining(queue: Queue, work: () => Promise<number>): Promise<number>;
  /** How many sessions have each value of `Place.gauge`. */
  tallies(): Promise<Iterable<[gauge: string, sessions: number]>>;
  heartbeat(now: number, missed: boolean): Promise<Gap[]>;
  /** Whether this process exports the gauges. One replica of a database does. */
  leads(): Promise<boolean>;
  /** Rejects unless the database answers and still has the schema of this release. */
  confirmUsable(): Promise<void>;
  /** The database's files were deleted or replaced. Only a restart repairs that. */
  isLost(): boolean;
  readonly watchers: Watchers;
  close(): Promise<void>;
}

/** A row that exists but cannot be read is undefined. */
export type Rows = Map<SessionId, SessionRow | undefined>;

export interface QueuedItem {
  queue: Queue;
  session: SessionId | null;
  queuedAt: number;
  bytes: number;
  body: string;
}

export function queuedItem(queue: Queue, body: string, queuedAt: number, session: SessionId | null = null): QueuedItem {
  return { queue, session, queuedAt, bytes: Buffer.byteLength(body), body };
}

export interface SessionWrite {
  before?: SessionRow;
  /** Absent when the session is to be deleted. */
  after?: SessionRow;
  /** Delete the stored evidence before writing `chunks`. */
  forget: boolean;
  chunks: EvidenceChunk[];
}

export interface Writes {
  sessions: Map<SessionId, SessionWrite>;
  spans: QueuedItem[];
  /** Log records, a relay's entries, and the notifications that `fold` adds. */
  queued: QueuedItem[];
  /** The newest state of each run. */
  runs: Map<string, RunUpdate>;
  workloads: Map<WorkloadKey, WorkloadUpdate[]>;
  /** Applies a locked workload's updates. Returns the row to write. */
  fold(found: FoundWorkload): WorkloadRow;
  now: number;
}

export const FORGET_EVIDENCE = 'DELETE FROM vitals_evidence WHERE session = ANY($1)';

/** The head of a queue, or of a session's spans. With `=`, PostgreSQL may scan the whole outbox in id order. */
export const firstInOutbox = (column: 'queue' | 'session', value: string) =>
  `FROM vitals_outbox WHERE ${column} BETWEEN ${value} AND ${value} ORDER BY ${column}, id`;

export type Notify = (notice: IncidentNotice) => [queue: NotifyQueue | 'records', body: string][];

export interface StoreOptions {
  location: { sqlite: string; keyFile?: string } | { postgres: string };
  /** Identifies the hash key without revealing it. */
  keyFingerprint: string;
  maxSessions: number;
  retention: Retention;
  /** The lowered limits that may delete stored data, each as NAME=VALUE. */
  confirmedDeletions?: string[];
  /** The notifications for a change of an incident. */
  notify?: Notify;
  record: Recorder;
  log: Logger;
  clock?: () => number;
}
