import type { Measurement } from './catalogue.js';
import type { Event, SessionId } from './events.js';
import type { JobReport } from './jobs.js';
import type { HealthRecord, SpanItem, UnplacedSpan } from './outbox.js';
import type { Gap, Policy } from './policy.js';
import type { RelayContext } from './relay.js';
import type { RunUpdate, RunView } from './runs.js';
import type { Session } from './session.js';
import type { Evidence } from './view.js';
import type { Directory, Origin, WorkloadKey, WorkloadUpdate } from './workloads.js';

export interface StepContext {
  now: number;
  policy: Policy;
  gaps: readonly Gap[];
  workloads?: Directory;
  relay?: RelayContext;
}

/** The result of one step. The store commits it as a whole. */
export interface Change {
  /** Absent when the session has expired, or never existed: the store forgets it and its evidence. */
  session?: Session;
  /** When the session next needs a step with no events. */
  dueAt: number;
  evidence: Evidence[];
  outbox: SpanItem[];
  records: HealthRecord[];
  /** On a relay: the spans of the step's work, before they have their ids. */
  work?: UnplacedSpan[];
  /** On a relay: the session after each conclusion that the step drew on its way. */
  stages?: Session[];
  /** On a relay: the step's entries for the gateway, as JSON. */
  entries?: { subject: string; json: string }[];
  /** To be recorded after the commit. */
  measurements: Measurement[];
  /** The runs whose row has changed, in order. */
  runs: RunUpdate[];
  /** The session's job has ended. */
  endedJob?: { workload: WorkloadKey; report: JobReport; origin: Origin; at: number };
  /** Added by the engine, which applies the workload rules to `runs` and `endedJob`. */
  workloads?: [WorkloadKey, WorkloadUpdate][];
  finishedRuns: RunView[];
  /** The budget breaker tripped: the hook's reply must deny the tool and stop the agent. */
  denial?: { costUsd: number; budgetUsd: number };
  /** For the reply to the plugin: what its process may cost before the breaker trips. */
  limitUsd?: number;
}

export type StepFunction = (
  id: SessionId,
  stored: Session | undefined,
  events: readonly Event[],
  context: StepContext,
) => Change;

export function noChange(dueAt: number): Change {
  return { dueAt, evidence: [], outbox: [], records: [], measurements: [], runs: [], finishedRuns: [] };
}
