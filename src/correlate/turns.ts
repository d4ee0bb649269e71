// The main agent is busy while a turn is open.

import { markWork } from '../health/checks.js';
import { addEvidence, lastTurn, openTurn, type Scope, turnNamed } from '../health/context.js';
import { resetHabits } from '../health/loops.js';
import { delegates, owing, runningSubagents } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { turnSpan } from '../health/traces/spans.js';
import type { Digest } from '../model/events.js';
import type { Attempt, Ending, Turn } from '../model/session.js';
import { endSubagent, forgetBackground, settleWakes } from './agents.js';
import { settleAllOf } from './calls.js';

/** Telemetry trails by seconds, in which a handful of short turns can pass. */
const TURNS_KEPT = 8;
/** Twice the default log export interval, so that the turn's span has its cost, and survives a quick veto of `Stop`. */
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

/** How a turn ended, if all that we have is its last logged word. */
export function endingByLastWord({ lastWord }: Turn): Ending | undefined {
  if (!lastWord) return undefined;
  return lastWord.error ? { how: 'failed', reason: lastWord.error } : { how: 'finished' };
}

/** `told` is given where telemetry tells of it late: when it began, and the latest that it can have. */
export function startTurn(scope: Scope, prompt: Digest | undefined, told?: { at: number; latest: number }): Turn {
  const { session, attempt, now } = scope;
  const displaced = openTurn(attempt);
  if (displaced)
    endTurn(scope, endingByLastWord(displaced) ?? { how: 'interrupted' }, displaced.lastWord?.at ?? told?.at);
  const turn: Turn = { number: ++session.turnCount, prompt, startedAt: told?.at ?? now, costUsd: 0 };
  attempt.turns.push(turn);
  for (const forgotten of attempt.turns.splice(0, attempt.turns.length - TURNS_KEPT)) sealTurn(scope, forgotten);
  forgetBackground(attempt);
  settleWakes(attempt);
  resetHabits(attempt.main);
  attempt.undecidedTools = [];
  addEvidence(scope, { kind: 'turn_started', at: turn.startedAt });
  markWork(scope, told?.latest);
  return turn;
}

/** The main agent is at work: in the open turn, in one that had seemed to be over, or in one whose start we missed. */
export function continueTurn(scope: Scope, prompt: Digest | undefined, told?: { at: number; latest: number }): Turn {
  const { attempt } = scope;
  let turn = lastTurn(attempt);
  const isNewPrompt = prompt !== undefined && turn !== turnNamed(attempt, prompt);
  if (!turn || (turn.end && isNewPrompt)) turn = startTurn(scope, prompt, told);
  else if (isNewPrompt) turn.laterPrompt = prompt;
  if (turn.end) {
    reopenTurn(scope, turn);
    markWork(scope, told?.latest);
  }
  turn.promptHooks = 'passed';
  turn.rejected = undefined;
  return turn;
}

export function reopenTurn(scope: Scope, turn: Turn): void {
  // An exported span cannot grow, so the rest of the turn becomes its child.
  if (turn.sealed) {
    turn.resumed = { count: (turn.resumed?.count ?? 0) + 1, at: scope.now };
    turn.costUsd = 0;
  }
  turn.end = turn.sealed = turn.lastWord = turn.awaitsBatch = turn.typedAfter = undefined;
  settleWakes(scope.attempt);
  addEvidence(scope, { kind: 'turn_started', result: 'reopened' });
}

export function endTurn(scope: Scope, ending: Ending & { byHook?: boolean }, at = scope.now): void {
  const { attempt } = scope;
  const turn = openTurn(attempt);
  if (!turn) return;
  // A subagent whose starting call is still open runs in the foreground, and dies with the turn without a hook.
  const call = owing(attempt, 'tool').find((open) => !open.agent && delegates(open));
  for (const { id, startedAt } of runningSubagents(attempt))
    if (call && startedAt >= call.since) endSubagent(scope, id);
  settleAllOf(scope, undefined);
  for (const wake of owing(attempt, 'wake')) {
    wake.since = scope.now;
    wake.queued = undefined;
    wake.doubted = true;
  }
  // A subagent that the breaker stopped wakes the main agent, whose polite reply does not finish the work.
  const isStopped = attempt.overBudget && ending.how === 'finished';
  turn.end = { ...ending, ...(isStopped && { how: 'failed', reason: 'budget_exceeded' }), at } as Turn['end'];
  turn.lastWord = undefined;
  const { how, error } = resultOf(scope, turn);
  addEvidence(scope, { kind: 'turn_ended', result: error ?? how, duration_ms: durationOf(turn) });
}

/** Ends the turn even if the main agent had stopped, for what befalls the work that it left running. */
export function overruleTurn(scope: Scope, ending: Ending & { byHook?: boolean }): void {
  const turn = lastTurn(scope.attempt);
  if (!turn) startTurn(scope, undefined);
  else if (turn.end) reopenTurn(scope, turn);
  endTurn(scope, ending);
}

/** The three endings that traces and the timeline know. */
function resultOf(scope: Scope, { end }: Turn): { how: 'finished' | 'interrupted' | 'failed'; error?: string } {
  if (end?.how === 'failed' || (end?.how === 'cut_short' && !isAttended(scope)))
    return { how: 'failed', error: end.reason };
  return { how: end?.how === 'finished' ? 'finished' : 'interrupted' };
}

export function sealsAt({ turns, exit }: Attempt): number | undefined {
  const end = turns.find((turn) => !turn.sealed)?.end;
  return end && Math.min(end.at + SEAL_AFTER_MS, (exit?.at ?? Infinity) + SEAL_AFTER_EXIT_MS);
}

export function sealDueTurns(scope: Scope, isClosing = false): void {
  const { session, attempt, now } = scope;
  const nothingMoreComes = isClosing || session.final || attempt.exit?.code !== undefined;
  for (const turn of attempt.turns) {
    if (!turn.sealed && (nothingMoreComes || now >= (sealsAt(attempt) ?? Infinity))) sealTurn(scope, turn);
  }
}

function sealTurn(scope: Scope, turn: Turn): void {
  if (turn.sealed || !turn.end) return;
  turn.sealed = true;
  const durationMs = durationOf(turn);
  scope.change.measurements.push({ metric: 'turnDuration', value: durationMs / 1000 });
  turnSpan(scope, turn, durationMs, resultOf(scope, turn));
}

function durationOf({ startedAt, resumed, end }: Turn): number {
  return Math.max(0, (end?.at ?? startedAt) - (resumed?.at ?? startedAt));
}
