// The main agent is busy while a turn is open.

import { markWork } from '../health/checks.js';
import type { Placement } from '../health/clock.js';
import { type AttemptStep, addEvidence, lastTurn, openTurn, turnNamed } from '../health/context.js';
import { resetHabits } from '../health/loops.js';
import { delegates, owing, runningSubagents } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { turnSpan } from '../health/traces/spans.js';
import type { Digest } from '../model/events.js';
import type { Attempt, Ending, Turn } from '../model/session.js';
import { endSubagent, forgetBackground, settleWakes } from './agents.js';
import { settleAllOf } from './calls.js';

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

/** How a turn ended, judged by its last model event alone. */
export function endingByModelEvent({ lastWord }: Turn): Ending | undefined {
  if (!lastWord) return undefined;
  return lastWord.error ? { how: 'failed', reason: lastWord.error } : { how: 'finished' };
}

/** `placed` is given for a late log record: the turn's likely start, and its latest possible start. */
export function startTurn(step: AttemptStep, prompt: Digest | undefined, placed?: Placement): Turn {
  const { session, attempt, now } = step;
  const displaced = openTurn(attempt);
  if (displaced)
    endTurn(step, endingByModelEvent(displaced) ?? { how: 'interrupted' }, displaced.lastWord?.at ?? placed?.at);
  const turn: Turn = { number: ++session.turnCount, prompt, startedAt: placed?.at ?? now, costUsd: 0 };
  attempt.turns.push(turn);
  for (const forgotten of attempt.turns.splice(0, attempt.turns.length - TURNS_KEPT)) sealTurn(step, forgotten);
  forgetBackground(attempt);
  settleWakes(attempt);
  resetHabits(attempt.main);
  attempt.undecidedTools = [];
  addEvidence(step, { kind: 'turn_started', at: turn.startedAt });
  markWork(step, placed?.latest);
  return turn;
}

/** The main agent is working: in the open turn, in one that seemed over, or in one whose start we missed. */
export function continueTurn(step: AttemptStep, prompt: Digest | undefined, placed?: Placement): Turn {
  const { attempt } = step;
  let turn = lastTurn(attempt);
  const isNewPrompt = prompt !== undefined && turn !== turnNamed(attempt, prompt);
  if (!turn || (turn.end && isNewPrompt)) turn = startTurn(step, prompt, placed);
  else if (isNewPrompt) turn.laterPrompt = prompt;
  if (turn.end) {
    reopenTurn(step, turn);
    markWork(step, placed?.latest);
  }
  turn.promptHooks = 'passed';
  turn.rejected = undefined;
  return turn;
}

export function reopenTurn(step: AttemptStep, turn: Turn): void {
  // An exported span cannot grow, so the rest of the turn becomes its child.
  if (turn.sealed) {
    turn.resumed = { count: (turn.resumed?.count ?? 0) + 1, at: step.now };
    turn.costUsd = 0;
  }
  turn.end = turn.sealed = turn.lastWord = turn.awaitsBatch = turn.typedAfter = undefined;
  settleWakes(step.attempt);
  addEvidence(step, { kind: 'turn_started', result: 'reopened' });
}

export function endTurn(step: AttemptStep, ending: Ending & { byHook?: boolean }, at = step.now): void {
  const { attempt } = step;
  const turn = openTurn(attempt);
  if (!turn) return;
  // A subagent whose call is still open runs in the foreground. It ends with the turn, and sends no hook.
  const call = owing(attempt, 'tool').find((open) => !open.agent && delegates(open));
  for (const { id, startedAt } of runningSubagents(attempt)) if (call && startedAt >= call.since) endSubagent(step, id);
  settleAllOf(step, undefined);
  for (const wake of owing(attempt, 'wake')) {
    wake.since = step.now;
    wake.queued = undefined;
    wake.doubted = true;
  }
  // A subagent that the breaker stopped wakes the main agent, whose reply does not finish the work.
  const isStopped = attempt.overBudget && ending.how === 'finished';
  turn.end = { ...ending, ...(isStopped && { how: 'failed', reason: 'budget_exceeded' }), at } as Turn['end'];
  turn.lastWord = undefined;
  const { how, error } = resultOf(step, turn);
  addEvidence(step, { kind: 'turn_ended', result: error ?? how, duration_ms: durationOf(turn) });
}

/** Ends the turn even if the main agent had stopped, for a failure of its background work. */
export function overruleTurn(step: AttemptStep, ending: Ending & { byHook?: boolean }): void {
  const turn = lastTurn(step.attempt);
  if (!turn) startTurn(step, undefined);
  else if (turn.end) reopenTurn(step, turn);
  endTurn(step, ending);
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
