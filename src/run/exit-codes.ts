import { exitCodeOfSignal } from '../local/process-group.js';
import { blamedCheck } from '../model/figures.js';
import type { JobReason, JobVerdict } from '../model/jobs.js';
import { ATTENTION_STATES, type Signal, STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionDetailView, SessionView } from '../model/view.js';
import { type CheckResult, hasFailed } from './checks/check.js';
import type { Interruption } from './checks/interruption.js';
import type { StopReason } from './ci-timeouts.js';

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
type StateAndReason = Pick<SessionView, 'state' | 'reason'> & Partial<Pick<SessionDetailView, 'checks' | 'exit_code'>>;

export interface RunEnding {
  interruption?: Interruption;
  stopReason?: StopReason;
  /** What the session was doing when the deadline or --stop-on ended it. */
  atEnd?: StateAndReason;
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

/** A session of a workload that has checks is pending without any, since a later step may report them. */
const isUnchecked = ({ reason, checks }: StateAndReason) =>
  reason === 'no_checks' || (reason === 'pending' && checks?.length === 0);

/** Whether the verdict alone fails the job. The agent's own exit status has a separate code. */
export function fails(session: StateAndReason, agentExitCode = 0): boolean {
  const { state, reason } = session;
  return state !== 'complete' && !isUnchecked(session) && !(reason === 'agent_failed' && agentExitCode !== 0);
}

/** Of equally bad sessions, the last that has an exit status. One that the agent started has none. */
export function worstOf<T extends { view: StateAndReason }>(sessions: T[], agentExitCode?: number): T | undefined {
  const failing = sessions.filter(({ view }) => fails(view, agentExitCode));
  const unverified = sessions.filter(({ view }) => view.state !== 'complete');
  const urgency = ({ view }: T) => STATES_BY_URGENCY.indexOf(view.state);
  const worst = [failing, unverified].find((some) => some.length > 0) ?? sessions;
  const hasExit = ({ view }: T) => Number(typeof view.exit_code === 'number');
  return worst.toSorted((a, b) => urgency(b) - urgency(a) || hasExit(a) - hasExit(b)).at(-1);
}

export type Judgement = JobVerdict & { why: string };

function verdict(exitCode: number, state: State, reason: JobReason, why: string, check?: string): Judgement {
  return { exitCode, state, reason, why, check };
}

/** Alerts know only the states that need attention, so a job that fails in another state takes the nearest of those. */
function verdictOfSession({ state, reason, checks = [] }: StateAndReason): Judgement {
  const failing = (...cause: [State, JobReason]) =>
    verdict(
      EXIT_CODES[state],
      ...cause,
      `the verdict is ${state}`,
      cause[0] === 'outcome_missing' ? blamedCheck(checks) : undefined,
    );
  if (ATTENTION_STATES.includes(state)) return failing(state, reason);
  if (state === 'outcome_unknown') return failing('outcome_missing', 'no_result');
  return failing('failed', state === 'idle' ? 'no_work' : 'unfinished');
}

function verdictOfStop(cause: StopTrigger, atEnd: StateAndReason | undefined): Judgement {
  if (cause === 'over_budget')
    return verdict(EXIT_CODES.signal, 'failed', 'budget_exceeded', 'the budget ended the agent');
  const why = `--stop-on ${cause} ended the agent`;
  if (cause !== 'stalled') return verdict(EXIT_CODES.signal, 'failed', cause, why);
  return verdict(
    EXIT_CODES.stalled,
    'stalled',
    atEnd?.state === 'stalled' ? atEnd.reason : atEnd ? 'exit' : 'never_started',
    why,
  );
}

/** The job's exit code and its workload's result. The first rule that holds decides. `why` is for the person. */
export function judge(ending: RunEnding): Judgement {
  const { interruption, stoppedOn, agentExitCode = 0, session, tripped = [], unseenCost = [] } = ending;
  if (stoppedOn) return verdictOfStop(stoppedOn, ending.atEnd);
  if (interruption) {
    const why = interruption === 'deadline' ? 'the deadline passed' : `interrupted by ${interruption}`;
    return verdict(exitCodeOfInterruption(interruption), 'failed', ending.stopReason ?? 'terminated', why);
  }
  if (!session) return verdict(EXIT_CODES.no_verdict, 'uncertain', 'no_verdict', 'the sidecar gave no verdict');
  // The sidecar's breaker may stop the agent a moment before we do.
  if (session.reason === 'budget_exceeded' && tripped.includes('over_budget'))
    return verdictOfStop('over_budget', session);
  if (fails(session, agentExitCode)) return verdictOfSession(session);
  // This process's own results outrank anything that others reported to the sidecar.
  const failed = ending.results.find(hasFailed);
  if (failed)
    return verdict(EXIT_CODES.outcome_missing, 'outcome_missing', 'check_failed', 'a check failed', failed.name);
  if (agentExitCode !== 0)
    return verdict(EXIT_CODES.agent_failed, 'failed', 'agent_failed', `the agent exited with ${agentExitCode}`);
  if (tripped[0]) return verdict(EXIT_CODES.signal, 'failed', tripped[0], `the run raised ${tripped.join(', ')}`);
  if (unseenCost.length > 0) {
    const why = `the budget may not have held, since ${unseenCost.join(', and ')}`;
    return verdict(EXIT_CODES.cost_unknown, 'uncertain', 'cost_unknown', why);
  }
  if (!isUnchecked(session)) return verdict(0, 'complete', 'verified', 'every check passed');
  if (ending.requireChecks)
    return verdict(
      EXIT_CODES.outcome_unknown,
      'outcome_missing',
      'no_checks',
      '--require-checks, and no check was declared',
    );
  const doubt =
    session.reason === 'pending'
      ? 'and its workload fails unless one reports soon'
      : 'so nothing shows that the work was done';
  return verdict(0, 'outcome_unknown', 'no_checks', `no check was declared, ${doubt}`);
}
