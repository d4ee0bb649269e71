import { rowsOfRun } from '../../history/run-rows.js';
import { StoreUnavailable } from '../../model/errors.js';
import type { Database, StoreOptions } from '../database.js';
import { type Meta, OUTDATED, READ_META } from '../meta.js';
import type { Evicted } from '../sessions/room.js';
import { evictionsFor } from '../sessions/room.js';
import { TALLIES } from '../sessions/row.js';
import { createWatchers } from '../sessions/watchers.js';
import { BEGIN_DURABLE, createConnections } from './connections.js';
import { createFeed } from './feed.js';
import { createHeartbeat } from './heartbeat.js';
import { LOCKS } from './locks.js';
import { migrate } from './migrate.js';
import { createPresence } from './presence.js';
import { sendRuns } from './runs.js';
import { MIGRATIONS } from './schema.js';
import { lockSessions, lockWorkloads, sendQueued, sendWrites } from './sessions.js';

const ENQUEUE_ONCE = `
  WITH key AS (INSERT INTO vitals_forward_keys (key, seen_at) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1)
  INSERT INTO vitals_outbox (queue, queued_at, bytes, body) SELECT $3, $2, $4, $5 FROM key RETURNING id`;

export async function openPostgres(url: string, { keyFingerprint, record, log }: StoreOptions): Promise<Database> {
  const identity = await migrate(url, keyFingerprint);
  const connections = createConnections(url, log);
  const { query, using, usingWriter } = connections;
  const watchers = createWatchers(log);
  const feed = createFeed(query, watchers, record);
  const presence = createPresence(connections, feed, record);
  await presence.confirm();
  const heartbeat = createHeartbeat(connections, presence.confirm, record);
  let isOutdated = false;

  function refuseIfOutdated(): void {
    if (isOutdated) throw new StoreUnavailable(OUTDATED);
  }

  async function confirmUsable(): Promise<void> {
    const [meta] = await query<Meta>(READ_META);
    const wasOutdated = isOutdated;
    isOutdated ||= (meta?.version ?? 0) > MIGRATIONS.length;
    if (isOutdated && !wasOutdated) {
      log.error({}, OUTDATED);
      // This frees the lead for a replica of the newer release.
      await presence.close();
    }
    refuseIfOutdated();
  }

  return {
    identity,
    shared: true,
    watchers,
    query,
    queryAside: connections.queryAside,
    putRuns: (runs) =>
      using(async (send) => void (await Promise.all([send('BEGIN'), ...sendRuns(send, runs), send('COMMIT')]))),
    async text(sql, parameters) {
      const [row] = await query<{ text: string | null }>(`SELECT (${sql}) AS text`, parameters);
      return row?.text ?? null;
    },
    change: async (sql, parameters) => (await query(`${sql} RETURNING 1`, parameters)).length,

    // Two round trips: one locks and reads, the other writes and commits. A workload update takes a third.
    commit: (ids, room, decide) =>
      usingWriter(async (send) => {
        refuseIfOutdated();
        const rows = await lockSessions(send, ids);
        const absent = ids.filter((id) => !rows.has(id));
        const evictedRows: Evicted[] = [];
        for (const [sql, total] of evictionsFor(absent, room)) {
          if (total > evictedRows.length)
            evictedRows.push(...(await send<Evicted>(sql, [ids, total - evictedRows.length])));
        }
        const evicted = evictedRows.map(({ id }) => id);
        const plan = decide(rows, evicted.length);
        const sendWorkloads = plan.workloads.size > 0 ? await lockWorkloads(send, plan) : undefined;
        const committed = Promise.all([
          ...sendWrites(send, plan, absent, evictedRows),
          sendWorkloads?.(),
          sendQueued(send, plan),
          ...sendRuns(send, [...plan.runs.values()].map(rowsOfRun)),
          send('COMMIT'),
        ]);
        // Announce after a failure too, because a commit whose answer was lost may have happened.
        await committed.finally(() => presence.announce([...evicted, ...plan.sessions.keys()]));
        for (const id of evicted) feed.committed(id, undefined);
        for (const [id, { after }] of plan.sessions) feed.committed(id, after?.session);
        return { plan, evicted: evicted.length };
      }),

    enqueueOnce: (key, { queue, queuedAt, bytes, body }) =>
      using(async (send) => {
        const values = [key, queuedAt, queue, bytes, body];
        const [, queued] = await Promise.all([send(BEGIN_DURABLE), send(ENQUEUE_ONCE, values), send('COMMIT')]);
        return queued.length > 0;
      }),

    // The lock belongs to the connection and not to a transaction, so that a slow backend cannot block vacuum.
    whileDraining: (queue, work) =>
      using(async (send) => {
        const [lock] = await send<{ granted: boolean }>(
          `SELECT pg_try_advisory_lock(${LOCKS.drain(queue)}) AS granted`,
        );
        if (!lock?.granted) return 0;
        // Closing the connection would free the lock too, but only some time after this returns.
        return work().finally(() => send(`SELECT pg_advisory_unlock(${LOCKS.drain(queue)})`));
      }),

    // Counted on demand, because rows of running totals would make all replicas' commits wait for each other.
    async tallies() {
      return (await query<{ gauge: string; sessions: number }>(TALLIES)).map((row) => [row.gauge, row.sessions]);
    },

    heartbeat: (now, missed) => confirmUsable().then(() => heartbeat(now, missed)),
    confirmUsable,
    leads: async () => !isOutdated && presence.leads(),
    isLost: () => false,
    async close() {
      await Promise.all([presence.close(), connections.close()]);
    },
  };
}
