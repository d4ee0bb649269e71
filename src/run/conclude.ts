// From the agent's end to the verdict, for `run`, `gate` and the Action alike.

import type { Api } from '../client/api.js';
import type { SessionDetailView, SessionView } from '../model/view.js';
import type { CheckResult } from './checks/check.js';
import type { Interruption } from './checks/interruption.js';
import { type Known, type Reporter, runChecks } from './checks/reporter.js';
import type { StopCause } from './exit-codes.js';
import type { GatePlan } from './plan.js';

export interface RunResult {
  interruption?: Interruption;
  stoppedOn?: StopCause;
  /** What the session was doing when the deadline or --stop-on ended it. */
  atEnd?: SessionView;
  agentExitCode?: number;
  results: CheckResult[];
  /** Empty unless the sidecar has told of them all. */
  sessions: Known[];
  faults: string[];
  /** Why the sessions' cost may be less than the job's. */
  costGaps: string[];
  /** What may have kept each source away. */
  advice?: Record<'hooks' | 'telemetry', string[]>;
  /** A shared sidecar was to hear of the run, and has not heard all of it. */
  isUnreported?: boolean;
}

export function costGapsOf(views: SessionDetailView[]): string[] {
  const gaps = views.flatMap(({ attempts }) => attempts.filter(({ cost_complete }) => !cost_complete));
  return [
    ...new Set(
      gaps.map(({ telemetry }) =>
        telemetry ? "some of a session's telemetry is missing" : 'a session sent no telemetry',
      ),
    ),
  ];
}

export async function conclude(
  { checks, workspace }: Pick<GatePlan, 'checks' | 'workspace'>,
  api: Api,
  reporter: Reporter,
  cancel: AbortSignal,
): Promise<RunResult> {
  const results = await runChecks(checks, workspace, cancel, reporter);
  const interruption: Interruption | undefined = cancel.reason;
  const exportFaults = reporter.fault() ? [] : await flushExports(api);
  const sessions = await reporter.sessions();
  if (sessions.length < reporter.count()) reporter.giveUp('the sidecar no longer knows a session of this job');
  const fault = reporter.fault();
  return {
    interruption,
    results,
    sessions: fault ? [] : sessions,
    costGaps: costGapsOf(sessions.map(({ view }) => view)),
    faults: [...(fault ? [fault] : []), ...exportFaults],
  };
}

/** The backend's trouble is told, and leaves the verdict alone. */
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
