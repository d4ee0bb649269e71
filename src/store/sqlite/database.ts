import { rowsOfRun } from '../../history/run-rows.js';
import { StoreUnavailable } from '../../model/errors.js';
import type { Gap } from '../../model/policy.js';
import { type FoundWorkload, NO_WORKLOAD, WORKLOAD_COLUMNS, WORKLOAD_FIELDS } from '../../workloads/rows.js';
import type { Database, QueuedItem, StoreOptions } from '../database.js';
import { FORGET_RULES_HASH, gapsAfter, isSetBack } from '../gaps.js';
import { READ_META } from '../meta.js';
import { createWatchers } from '../sessions/watchers.js';
import { createAside } from './aside.js';
import { createCheckpoints } from './checkpoints.js';
import { describeFault } from './faults.js';
import { IN_MEMORY, openFile } from './file.js';
import { putRun } from './runs.js';
import { createSessionTable } from './sessions.js';

const PUT_ITEM = 'INSERT INTO vitals_outbox VALUES ($1, $2, $3, $4, $5, $6)';
/** After the clock is set back, a relay's earlier entries must not seem later than its next ones. */
const MOVE_ENTRIES = "UPDATE vitals_outbox SET queued_at = queued_at - $1 WHERE queue = 'relay' OR queue LIKE 'held-%'";
const PUT_KEY = 'INSERT INTO vitals_forward_keys (key, seen_at) VALUES ($1, $2) ON CONFLICT DO NOTHING';

const GET_WORKLOAD = `SELECT ${WORKLOAD_COLUMNS} FROM vitals_workloads WHERE name = $1`;
const PUT_WORKLOAD = `REPLACE INTO vitals_workloads (name, ${WORKLOAD_FIELDS}) VALUES ($1, $2, $3, $4, $5, $6, $7)`;

export function openSqlite(
  { sqlite: path, keyFile }: { sqlite: string; keyFile?: string },
  { keyFingerprint, record, log }: StoreOptions,
): Database {
  const file = openFile(path, keyFingerprint, log, keyFile);
  const { query, text, run, transaction } = file.connection;
  const sessions = createSessionTable(file.connection);
  const checkpoints = path === IN_MEMORY ? undefined : createCheckpoints(path, file);
  const aside = path === IN_MEMORY ? undefined : createAside(path, file.connection);
  const watchers = createWatchers(log);
  // SQLite would reuse ids once the outbox is empty, and the search for lagging exports needs rising ids.
  let lastItemId = query<{ id: number | null }>('SELECT max(id) AS id FROM vitals_outbox')[0]?.id ?? 0;
  /** Whether events may have been refused since the last heartbeat. That is true at the start. */
  let interrupted = true;
  let closed = false;
  let lost: string | undefined;

  async function guarded<T>(work: () => T): Promise<T> {
    if (closed) throw new StoreUnavailable('the store is closed');
    if (lost) throw new StoreUnavailable(lost);
    checkpoints?.startIfDue();
    try {
      return work();
    } catch (error) {
      const fault = describeFault(error, path);
      if (!fault) throw error;
      if (!interrupted) log.error({}, fault);
      interrupted = true;
      // On a full disk, a checkpoint lets the log reuse the room that it already has.
      checkpoints?.start();
      throw new StoreUnavailable(fault);
    }
  }

  /** Checks that the files are still ours. Acknowledged writes use it, and so does the heartbeat of an idle sidecar. */
  function verified<T>(work: () => T): Promise<T> {
    const fault = closed ? undefined : file.fault();
    if (fault && !lost) log.error({}, fault);
    lost = fault;
    return guarded(work);
  }

  function putItem({ queue, session, queuedAt, bytes, body }: QueuedItem): void {
    run(PUT_ITEM, [++lastItemId, queue, session, queuedAt, bytes, body]);
  }

  function heartbeat(now: number, missed: boolean): Gap[] {
    const [last] = query<{ beat_at: number | null; gaps: string }>('SELECT beat_at, gaps FROM vitals_pulse');
    const beat = { now, previous: last?.beat_at ?? undefined, interrupted: interrupted || missed };
    const gaps = gapsAfter(last?.gaps ?? '[]', beat, record);
    if (isSetBack(beat)) {
      run(FORGET_RULES_HASH, []);
      run(MOVE_ENTRIES, [(beat.previous ?? now) - now]);
    }
    run('UPDATE vitals_pulse SET beat_at = $1, gaps = $2', [now, JSON.stringify(gaps)]);
    interrupted = false;
    return gaps;
  }

  return {
    identity: file.identity,
    shared: false,
    watchers,
    query: (sql, parameters) => guarded(() => query(sql, parameters)),
    queryAside: (sql, parameters) =>
      guarded(() => (aside ? aside.query(sql, parameters) : query(sql, parameters))) as Promise<never>,
    putRuns: (runs) =>
      verified(() =>
        transaction(() => {
          for (const rows of runs) putRun(file.connection, rows);
        }),
      ),
    text: (sql, parameters) => guarded(() => text(sql, parameters)),
    change: (sql, parameters) => guarded(() => run(sql, parameters)),

    commit: (ids, room, decide) =>
      verified(() => {
        const { plan, evicted, committed } = transaction(() => {
          const { rows, evict, write, committed } = sessions.load(ids);
          const evicted = evict(room);
          const plan = decide(rows, evicted.length);
          for (const [id, each] of plan.sessions) write(id, each);

          for (const update of plan.runs.values()) putRun(file.connection, rowsOfRun(update));
          for (const name of plan.workloads.keys()) {
            const [found = { name, ...NO_WORKLOAD }] = query<FoundWorkload>(GET_WORKLOAD, [name]);
            run(PUT_WORKLOAD, plan.fold(found));
          }
          for (const item of [...plan.spans, ...plan.queued]) putItem(item);
          return { plan, evicted, committed };
        });
        committed();
        for (const id of evicted) watchers.tell(id, undefined);
        for (const [id, { after }] of plan.sessions) watchers.tell(id, after?.session);
        return { plan, evicted: evicted.length };
      }),

    enqueueOnce: (key, item) =>
      verified(() =>
        transaction(() => {
          const isNew = run(PUT_KEY, [key, item.queuedAt]) > 0;
          if (isNew) putItem(item);
          return isNew;
        }),
      ),

    whileDraining: (_queue, work) => work(),
    tallies: () => guarded(() => [...sessions.tallies]),
    heartbeat: (now, missed) => verified(() => heartbeat(now, missed)),
    leads: async () => true,
    confirmUsable: () => guarded(() => void query(READ_META)),
    isLost: () => lost !== undefined,
    async close() {
      closed = true;
      await aside?.close();
      await checkpoints?.finish();
      file.close();
    },
  };
}
