// Format 1 kept a session as one process. That process becomes its first attempt.

import type {
  InferredCall as Call,
  InferredOwed as Owed,
  InferredSubagent as Subagent,
} from '../../inference/state.js';
import type { Digest } from '../../model/events.js';
import type { ManifestEvent } from '../../model/manifest.js';
import type { Agent, ModelUsage, Status } from '../../model/session.js';
import type { AttemptV2 as Attempt, SessionV2 as Session, TurnV2 as Turn, UsageV2 as Usage } from './format-2.js';

type Habits = Pick<Agent, 'recentInputs' | 'failuresInARow'>;
type Unchanged = 'id' | 'revision' | 'firstSeenAt' | 'lastSeenAt' | 'steppedAt' | 'workAt' | 'final' | 'exportBehind';

export interface SessionV1 extends Pick<Session, Unchanged | 'run' | 'checks' | 'timing'> {
  format: 1;
  standing: Status;
  progressAt: number;
  endedAt?: number;
  exitCode?: number;
  awaitedSince?: number;
  cutOff?: boolean;
  sender: Session['sender'] & { attended?: boolean };
  turns: TurnV1[];
  calls: (Pick<Call, 'id' | 'agent' | 'input' | 'releasedAt' | 'asked' | 'decided'> & {
    tool: string;
    startedAt: number;
  })[];
  waits: {
    agent?: Digest;
    reason: 'permission' | 'question' | 'plan_approval' | 'elicitation';
    since: number;
    subject?: Digest;
    tool?: string;
  }[];
  subagents: (Pick<Subagent, 'id' | 'type' | 'turn' | 'startedAt' | 'endedAt'> & { habits: Habits })[];
  habits: Habits;
  compactingSince?: number;
  background?: { tasks: Digest[]; scheduled: boolean };
  usage: Omit<Usage, 'series'> & { models: ModelUsage[]; recent: Session['spending'] };
  deniedTools: string[];
  witness: {
    hookArrived?: boolean;
    unregistered?: ManifestEvent[];
    hooksReportedAt?: number;
    telemetryTurnAt?: number;
    hookMissing?: boolean;
    clockOffsetMs?: number;
  };
  seen: Pick<Session, 'lastHooks'> & {
    logs: { from: number; to: number; earliest: number; latest: number; left?: boolean }[];
    unnumberedLogs: string[];
    closedCalls: Digest[];
    series: Usage['series'];
    undecidedTools: string[];
  };
}

interface TurnV1
  extends Pick<Turn, 'number' | 'prompt' | 'startedAt' | 'end' | 'costUsd' | 'rejected' | 'sealed' | 'resumed'> {
  byTelemetry?: boolean;
  superseded?: boolean;
  repliedAt?: number;
  gate?: 'held' | 'passed';
  sawToolHook?: boolean;
  sawStopHook?: boolean;
}

export function upgradeV1(old: SessionV1): Session {
  const { id, revision, firstSeenAt, lastSeenAt, steppedAt, workAt, final, exportBehind, run, checks, timing } = old;
  const { attended: _, ...sender } = old.sender;
  const attempt = attemptOf(old);
  // A run had announced a new process, which ended the turns before it.
  const isAwaited = old.awaitedSince !== undefined || !!old.turns.at(-1)?.superseded;
  const startedAt = old.awaitedSince ?? workAt ?? firstSeenAt;
  return {
    format: 2,
    id,
    revision,
    firstSeenAt,
    lastSeenAt,
    steppedAt,
    workAt,
    final,
    exportBehind,
    run,
    checks,
    timing,
    status: old.standing,
    sender,
    attempts: isAwaited ? withAwaitedAttempt(attempt, startedAt) : [attempt],
    turnCount: old.turns.at(-1)?.number ?? 0,
    earlierUsage: [],
    spending: old.usage.recent,
    lastHooks: old.seen.lastHooks,
  };
}

function withAwaitedAttempt(attempt: Attempt, startedAt: number): Attempt[] {
  const awaited = { ...attempt, turns: [], startedAt, registered: true };
  if (attempt.turns.length === 0) return [awaited];
  const earlier = { ...structuredClone(attempt), obligations: [], logs: undefined, exit: { at: startedAt } };
  return [earlier, { ...awaited, number: 2, usage: { models: [], contextTokens: 0, series: [] }, logs: undefined }];
}

