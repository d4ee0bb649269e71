// From the agent's end to the verdict, for `run`, `gate` and the Action alike.
import type { SessionView } from '../../model/view.js';
import type { Api } from '../api.js';
import type { CheckResult } from '../checks/check.js';
import type { Interruption } from '../checks/interruption.js';
import { type Known, type Reporter, runChecks } from '../checks/reporter.js';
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
}

export async function conclude(
  { checks, workspace }: Pick<GatePlan, 'checks' | 'workspace'>,
  api: Api,
  reporter: Reporter,
  cancel: AbortSignal,
): Promise<RunResult> {
  const results = await runChecks(checks, workspace, cancel, reporter);
  const interruption: Interruption | undefined = cancel.reason;
  const exportFaults = reporter.fault() ? [] : await flush(api);
  const sessions = await reporter.sessions();
  if (sessions.length < reporter.count()) reporter.giveUp('the sidecar no longer knows a session of this job');
  const fault = reporter.fault();
  return {
    interruption,
    results,
    sessions: fault ? [] : sessions,
    faults: [...(fault ? [fault] : []), ...exportFaults],
  };
}

/** The backend's trouble is told, and leaves the verdict alone. */
async function flush(api: Api): Promise<string[]> {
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
