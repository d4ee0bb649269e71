import { QUEUES, type Queue } from '../model/outbox.js';
import type { Database } from './database.js';

/** How full the store is, for the caps. Each write adjusts it, and a recount adds what other replicas did. */
export interface Counts {
  sessions: number;
  queues: Record<Queue, { items: number; bytes: number }>;
  recount(): Promise<void>;
}

const COUNT = `
  SELECT queue, count(*) AS items, sum(bytes) AS bytes FROM vitals_outbox GROUP BY queue
  UNION ALL SELECT 'sessions', count(*), 0 FROM vitals_sessions`;

export async function readCounts(database: Database): Promise<Counts> {
  async function count(): Promise<Omit<Counts, 'recount'>> {
    const rows = await database.query<{ queue: string; items: number; bytes: number }>(COUNT);
    const sizeOf = (name: string) => rows.find(({ queue }) => queue === name) ?? { items: 0, bytes: 0 };
    const queues = Object.fromEntries(QUEUES.map((queue) => [queue, sizeOf(queue)])) as Counts['queues'];
    return { sessions: sizeOf('sessions').items, queues };
  }
  const counts: Counts = {
    ...(await count()),
    async recount() {
      if (!database.shared) return;
      const fresh = await count();
      counts.sessions = fresh.sessions;
      counts.queues = fresh.queues;
    },
  };
  return counts;
}
