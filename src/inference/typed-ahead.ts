// A prompt typed in mid-turn fires its hook at once, under the open turn's id. So the hook can equal the one before it,
// as a slow duplicate or a retry does.

import { missedSome, openTurn } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { isWhole } from '../health/sequence.js';
import { owe, settle } from '../ledger/owed.js';
import { isProvisional } from './sources.js';
import type { InferenceStep, InferredAttempt, InferredTurn } from './state.js';

/** A task's result, and most duplicates, follow the previous hook sooner than a person can type. */
const TYPING_MS = 500;

export function noteTypedAhead(step: InferenceStep, isEqual: boolean): void {
  const { attempt, now } = step;
  const { progressAt } = attempt.main;
  const turn = openTurn(attempt);
  const isResult = owing(attempt, 'wake').length > 0 && !isAttended(step);
  // A sender that lost our reply in an outage sends its request again.
  const isRetry = isEqual && missedSome(step, progressAt);
  if (!turn?.hooked || isResult || isRetry || now - progressAt <= TYPING_MS) return;
  turn.typedAhead = isEqual ? (turn.typedAhead ?? 'maybe') : true;
}

/** A prompt typed ahead gets its own turn with no hook, unless the person has taken it back. */
export function oweTypedAhead({ attempt, now }: InferenceStep, turn: InferredTurn | undefined): void {
  if (!turn?.typedAhead) return;
  const mayBeCopy = turn.typedAhead === 'maybe' || undefined;
  owe(attempt, { kind: 'wake', since: now, doubted: true, mayBeCopy });
}

/** Called when the log reaches the turn's last `Stop`. The log reports each prompt once, so it reveals duplicates. */
export function dismissCopies(attempt: InferredAttempt, turn: InferredTurn): void {
  if (turn.typedAhead !== 'maybe' || !isProvisional(turn) || turn.unloggedPrompts !== 0 || !isWhole(attempt)) return;
  turn.typedAhead = undefined;
  settle(attempt, (owed) => owed.kind === 'wake' && owed.mayBeCopy);
}
