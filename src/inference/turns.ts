// Opens and closes turns, with all that each implies for the calls and agents that sent no event.

import { markWork } from '../health/checks.js';
import type { Placement } from '../health/clock.js';
import { lastTurn, openTurn, turnNamed } from '../health/context.js';
import { delegates, owing, runningSubagents } from '../health/obligations.js';
import { settle } from '../ledger/owed.js';
import { beginTurn, finishTurn, resumeTurn } from '../ledger/turns.js';
import type { Digest } from '../model/events.js';
import type { Ending } from '../model/session.js';
import { endSubagent, forgetBackground, settleWakes } from './agents.js';
import { settleAllOf } from './calls.js';
import type { InferenceStep, InferredTurn } from './state.js';

/** How a turn ended, judged by its last model event alone. */
export function endingByModelEvent({ lastModelEvent }: InferredTurn): Ending | undefined {
  if (!lastModelEvent) return undefined;
  return lastModelEvent.error ? { how: 'failed', reason: lastModelEvent.error } : { how: 'finished' };
}

/** `placed` is given for a late log record: the turn's likely start, and its latest possible start. */
export function startTurn(step: InferenceStep, prompt: Digest | undefined, placed?: Placement): InferredTurn {
  const { attempt } = step;
  const displaced = openTurn(attempt);
  if (displaced)
    endTurn(step, endingByModelEvent(displaced) ?? { how: 'interrupted' }, displaced.lastModelEvent?.at ?? placed?.at);
  const turn = beginTurn(step, prompt, placed?.at, placed?.latest);
  forgetBackground(attempt);
  settleWakes(attempt);
  attempt.undecidedTools = undefined;
  return turn;
}

/** The main agent is working: in the open turn, in one that seemed over, or in one whose start we missed. */
export function continueTurn(step: InferenceStep, prompt: Digest | undefined, placed?: Placement): InferredTurn {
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

export function reopenTurn(step: InferenceStep, turn: InferredTurn): void {
  resumeTurn(step, turn);
  turn.lastModelEvent = turn.awaitsBatch = turn.stopHooksRun = undefined;
  settleWakes(step.attempt);
}

export function endTurn(step: InferenceStep, ending: Ending & { byHook?: boolean }, at = step.now): void {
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
  turn.lastModelEvent = undefined;
  finishTurn(step, turn, ending, at);
}

/** Ends the turn even if the main agent had stopped, for a failure of its background work. */
export function overruleTurn(step: InferenceStep, ending: Ending & { byHook?: boolean }): void {
  const turn = lastTurn(step.attempt);
  if (!turn) startTurn(step, undefined);
  else if (turn.end) reopenTurn(step, turn);
  endTurn(step, ending);
}

/** Takes over from the plugin, whose turns and calls were facts. Its last report may be older than their ends. */
export function takeOver({ attempt }: InferenceStep): void {
  for (const turn of attempt.turns) Object.assign(turn, { hooked: true, promptHooks: 'passed' });
  for (const call of owing(attempt, 'tool')) call.decided = true;
  for (const wait of owing(attempt, 'answer')) wait.id = undefined;
  settle(attempt, ({ kind }) => kind === 'exit' || kind === 'wake');
  attempt.hooks.withoutTools = true;
}
