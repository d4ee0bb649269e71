import { upgradeHistory } from '../history/format-2.js';
import { createHistory } from '../history/history.js';
import type { Gap } from '../model/policy.js';
import type { Summary } from '../model/summary.js';
import type { WorkloadKey, WorkloadUpdate } from '../model/workloads.js';
import { createWorkloadReader } from '../workloads/rows.js';
import { readCounts } from './counts.js';
import type { Database, StoreOptions } from './database.js';
import { createOutbox } from './outbox.js';
import { settleRetention } from './retention.js';
import { createCommit, createSessions } from './sessions/sessions.js';
import { createWriteQueue } from './sessions/write-queue.js';
import { summarize } from './summary.js';

/** A recount reads every row. Between recounts, replicas together can exceed a cap. */
const RECOUNT_EVERY_MS = 10_000;

/** Each write is atomic and resolves after its commit. A method rejects with `StoreUnavailable` during an outage. */
export type Store = Awaited<ReturnType<typeof openStore>>;

/** Rejects with a `UserError` if the database is in use, corrupt, newer, unreachable or under another hash key. */
export async function openStore({
  clock = Date.now,
  confirmedDeletions = [],
  notify = () => [],
  ...given
}: StoreOptions) {
  const { record, log } = given;
  const database = await openDatabase(given);
  await upgradeHistory(database, database.putRuns, record);
  const retention = await settleRetention(database, given.retention, { confirmedDeletions, now: clock(), log });
  const options = { ...given, clock, confirmedDeletions, notify, retention };
  const counts = await readCounts(database);
  const outbox = createOutbox(database, counts, options);
  const writes = createWriteQueue(createCommit(database, counts, outbox, options), record, outbox.hasBacklog);
  let recountedAt = Number.NEGATIVE_INFINITY;

  return {
    ...database.identity,
    /** The limits in force. */
    retention,
    sessions: createSessions(database, writes.submit, options),
    outbox,
    /** What a relay knows of its gateway. Only SQLite has it. */
    relayBinding: {
      read: async () => (await database.text('SELECT relay FROM vitals_pulse', [])) ?? '',
      write: (json: string) => database.change('UPDATE vitals_pulse SET relay = $1', [json]),
    },
    history: createHistory(database, record),
    workloads: {
      ...createWorkloadReader(database),
      /** In one transaction. */
      update: (...workloads: [WorkloadKey, WorkloadUpdate][]) => writes.submit({ ids: [], workloads }),
    },
    async summary(limit: number): Promise<Summary> {
      // A running trim would subtract from the new count a second time, and the recount may start another trim.
      await outbox.settled();
      await outbox.recount();
      await outbox.settled();
      return summarize(database, counts, limit);
    },
    /** Records that we are up. Returns the recent gaps, in which no replica was up or we `missed` events. */
    async heartbeat(now: number, missed = false): Promise<Gap[]> {
      const gaps = await database.heartbeat(now, missed);
      if (Math.abs(now - recountedAt) >= RECOUNT_EVERY_MS) {
        recountedAt = now;
        await outbox.recount();
      }
      return gaps;
    },
    confirmUsable: database.confirmUsable,
    leads: database.leads,
    isLost: database.isLost,
    async close(): Promise<void> {
      await writes.settled();
      await outbox.settled();
      await database.close();
    },
  };
}

async function openDatabase(options: StoreOptions): Promise<Database> {
  const { location } = options;
  if ('sqlite' in location) return (await import('./sqlite/database.js')).openSqlite(location, options);
  return (await import('./postgres/database.js')).openPostgres(location.postgres, options);
}
