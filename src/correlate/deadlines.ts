// Finds the next time at which a session can change without an event.

import { decidingAttempts, liveAttempts } from '../health/attempts.js';
import { owedChecks } from '../health/checks.js';
import { type AttemptContext, attemptContext, type SessionContext } from '../health/context.js';
import { hooksDueAt, staleAt } from '../health/delivery.js';
import { dueAt, obligationsOf, owing } from '../health/obligations.js';
import { deadlinesOfRun } from '../health/runs.js';
import { burnRateClearsAt, planLimitOf, unownedWaitCountsAt, waitOverdueAt } from '../health/signals.js';
import { leavesGaugesAt } from '../health/status.js';
import { haltStandsAt } from '../health/verdict.js';
import { sealsAt } from '../ledger/turns.js';
import { deadlinesOfAuthority } from './authority.js';

/** Long enough for `doctor` to read its receipts. */
const CANARY_LIFE_MS = 10 * 60_000;

/** A process that waits for a person is silent, maybe for a long weekend. By default this gives a week. */
const WAIT_EXPIRY_FACTOR = 14;

export function expiresAt(context: SessionContext): number {
  const { session, policy } = context;
  if (session.sender.canary) return session.lastSeenAt + CANARY_LIFE_MS;
  const waits = liveAttempts(session).some((attempt) => owing(attempt, 'answer').length > 0);
  const byDefault = policy.expireAfterMs * (waits && !session.status.acknowledged ? WAIT_EXPIRY_FACTOR : 1);
  return session.lastSeenAt + (session.run?.expireAfterMs ?? byDefault);
}

function deadlinesOfVerdict(context: AttemptContext): (number | undefined)[] {
  const { attempt } = context;
  const owed = [...obligationsOf(attempt), ...owedChecks(context)].map((each) => dueAt(each, context));
  return [...owed, hooksDueAt(context)];
}

export function nextDeadline(context: SessionContext): number {
  const { session } = context;
  const deadlines = [
    planLimitOf(session)?.resetsAt,
    unownedWaitCountsAt(session),
    waitOverdueAt(context),
    burnRateClearsAt(context),
    staleAt(context),
    leavesGaugesAt(session),
  ];
  for (const attempt of session.attempts) {
    const own = attemptContext(context, attempt);
    if (!session.relayed) deadlines.push(...deadlinesOfAuthority(own), sealsAt(attempt));
    deadlines.push(haltStandsAt(attempt), ...deadlinesOfRun(own));
  }
  for (const attempt of decidingAttempts(session))
    deadlines.push(...deadlinesOfVerdict(attemptContext(context, attempt)));
  let next = expiresAt(context);
  for (const deadline of deadlines)
    if (deadline !== undefined && deadline > session.steppedAt && deadline < next) next = deadline;
  return next;
}
