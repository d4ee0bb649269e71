import { dropped } from '../../model/catalogue.js';
import type { SessionId } from '../../model/events.js';
import type { Labels } from '../../model/labels.js';
import type { Session } from '../../model/session.js';
import { FORGET_WORKLOADS } from '../../workloads/rows.js';
import type { Counts } from '../counts.js';
import type { Database, StoreOptions } from '../database.js';
import type { Outbox } from '../outbox.js';
import { type GroupWrites, planGroup, type Step, type Update } from './group.js';
import { detail, type ListQuery, list, listAs, pages } from './reading.js';
import { RUN_HEADROOM } from './room.js';
import { createSweeps } from './sweeps.js';
import { keptDetail, keptIds } from './timelines.js';
import type { Submit } from './write-queue.js';

export function createSessions(database: Database, submit: Submit, options: StoreOptions) {
  return {
    ...createSweeps(database, submit, options),
    /** Steps the sessions in one transaction. A new session past the cap is left out of the result, and counted. */
    update: (ids: readonly SessionId[], step: Step, hints?: Pick<Update, 'bulk' | 'registers'>) =>
      submit({ ids, step, ...hints }),
    list: (query: ListQuery) => list(database, query),
    listAs: <T>(query: ListQuery, shown: (session: Session) => T | undefined) => listAs(database, query, shown),
    pages: (query: ListQuery) => pages(database, query),
    detail: (id: SessionId) => detail(database, id, options.record),
    kept: (id: SessionId) => keptDetail(database, id),
    keptIds: (prefix: string, labels?: Labels) => keptIds(database, prefix, labels),
    watch: database.watchers.add,
  };
}

/** Returns the function that commits a group of updates in one transaction. */
export function createCommit(database: Database, counts: Counts, outbox: Outbox, options: Required<StoreOptions>) {
  const { maxSessions, retention, record, log, clock, notify } = options;

  function count(what: string, value: number): void {
    if (value > 0) record(dropped(what, value));
  }

  return async (updates: Update[]): Promise<GroupWrites> => {
    const ids = [...new Set(updates.flatMap((update) => update.ids))];
    const runs = new Set(updates.flatMap((update) => (update.registers ? update.ids : [])));
    const room = { free: maxSessions - counts.sessions, headroom: Math.floor(maxSessions * RUN_HEADROOM), runs };
    const { plan, evicted } = await database.commit(ids, room, (rows, freed) => {
      const plan = planGroup(updates, rows, { ...room, free: room.free + freed }, clock(), notify);
      if (retention.history === 0) plan.runs.clear();
      return plan;
    });

    counts.sessions += plan.growth - evicted;
    count('ended_session', evicted);
    count('session', plan.refusedSessions);
    count('evidence', plan.droppedEvidence);
    count('damaged_row', plan.damaged.length);
    for (const session of plan.damaged) log.error({ session }, 'a stored session was damaged, and is dropped');
    const items = [...plan.spans, ...plan.queued];
    for (const queue of new Set(items.map((item) => item.queue)))
      outbox.added(
        queue,
        items.filter((item) => item.queue === queue),
      );
    count('open_job', plan.droppedJobs);
    if (plan.workloads.size > 0) {
      await database.query(FORGET_WORKLOADS).then(
        (forgotten) => count('workload', forgotten.length),
        (err) => log.warn({ err }, 'could not trim the workloads'),
      );
    }
    return plan;
  };
}
