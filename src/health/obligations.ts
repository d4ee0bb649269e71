// What can be owed. The state, the timers, `explain` and the lists in the API all read this one table.
import type { Digest } from '../model/events.js';
import type { Agent, Attempt, Call, Obligation, ObligationOf, Owed, Subagent } from '../model/session.js';
import type { Reason, Verdict } from '../model/states.js';
import { skewOf } from './clock.js';
import { type AttemptFacts, limitOf, openTurn, subagentNamed } from './context.js';
import { isAttended } from './ownership.js';

/** A call that has used up its own timeout is ended by Claude Code, whose hook needs a moment to say so. */
const TIMEOUT_SLACK_MS = 60_000;

interface Kind<O> {
  what: string;
  debtor: string;
  /** The verdict while it is in time. A subagent's obligations are always background work. */
  pending(owed: O): Verdict;
  /** Why the session is stalled once it is not. */
  overdue?: Reason<'stalled'>;
  /** When it is overdue, or why it never is. */
  deadline(owed: O, facts: AttemptFacts): number | string;
}

const working = (reason: Reason<'working'>) => (): Verdict => ({ state: 'working', reason });
export const IN_BACKGROUND: Verdict = { state: 'waiting_background', reason: 'tasks' };

/** In the order in which they name the state. Each comment gives the evidence that settles it. */
const KINDS: { [K in Obligation['kind']]: Kind<ObligationOf<K>> } = {
  // The logged decision, the call's or the elicitation's end, or the agent's moving on.
  answer: {
    what: 'an answer',
    debtor: 'a person',
    pending: ({ name }) => ({ state: 'waiting_human', reason: name }),
    deadline: () => 'a person may take any time',
  },
  // `PostCompact`, its log record, or any later work of that agent.
  compaction: {
    what: 'a summary',
    debtor: 'the model',
    pending: working('compaction'),
    overdue: 'compaction',
    deadline: afterSilence,
  },
  // Its result or denial, from either source, or the end of its batch.
  tool: {
    what: 'a result',
    debtor: 'a tool',
    pending: working('tool'),
    overdue: 'tool',
    deadline: (call, facts) =>
      isHeld(facts.attempt, call.agent)
        ? 'it waits for a person'
        : Math.max(afterSilence(call, facts), timeoutOf(call)),
  },
  // A tool call, or the end of the agent's turn.
  reply: { what: 'a reply', debtor: 'the model', pending: working('model'), overdue: 'model', deadline: afterSilence },
  // The main agent's next prompt, tool call or stop, after a subagent has ended, or a teammate or person has written.
  wake: {
    what: 'a turn',
    debtor: 'the main agent',
    pending: working('model'),
    overdue: 'model',
    deadline: ({ queued }, facts) =>
      queued ? 'it waits for the turn before it' : facts.attempt.progressAt + limitOf(facts, 'stallAfterMs'),
  },
  // The turn that it wakes, or a `Stop` that no longer lists it.
  task: {
    what: 'its end',
    debtor: 'a background task',
    pending: () => IN_BACKGROUND,
    overdue: 'background',
    deadline: ({ name }, facts) =>
      name === 'shell' && isAttended(facts) ? 'a person may leave a server running' : afterBackgroundSilence(facts),
  },
  // The turn that it starts.
  wake_up: {
    what: 'a scheduled turn',
    debtor: 'the process',
    pending: () => ({ state: 'waiting_background', reason: 'scheduled' }),
    overdue: 'wake_up',
    deadline: ({ at, since }, facts) =>
      at === undefined
        ? 'this version does not say when it is due'
        : Math.max(since, at + skewOf(facts.attempt)) + limitOf(facts, 'stallAfterMs'),
  },
  // Anything from the process.
  start: {
    what: 'a first report',
    debtor: 'the process',
    pending: () => ({ state: 'idle', reason: 'new' }),
    overdue: 'never_started',
    deadline: ({ since }, facts) => facts.attempt.exit?.at ?? since + limitOf(facts, 'stallAfterMs'),
  },
  // Its result, after the last work. It is owed only once nothing else is.
  check: {
    what: 'a result',
    debtor: 'a check',
    pending: () => ({ state: 'outcome_unknown', reason: 'pending' }),
    deadline: ({ since }, facts) => (facts.session.final ? since : since + limitOf(facts, 'resultGraceMs')),
  },
};

export const kindOf = (owed: Obligation) => KINDS[owed.kind] as Kind<Obligation>;

export function dueAt(owed: Obligation, facts: AttemptFacts): number {
  const deadline = kindOf(owed).deadline(owed, facts);
  return typeof deadline === 'number' ? deadline : Infinity;
}

function afterSilence(owed: Obligation, facts: AttemptFacts): number {
  const { attempt } = facts;
  if (owed.agent) return afterBackgroundSilence(facts);
  const limitMs = limitOf(facts, 'stallAfterMs');
  if (owed.kind !== 'tool' || !delegates(owed)) return Math.max(owed.since, attempt.main.progressAt) + limitMs;
  // The main agent waits for a subagent, whose progress and patience are its own.
  const isAwaited = ({ agent }: Call) => (subagentNamed(attempt, agent)?.startedAt ?? owed.since) >= owed.since;
  return Math.max(attempt.progressAt + limitMs, ...owing(attempt, 'tool').filter(isAwaited).map(timeoutOf));
}

function afterBackgroundSilence(facts: AttemptFacts): number {
  return facts.attempt.progressAt + limitOf(facts, 'backgroundStallAfterMs');
}

function timeoutOf({ timeoutMs, since, releasedAt = since }: Call): number {
  return timeoutMs === undefined ? 0 : releasedAt + timeoutMs + TIMEOUT_SLACK_MS;
}

function isHeld(attempt: Attempt, agent: Digest | undefined): boolean {
  return owing(attempt, 'answer').some((wait) => wait.agent === agent);
}

/** `Task` is the older name. */
export function delegates({ name }: Call): boolean {
  return name === 'Agent' || name === 'Task';
}

export function owing<K extends Owed['kind']>({ obligations }: Attempt, kind: K): ObligationOf<K>[] {
  return obligations.filter((owed) => owed.kind === kind) as ObligationOf<K>[];
}

export function runningSubagents({ subagents }: Attempt): Subagent[] {
  return subagents.filter(({ endedAt }) => endedAt === undefined);
}

const ORDER = Object.keys(KINDS);

/** All that the attempt is owed, in the table's order. A busy agent that waits for nothing else waits for its model. */
export function obligationsOf(attempt: Attempt): Obligation[] {
  const all: Obligation[] = [...attempt.obligations];
  function addReply({ progressAt }: Agent, agent?: Digest): void {
    const waits = (owed: Obligation) => owed.agent === agent && ORDER.indexOf(owed.kind) < ORDER.indexOf('reply');
    if (!all.some(waits)) all.push({ kind: 'reply', agent, since: progressAt });
  }
  if (openTurn(attempt)) addReply(attempt.main);
  for (const subagent of runningSubagents(attempt)) addReply(subagent, subagent.id);
  return all.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
}
