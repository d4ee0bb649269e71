// Endings that no event reports, and that only silence can show.

import { MAX_LATENESS_MS } from '../health/clock.js';
import { openTurn } from '../health/context.js';
import { hasHookRecords } from '../health/delivery.js';
import { isAttended } from '../health/ownership.js';
import { hasSequenceGap } from '../health/sequence.js';
import type { Ending } from '../model/session.js';
import { undecidedCall } from './calls.js';
import { hasOtherHook, isAtLimit, showsDeferral, telemetryLeads } from './sources.js';
import type { InferenceContext, InferenceStep, InferredAttempt } from './state.js';
import { endingByModelEvent, endTurn } from './turns.js';

/** Also twice the default timeout of a `UserPromptSubmit` hook. */
const QUIET_MS = 60_000;
const EXIT_FLUSH_MS = 1000;

export function lapseOf(context: InferenceContext): { dueAt: number; ending: Ending } | undefined {
  const { attempt } = context;
  const turn = openTurn(attempt);
  if (!turn) return undefined;
  const { progressAt } = attempt.main;
  // Versions without an `Interrupt` hook show a person's rejection only in the log.
  if (turn.rejected) return { dueAt: progressAt, ending: { how: 'interrupted' } };
  // When another hook refuses a prompt, the prompt's hooks start and never complete.
  if (turn.promptHooks === 'started' && hasOtherHook(attempt, 'UserPromptSubmit') && !hasSequenceGap(attempt)) {
    return { dueAt: progressAt + QUIET_MS, ending: { how: 'interrupted' } };
  }

  const deferred = !isAttended(context) && !telemetryLeads(attempt) && showsDeferral(attempt) && undecidedCall(attempt);
  if (deferred) return { dueAt: progressAt + MAX_LATENESS_MS, ending: { how: 'deferred', call: deferred.id } };

  const ending = endingByModelEvent(turn);
  // No call of the main agent outlives its last error, so a call that is still open is a teammate's.
  const holdsTurn = (kind: string) =>
    kind === 'compaction' || (kind === 'tool' && turn.lastModelEvent?.kind !== 'error');
  if (!ending || attempt.obligations.some(({ agent, kind }) => !agent && holdsTurn(kind))) return undefined;
  switch (turn.lastModelEvent?.kind) {
    case 'error':
      // The error is logged after the last retry. If hooks arrive, `StopFailure` will soon give more detail.
      return { dueAt: telemetryLeads(attempt) ? progressAt : progressAt + QUIET_MS, ending };
    case 'setback':
      if (!telemetryLeads(attempt) || !seemsGone(attempt)) return undefined;
      // A terminal does not exit on a failure. Its person closed it, during or after the retry.
      return { dueAt: progressAt + QUIET_MS, ending: isAttended(context) ? { how: 'unknown' } : ending };
    case 'reply':
      return logsStops(attempt) || isAtLimit(turn) ? undefined : { dueAt: progressAt + QUIET_MS, ending };
    default:
      return undefined;
  }
}

/** Metrics are sent once a minute, and at once when the process exits. */
function seemsGone({ logs }: InferredAttempt): boolean {
  return logs?.meteredAt !== undefined && Math.abs(logs.meteredAt - logs.lastAt) < EXIT_FLUSH_MS;
}

/** Whether the log reports `Stop` hooks. A finished turn then has its own record, and a reply proves nothing. */
function logsStops(attempt: InferredAttempt): boolean {
  return hasHookRecords(attempt) && !hasSequenceGap(attempt) && !attempt.hooks.unregistered?.includes('Stop');
}

export function endLapsedTurn(step: InferenceStep): void {
  const lapse = lapseOf(step);
  if (lapse && step.now >= lapse.dueAt) endTurn(step, lapse.ending, openTurn(step.attempt)?.lastModelEvent?.at);
}
