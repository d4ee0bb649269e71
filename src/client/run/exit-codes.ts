import type { State } from '../../model/states.js';
import type { SessionView } from '../../model/view.js';
import { type CheckResult, exitCodeOfSignal, hasFailed } from '../checks/check.js';
import type { Interruption } from '../checks/interruption.js';

/** They start at 10, clear of a crash (1) and a usage error (2), which also makes Claude Code heed a hook. */
export const EXIT_CODES = {
  complete: 0,
  outcome_missing: 10,
  failed: 11,
  outcome_unknown: 12,
  stalled: 13,
  waiting_human: 14,
  waiting_background: 15,
  working: 16,
  uncertain: 17,
  idle: 18,
  agent_failed: 20,
  no_verdict: 21,
  /** As timeout(1) has it. */
  deadline: 124,
} as const satisfies Record<State, number> & Record<string, number>;

export interface Ending {
  interruption?: Interruption;
  agentExitCode: number;
  results: CheckResult[];
  /** Absent when the sidecar was lost. */
  session?: Pick<SessionView, 'state' | 'reason'>;
  requireChecks?: boolean;
}

export function exitCodeOfInterruption(interruption: Interruption): number {
  return interruption === 'deadline' ? EXIT_CODES.deadline : exitCodeOfSignal(interruption);
}

/** The first rule that holds decides, and `why` is for the person. */
export function judge(ending: Ending): { exitCode: number; why: string } {
  const { interruption, agentExitCode, results, session, requireChecks } = ending;
  if (interruption) {
    const why = interruption === 'deadline' ? 'the deadline passed' : `interrupted by ${interruption}`;
    return { exitCode: exitCodeOfInterruption(interruption), why };
  }
  if (!session) return { exitCode: EXIT_CODES.no_verdict, why: 'the sidecar gave no verdict' };

  const unchecked = session.reason === 'no_checks';
  const isOwnFailure = session.reason === 'agent_failed' && agentExitCode !== 0;
  if (session.state !== 'complete' && !unchecked && !isOwnFailure) {
    return { exitCode: EXIT_CODES[session.state], why: `the verdict is ${session.state}` };
  }
  // What this process saw for itself outranks anything that others have told the sidecar.
  if (results.some(hasFailed)) return { exitCode: EXIT_CODES.outcome_missing, why: 'a check failed' };
  if (agentExitCode !== 0) return { exitCode: EXIT_CODES.agent_failed, why: `the agent exited with ${agentExitCode}` };
  if (!unchecked) return { exitCode: 0, why: 'every check passed' };
  if (requireChecks)
    return { exitCode: EXIT_CODES.outcome_unknown, why: '--require-checks, and no check was declared' };
  return { exitCode: 0, why: 'no check was declared, so nothing shows that the work was done' };
}
