// The state: a fold over what is owed, in the order of the table in docs/states.md.
import type { Attempt, Obligation, Turn } from '../model/session.js';
import { STATES, type Verdict } from '../model/states.js';
import { decidingAttempts, isSignalled, isSuperseded } from './attempts.js';
import { failedCheck, owedChecks } from './checks.js';
import { type AttemptFacts, type Facts, factsOf, lastTurn } from './context.js';
import { doubtAboutEnding, doubtAboutSilence, doubtAboutWait, haltStandsAt, mayBeVetoed } from './doubts.js';
import { dueAt, IN_BACKGROUND, kindOf, obligationsOf } from './obligations.js';
import { isAttended, mayBeAttended } from './ownership.js';

const NEW: Verdict = { state: 'idle', reason: 'new' };

/** Of processes that overlap, the one that needs most attention speaks for the session. */
export function verdictOf(facts: Facts): { verdict: Verdict; attempt?: Attempt } {
  const verdicts = decidingAttempts(facts.session).map((attempt) => ({
    attempt,
    verdict: verdictOfAttempt(factsOf(facts, attempt)),
  }));
  verdicts.sort((a, b) => STATES.indexOf(a.verdict.state) - STATES.indexOf(b.verdict.state));
  return verdicts[0] ?? { verdict: NEW };
}

export function verdictOfAttempt(facts: AttemptFacts): Verdict {
  const { attempt, now } = facts;
  const turn = lastTurn(attempt);
  const ending = turn && endingOf(turn, facts);
  const owed = obligationsOf(attempt);
  // A halt ends one turn. The work in the background goes on, and will start the next.
  const goesOn = ending?.reason === 'halted' && owed.some(({ agent, kind }) => agent || kind === 'wake');
  if (ending?.state === 'failed' && !goesOn) return ending;

  if (owed.length > 0 && isSuperseded(facts.session, attempt)) return { state: 'idle', reason: 'interrupted' };
  const waits = owed.filter((each) => each.kind === 'answer');
  const wait = waits.find((each) => !doubtAboutWait(each, facts)) ?? waits[0];
  if (wait) return doubtAboutWait(wait, facts) ?? kindOf(wait).pending(wait);

  const overdue = owed.find((each) => now >= dueAt(each, facts));
  if (overdue) return doubtAboutSilence(overdue, facts) ?? stalledOn(overdue);
  const doubt = doubtAboutEnding(facts);
  if (doubt) return doubt;

  const pending = owed.find(({ agent, kind }) => !agent && kind !== 'wake_up') ?? owed[0];
  if (pending) return pending.agent ? IN_BACKGROUND : kindOf(pending).pending(pending);
  return turn ? (ending ?? outcomeOf(facts)) : NEW;
}

function stalledOn(owed: Obligation): Verdict {
  return { state: 'stalled', reason: (!owed.agent && kindOf(owed).overdue) || 'background' };
}

/** Undefined for a turn that is open or has finished cleanly. */
export function endingOf({ end }: Turn, facts: AttemptFacts): Verdict | undefined {
  switch (end?.how) {
    case undefined:
      return undefined;
    case 'finished': {
      // A signal came after the work.
      const code = facts.attempt.exit?.code;
      return code && !isSignalled(facts.attempt) ? { state: 'failed', reason: 'agent_failed' } : undefined;
    }
    case 'failed':
      return { state: 'failed', reason: end.reason };
    case 'cut_short':
      if (isAttended(facts) || facts.now < (haltStandsAt(facts.attempt) ?? 0))
        return { state: 'idle', reason: 'interrupted' };
      if (mayBeAttended(facts)) return { state: 'uncertain', reason: 'unconfirmed' };
      return { state: 'failed', reason: (end.reason === 'ended_mid_turn' && facts.attempt.stoppedBy) || end.reason };
    case 'interrupted':
      return { state: 'idle', reason: 'interrupted' };
    case 'deferred':
      // Only a headless process defers. Whether it was one may be learnt after its exit.
      if (isAttended(facts)) return { state: 'idle', reason: 'interrupted' };
      return { state: 'waiting_human', reason: 'deferred' };
    case 'unknown':
      return { state: 'uncertain', reason: 'no_hooks' };
  }
}

function outcomeOf(facts: AttemptFacts): Verdict {
  const { session, now } = facts;
  if (failedCheck(session)) return { state: 'outcome_missing', reason: 'check_failed' };
  if (session.checks.length === 0) return { state: 'outcome_unknown', reason: 'no_checks' };
  const owed = owedChecks(facts);
  if (owed.some((check) => now >= dueAt(check, facts))) return { state: 'outcome_missing', reason: 'no_result' };
  if (owed.length > 0 || mayBeVetoed(facts.attempt)) return { state: 'outcome_unknown', reason: 'pending' };
  return { state: 'complete', reason: 'verified' };
}
