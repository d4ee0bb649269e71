// Every time at which the passing of time alone can change a session.
import { decidingAttempts } from './attempts.js';
import { owedChecks } from './checks.js';
import { type AttemptFacts, type Facts, factsOf, limitOf } from './context.js';
import { hooksDueAt, staleAt } from './delivery.js';
import { haltStandsAt, resultDoubtedAt, vetoDoubtedAt, waitDoubtedAt } from './doubts.js';
import { lapseOf } from './lapses.js';
import { dueAt, obligationsOf, owing } from './obligations.js';
import { deadlinesOfRun } from './runs.js';
import { burnRateClearsAt, waitOverdueAt } from './signals.js';
import { leavesGaugesAt } from './status.js';
import { sealsAt } from './turns.js';

/** Long enough for `doctor` to read its receipts. */
const CANARY_LIFE_MS = 10 * 60_000;

export function expiresAt(facts: Facts): number {
  const { lastSeenAt, sender } = facts.session;
  return lastSeenAt + (sender.canary ? CANARY_LIFE_MS : limitOf(facts, 'expireAfterMs'));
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
