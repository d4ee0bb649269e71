// A run is an attempt as its users see it, and a workload is the runs that share a `workload` label.

import type { SessionId } from './events.js';
import type { Labels } from './labels.js';
import type { Ownership } from './ownership.js';
import type { Schedule } from './schedule.js';
import type { Reason, State } from './states.js';
import type { CheckView, TokensView } from './view.js';

export interface RunView {
  /** The session's hash. */
  id: SessionId;
  attempt: number;
  started_at: string;
  /** Null while its process runs. */
  ended_at: string | null;
  state: State;
  reason: Reason;
  attended: boolean;
  owner: string | null;
  labels: Labels;
  claude_code_version: string | null;
  exit_code: number | null;
  checks: CheckView[];
  /** For this attempt alone. The cost is null if no telemetry reported it. */
  usage: { cost_usd: number | null; cache_hit_ratio: number | null; tokens: TokensView };
}

export interface HistoryView {
  runs: RunView[];
  /** Present when there are more: pass it as `cursor`. */
  next_cursor?: string;
}

export interface RunGroupView {
  /** Null for the runs that have no such label, owner, version or model, and for the total. */
  key: string | null;
  runs: number;
  states: Partial<Record<State, number>>;
  /** Of the runs whose cost is known. Null if none is. */
  cost_usd: number | null;
  /** How many runs have no known cost. */
  unknown_cost: number;
  /** Of the runs that have ended. */
  duration_ms: { p50: number | null; p95: number | null };
}

/** The first that holds applies. */
export const WORKLOAD_STATUSES = ['missed', 'failing', 'running', 'ok', 'unknown'] as const;
export type WorkloadStatus = (typeof WORKLOAD_STATUSES)[number];

export interface WorkloadView {
  name: string;
  status: WorkloadStatus;
  schedule: { cron: string; timezone: string; grace_ms: number; max_duration_ms: number | null } | null;
  next_due_at: string | null;
  /** When a run was due, if none has begun since. */
  overdue_since: string | null;
  failures_in_a_row: number;
  /** The first cause. It stays until a run passes or somebody acknowledges it. */
  incident: { since: string; state: State | 'missed'; reason: string; session_id: SessionId | null } | null;
  /** Its last incident was acknowledged, and no run has passed since. */
  acknowledged: boolean;
  /** The run that began last. */
  last_run: RunView | null;
}

/** What a run means for its workload. An `inconclusive` run has ended with neither a pass nor trouble. */
export type RunOutcome = 'running' | 'passed' | 'trouble' | 'inconclusive';

/** A run whose row a step has changed. */
export interface RunUpdate {
  run: RunView;
  costByModel: Record<string, number>;
  outcome: RunOutcome;
  /** Its last sign of life. */
  heardAt: number;
  /** The labels of the tokens that sent it. */
  scope?: Labels;
  /** A demo run has no row in the history. When it expires, its workload is deleted too. */
  demo?: 'live' | 'expired';
}

/** A run that is running or in trouble, and was heard from after its workload last passed. */
export interface OpenRun extends Pick<RunView, 'id' | 'attempt' | 'state'> {
  bearing: RunOutcome;
  heardAt: number;
  startedAt: number;
  acknowledged?: boolean;
}

export interface Workload {
  /** A schedule from the settings is removed when the settings no longer list it. */
  schedule?: Schedule & { fromSettings?: boolean };
  /** The first scheduled time for which no run has begun. */
  dueAt?: number;
  marks?: OpenRun[];
  lastRun?: RunView;
  /** The labels of the token that declared it. */
  scope?: Labels;
  failures?: number;
  passedAt?: number;
  completedAt?: number;
  /** Both times are whole seconds, which every backend compares exactly. An open incident is always the later. */
  incident?: { atS: number; state: State | 'missed'; reason: string; id?: SessionId; whose?: Ownership };
  clearedAtS?: number;
  acknowledged?: boolean;
  /** The record stays only so that its gauges can end its page. */
  deleted?: boolean;
  /** A run that was last heard from before this does not restore the workload. */
  deletedAt?: number;
}

/** Returns the workload to store. It may alter its argument. */
export type WorkloadUpdate = (workload: Workload, now: number) => Workload;

export interface RunFilter {
  states?: State[];
  whose?: Ownership;
  /** These two bound the run's start. */
  since?: number;
  until?: number;
  version?: string;
}
