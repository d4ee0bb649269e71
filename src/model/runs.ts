// A run is an attempt as its users see it.

import type { Context } from './context.js';
import type { SessionId } from './events.js';
import type { Labels } from './labels.js';
import type { Ownership } from './ownership.js';
import type { Reason, State } from './states.js';
import type { CheckView, TokensView } from './view.js';
import type { WorkloadKey } from './workloads.js';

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
  /** The id of the job that it belongs to. */
  job: string;
  context: Context;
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

/** What a run means for its job. An `inconclusive` run has ended with neither a pass nor trouble. */
export type RunOutcome = 'running' | 'passed' | 'trouble' | 'inconclusive';

/** A run whose row a step has changed. */
export interface RunUpdate {
  run: RunView;
  costByModel: Record<string, number>;
  outcome: RunOutcome;
  /** Its last sign of life. */
  heardAt: number;
  /** Absent without a `workload` label. */
  workload?: WorkloadKey;
  /** The workload that it was in before its labels or its tenant became known. */
  movedFrom?: WorkloadKey;
  /** `run`, `gate` or the Action gives its job's verdict. */
  isWrapped?: boolean;
  /** The session that started its process. */
  parent?: SessionId;
  /** Its plugin shows that the process lives, however silent it is. */
  isAlive?: boolean;
  /** A demo run has no row in the history. When it expires, its workload is deleted too. */
  demo?: 'live' | 'expired';
}

export interface RunFilter {
  states?: State[];
  whose?: Ownership;
  /** These two bound the run's start. */
  since?: number;
  until?: number;
  version?: string;
}
