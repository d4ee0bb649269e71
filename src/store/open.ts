import { dropped } from '../model/catalogue.js';
import { takeCensus } from './census.js';
import type { Database, QueuedItem } from './database.js';
import { type Plan, planGroup, type Update } from './group.js';
import { createHistory } from '../history/history.js';
import { createOutbox } from './outbox.js';
import { detail, list } from './reading.js';
import { settleRetention } from './retention.js';
import { RUN_HEADROOM } from './room.js';
import type { Store, StoreOptions } from './store.js';
import { summarize } from './summary.js';
import { createSweeps } from './sweeps.js';
import { FORGET_WORKLOADS, readWorkloads } from '../workloads/stored.js';
import { createWriteQueue } from './write-queue.js';

/** A recount reads every row. Between two, replicas can together pass a cap by what the others added. */
const RECOUNT_EVERY_MS = 10_000;

/** Rejects with a `UserError` for a database that is in use, corrupt, newer, unreachable or under another key. */
export async function openStore(given: StoreOptions): Promise<Store> {
  const options = { confirmedDeletions: [], ...given, clock: given.clock ?? Date.now };
  const { maxSessions, record, log, clock } = options;
  const database = await openDatabase(options);
  const confirmed = options.confirmedDeletions;
  const retention = await settleRetention(database, options.retention, { confirmed, now: clock(), log });
  const census = await takeCensus(database);
  const outbox = createOutbox(database, census, { ...options, retention });
  const writes = createWriteQueue(commit, record);
  let recountedAt = Number.NEGATIVE_INFINITY;

  function count(what: string, value: number): void {
    if (value > 0) record(dropped(what, value));
  }

  async function commit(updates: Update[]): Promise<Plan> {
    const ids = [...new Set(updates.flatMap((update) => update.ids))];
    const runs = new Set(updates.flatMap((update) => (update.registers ? update.ids : [])));
    const room = { free: maxSessions - census.sessions, headroom: Math.floor(maxSessions * RUN_HEADROOM), runs };
    const { plan, evicted } = await database.commit(ids, room, (rows, freed) => {
      const plan = planGroup(updates, rows, { ...room, free: room.free + freed }, clock());
      if (retention.history === 0) plan.runs.clear();
      plan.entries = entriesOf(plan);
      return plan;
    });
    census.sessions += plan.growth - evicted;
    count('ended_session', evicted);
    count('session', plan.refusedSessions);
    count('evidence', plan.droppedEvidence);
    count('damaged_row', plan.damaged.length);
    for (const session of plan.damaged) log.error({ session }, 'a stored session was damaged, and is dropped');
    if (plan.spans.length > 0) outbox.added('spans', plan.spans);
    if (plan.entries?.length) outbox.added('relay', plan.entries);
    if (plan.workloads.size > 0) {
      await database.query(FORGET_WORKLOADS).then(
        (forgotten) => count('workload', forgotten.length),
        (err) => log.warn({ err }, 'could not trim the workloads'),
      );
    }
    return plan;
  }

  return {
    ...database.identity,
    retention,
    update: (ids, step, options) => writes.submit({ ids, step, ...options }),
    ...createSweeps(database, writes.submit, options),
    enqueue: outbox.enqueue,
    drain: outbox.drain,
    expire: outbox.expire,
    async summary(limit) {
      // A trim under way would subtract from the new count again, and the recount may start another.
      await outbox.settled();
      await outbox.recount();
      await outbox.settled();
      return summarize(database, census, limit);
    },
    list: (query) => list(database, query),
    detail: (id) => detail(database, id, record),
    ...createHistory(database, options),
    workloads: () => readWorkloads(database),
    async updateWorkload(name, rule) {
      await writes.submit({ ids: [], workload: [name, rule] });
    },
    watch: database.watchers.add,
    async heartbeat(now, missed = false) {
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
    async close() {
      await writes.settled();
      await outbox.settled();
      await database.close();
    },
  };
}

function entriesOf({ results, now }: Plan): QueuedItem[] {
  const items: QueuedItem[] = [];
  for (const changes of results) {
    for (const { entry: body } of changes instanceof Error ? [] : changes.values())
      if (body) items.push({ queue: 'relay', session: null, queuedAt: now, bytes: Buffer.byteLength(body), body });
  }
  return items;
}

/** Only the chosen driver is loaded. */
async function openDatabase(options: StoreOptions): Promise<Database> {
  const { location } = options;
  if ('sqlite' in location) return (await import('./sqlite/database.js')).openSqlite(location, options);
  return (await import('./postgres/database.js')).openPostgres(location.postgres, options);
}
