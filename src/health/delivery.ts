// The delivery verdicts, in the order of their table. Only `doctor` can find `persistence_unverified`, because a
// session that we can read was stored.

import type { ManifestEvent } from '../model/manifest.js';
import { isOptional, TOOL_EVENTS } from '../model/manifest.js';
import type { Attempt } from '../model/session.js';
import type { Delivery } from '../model/states.js';
import { endedAt, latestAttempt } from './attempts.js';
import { type AttemptContext, attemptContext, limitOf, missedSome, pluginOf, type SessionContext } from './context.js';
import { owing } from './obligations.js';
import { hasSequenceGap } from './sequence.js';

/** Hooks arrive before the telemetry that reports them, so this only allows for a slow path. */
const HOOK_GRACE_MS = 60_000;

export function deliveryOf(context: SessionContext): Delivery {
  const { session, now } = context;
  const { state, signals } = session.status;
  const attempt = latestAttempt(session);
  const fault = attempt && faultOfSources(attemptContext(context, attempt));

  if (fault === 'delivery_failed_hidden') return fault;
  if (session.exportBehind) return 'dashboard_stale';
  if (fault) return fault;
  if (signals.includes('wait_overdue') || signals.includes('wait_unowned')) return 'coverage_gap';
  if (now >= (staleAt(context) ?? Infinity)) return 'stale';
  if (state === 'waiting_human') return 'waiting';
  if (state === 'outcome_missing') return 'false_complete';
  return state === 'complete' ? 'healthy' : 'delivered';
}

function faultOfSources(context: AttemptContext): Delivery | undefined {
  const { attempt, now } = context;
  // The plugin's reports heal themselves, and the verdict needs no other source.
  const plugin = pluginOf(attempt);
  if (plugin) return plugin.dropped > 0 ? 'coverage_gap' : undefined;
  const expectsHooks = expectsHooksFrom(context);
  // A run that promised both sources has reported its exit, so no more is to come.
  const isSettled =
    context.session.run?.sources === 'both' && attempt.exit?.code !== undefined && attempt.turns.length > 0;
  const noHookCame = now >= (hooksDueAt(context) ?? Infinity) || (isSettled && attempt.hooks.lastAt === undefined);
  const hooksRan = hasHookRecords(attempt);
  const isDrifting = unregisteredHooks(attempt).length > 0;

  if (noHookCame && hooksRan && attempt.hooks.unregistered && !isDrifting) return 'delivery_failed_hidden';
  if ((expectsHooks && isDrifting) || (noHookCame && !hooksRan)) return 'manifest_drift';
  const lostSome =
    noHookCame || (expectsHooks && attempt.hooks.missed) || hasSequenceGap(attempt) || (isSettled && !attempt.logs);
  return lostSome || hasCallAcrossGap(context) ? 'coverage_gap' : undefined;
}

/** The deadline for the first hook, once telemetry has shown that hooks should come. */
export function hooksDueAt(context: AttemptContext): number | undefined {
  const { lastAt, reportedAt, expectedAt } = context.attempt.hooks;
  const since = reportedAt ?? expectedAt;
  return lastAt !== undefined || since === undefined || !expectsHooksFrom(context) ? undefined : since + HOOK_GRACE_MS;
}

/** Only a live session whose progress is overdue can be stale. */
export function staleAt(context: SessionContext): number | undefined {
  const { status, lastSeenAt } = context.session;
  const isOverdue = status.state === 'stalled' || status.state === 'uncertain';
  return isOverdue && endedAt(context.session) === undefined
    ? lastSeenAt + limitOf(context, 'stallAfterMs')
    : undefined;
}

function expectsHooksFrom({ session, policy }: SessionContext): boolean {
  return (session.run?.sources ?? policy.sources) !== 'telemetry';
}

export const hasHookRecords = ({ hooks }: Attempt) => hooks.reportedAt !== undefined;

/** Hooks may have been lost while a call that is still open was under way. */
export function hasCallAcrossGap(context: AttemptContext): boolean {
  const { attempt } = context;
  return owing(attempt, 'tool').length > 0 && missedSome(context, attempt.hooks.lastAt ?? attempt.progressAt);
}

export function unregisteredHooks(attempt: Attempt): ManifestEvent[] {
  const isNeeded = (event: string) => !isOptional(event) && !(pluginOf(attempt) && TOOL_EVENTS.includes(event));
  return attempt.hooks.unregistered?.filter(isNeeded) ?? [];
}
