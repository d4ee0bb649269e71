// Signals are warnings beside the state. Each clears when it stops being true.
import type { Agent, Session } from '../model/session.js';
import { SIGNALS, type Signal } from '../model/states.js';
import { decidingAttempts } from './attempts.js';
import { limitOf, type SessionContext } from './context.js';
import { isLooping } from './loops.js';
import { owing } from './obligations.js';
import { cacheHitRatio, modelsOf, sessionSpend } from './usage.js';

/** `burn_rate` needs spending spread over this share of the window, because one expensive request is no rate. */
const BURN_SPREAD = 0.7;

/** Claude Code compacts by itself a little before this, so the signal shows that compaction is off or fails. */
const FULL_CONTEXT = 0.85;
const NEAR_PLAN_LIMIT_PERCENT = 90;

/** A headless run asks for permission and denies it at once, but the denial may show only in the next log batch. */
const SELF_DENIAL_MS = 5000;

const HOLDS: Record<Signal, (context: SessionContext) => boolean> = {
  looping: (context) => someAgent(context, (agent) => isLooping(agent, context.policy)),
  tool_failures: (context) => someAgent(context, ({ failuresInARow }) => failuresInARow >= context.policy.toolFailures),
  over_budget: isOverBudget,
  burn_rate: isBurning,
  low_cache_hit: ({ session, policy }) =>
    modelsOf(session).reduce((sum, { requests }) => sum + requests, 0) >= policy.cacheHitAfterRequests &&
    (cacheHitRatio(sessionSpend(session)) ?? 1) < policy.cacheHitRatio,
  wait_overdue: (context) => context.now >= (waitOverdueAt(context) ?? Infinity),
  wait_unowned: ({ session: { status } }) => status.state === 'waiting_human' && !status.attended && !status.owner,
  mcp_unavailable: ({ session }) => decidingAttempts(session).some(({ downServers = [] }) => downServers.length > 0),
  context_full: ({ session }) =>
    decidingAttempts(session).some(
      ({ usage }) => usage.contextTokens >= FULL_CONTEXT * (usage.contextWindow ?? Infinity),
    ),
  plan_limit: ({ session, now }) => {
    const limit = planLimitOf(session);
    return !!limit && limit.percentUsed >= NEAR_PLAN_LIMIT_PERCENT && now < (limit.resetsAt ?? Infinity);
  },
};

export const planLimitOf = ({ attempts }: Session) =>
  attempts.findLast(({ usage }) => usage.planLimit)?.usage.planLimit;

export function signalsOf(context: SessionContext): Signal[] {
  return SIGNALS.filter((signal) => HOLDS[signal](context));
}

/** The signals that go on the run's record, where they can fail a job. */
export function lastingSignals({ session, now }: SessionContext): Signal[] {
  const hasLasted = now >= (unownedWaitCountsAt(session) ?? now);
  return session.status.signals.filter((signal) => signal !== 'wait_unowned' || hasLasted);
}

export function unownedWaitCountsAt(session: Session): number | undefined {
  const oldest = session.status.signals.includes('wait_unowned') ? oldestWait(session) : undefined;
  return oldest && oldest.since + SELF_DENIAL_MS;
}

export function waitOverdueAt(context: SessionContext): number | undefined {
  const oldest = oldestWait(context.session);
  return oldest && oldest.since + limitOf(context, 'waitDeadlineMs');
}

const oldestWait = (session: Session) => decidingAttempts(session).flatMap((attempt) => owing(attempt, 'answer'))[0];

/** When the oldest spending leaves the window, which is the only way for the signal to clear. */
export function burnRateClearsAt({ session, policy }: SessionContext): number | undefined {
  if (!session.status.signals.includes('burn_rate')) return undefined;
  const [oldest] = spendingSince(session, session.steppedAt - policy.burnWindowMs);
  return oldest && oldest.at + policy.burnWindowMs;
}

function isBurning({ session, policy, now }: SessionContext): boolean {
  const buckets = spendingSince(session, now - policy.burnWindowMs);
  const costUsd = buckets.reduce((sum, bucket) => sum + bucket.costUsd, 0);
  const spreadMs = (buckets.at(-1)?.at ?? 0) - (buckets[0]?.at ?? 0);
  const isSustained = spreadMs >= policy.burnWindowMs * BURN_SPREAD || session.status.signals.includes('burn_rate');
  return isSustained && costUsd > (policy.burnRateUsdPerMinute * policy.burnWindowMs) / 60_000;
}

function spendingSince({ spending }: Session, since: number): Session['spending'] {
  return spending.filter(({ at }) => at > since);
}

function someAgent({ session }: SessionContext, test: (agent: Agent) => boolean): boolean {
  return decidingAttempts(session).some(({ main, subagents }) => test(main) || subagents.some(test));
}

export function isOverBudget(context: SessionContext): boolean {
  const budgetUsd = limitOf(context, 'budgetUsd');
  return budgetUsd !== undefined && sessionSpend(context.session).costUsd > budgetUsd;
}
