// A workload is the jobs of one tenant that share a `workload` label.

import type { Context } from './context.js';
import type { SessionId } from './events.js';
import type { JobVerdict } from './jobs.js';
import type { Labels } from './labels.js';
import type { RunOutcome, RunView } from './runs.js';
import type { Schedule } from './schedule.js';
import type { State } from './states.js';

/** A workload's identity, as JSON, which any database can hold as text. */
export type WorkloadKey = string;

/** A tenant is the labels of a team's token. A token that is held to one workload shares its team's tenant. */
export function workloadKey(name: string, scope: Labels = {}): WorkloadKey {
  const tenant = Object.entries(scope).filter(([label]) => label !== 'workload');
  return JSON.stringify(tenant.length > 0 ? [name, Object.fromEntries(tenant.sort())] : name);
}

export function namesIn(key: WorkloadKey): { name: string; tenant: Labels } {
  const [name, tenant = {}] = [JSON.parse(key)].flat();
  return { name, tenant };
}

/** Such as `team=docs`. Empty for the whole fleet's. */
export const tenantText = (tenant: Labels) =>
  Object.entries(tenant)
    .map((pair) => pair.join('='))
    .join(',');

/** The first that holds applies. */
export const WORKLOAD_STATUSES = ['missed', 'failing', 'running', 'ok', 'unknown'] as const;
export type WorkloadStatus = (typeof WORKLOAD_STATUSES)[number];

export interface IncidentView {
  id: string;
  workload: string;
  tenant: Labels;
  since: string;
  /** The first cause. */
  state: State | 'missed';
  reason: string;
  /** The check that failed, or did not report. */
  check: string | null;
  /** `warning`: somebody chose to stop the job. */
  severity: 'critical' | 'warning';
  next_action: string;
  job: string | null;
  session_id: SessionId | null;
  /** For a missed run: when it was due. */
  due_at: string | null;
  owner: string | null;
  labels: Labels;
  context: Context;
  /** The session on the status page, or else the workload. */
  url: string;
}

export interface WorkloadView {
  name: string;
  /** Empty for a workload of the whole fleet. */
  tenant: Labels;
  status: WorkloadStatus;
  schedule: { cron: string; timezone: string; grace_ms: number; max_duration_ms: number | null } | null;
  next_due_at: string | null;
  /** When a job was due, if none has begun since. */
  overdue_since: string | null;
  failures_in_a_row: number;
  /** It stays until a job passes or somebody acknowledges it. */
  incident: IncidentView | null;
  /** The time of this view. As an acknowledgement's `until`, it covers what the view shows and nothing later. */
  as_of: string;
  /** Its last incident was acknowledged, and no job has passed since. */
  acknowledged: boolean;
  /** A job of it has had checks, so a job with none does not pass. */
  has_checks: boolean;
  /** The job that began last. Only `run`, `gate` and the Action report an end and an exit code. */
  last_job: { id: string; started_at: string; ended_at: string | null; exit_code: number | null } | null;
  /** The run that began last. */
  last_run: RunView | null;
}

export interface Cause {
  state: State | 'missed';
  reason: string;
  check?: string;
  session?: SessionId;
  dueAt?: number;
}

export interface Origin {
  owner?: string;
  labels: Labels;
  context: Context;
}

export interface JobRun extends Cause {
  session: SessionId;
  attempt: number;
  outcome: RunOutcome;
  heardAt: number;
  isAlive?: boolean;
}

export interface Job {
  id: string;
  startedAt: number;
  /** Its last sign of life. */
  heardAt: number;
  origin: Origin;
  /** The first is the one that began the job. */
  runs: JobRun[];
  /** Only its own verdict can pass it. */
  isWrapped?: boolean;
  leaseMs?: number;
  end?: JobVerdict & { at: number; heardAt: number; session?: SessionId };
  outcome: RunOutcome;
  /** Present while `outcome` is `trouble`. */
  trouble?: Trouble;
}

export interface Trouble extends Cause {
  at: number;
  acknowledged?: boolean;
}

export interface Incident extends Cause {
  id: string;
  openedAt: number;
  /** Whole seconds, which every backend compares exactly. It is always later than `clearedAtS`. */
  atS: number;
  job?: string;
  origin: Origin;
}

export interface Workload {
  format: 3;
  /** A schedule from the settings is removed when the settings no longer list it. */
  schedule?: Schedule & { fromSettings?: boolean };
  /** The first scheduled time for which no job has begun. */
  dueAt?: number;
  /** Nobody has acknowledged it, and no later job has passed. */
  miss?: Trouble;
  jobs: Job[];
  /** Failed jobs that did not fit in `jobs`. */
  forgottenFailures?: number;
  lastRun?: RunView;
  /** False if it had checks until it was declared anew or deleted. */
  hasChecks?: boolean;
  declaredAt?: number;
  /** When a job last passed, and the passing job that began last. */
  passed?: { at: number; job: string; beganAt: number };
  completedAt?: number;
  incident?: Incident;
  /** Incidents that were acknowledged. Their targets have yet to hear that they are resolved. */
  seen?: Incident[];
  clearedAtS?: number;
  acknowledged?: boolean;
  /** The record stays only so that its gauges can end its page. */
  deleted?: boolean;
  /** A job that was last heard from before this does not restore the workload. */
  deletedAt?: number;
  /** It is from a release with no tenants, and the engine has yet to give it one. `scope` is that of its declarer. */
  unplaced?: { scope?: Labels };
}

export interface IncidentNotice {
  event: 'opened' | 'acknowledged' | 'resolved';
  key: WorkloadKey;
  incident: Incident;
  at: number;
}

/** An update in progress. The rules alter `workload` in place, and the store commits it with the notices. */
export interface WorkloadStep {
  key: WorkloadKey;
  workload: Workload;
  now: number;
  notices: IncidentNotice[];
  droppedJobs: number;
}

export type WorkloadUpdate = (step: WorkloadStep) => void;

/** What the engine last read of the stored workloads. */
export interface Directory {
  /** Each workload's `hasChecks`, where that is known. */
  hasChecks: ReadonlyMap<WorkloadKey, boolean>;
  /** Every stored key. Present only while there is no room for another. */
  full?: ReadonlySet<WorkloadKey>;
}
