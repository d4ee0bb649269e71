import { parseOr, tryOr } from '../model/json.js';
import type { Workload, WorkloadUpdate } from '../model/runs.js';
import { MAX_WORKLOADS } from '../model/schedule.js';
import type { Sql } from '../model/sql.js';
import { asOf } from './rules.js';

const RANK_OF_SCHEDULED = Number.MAX_SAFE_INTEGER;

/** Deletes the workloads past the cap, those heard from longest ago first. A workload with a schedule always stays. */
export const FORGET_WORKLOADS = `
  DELETE FROM vitals_workloads WHERE name = ANY(ARRAY(
    SELECT name FROM vitals_workloads WHERE name = ANY(ARRAY(
      SELECT name FROM vitals_workloads ORDER BY rank DESC, name LIMIT ${MAX_WORKLOADS} OFFSET ${MAX_WORKLOADS}))
    AND rank < ${RANK_OF_SCHEDULED} FOR UPDATE SKIP LOCKED))
  RETURNING name`;
export const WORKLOAD_COLUMNS = 'name, completed_at, body';

/** `name` is JSON, which any database can hold as text. */
export interface FoundWorkload {
  name: string;
  completed_at: number;
  body: string;
}

/** A workload that cannot be read starts afresh, and its next run repairs it. */
function workloadOf({ completed_at, body }: FoundWorkload): Workload {
  const completedAt = completed_at || undefined;
  // At time zero the rules change nothing. They only throw if the record is damaged.
  return tryOr(() => asOf({ ...JSON.parse(body), completedAt }, 0)) ?? { completedAt };
}

export function foldWorkload(found: FoundWorkload, updates: WorkloadUpdate[], now: number) {
  const { completedAt = 0, ...workload } = updates.reduce((each, update) => update(each, now), workloadOf(found));
  const rank = workload.schedule ? RANK_OF_SCHEDULED : Math.floor(now);
  return [found.name, completedAt, rank, JSON.stringify(workload)];
}

export async function readWorkloads(database: Sql): Promise<Map<string, Workload>> {
  const rows = await database.query<FoundWorkload>(`SELECT ${WORKLOAD_COLUMNS} FROM vitals_workloads ORDER BY name`);
  const workloads = new Map<string, Workload>();
  for (const row of rows) {
    const name = parseOr<string>(row.name, (text) => typeof text === 'string');
    if (name !== undefined) workloads.set(name, workloadOf(row));
  }
  return workloads;
}
