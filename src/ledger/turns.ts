// The main agent is busy while a turn is open.

import { markWork } from '../health/checks.js';
import type { AttemptStep } from '../health/context.js';
import { addEvidence, turnNamed } from '../health/context.js';
import { resetHabits } from '../health/loops.js';
import { isAttended } from '../health/ownership.js';
import { turnSpan } from '../health/traces/spans.js';
import type { Digest } from '../model/events.js';
import type { Attempt, Ending, Turn } from '../model/session.js';

/** Telemetry is seconds late, and a few short turns can pass in that time. */
const TURNS_KEPT = 8;

/** Twice the default log export interval, so that the turn's span has its cost and covers a quick veto of `Stop`. */
const SEAL_AFTER_MS = 10_000;

/** Claude Code flushes its telemetry as it exits, so there is little left to wait for. */
const SEAL_AFTER_EXIT_MS = 1000;

/** The turn that a log record belongs to: by its prompt, or by its time where the hooks carried no prompt id. */
export function turnAt(attempt: Attempt, prompt: Digest | undefined, at: number): Turn | undefined {
  return (
    turnNamed(attempt, prompt) ??
    attempt.turns.findLast((turn) => turn.startedAt <= at && (!prompt || !turn.prompt || at <= (turn.end?.at ?? at)))
  );
}

/** `workAt` is given where the start is reported late: the latest time at which it can have been. */
export function beginTurn(step: AttemptStep, prompt: Digest | undefined, at = step.now, workAt?: number): Turn {
  const { session, attempt } = step;
  const turn: Turn = { number: ++session.turnCount, prompt, startedAt: at, costUsd: 0 };
  attempt.turns.push(turn);
  for (const forgotten of attempt.turns.splice(0, attempt.turns.length - TURNS_KEPT)) sealTurn(step, forgotten);
  resetHabits(attempt.main);
  addEvidence(step, { kind: 'turn_started', at });
  markWork(step, workAt);
  return turn;
}

export function resumeTurn(step: AttemptStep, turn: Turn): void {
  // An exported span cannot grow, so the rest of the turn becomes its child.
  if (turn.sealed) {
    turn.resumed = { count: (turn.resumed?.count ?? 0) + 1, at: step.now };
    turn.costUsd = 0;
  }
  turn.end = turn.sealed = turn.typedAfter = undefined;
  addEvidence(step, { kind: 'turn_started', result: 'reopened' });
}

export function finishTurn(step: AttemptStep, turn: Turn, ending: Ending & { byHook?: boolean }, at = step.now): void {
  // A subagent that the breaker stopped wakes the main agent, whose reply does not finish the work.
  const isStopped = step.attempt.overBudget && ending.how === 'finished';
  turn.end = { ...ending, ...(isStopped && { how: 'failed', reason: 'budget_exceeded' }), at } as Turn['end'];
  const { how, error } = resultOf(step, turn);
  addEvidence(step, { kind: 'turn_ended', result: error ?? how, duration_ms: durationOf(turn) });
}

/** The three endings that traces and the timeline know. */
function resultOf(step: AttemptStep, { end }: Turn): { how: 'finished' | 'interrupted' | 'failed'; error?: string } {
  if (end?.how === 'failed' || (end?.how === 'cut_short' && !isAttended(step)))
    return { how: 'failed', error: end.reason };
  return { how: end?.how === 'finished' ? 'finished' : 'interrupted' };
}

export function sealsAt({ turns, exit }: Attempt): number | undefined {
  const end = turns.find((turn) => !turn.sealed)?.end;
  return end && Math.min(end.at + SEAL_AFTER_MS, (exit?.at ?? Infinity) + SEAL_AFTER_EXIT_MS);
}

export function sealDueTurns(step: AttemptStep, isClosing = false): void {
  const { session, attempt, now } = step;
  const nothingMoreComes = isClosing || session.final || attempt.exit?.code !== undefined;
  for (const turn of attempt.turns) {
    if (!turn.sealed && (nothingMoreComes || now >= (sealsAt(attempt) ?? Infinity))) sealTurn(step, turn);
  }
}

function sealTurn(step: AttemptStep, turn: Turn): void {
  if (turn.sealed || !turn.end) return;
  turn.sealed = true;
  const durationMs = durationOf(turn);
  step.change.measurements.push({ metric: 'turnDuration', value: durationMs / 1000 });
  const { how, error } = resultOf(step, turn);
  turnSpan(step, turn, durationMs, how, error);
}

function durationOf({ startedAt, resumed, end }: Turn): number {
  return Math.max(0, (end?.at ?? startedAt) - (resumed?.at ?? startedAt));
}
