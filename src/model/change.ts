import type { Measurement } from './catalogue.js';
import type { Event, SessionId } from './events.js';
import type { SpanItem } from './outbox.js';
import type { Gap, Policy } from './policy.js';
import type { RunNews, RunView, WorkloadUpdate } from './runs.js';
import type { Session } from './session.js';
import type { Evidence } from './view.js';

export interface StepContext {
  now: number;
  policy: Policy;
  gaps: readonly Gap[];
}

/** All that one step decided. The store commits it as a whole. */
export interface Change {
  /** Absent when the session has expired, or never existed: the store forgets it and its evidence. */
  session?: Session;
  /** When the session next needs a step with no events. */
  dueAt: number;
  evidence: Evidence[];
  outbox: SpanItem[];
  /** On a relay: what the gateway is to hear of this step, as JSON. */
  entry?: string;
  /** To be recorded after the commit. */
  measurements: Measurement[];
  /** For the history and the workloads, in order. */
  runs: RunNews[];
  /** Added by the engine, which applies the workload rules to `runs`. */
  workloads?: [name: string, update: WorkloadUpdate][];
  /** Each run is here once in its life. */
  finishedRuns: RunView[];
  /** The budget breaker tripped: the hook's reply must deny the tool and stop the agent. */
  denial?: { costUsd: number; budgetUsd: number };
}

export type StepFunction = (
  id: SessionId,
  stored: Session | undefined,
  events: readonly Event[],
  context: StepContext,
) => Change;

export function noChange(dueAt: number): Change {
  return { dueAt, evidence: [], outbox: [], measurements: [], runs: [], finishedRuns: [] };
}
