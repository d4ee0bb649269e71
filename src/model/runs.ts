// A run is an attempt as its users see it.

import type { Context } from './context.js';
import type { SessionId } from './events.js';
import type { JobReason } from './jobs.js';
import { ownJobId } from './jobs.js';
import type { Labels } from './labels.js';
import type { Ownership } from './ownership.js';
import type { Reason, Signal, State } from './states.js';
import { ATTENTION_STATES } from './states.js';
import type { BreakdownView, CheckView, EvidenceView, TokensView } from './view.js';
import type { WorkloadKey } from './workloads.js';

/**
 * `verified`: its checks passed. `unverified`: it finished with no check. `failed`: it needs attention, or its job
 * failed. `none`: it is still under way, or a person stopped it.
 */
export const RESULTS = ['verified', 'unverified', 'failed', 'none'] as const;
export type RunGrade = (typeof RESULTS)[number];

export function resultOfRun({
  state,
  reason,
  job_verdict,
}: Pick<RunView, 'state' | 'reason' | 'job_verdict'>): RunGrade {
  if (ATTENTION_STATES.includes(state) || job_verdict?.exit_code) return 'failed';
  return state === 'complete' ? 'verified' : reason === 'no_checks' ? 'unverified' : 'none';
}

export interface RunView {
  /** The session's hash. */
  id: SessionId;
  attempt: number;
  started_at: string;
  /** Null while its process runs. */
  ended_at: string | null;
  state: State;
  reason: Reason;
  result: RunGrade;
  /** Every signal that it raised, also those that cleared. */
  signals: Signal[];
  attended: boolean;
  owner: string | null;
  labels: Labels;
  /** The id of the job that it belongs to. */
  job: string;
  /** Null unless `run`, `gate` or the Action has ended its job. */
  job_verdict: { exit_code: number; state: State; reason: JobReason; check: string | null } | null;
  context: Context;
  claude_code_version: string | null;
  exit_code: number | null;
  checks: CheckView[];
  time_ms: BreakdownView['time_ms'];
  /** An MCP server that was down counts as one failure. */
  tools: { tool: string; calls: number; failures: number }[];
  /** For this attempt alone. The cost is null if no telemetry reported it. */
  usage: { cost_usd: number | null; cache_hit_ratio: number | null; tokens: TokensView };
}

export interface HistoryView {
  runs: RunView[];
  /** Present when there are more: pass it as `cursor`. */
  next_cursor?: string;
}

export interface RunGroupView {
  /** Null for the runs that have no such value, and for the total. */
  key: string | null;
  runs: number;
  states: Partial<Record<State, number>>;
  results: Record<RunGrade, number>;
  time_ms: BreakdownView['time_ms'];
  /** Of all tools, or with `by=tool` of that one. */
  tool_calls: number;
  tool_failures: number;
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

/** What runs can be filtered and summed up by, beside their labels. */
export const RUN_FIELDS = [
  'result',
  'state',
  'reason',
  'signal',
  'owner',
  'repository',
  'version',
  'model',
  'tool',
  'day',
] as const;

export interface RunFilter {
  states?: State[];
  whose?: Ownership;
  /** These two bound the run's start. */
  since?: number;
  until?: number;
  result?: RunGrade;
  reason?: string;
  signal?: Signal;
  repository?: string;
  version?: string;
  model?: string;
  tool?: string;
  job?: string;
  session?: SessionId;
}

/** One run with its timeline, which is empty once that has been deleted. */
export interface RunDetailView extends RunView {
  evidence: EvidenceView[];
  evidence_dropped: number;
}

/** A run as format 2 stored it. */
export type EarlierRun = Omit<RunView, 'result' | 'signals' | 'job' | 'job_verdict' | 'context' | 'time_ms' | 'tools'>;

export function upgradeRun(run: EarlierRun): RunView {
  const added = { job: ownJobId(run.id, run.attempt), job_verdict: null, context: {}, signals: [], tools: [] };
  return { ...run, ...added, result: resultOfRun({ ...run, ...added }), time_ms: { model: 0, tool: 0, human_wait: 0 } };
}
