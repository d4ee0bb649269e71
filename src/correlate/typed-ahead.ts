// A prompt that is typed in mid-turn fires its hook at once, under the open turn's id. So it can equal the hook before
// it, just as a slow copy or a retry does.
import { isProvisional, missedSome, openTurn, type Scope } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { isWhole } from '../health/sequence.js';
import type { Attempt, Turn } from '../model/session.js';

/** A task's result, and most copies of a hook, follow the hook before them sooner than this. */
const TYPING_MS = 500;

export function noteTypedAhead(scope: Scope, isEqual: boolean): void {
  const { attempt, now } = scope;
  const { progressAt } = attempt.main;
  const turn = openTurn(attempt);
  const isResult = owing(attempt, 'wake').length > 0 && !isAttended(scope);
  // A sender that lost our reply to an outage sends its request again.
  const isRetry = isEqual && missedSome(scope, progressAt);
  if (!turn?.hooked || isResult || isRetry || now - progressAt <= TYPING_MS) return;
  turn.typedAhead = isEqual ? (turn.typedAhead ?? 'maybe') : true;
}

/** It gets a turn of its own with no hook, unless the person has taken it back. */
export function oweTypedAhead({ attempt, now }: Scope, turn: Turn | undefined): void {
  if (!turn?.typedAhead) return;
  const mayBeCopy = turn.typedAhead === 'maybe' || undefined;
  attempt.obligations.push({ kind: 'wake', since: now, doubted: true, mayBeCopy });
}

/** The log has reached the turn's last `Stop`. It tells of each prompt's hooks once, however many are installed. */
export function dismissCopies(attempt: Attempt, turn: Turn): void {
  if (turn.typedAhead !== 'maybe' || !isProvisional(turn) || turn.unloggedPrompts !== 0 || !isWhole(attempt)) return;
  turn.typedAhead = undefined;
  attempt.obligations = attempt.obligations.filter((owed) => owed.kind !== 'wake' || !owed.mayBeCopy);
}