function attemptOf(old: SessionV1): Attempt {
  const { progressAt, witness, seen, endedAt } = old;
  const { recent: _, ...usage } = old.usage;
  const agentOf = (habits: Habits): Agent => ({ ...habits, progressAt, recentChanges: [] });
  return {
    number: 1,
    startedAt: old.firstSeenAt,
    aliveAt: old.lastSeenAt,
    progressAt,
    starts: witness.hookArrived ? 1 : undefined,
    attended: old.sender.attended,
    version: old.sender.version,
    exit: endedAt === undefined ? undefined : { at: endedAt, code: old.exitCode, byHook: witness.hookArrived },
    finished: endedAt !== undefined || undefined,
    overBudget: old.cutOff,
    turns: old.turns.map((turn) => turnOf(turn, old)),
    main: agentOf(old.habits),
    subagents: old.subagents.map(({ habits, ...subagent }) => ({ ...subagent, ...agentOf(habits) })),
    obligations: obligationsOf(old),
    deniedTools: old.deniedTools,
    usage: { ...usage, series: seen.series },
    hooks: {
      lastAt: witness.hookArrived ? progressAt : undefined,
      unregistered: witness.unregistered,
      shared: old.turns.at(-1)?.gate === 'held' ? ['UserPromptSubmit'] : [],
      reportedAt: witness.hooksReportedAt,
      expectedAt: witness.telemetryTurnAt,
      missed: witness.hookMissing,
    },
    logs: logsOf(old),
    closed: seen.closedCalls,
    undecidedTools: seen.undecidedTools,
  };
}

function turnOf(turn: TurnV1, { seen, witness }: SessionV1): Turn {
  const { byTelemetry, superseded: _, repliedAt, gate, sawToolHook, sawStopHook, end, ...same } = turn;
  const loggedUpTo = (seen.logs.at(-1)?.latest ?? -Infinity) + (witness.clockOffsetMs ?? 0);
  const stoppedAt = sawStopHook && end?.how === 'finished' ? end.at : undefined;
  // The log has already reported the turn's `Stop`.
  const loggedEnd = repliedAt && witness.hooksReportedAt ? ({ how: 'finished', at: repliedAt } as const) : undefined;
  return {
    ...same,
    end: end ? { ...end, byHook: !byTelemetry } : loggedEnd,
    hooked: !byTelemetry,
    logged: byTelemetry || gate !== undefined,
    stoppedAt,
    unloggedStops: stoppedAt !== undefined && loggedUpTo < stoppedAt ? 1 : undefined,
    lastWord: repliedAt === undefined || end || loggedEnd ? undefined : { at: repliedAt, kind: 'reply' },
    promptHooks: gate === 'passed' || sawToolHook ? 'passed' : gate && 'started',
  };
}

function waitOf({ reason, subject, ...wait }: SessionV1['waits'][number]): Owed {
  return { ...wait, kind: 'answer', name: reason, id: subject, noticedAt: wait.since };
}

function obligationsOf(old: SessionV1): Owed[] {
  const { progressAt: since, compactingSince, awaitedSince, background } = old;
  const tasks = background?.tasks.filter((task) => !old.subagents.some(({ id }) => id === task)) ?? [];
  return [
    ...old.calls.map(({ tool, startedAt, ...call }): Owed => ({ ...call, kind: 'tool', name: tool, since: startedAt })),
    ...old.waits.map(waitOf),
    ...tasks.map((id): Owed => ({ kind: 'task', name: 'shell', id, since })),
    ...(background?.scheduled ? [{ kind: 'wake_up', since } as const] : []),
    ...(compactingSince === undefined ? [] : [{ kind: 'compaction', since: compactingSince } as const]),
    ...(awaitedSince === undefined ? [] : [{ kind: 'start', since: awaitedSince } as const]),
  ];
}

/** Format 1 kept the ranges of all the session's processes. Take those of the last. */
function logsOf({ seen, witness }: SessionV1): Attempt['logs'] {
  const isRestart = (i: number) =>
    seen.logs[i - 1]?.left || (seen.logs[i]?.from ?? 0) <= (seen.logs[i - 1]?.to ?? Infinity);
  const ranges = seen.logs.slice(seen.logs.findLastIndex((_, i) => isRestart(i)));
  if (witness.clockOffsetMs === undefined) return undefined;
  const [earliest = 0, latest = 0] = [ranges[0]?.earliest, ranges.at(-1)?.latest];
  return {
    ranges: ranges.map(({ from, to }) => [from, to]),
    firstAt: earliest,
    earliest,
    latest,
    lastAt: latest,
    delayMs: witness.clockOffsetMs,
    firstDelayMs: witness.clockOffsetMs,
    unnumbered: seen.unnumberedLogs,
  };
}
