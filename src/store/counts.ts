import type { Queue } from '../model/outbox.js';
import type { Database } from './database.js';

interface QueueSize {
  items: number;
  bytes: number;
}

/** How full the store is, for the caps. Each write adjusts it, and a recount adds what other replicas did. */
export interface Counts {
  sessions: number;
  /** The queues that have or have had items. The settings bound their number. */
  queues: Map<Queue, QueueSize>;
  of(queue: Queue): QueueSize;
  recount(): Promise<void>;
}

const COUNT = `
  SELECT queue, count(*) AS items, sum(bytes) AS bytes FROM vitals_outbox GROUP BY queue
  UNION ALL SELECT 'sessions', count(*), 0 FROM vitals_sessions`;

export async function readCounts(database: Database): Promise<Counts> {
  async function count(): Promise<void> {
    const rows = await database.query<{ queue: Queue | 'sessions' } & QueueSize>(COUNT);
    counts.queues.clear();
    for (const { queue, ...size } of rows) {
      if (queue === 'sessions') counts.sessions = size.items;
      else counts.queues.set(queue, size);
    }
  }
  const counts: Counts = {
    sessions: 0,
    queues: new Map(),
    of(queue) {
      const size = counts.queues.get(queue) ?? { items: 0, bytes: 0 };
      counts.queues.set(queue, size);
      return size;
    },
    recount: async () => (database.shared ? count() : undefined),
  };
  await count();
  return counts;
}
