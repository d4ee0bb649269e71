// Warnings that ride beside the state, and clear when they stop being true.
import type { Agent, Session } from '../model/session.js';
import { SIGNALS, type Signal } from '../model/states.js';
import { decidingAttempts } from './attempts.js';
import { type Facts, limitOf } from './context.js';
import { isLooping } from './loops.js';
import { owing } from './obligations.js';
import { cacheHitRatio, modelsOf, sessionSpend } from './usage.js';

/** To raise `burn_rate`, the spending must be spread over this share of the window: one dear request is no rate. */
const BURN_SPREAD = 0.7;

const HOLDS: Record<Signal, (facts: Facts) => boolean> = {
  looping: (facts) => someAgent(facts, (agent) => isLooping(agent, facts.policy)),
  tool_failures: (facts) => someAgent(facts, ({ failuresInARow }) => failuresInARow >= facts.policy.toolFailures),
  over_budget: isOverBudget,
  burn_rate: isBurning,
  low_cache_hit: ({ session, policy }) =>
    modelsOf(session).reduce((sum, { requests }) => sum + requests, 0) >= policy.cacheHitAfterRequests &&
    (cacheHitRatio(sessionSpend(session)) ?? 1) < policy.cacheHitRatio,
  wait_overdue: (facts) => facts.now >= (waitOverdueAt(facts) ?? Infinity),
  wait_unowned: ({ session: { status } }) => status.state === 'waiting_human' && !status.attended && !status.owner,
};

export function signalsOf(facts: Facts): Signal[] {
  return SIGNALS.filter((signal) => HOLDS[signal](facts));
}

export function waitOverdueAt(facts: Facts): number | undefined {
  const [oldest] = decidingAttempts(facts.session).flatMap((attempt) => owing(attempt, 'answer'));
  return oldest && oldest.since + limitOf(facts, 'waitDeadlineMs');
}

/** When the oldest spending leaves the window, which is the only way for the signal to clear. */
export function burnRateClearsAt({ session, policy }: Facts): number | undefined {
  if (!session.status.signals.includes('burn_rate')) return undefined;
  const [oldest] = spendingSince(session, session.steppedAt - policy.burnWindowMs);
  return oldest && oldest.at + policy.burnWindowMs;
}

function isBurning({ session, policy, now }: Facts): boolean {
  const buckets = spendingSince(session, now - policy.burnWindowMs);
  const costUsd = buckets.reduce((sum, bucket) => sum + bucket.costUsd, 0);
  const spreadMs = (buckets.at(-1)?.at ?? 0) - (buckets[0]?.at ?? 0);
  const isSustained = spreadMs >= policy.burnWindowMs * BURN_SPREAD || session.status.signals.includes('burn_rate');
  return isSustained && costUsd > (policy.burnRateUsdPerMinute * policy.burnWindowMs) / 60_000;
}

function spendingSince({ spending }: Session, since: number): Session['spending'] {
  return spending.filter(({ at }) => at > since);
}

function someAgent({ session }: Facts, test: (agent: Agent) => boolean): boolean {
  return decidingAttempts(session).some(({ main, subagents }) => test(main) || subagents.some(test));
}

export function isOverBudget(facts: Facts): boolean {
  const budgetUsd = limitOf(facts, 'budgetUsd');
  return budgetUsd !== undefined && sessionSpend(facts.session).costUsd > budgetUsd;
}
