import type { SessionId } from './events.js';
import type { Labels } from './labels.js';
import type { FixedQueue, NotifyQueue } from './outbox.js';
import type { Status } from './session.js';
import type { Delivery, Signal, State } from './states.js';
import type { Workload, WorkloadKey } from './workloads.js';

interface QueueSummary {
  items: number;
  oldestQueuedAt?: number;
}

/** What the gauges show. It counts only the sessions whose status says `inGauges`. */
export interface Summary {
  states: Record<State, { attended: number; unattended: number; oldestSince?: number }>;
  signals: Record<Signal, number>;
  deliveries: Record<Delivery, number>;
  /** Up to the requested limit. Named workloads come first, because only they page. */
  attention: { id: SessionId; status: Status }[];
  /** Sessions with a signal or a broken delivery, grouped. The limit and the order are those of `attention`. */
  flagged: { flag: Signal | Delivery; attended: boolean; owner?: string; labels: Labels; sessions: number }[];
  /** How many sessions an acknowledgement keeps out of `attention`. */
  acknowledged: number;
  workloads: Map<WorkloadKey, Workload>;
  /** A target's queue is listed only while it has items. */
  outbox: Record<FixedQueue, QueueSummary> & Record<NotifyQueue, QueueSummary>;
}
