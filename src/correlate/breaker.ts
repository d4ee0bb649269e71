import { type AttemptStep, limitOf } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { isOverBudget } from '../health/signals.js';
import { sessionSpend } from '../health/usage.js';
import type { EventOf } from '../model/events.js';
import { closeCall } from './calls.js';
import { overruleTurn } from './turns.js';

/** Claude Code sends no `Stop` after a denial that ends the turn, so the verdict is recorded here. */
export function applyBreaker(step: AttemptStep, event: EventOf<'tool_start'>): void {
  const { session, attempt, policy, change } = step;
  attempt.overBudget = (policy.budgetEnforce && !session.sender.canary && isOverBudget(step)) || undefined;
  if (!attempt.overBudget) return;
  change.denial = { costUsd: sessionSpend(session).costUsd, budgetUsd: limitOf(step, 'budgetUsd') ?? 0 };
  const call = owing(attempt, 'tool').findLast(({ id, agent }) => id === event.call && agent === event.agent);
  if (!call) return;
  closeCall(step, call, 'denied');
  overruleTurn(step, { how: 'failed', reason: 'budget_exceeded', byHook: true });
}
