import type { WorkloadRule } from '../workloads/rules.js';
import type { SessionId } from '../model/events.js';
import type { Queue } from '../model/outbox.js';
import type { Gap } from '../model/policy.js';
import type { EvidenceChunk } from './evidence.js';
import type { Identity } from './meta.js';
import type { Room } from './room.js';
import type { Row } from './row.js';
import type { RunRow } from '../history/run-rows.js';
import type { Watchers } from './watchers.js';

export type Parameter = string | number | readonly (string | number)[];

/** What differs between SQLite and PostgreSQL. The rest of the store is written once, on top of this. */
export interface Database {
  readonly identity: Identity;
  /** Other processes write to it too. */
  readonly shared: boolean;
  /**
   * Runs one statement in PostgreSQL's dialect, as a transaction of its own. Write `= ANY(ARRAY(SELECT …))` and not
   * `IN (SELECT …)`: that is a join, which reads the whole table when the statistics say that it is empty.
   */
  query<T>(sql: string, parameters?: Parameter[]): Promise<T[]>;
  /** The same for a statement that selects one text. SQLite hands that over without the cost of rows. */
  text(sql: string, parameters: Parameter[]): Promise<string | null>;
  /** The same for a statement that returns nothing. Resolves to how many rows it changed. */
  change(sql: string, parameters: Parameter[]): Promise<number>;
  /**
   * One transaction: locks the sessions, evicts others if the new ones lack room, writes what `decide` returns
   * and tells the watchers.
   */
  commit<P extends Writes>(
    ids: SessionId[],
    room: Room,
    decide: (rows: Rows, evicted: number) => P,
  ): Promise<{ plan: P; evicted: number }>;
  /** Resolves to false, and queues nothing, when the key is known. */
  enqueueOnce(key: string, item: QueuedItem): Promise<boolean>;
  /** Runs `work` unless another replica is draining that queue. */
  whileDraining(queue: Queue, work: () => Promise<number>): Promise<number>;
  /** How many sessions have each value of `Place.gauge`. */
  tallies(): Promise<Iterable<[gauge: string, sessions: number]>>;
  heartbeat(now: number, missed: boolean): Promise<Gap[]>;
  leads(): Promise<boolean>;
  confirmUsable(): Promise<void>;
  isLost(): boolean;
  readonly watchers: Watchers;
  close(): Promise<void>;
}

/** A row that is there but cannot be read is undefined. */
export type Rows = Map<SessionId, Row | undefined>;

export interface QueuedItem {
  queue: Queue;
  session: SessionId | null;
  queuedAt: number;
  bytes: number;
  body: string;
}

export interface SessionWrite {
  before?: Row;
  /** Absent when the session is to be deleted. */
  after?: Row;
  /** The stored evidence goes, before any of `chunks` is written. */
  forget: boolean;
  chunks: EvidenceChunk[];
}

export interface Writes {
  sessions: Map<SessionId, SessionWrite>;
  spans: QueuedItem[];
  /** A relay's, which runs only on SQLite. */
  entries?: QueuedItem[];
  /** The last word on each run. */
  runs: Map<string, RunRow>;
  /** What to do to each workload, by its name in JSON. */
  workloads: Map<string, WorkloadRule[]>;
  now: number;
}

export const FORGET_EVIDENCE = 'DELETE FROM vitals_evidence WHERE session = ANY($1)';

/** The start of a queue, or of a session's spans. With `=`, PostgreSQL may walk the whole outbox in the order of its ids. */
export const firstInOutbox = (column: 'queue' | 'session', value: string) =>
  `FROM vitals_outbox WHERE ${column} BETWEEN ${value} AND ${value} ORDER BY ${column}, id`;
