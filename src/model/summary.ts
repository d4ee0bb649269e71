import type { Labels, SessionId } from './events.js';
import type { Queue } from './outbox.js';
import type { Workload } from './runs.js';
import type { Status } from './session.js';
import type { Delivery, Signal, State } from './states.js';

/** What the gauges show. It counts only the sessions whose status says `inGauges`. */
export interface Summary {
  states: Record<State, { attended: number; unattended: number; oldestSince?: number }>;
  signals: Record<Signal, number>;
  deliveries: Record<Delivery, number>;
  /** Up to the limit asked for. Named workloads come first, because only they page. */
  attention: { id: SessionId; status: Status }[];
  /** Sessions with a signal or a broken delivery, grouped. Up to the limit asked for, named workloads first. */
  flagged: { flag: Signal | Delivery; attended: boolean; owner?: string; labels: Labels; sessions: number }[];
  /** Sessions that would be in `attention`, had nobody acknowledged them. */
  acknowledged: number;
  workloads: Map<string, Workload>;
  outbox: Record<Queue, { items: number; oldestQueuedAt?: number }>;
}
