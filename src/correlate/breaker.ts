import type { SessionStep } from '../health/context.js';
import { type AttemptStep, limitOf, pluginOf } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { isOverBudget } from '../health/signals.js';
import { sessionSpend } from '../health/usage.js';
import { closeCall } from '../inference/calls.js';
import { overruleTurn } from '../inference/turns.js';
import type { EventOf } from '../model/events.js';
import { sumOf } from '../model/plugin.js';

const isArmed = ({ session, policy }: SessionStep) => policy.budgetEnforce && !session.sender.canary;

/** Claude Code sends no `Stop` after a denial that ends the turn, so the verdict is recorded here. */
export function applyBreaker(step: AttemptStep, event: EventOf<'tool_start'>): void {
  const { session, attempt, change } = step;
  attempt.overBudget = (isArmed(step) && isOverBudget(step)) || undefined;
  if (!attempt.overBudget) return;
  change.denial = { costUsd: sessionSpend(session).costUsd, budgetUsd: limitOf(step, 'budgetUsd') ?? 0 };
  const call = owing(attempt, 'tool').findLast(({ id, agent }) => id === event.call && agent === event.agent);
  if (!call || pluginOf(attempt)) return;
  closeCall(step, call, { result: 'denied' });
  overruleTurn(step, { how: 'failed', reason: 'budget_exceeded', byHook: true });
}

/** Tells the plugin what is left of the budget for its own process. It stops the next call past that by itself. */
export function armPlugin(step: AttemptStep): void {
  const { session, attempt, change } = step;
  const budgetUsd = limitOf(step, 'budgetUsd');
  if (!isArmed(step) || budgetUsd === undefined) return;
  const ofOthers = sessionSpend(session).costUsd - sumOf(attempt.usage.models).costUsd;
  change.limitUsd = budgetUsd - ofOthers + (attempt.plugin?.earlierUsage?.costUsd ?? 0);
}
