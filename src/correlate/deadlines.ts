// Every time at which the passing of time alone can change a session.
import { decidingAttempts, liveAttempts } from '../health/attempts.js';
import { owedChecks } from '../health/checks.js';
import { type AttemptFacts, type Facts, factsOf } from '../health/context.js';
import { hooksDueAt, staleAt } from '../health/delivery.js';
import { haltStandsAt, resultDoubtedAt, vetoDoubtedAt, waitDoubtedAt } from '../health/doubts.js';
import { dueAt, obligationsOf, owing } from '../health/obligations.js';
import { deadlinesOfRun } from '../health/runs.js';
import { burnRateClearsAt, waitOverdueAt } from '../health/signals.js';
import { leavesGaugesAt } from '../health/status.js';
import { lapseOf } from './lapses.js';
import { sealsAt } from './turns.js';

/** Long enough for `doctor` to read its receipts. */
const CANARY_LIFE_MS = 10 * 60_000;

/** A process that waits for a person is silent, for a long weekend if need be. By default this makes a week. */
const WAIT_EXPIRY_FACTOR = 14;

export function expiresAt(facts: Facts): number {
  const { session, policy } = facts;
  if (session.sender.canary) return session.lastSeenAt + CANARY_LIFE_MS;
  const waits = liveAttempts(session).some((attempt) => owing(attempt, 'answer').length > 0);
  const byDefault = policy.expireAfterMs * (waits && !session.status.acknowledged ? WAIT_EXPIRY_FACTOR : 1);
  return session.lastSeenAt + (session.run?.expireAfterMs ?? byDefault);
}

function deadlinesOfVerdict(facts: AttemptFacts): (number | undefined)[] {
  const { attempt } = facts;
  const owed = [...obligationsOf(attempt), ...owedChecks(facts)].map((each) => dueAt(each, facts));
  const doubts = [...owing(attempt, 'answer').map(waitDoubtedAt), vetoDoubtedAt(attempt), resultDoubtedAt(attempt)];
  return [...owed, ...doubts, hooksDueAt(facts)];
}

export function nextDeadline(facts: Facts): number {
  const { session } = facts;
  const deadlines = [waitOverdueAt(facts), burnRateClearsAt(facts), staleAt(facts), leavesGaugesAt(session)];
  for (const attempt of session.attempts) {
    const own = factsOf(facts, attempt);
    deadlines.push(lapseOf(own)?.dueAt, sealsAt(attempt), haltStandsAt(attempt), ...deadlinesOfRun(own));
  }
  for (const attempt of decidingAttempts(session)) deadlines.push(...deadlinesOfVerdict(factsOf(facts, attempt)));
  let next = expiresAt(facts);
  for (const deadline of deadlines)
    if (deadline !== undefined && deadline > session.steppedAt && deadline < next) next = deadline;
  return next;
}
