// A job is one execution of a workload. `run`, `gate` and the Action report theirs, and any other run is a job by itself.

import type { Context } from './context.js';
import type { SessionId } from './events.js';
import type { Reason } from './states.js';
import { REASONS, SIGNALS, type State } from './states.js';

export const HEARTBEAT_MS = 15_000;
/** A job that has sent no heartbeat for this long may have gone. */
export const SILENT_MS = 3 * HEARTBEAT_MS;

/** Each is looked up, and gets every check's result. */
export const MAX_JOB_SESSIONS = 1000;

/** The ways for a job to fail that are no session's. */
export const OWN_REASONS = [
  'deadline',
  'no_work',
  'unfinished',
  'no_verdict',
  'no_gate',
  'cost_unknown',
  ...SIGNALS,
] as const;
export const JOB_REASONS = [...new Set([...Object.values(REASONS).flat(), ...OWN_REASONS])];
export type JobReason = Reason | (typeof OWN_REASONS)[number];

export interface JobVerdict {
  exitCode: number;
  state: State;
  reason: JobReason;
  /** The check that failed, or did not report. */
  check?: string;
}

/** A job's whole state, so that a lost or a repeated report is harmless. Its times are relative to its arrival. */
export interface JobReport {
  id: string;
  ageMs: number;
  context?: Context;
  /** How long it may go without a report. Absent for `gate`, which reports only the end. */
  leaseMs?: number;
  /** `session` is the one that the verdict rests on. */
  end?: JobVerdict & { agoMs: number; session?: SessionId };
}

/** The job of a run that nothing wrapped. */
export const ownJobId = (session: SessionId, attempt: number) => (attempt === 1 ? session : `${session}-${attempt}`);
