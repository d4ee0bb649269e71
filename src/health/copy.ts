// Copies a session for a step. It runs on every event, where `structuredClone` would cost more than all the rules.
// Each literal names every field, set or not. Parsed JSON has a shape for each set and order of fields, and V8
// throws away the rules' compiled code whenever it meets a new one.
import type { Call, Habits, Seen, Session, Standing, Turn, Usage, Witness } from '../model/session.js';

/** A field that is added to the type and not to its copy does not compile. */
type Whole<T> = T & Record<keyof T, unknown>;

/** What changes least comes last, because PostgreSQL leaves a row's unchanged end out of its log. */
export function copyOfSession(session: Session): Whole<Session> {
  const { sender, timing } = session;
  return {
    revision: session.revision,
    lastSeenAt: session.lastSeenAt,
    steppedAt: session.steppedAt,
    progressAt: session.progressAt,
    workAt: session.workAt,
    standing: copyOfStanding(session.standing),
    calls: session.calls.map(copyOfCall),
    waits: session.waits.map(copyOf),
    habits: copyOfHabits(session.habits),
    seen: copyOfSeen(session.seen),
    timing: { toolMs: timing.toolMs, waitMs: timing.waitMs, slowestTools: timing.slowestTools.map(copyOf) },
    subagents: session.subagents.map(copyOf),
    turns: session.turns.map(copyOfTurn),
    usage: copyOfUsage(session.usage),
    witness: copyOfWitness(session.witness),
    format: session.format,
    id: session.id,
    firstSeenAt: session.firstSeenAt,
    endedAt: session.endedAt,
    exitCode: session.exitCode,
    awaitedSince: session.awaitedSince,
    final: session.final,
    cutOff: session.cutOff,
    exportBehind: session.exportBehind,
    sender: copyOfSender(sender),
    run: copyOf(session.run),
    compactingSince: session.compactingSince,
    background: copyOf(session.background),
    checks: session.checks.map(copyOf),
    deniedTools: session.deniedTools.slice(),
  };
}

function copyOfStanding(standing: Standing): Whole<Standing> {
  const { state, reason, since, signals, delivery, attended, owner, labels, inGauges } = standing;
  return { state, reason, since, signals: signals.slice(), delivery, attended, owner, labels: { ...labels }, inGauges };
}

function copyOfSender({ version, owner, labels, canary, attended }: Session['sender']): Whole<Session['sender']> {
  return { version, owner, labels: copyOf(labels), canary, attended };
}

function copyOfTurn(turn: Turn): Whole<Turn> {
  return {
    number: turn.number,
    prompt: turn.prompt,
    startedAt: turn.startedAt,
    end: copyOf(turn.end),
    costUsd: turn.costUsd,
    byTelemetry: turn.byTelemetry,
    superseded: turn.superseded,
    repliedAt: turn.repliedAt,
    rejected: turn.rejected,
    gate: turn.gate,
    sawToolHook: turn.sawToolHook,
    sawStopHook: turn.sawStopHook,
    sealed: turn.sealed,
    resumed: copyOf(turn.resumed),
  };
}

function copyOfCall({ id, agent, tool, input, startedAt, releasedAt, asked, decided }: Call): Whole<Call> {
  return { id, agent, tool, input, startedAt, releasedAt, asked, decided };
}

function copyOfHabits({ recentInputs, failuresInARow }: Habits): Whole<Habits> {
  return { recentInputs: recentInputs.slice(), failuresInARow };
}

function copyOfUsage({ models, fromEvents, credit, contextTokens, recent }: Usage): Whole<Usage> {
  return { models: models.map(copyOf), fromEvents, credit: copyOf(credit), contextTokens, recent: recent.map(copyOf) };
}

function copyOfWitness(witness: Witness): Whole<Witness> {
  const { hookArrived, hooksReportedAt, telemetryTurnAt, hookMissing, clockOffsetMs } = witness;
  const unregistered = witness.unregistered?.slice();
  return { hookArrived, unregistered, hooksReportedAt, telemetryTurnAt, hookMissing, clockOffsetMs };
}

function copyOfSeen(seen: Seen): Whole<Seen> {
  return {
    logs: seen.logs.map(copyOf),
    unnumberedLogs: seen.unnumberedLogs.slice(),
    closedCalls: seen.closedCalls.slice(),
    lastHooks: seen.lastHooks.map(copyOf),
    series: seen.series.map(copyOf),
    undecidedTools: seen.undecidedTools.slice(),
  };
}

/** For the parts that the rules seldom read. */
function copyOf<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = copyOf(copy[key]);
  return copy;
}
