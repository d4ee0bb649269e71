// Derives the state from what is owed, in the order of the table in docs/reference/states.md.
import type { Attempt, Doubt, Obligation, Turn } from '../model/session.js';
import { STATES, type Verdict } from '../model/states.js';
import { decidingAttempts, isSignalled, isSuperseded } from './attempts.js';
import { failedCheck, owedChecks } from './checks.js';
import { type AttemptContext, attemptContext, lastTurn, type SessionContext } from './context.js';
import { dueAt, IN_BACKGROUND, kindOf, obligationsOf } from './obligations.js';
import { isAttended } from './ownership.js';

const NEW: Verdict = { state: 'idle', reason: 'new' };

/** Of overlapping processes, the one that needs most attention decides the session's verdict. */
export function verdictOf(context: SessionContext): { verdict: Verdict; attempt?: Attempt } {
  const verdicts = decidingAttempts(context.session).map((attempt) => ({
    attempt,
    verdict: verdictOfAttempt(attemptContext(context, attempt)),
  }));
  verdicts.sort((a, b) => STATES.indexOf(a.verdict.state) - STATES.indexOf(b.verdict.state));
  return verdicts[0] ?? { verdict: NEW };
}

export function verdictOfAttempt(context: AttemptContext): Verdict {
  const { attempt } = context;
  const turn = lastTurn(attempt);
  const ending = turn && endingOf(turn, context);
  const owed = obligationsOf(attempt);
  // A halt ends only the turn. Background work goes on, and will start the next turn.
  const goesOn = ending?.reason === 'halted' && owed.some(({ agent, kind }) => agent || kind === 'wake');
  const hasNewWork = owed.some((each) => each.kind === 'wake' && each.isNewWork);
  if (ending?.state === 'failed' && !goesOn && !hasNewWork) return ending;

  if (owed.length > 0 && isSuperseded(context.session, attempt)) return { state: 'idle', reason: 'interrupted' };
  const waits = owed.filter((each) => each.kind === 'answer');
  const wait = waits.find(({ doubt }) => !doubt) ?? waits[0];
  if (wait) return uncertain(wait.doubt) ?? kindOf(wait).pending(wait);

  const { doubts = {} } = attempt;
  const overdue = overdueOf(context, owed);
  if (overdue) return uncertain(doubts.silence) ?? stalledOn(overdue);
  const doubt = uncertain(doubts.ending ?? doubts.work);
  if (doubt) return doubt;

  const pending = owed.find(({ agent, kind }) => !agent && kind !== 'wake_up') ?? owed[0];
  if (pending) return pending.agent ? IN_BACKGROUND : kindOf(pending).pending(pending);
  return turn ? (ending ?? outcomeOf(context)) : NEW;
}

export function overdueOf(context: AttemptContext, owed = obligationsOf(context.attempt)): Obligation | undefined {
  return owed.find((each) => context.now >= dueAt(each, context));
}

const uncertain = (reason: Doubt | undefined): Verdict | undefined => reason && { state: 'uncertain', reason };

function stalledOn(owed: Obligation): Verdict {
  return { state: 'stalled', reason: (!owed.agent && kindOf(owed).overdue) || 'background' };
}

/** Undefined for a turn that is open or has finished cleanly. */
export function endingOf({ end }: Turn, context: AttemptContext): Verdict | undefined {
  switch (end?.how) {
    case undefined:
      return undefined;
    case 'finished': {
      // A signal after finished work is no failure.
      const code = context.attempt.exit?.code;
      return code && !isSignalled(context.attempt) ? { state: 'failed', reason: 'agent_failed' } : undefined;
    }
    case 'failed':
      return { state: 'failed', reason: end.reason };
    case 'cut_short':
      if (isAttended(context) || context.now < (haltStandsAt(context.attempt) ?? 0))
        return { state: 'idle', reason: 'interrupted' };
      if (context.attempt.doubts?.failure) return uncertain(context.attempt.doubts.failure);
      return { state: 'failed', reason: (end.reason === 'ended_mid_turn' && context.attempt.stoppedBy) || end.reason };
    case 'interrupted':
      return { state: 'idle', reason: 'interrupted' };
    case 'deferred':
      // Only a headless process defers, and we may learn that it was attended only after its exit.
      if (isAttended(context)) return { state: 'idle', reason: 'interrupted' };
      return { state: 'waiting_human', reason: 'deferred' };
    case 'unknown':
      return { state: 'uncertain', reason: 'no_hooks' };
  }
}

function outcomeOf(context: AttemptContext): Verdict {
  const { session, now } = context;
  if (failedCheck(session)) return { state: 'outcome_missing', reason: 'check_failed' };
  const doubt = uncertain(context.attempt.doubts?.outcome);
  if (doubt) return doubt;
  // Only a check can show that the work is done although a hook objected.
  if (session.checks.length === 0 && Object(lastTurn(context.attempt)?.end).objected)
    return { state: 'uncertain', reason: 'unconfirmed' };
  if (session.checks.length === 0 && !session.expectsCheck) return { state: 'outcome_unknown', reason: 'no_checks' };
  const owed = owedChecks(context);
  if (owed.some((check) => now >= dueAt(check, context))) return { state: 'outcome_missing', reason: 'no_result' };
  if (owed.length > 0 || context.attempt.doubts?.stop) return { state: 'outcome_unknown', reason: 'pending' };
  return { state: 'complete', reason: 'verified' };
}

const NEXT_TURN_MS = 2000;

/** A process that survives a halt starts its queued work at once. The halt is a failure only after this time. */
export function haltStandsAt(attempt: Attempt): number | undefined {
  const end = lastTurn(attempt)?.end;
  return end?.how === 'cut_short' && !attempt.exit ? end.at + NEXT_TURN_MS : undefined;
}
