// The table of delivery verdicts, in its order. `persistence_unverified` is not here: a session that we can read was
// stored, so only `doctor`, which holds the receipt, can find it.
import type { Delivery } from '../model/states.js';
import { latestAttempt } from './attempts.js';
import { type AttemptFacts, type Facts, factsOf, limitOf } from './context.js';
import { hasCallAcrossGap } from './doubts.js';
import { hasSequenceGap } from './sequence.js';
import { hasHookRecords, unregisteredHooks } from './sources.js';

/** Hooks come before the telemetry that tells of them, so this is only slack for a slow path. */
const HOOK_GRACE_MS = 60_000;

export function deliveryOf(facts: Facts): Delivery {
  const { session, now } = facts;
  const { state, signals } = session.status;
  const attempt = latestAttempt(session);
  const fault = attempt && faultOfSources(factsOf(facts, attempt));

  if (fault === 'delivery_failed_hidden') return fault;
  if (session.exportBehind) return 'dashboard_stale';
  if (fault) return fault;
  if (signals.includes('wait_overdue') || signals.includes('wait_unowned')) return 'coverage_gap';
  if (now >= (staleAt(facts) ?? Infinity)) return 'stale';
  if (state === 'waiting_human') return 'waiting';
  if (state === 'outcome_missing') return 'false_complete';
  return state === 'complete' ? 'healthy' : 'delivered';
}

function faultOfSources(facts: AttemptFacts): Delivery | undefined {
  const { attempt, now } = facts;
  const expectsHooks = expectsHooksFrom(facts);
  // A run that promised both sources has reported its exit, so no more is to come.
  const isSettled =
    facts.session.run?.sources === 'both' && attempt.exit?.code !== undefined && attempt.turns.length > 0;
  const noHookCame = now >= (hooksDueAt(facts) ?? Infinity) || (isSettled && attempt.hooks.lastAt === undefined);
  const hooksRan = hasHookRecords(attempt);
  const isDrifting = unregisteredHooks(attempt).length > 0;

  if (noHookCame && hooksRan && attempt.hooks.unregistered && !isDrifting) return 'delivery_failed_hidden';
  if ((expectsHooks && isDrifting) || (noHookCame && !hooksRan)) return 'manifest_drift';
  const lostSome =
    noHookCame || (expectsHooks && attempt.hooks.missed) || hasSequenceGap(attempt) || (isSettled && !attempt.logs);
  return lostSome || hasCallAcrossGap(facts) ? 'coverage_gap' : undefined;
}

/** By when a first hook must have arrived, given what telemetry has told. */
export function hooksDueAt(facts: AttemptFacts): number | undefined {
  const { lastAt, reportedAt, expectedAt } = facts.attempt.hooks;
  const since = reportedAt ?? expectedAt;
  return lastAt !== undefined || since === undefined || !expectsHooksFrom(facts) ? undefined : since + HOOK_GRACE_MS;
}

/** Only a session that is overdue with its progress owes us evidence. */
export function staleAt(facts: Facts): number | undefined {
  const { status, lastSeenAt } = facts.session;
  const isOverdue = status.state === 'stalled' || status.state === 'uncertain';
  return isOverdue ? lastSeenAt + limitOf(facts, 'stallAfterMs') : undefined;
}

function expectsHooksFrom({ session, policy }: Facts): boolean {
  return (session.run?.sources ?? policy.sources) !== 'telemetry';
}
