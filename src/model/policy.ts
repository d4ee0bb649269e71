import type { Context } from './context.js';
import type { Labels } from './labels.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** The evidence that a deployment declares that it sends. */
export const SOURCES = ['both', 'hooks', 'telemetry'] as const;
export type Sources = (typeof SOURCES)[number];

/** The limits that a registered run may override. A smaller value is stricter. */
export interface Limits {
  stallAfterMs: number;
  backgroundStallAfterMs: number;
  waitDeadlineMs: number;
  resultGraceMs: number;
  expireAfterMs: number;
  budgetUsd?: number;
}

export interface Policy extends Limits {
  attended: boolean;
  owner?: string;
  labels: Labels;
  /** Where the sidecar itself runs, unless it is a gateway. */
  context?: Context;
  sources: Sources;
  /** The senders are other machines. From here, their sleep looks like a stall. */
  gateway: boolean;
  /** Each session's state is passed on to a gateway. */
  relays?: boolean;
  /** False without a backend for traces, so that nothing is queued. */
  exportSpans: boolean;
  /** The same for logs. */
  exportRecords?: boolean;
  /** How long a run is kept after its session has expired. */
  historyMs: number;
  budgetEnforce: boolean;
  /** Registering a run needs a token that agents do not have. */
  hasOutcomeToken: boolean;
  loopRepeats: number;
  loopWindow: number;
  toolFailures: number;
  burnRateUsdPerMinute: number;
  burnWindowMs: number;
  cacheHitRatio: number;
  cacheHitAfterRequests: number;
}

export const DEFAULT_POLICY: Policy = {
  stallAfterMs: 15 * MINUTE_MS,
  backgroundStallAfterMs: 2 * HOUR_MS,
  waitDeadlineMs: 30 * MINUTE_MS,
  resultGraceMs: 2 * MINUTE_MS,
  expireAfterMs: 12 * HOUR_MS,
  attended: false,
  labels: {},
  sources: 'both',
  gateway: false,
  exportSpans: false,
  historyMs: 30 * 24 * HOUR_MS,
  budgetEnforce: false,
  hasOutcomeToken: false,
  loopRepeats: 3,
  loopWindow: 5,
  toolFailures: 5,
  burnRateUsdPerMinute: 2,
  burnWindowMs: 5 * MINUTE_MS,
  cacheHitRatio: 0.5,
  cacheHitAfterRequests: 10,
};

/** Longer than a step waits for its commit, or than replicas' clocks differ. Past it, the clock was set back. */
export const MAX_SKEW_MS = MINUTE_MS;

/** A period in which the sidecar was not listening. */
export interface Gap {
  from: number;
  to: number;
}
