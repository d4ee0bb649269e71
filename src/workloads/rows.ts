import { tryOr } from '../model/json.js';
import { MAX_WORKLOADS } from '../model/schedule.js';
import type { Sql } from '../model/sql.js';
import type { Directory, Workload, WorkloadKey, WorkloadStep, WorkloadUpdate } from '../model/workloads.js';
import { namesIn } from '../model/workloads.js';
import { newWorkload } from './commands.js';
import { upgradeWorkload, type WorkloadV2 } from './format-2.js';
import { unclearedJobs } from './jobs.js';
import { nextDeadlineOf, settleWorkload, statusOf } from './settle.js';
import { workloadView } from './view.js';

/** The rank of a workload with a schedule, an open incident or an open job. No cap evicts it. */
const RANK_OF_KEPT = Number.MAX_SAFE_INTEGER;
/** Past this many in all, new names share one workload. */
const MAX_ROWS = 5 * MAX_WORKLOADS;

/** Of the other workloads, deletes those past the cap, the one heard from longest ago first. */
export const FORGET_WORKLOADS = `
  DELETE FROM vitals_workloads WHERE name = ANY(ARRAY(
    SELECT name FROM vitals_workloads WHERE name = ANY(ARRAY(
      SELECT name FROM vitals_workloads WHERE rank < ${RANK_OF_KEPT}
      ORDER BY rank DESC, name LIMIT ${MAX_WORKLOADS} OFFSET ${MAX_WORKLOADS}))
    AND rank < ${RANK_OF_KEPT} FOR UPDATE SKIP LOCKED))
  RETURNING name`;
const CHECKED = 'SELECT name, has_checks FROM vitals_workloads WHERE has_checks <> 0';

export const WORKLOAD_COLUMNS = 'name, completed_at, changes, body';
export const WORKLOAD_FIELDS = 'completed_at, rank, wake_at, has_checks, changes, body';

/** `name` is the key. `changes` counts the changes of its status, its incident and `has_checks`. */
export interface FoundWorkload {
  name: WorkloadKey;
  completed_at: number;
  changes: number;
  body: string;
}

/** The key, and then `WORKLOAD_FIELDS`. */
export type WorkloadRow = [WorkloadKey, ...(string | number)[]];

export const NO_WORKLOAD = { completed_at: 0, changes: 0, body: '' };

/** A workload that cannot be read starts afresh, and its next job repairs it. */
function workloadOf({ name: key, completed_at, body }: FoundWorkload): Workload {
  const sound = tryOr(() => {
    const stored: Workload | WorkloadV2 = JSON.parse(body);
    const workload = stored.format ? stored : upgradeWorkload(key, stored);
    // These throw if the record is damaged.
    workloadView(key, { ...workload, dueAt: undefined }, 0, '');
    nextDeadlineOf(workload, 0);
    return workload;
  });
  return { ...(sound ?? newWorkload()), completedAt: completed_at || undefined };
}

const shownOf = (workload: Workload, now: number) =>
  [statusOf(workload, now), workload.incident?.id, workload.hasChecks, workload.clearedAtS, workload.deleted].join();

export function foldWorkload(found: FoundWorkload, updates: WorkloadUpdate[], now: number) {
  const step: WorkloadStep = { key: found.name, workload: workloadOf(found), now, notices: [], droppedJobs: 0 };
  const shown = shownOf(step.workload, now);
  for (const update of updates) {
    update(step);
    settleWorkload(step);
  }
  const { completedAt = 0, ...workload } = step.workload;
  const isOpen = unclearedJobs(workload, now).some(({ outcome }) => outcome === 'running');
  const rank = workload.schedule || workload.incident || isOpen ? RANK_OF_KEPT : Math.floor(now);
  const changes = found.changes + Number(!found.body || shownOf(step.workload, now) !== shown);
  const hasChecks = workload.hasChecks === undefined ? 0 : workload.hasChecks ? 1 : -1;
  const fields = [completedAt, rank, nextDeadlineOf(workload, now), hasChecks, changes];
  const row: WorkloadRow = [found.name, ...fields, JSON.stringify(workload)];
  return { row, notices: step.notices, droppedJobs: step.droppedJobs };
}

export function createWorkloadReader(database: Sql) {
  async function select(condition: string, parameters: string[] = []): Promise<Map<WorkloadKey, Workload>> {
    const sql = `SELECT ${WORKLOAD_COLUMNS} FROM vitals_workloads ${condition} ORDER BY name`;
    const rows = await database.query<FoundWorkload>(sql, parameters);
    const hasName = (row: FoundWorkload) => typeof tryOr(() => namesIn(row.name).name) === 'string';
    return new Map(rows.filter(hasName).map((row) => [row.name, workloadOf(row)]));
  }
  async function keys(condition: string, parameters: number[] = []): Promise<WorkloadKey[]> {
    const rows = await database.query<{ name: WorkloadKey }>(
      `SELECT name FROM vitals_workloads ${condition}`,
      parameters,
    );
    return rows.map(({ name }) => name);
  }
  return {
    all: () => select(''),
    one: async (key: WorkloadKey) => (await select('WHERE name = $1', [key])).get(key),
    due: (now: number, limit: number) => keys('WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2', [now, limit]),
    /** `version` differs whenever a workload's status, incident or checks have changed. */
    async tally(): Promise<{ count: number; version: number }> {
      const sql = 'SELECT count(*) AS count, coalesce(sum(changes), 0) AS version FROM vitals_workloads';
      return (await database.query<{ count: number; version: number }>(sql))[0] ?? { count: 0, version: 0 };
    },
    directory: async (count: number): Promise<Directory> => ({
      hasChecks: new Map(
        (await database.query<{ name: WorkloadKey; has_checks: number }>(CHECKED)).map((row) => [
          row.name,
          row.has_checks > 0,
        ]),
      ),
      full: count >= MAX_ROWS ? new Set(await keys('')) : undefined,
    }),
  };
}
