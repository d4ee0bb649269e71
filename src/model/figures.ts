// Figures that the command line and the page both derive from the API's views.

import type { RunGroupView, RunView, WorkloadView } from './runs.js';
import { ATTENTION_STATES } from './states.js';
import type { CheckView } from './view.js';

export function durationOf({ started_at, ended_at }: RunView): number | null {
  return ended_at === null ? null : Date.parse(ended_at) - Date.parse(started_at);
}

export function causeOf({ state, reason }: NonNullable<WorkloadView['incident']>): string {
  return state === reason ? state : `${state} (${reason})`;
}

/** Of the runs with a result, the share that needed no attention. Null if no run has a result. */
export function successOf({ states }: RunGroupView): number | null {
  const good = (states.complete ?? 0) + (states.outcome_unknown ?? 0);
  const bad = ATTENTION_STATES.reduce((sum, state) => sum + (states[state] ?? 0), 0);
  return good + bad > 0 ? good / (good + bad) : null;
}

/** Only telemetry reports cost and tokens. Undefined until it has reported either. */
export function knownCost(usage: { cost_usd: number; cache_hit_ratio: number | null }): number | undefined {
  return usage.cost_usd > 0 || usage.cache_hit_ratio !== null ? usage.cost_usd : undefined;
}

export const isUnreported = ({ status }: CheckView) => status === 'no_result' || status === 'void';
