// Endings that no event announces, and that only quiet can show.

import { MAX_LATENESS_MS } from '../health/clock.js';
import { type AttemptFacts, isAtLimit, openTurn, type Scope } from '../health/context.js';
import { isAttended } from '../health/ownership.js';
import { hasSequenceGap } from '../health/sequence.js';
import { hasHookRecords, hasOtherHook, showsDeferral, telemetryLeads } from '../health/sources.js';
import type { Attempt, Ending } from '../model/session.js';
import { undecidedCall } from './calls.js';
import { endingByLastWord, endTurn } from './turns.js';

/** Also twice the default timeout of a `UserPromptSubmit` hook. */
const QUIET_MS = 60_000;
const EXIT_FLUSH_MS = 1000;

export function lapseOf(facts: AttemptFacts): { dueAt: number; ending: Ending } | undefined {
  const { attempt } = facts;
  const turn = openTurn(attempt);
  if (!turn) return undefined;
  const { progressAt } = attempt.main;
  // Versions with no `Interrupt` hook show a person's rejection only in the log.
  if (turn.rejected) return { dueAt: progressAt, ending: { how: 'interrupted' } };
  // When another hook refuses a prompt, the prompt's hooks start and never complete.
  if (turn.promptHooks === 'started' && hasOtherHook(attempt, 'UserPromptSubmit') && !hasSequenceGap(attempt)) {
    return { dueAt: progressAt + QUIET_MS, ending: { how: 'interrupted' } };
  }

  const deferred = !isAttended(facts) && !telemetryLeads(attempt) && showsDeferral(attempt) && undecidedCall(attempt);
  if (deferred) return { dueAt: progressAt + MAX_LATENESS_MS, ending: { how: 'deferred', call: deferred.id } };

  const ending = endingByLastWord(turn);
  // No call of the main agent's outlives its last error, so one that is still open is a teammate's.
  const holdsTurn = (kind: string) => kind === 'compaction' || (kind === 'tool' && turn.lastWord?.kind !== 'error');
  if (!ending || attempt.obligations.some(({ agent, kind }) => !agent && holdsTurn(kind))) return undefined;
  switch (turn.lastWord?.kind) {
    case 'error':
      // It is logged after the last retry. Where hooks arrive, `StopFailure` is about to say more.
      return { dueAt: telemetryLeads(attempt) ? progressAt : progressAt + QUIET_MS, ending };
    case 'setback':
      if (!telemetryLeads(attempt) || !seemsGone(attempt)) return undefined;
      // A terminal does not exit on a failure. Its person closed it, during the retry or after that had failed.
      return { dueAt: progressAt + QUIET_MS, ending: isAttended(facts) ? { how: 'unknown' } : ending };
    case 'reply':
      return logsStops(attempt) || isAtLimit(turn) ? undefined : { dueAt: progressAt + QUIET_MS, ending };
    default:
      return undefined;
  }
}

/** Metrics go out once a minute, and at once when the process exits. */
function seemsGone({ logs }: Attempt): boolean {
  return logs?.meteredAt !== undefined && Math.abs(logs.meteredAt - logs.lastAt) < EXIT_FLUSH_MS;
}

/** Then a finished turn has a record of its own, and a reply says nothing. */
function logsStops(attempt: Attempt): boolean {
  return hasHookRecords(attempt) && !hasSequenceGap(attempt) && !attempt.hooks.unregistered?.includes('Stop');
}

export function endLapsedTurn(scope: Scope): void {
  const lapse = lapseOf(scope);
  if (lapse && scope.now >= lapse.dueAt) endTurn(scope, lapse.ending, openTurn(scope.attempt)?.lastWord?.at);
}
