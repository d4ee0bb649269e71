import { exitCodeOfSignal } from '../local/process-group.js';
import { type Signal, STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionDetailView, SessionView } from '../model/view.js';
import { type CheckResult, hasFailed } from './checks/check.js';
import type { Interruption } from './checks/interruption.js';

/** The codes start at 10, clear of a crash (1) and a usage error (2). Claude Code also treats 2 as a hook's veto. */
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
  signal: 19,
  agent_failed: 20,
  no_verdict: 21,
  cost_unknown: 22,
  /** The same as timeout(1). */
  deadline: 124,
} as const satisfies Record<State, number> & Record<string, number>;

export type StopTrigger = 'stalled' | Signal;
type StateAndReason = Pick<SessionView, 'state' | 'reason'>;

export interface RunEnding {
  interruption?: Interruption;
  /** The cause in --stop-on for which the agent was ended. */
  stoppedOn?: StopTrigger;
  /** Absent if nobody reported it. */
  agentExitCode?: number;
  results: CheckResult[];
  /** The job's worst session. Absent if the sidecar was lost or does not know it. */
  session?: StateAndReason;
  /** The signals that were raised and that fail the job. */
  tripped?: Signal[];
  requireChecks?: boolean;
  /** Why some of the cost is unknown, in a job that has a budget. */
  unseenCost?: string[];
}

export function exitCodeOfInterruption(interruption: Interruption): number {
  return interruption === 'deadline' ? EXIT_CODES.deadline : exitCodeOfSignal(interruption);
}

export const totalCost = (views: SessionView[]) => views.reduce((sum, { usage }) => sum + usage.cost_usd, 0);

/** The sidecar checks each session against the budget. This also checks their sum. */
export function raisedSignals(views: SessionDetailView[], budgetUsd = Infinity): Signal[] {
  const raised = views.flatMap(({ signals_raised }) => signals_raised);
  return [...new Set<Signal>([...raised, ...(totalCost(views) > budgetUsd ? (['over_budget'] as const) : [])])];
}

/** Whether the verdict alone fails the job. The agent's own exit status has a separate code. */
export function fails({ state, reason }: StateAndReason, agentExitCode = 0): boolean {
  return state !== 'complete' && reason !== 'no_checks' && !(reason === 'agent_failed' && agentExitCode !== 0);
}

/** Of equally bad sessions, the last. */
export function worstOf<T extends { view: StateAndReason }>(sessions: T[], agentExitCode?: number): T | undefined {
  const failing = sessions.filter(({ view }) => fails(view, agentExitCode));
  const unverified = sessions.filter(({ view }) => view.state !== 'complete');
  const urgency = ({ view }: T) => STATES_BY_URGENCY.indexOf(view.state);
  const worst = [failing, unverified].find((some) => some.length > 0) ?? sessions;
  return worst.toSorted((a, b) => urgency(b) - urgency(a)).at(-1);
}

/** The first rule that holds decides. `why` is for the person. */
export function judge(ending: RunEnding): { exitCode: number; why: string } {
  const { interruption, stoppedOn, agentExitCode = 0, session, tripped = [], unseenCost = [] } = ending;
  if (stoppedOn) {
    const exitCode = stoppedOn === 'stalled' ? EXIT_CODES.stalled : EXIT_CODES.signal;
    const cause = stoppedOn === 'over_budget' ? 'the budget' : `--stop-on ${stoppedOn}`;
    return { exitCode, why: `${cause} ended the agent` };
  }
  if (interruption) {
    const why = interruption === 'deadline' ? 'the deadline passed' : `interrupted by ${interruption}`;
    return { exitCode: exitCodeOfInterruption(interruption), why };
  }
  if (!session) return { exitCode: EXIT_CODES.no_verdict, why: 'the sidecar gave no verdict' };
  // The sidecar's breaker may stop the agent a moment before we do.
  if (session.reason === 'budget_exceeded' && tripped.includes('over_budget'))
    return judge({ ...ending, stoppedOn: 'over_budget' });
  if (fails(session, agentExitCode)) {
    return { exitCode: EXIT_CODES[session.state], why: `the verdict is ${session.state}` };
  }
  // This process's own results outrank anything that others reported to the sidecar.
  if (ending.results.some(hasFailed)) return { exitCode: EXIT_CODES.outcome_missing, why: 'a check failed' };
  if (agentExitCode !== 0) return { exitCode: EXIT_CODES.agent_failed, why: `the agent exited with ${agentExitCode}` };
  if (tripped.length > 0) return { exitCode: EXIT_CODES.signal, why: `the run raised ${tripped.join(', ')}` };
  if (unseenCost.length > 0) {
    const why = `the budget may not have held, since ${unseenCost.join(', and ')}`;
    return { exitCode: EXIT_CODES.cost_unknown, why };
  }
  if (session.reason !== 'no_checks') return { exitCode: 0, why: 'every check passed' };
  if (ending.requireChecks)
    return { exitCode: EXIT_CODES.outcome_unknown, why: '--require-checks, and no check was declared' };
  return { exitCode: 0, why: 'no check was declared, so nothing shows that the work was done' };
}
