// Runs the checks and fetches the verdict, for `run`, `gate` and the Action.

import type { Api } from '../client/api.js';
import type { AttemptView, SessionDetailView, SessionView } from '../model/view.js';
import type { CheckResult } from './checks/check.js';
import type { Interruption } from './checks/interruption.js';
import { type KnownSession, type Reporter, runChecks } from './checks/reporter.js';
import type { StopReason } from './ci-timeouts.js';
import { reasonOfStop } from './ci-timeouts.js';
import type { StopTrigger } from './exit-codes.js';
import { judge, raisedSignals, worstOf } from './exit-codes.js';
import type { GatePlan } from './plan.js';
import { causesIn, hasBudget } from './plan.js';

export interface RunResult {
  /** The id under which the job was reported. */
  job?: string;
  interruption?: Interruption;
  stopReason?: StopReason;
  stoppedOn?: StopTrigger;
  /** What the session was doing when the deadline or --stop-on ended it. */
  atEnd?: SessionView;
  agentExitCode?: number;
  results: CheckResult[];
  /** Empty unless the sidecar knows all of them. */
  sessions: KnownSession[];
  faults: string[];
  /** Why the sessions' cost may be less than the job's. */
  costGaps: string[];
  /** The likely causes for each source's absence. */
  advice?: Record<'hooks' | 'telemetry', string[]>;
  /** A shared sidecar should have received the run, and has not received all of it. */
  isUnreported?: boolean;
}

export function costGapsOf(views: SessionDetailView[]): string[] {
  const gaps = views.flatMap(({ attempts }) => attempts.filter(({ cost_complete }) => !cost_complete));
  function causeOf({ plugin, telemetry }: AttemptView): string {
    if (plugin) return "some of a session's reports are missing";
    return telemetry ? "some of a session's telemetry is missing" : 'a session sent no telemetry';
  }
  return [...new Set(gaps.map(causeOf))];
}

export async function conclude(plan: GatePlan, reporter: Reporter, cancel: AbortSignal): Promise<RunResult> {
  const results = await runChecks(plan.checks, plan.workspace, cancel, reporter);
  const interruption: Interruption | undefined = cancel.reason;

  const sessions = await reporter.sessions();
  if (sessions.length < reporter.count()) reporter.giveUp('the sidecar no longer knows a session of this job');
  const fault = reporter.fault();
  return {
    interruption,
    stopReason: interruption && (await reasonOfStop(interruption)),
    results,
    sessions: fault ? [] : sessions,
    costGaps: costGapsOf(sessions.map(({ view }) => view)),
    faults: fault ? [fault] : [],
  };
}

export function judgeResult(plan: GatePlan, result: RunResult) {
  const { options, budgetUsd } = plan;
  const worst = worstOf(result.sessions, result.agentExitCode);
  const raised = raisedSignals(
    result.sessions.map(({ view }) => view),
    budgetUsd,
  );
  // A run fails even if the agent ends before --stop-on sees the signal.
  const asked = [...causesIn(options), ...(hasBudget(plan) ? ['over_budget'] : [])];
  const tripped = raised.filter((signal) => asked.includes(signal));
  const unseenCost = hasBudget(plan) ? result.costGaps : [];
  const judgement = judge({
    ...result,
    session: worst?.view,
    tripped,
    unseenCost,
    requireChecks: options.requireChecks,
  });
  return { ...judgement, worst, raised, asked };
}

/** Returns the backend's failures as messages. They do not change the verdict. */
export async function flushExports(api: Api): Promise<string[]> {
  try {
    await api.flush();
    const statuses = Object.entries((await api.info()).export);
    return statuses.flatMap(([signal, { failing, last_error }]) =>
      failing ? [`the backend has not taken the ${signal} (${failing}). ${last_error?.advice ?? ''}`] : [],
    );
  } catch (error) {
    return [`the exports were not flushed: ${(error as Error).message}`];
  }
}
