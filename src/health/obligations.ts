// What can be owed. The state, the timers, `explain` and the lists in the API all read this one table.
import type { Digest } from '../model/events.js';
import type { Agent, Attempt, Call, Obligation, ObligationOf, Owed, Subagent } from '../model/session.js';
import type { Reason, Verdict } from '../model/states.js';
import { skewOf } from './clock.js';
import { type AttemptContext, limitOf, openTurn, subagentNamed } from './context.js';
import { isAttended } from './ownership.js';

/** Claude Code ends a call at its timeout, and the hook that reports it needs a moment. */
const TIMEOUT_SLACK_MS = 60_000;

interface ObligationKind<O> {
  what: string;
  debtor: string;
  /** The verdict before the deadline. A subagent's obligations are always background work. */
  pending(owed: O): Verdict;
  /** The reason for `stalled` after the deadline. */
  overdue?: Reason<'stalled'>;
  /** When it is overdue, or a sentence on why it never is. */
  deadline(owed: O, context: AttemptContext): number | string;
}

const working = (reason: Reason<'working'>) => (): Verdict => ({ state: 'working', reason });
export const IN_BACKGROUND: Verdict = { state: 'waiting_background', reason: 'tasks' };

/** The first kind that is owed decides the state. Each comment lists the evidence that settles that kind. */
const KINDS: { [K in Obligation['kind']]: ObligationKind<ObligationOf<K>> } = {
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
    deadline: (call, context) =>
      isHeld(context.attempt, call.agent)
        ? 'it waits for a person'
        : Math.max(afterSilence(call, context), timeoutOf(call)),
  },
  // A tool call, or the end of the agent's turn.
  reply: { what: 'a reply', debtor: 'the model', pending: working('model'), overdue: 'model', deadline: afterSilence },
  // The main agent's next prompt, tool call or stop. It is owed after a subagent's end or a new message.
  wake: {
    what: 'a turn',
    debtor: 'the main agent',
    pending: working('model'),
    overdue: 'model',
    deadline: ({ queued }, context) =>
      queued ? 'it waits for the turn before it' : context.attempt.progressAt + limitOf(context, 'stallAfterMs'),
  },
  // The turn that the task wakes, or a `Stop` that no longer lists the task.
  task: {
    what: 'its end',
    debtor: 'a background task',
    pending: () => IN_BACKGROUND,
    overdue: 'background',
    deadline: ({ name }, context) =>
      name === 'shell' && isAttended(context) ? 'a person may leave a server running' : afterBackgroundSilence(context),
  },
  // The turn that it starts.
  wake_up: {
    what: 'a scheduled turn',
    debtor: 'the process',
    pending: () => ({ state: 'waiting_background', reason: 'scheduled' }),
    overdue: 'wake_up',
    deadline: ({ at, since }, context) =>
      at === undefined
        ? 'this version does not say when it is due'
        : Math.max(since, at + skewOf(context.attempt)) + limitOf(context, 'stallAfterMs'),
  },
  // The process's last report. It is owed by a process that has one prompt, once it has nothing else to do.
  exit: {
    what: 'its exit',
    debtor: 'the process',
    pending: working('exit'),
    overdue: 'exit',
    deadline: ({ since }, context) => since + limitOf(context, 'stallAfterMs'),
  },
  // Anything from the process.
  start: {
    what: 'a first report',
    debtor: 'the process',
    pending: () => ({ state: 'idle', reason: 'new' }),
    overdue: 'never_started',
    deadline: ({ since }, context) => context.attempt.exit?.at ?? since + limitOf(context, 'stallAfterMs'),
  },
  // Its result, after the last work. It is owed only once nothing else is.
  check: {
    what: 'a result',
    debtor: 'a check',
    pending: () => ({ state: 'outcome_unknown', reason: 'pending' }),
    deadline: ({ since }, context) => (context.session.final ? since : since + limitOf(context, 'resultGraceMs')),
  },
};

export const kindOf = (owed: Obligation) => KINDS[owed.kind] as ObligationKind<Obligation>;

export function dueAt(owed: Obligation, context: AttemptContext): number {
  const deadline = kindOf(owed).deadline(owed, context);
  return typeof deadline === 'number' ? deadline : Infinity;
}

function afterSilence(owed: Obligation, context: AttemptContext): number {
  const { attempt } = context;
  if (owed.agent) return afterBackgroundSilence(context);
  const limitMs = limitOf(context, 'stallAfterMs');
  if (owed.kind !== 'tool' || !delegates(owed)) return Math.max(owed.since, attempt.main.progressAt) + limitMs;
  // The main agent waits for a subagent, so that subagent's progress and timeouts count.
  const isAwaited = ({ agent }: Call) => (subagentNamed(attempt, agent)?.startedAt ?? owed.since) >= owed.since;
  return Math.max(attempt.progressAt + limitMs, ...owing(attempt, 'tool').filter(isAwaited).map(timeoutOf));
}

function afterBackgroundSilence(context: AttemptContext): number {
  return context.attempt.progressAt + limitOf(context, 'backgroundStallAfterMs');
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

export function owing<O extends Owed, K extends O['kind']>({ obligations }: { obligations: readonly O[] }, kind: K) {
  return obligations.filter((owed) => owed.kind === kind) as Extract<O, { kind: K }>[];
}

export function runningSubagents<S extends Subagent>({ subagents }: { subagents: S[] }): S[] {
  return subagents.filter(({ endedAt }) => endedAt === undefined);
}

const ORDER = Object.keys(KINDS);

/** Everything that the attempt is owed, in the table's order. A busy agent with no other wait is owed a reply. */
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
