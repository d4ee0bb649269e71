// A relayed session keeps its relay's time. Each entry is stepped at the time that the relay received it, and a
// deadline is crossed only when an entry shows that it has passed. So a backlog gives the same result as live events.

import { expiresAt } from '../correlate/deadlines.js';
import { step } from '../correlate/step.js';
import { endedAt } from '../health/attempts.js';
import { JITTER_MS } from '../health/clock.js';
import { type Change, noChange, type StepContext, type StepFunction } from '../model/change.js';
import type { Event, RelayEntry, SessionId } from '../model/events.js';
import type { Gap } from '../model/policy.js';
import { RELAY_TIMEOUT_MS, UNHEARD_MS } from '../model/relay.js';
import type { Relayed, Session, Status } from '../model/session.js';

const GAPS_KEPT = 32;
/** An old backlog comes in several requests, and its session must not expire between them. */
const BACKLOG_MS = 5 * 60_000;

/** Like `step`, for a session that may come through a relay. */
export const stepAnySource: StepFunction = (id, stored, events, context) => {
  if (!stored?.relayed && events.at(-1)?.source !== 'relay') return step(id, stored, events, context);

  const own = events.filter((event) => event.source !== 'relay');
  const entries = events.filter((event) => event.source === 'relay');
  const held = stored?.relayed?.status;
  const session = held ? { ...stored, status: held } : stored;
  const total: Change = { ...noChange(0), session };

  for (const entry of entries) replay(id, total, own, entry, context);
  if (entries.length === 0 || !total.session?.relayed?.keepsTime) takeDirect(id, total, own, context);
  if (total.session?.relayed?.keepsTime) showAsOfNow(total, total.session, total.session.relayed, context);
  return total;
};

function add(total: Change, change: Change, relayed: Relayed | undefined): void {
  const { session } = change;
  if (session) session.relayed = relayed && { ...relayed, status: undefined };
  total.session = session;
  total.dueAt = change.dueAt;
  total.denial = change.denial;
  total.limitUsd = change.limitUsd;
  total.endedJob = change.endedJob ?? total.endedJob;
  for (const list of ['evidence', 'outbox', 'measurements', 'runs', 'finishedRuns'] as const)
    (total[list] as unknown[]).push(...change[list]);
}

/** The relay knows when its machine slept, and only the relay's own breaker can stop its agents. */
function relayContext(
  { policy, workloads }: StepContext,
  now: number,
  gaps: readonly Gap[],
  budgetUsd?: number,
): StepContext {
  const breaker = budgetUsd === undefined ? { budgetEnforce: false } : { budgetEnforce: true, budgetUsd };
  return { now, gaps, workloads, policy: { ...policy, gateway: false, ...breaker } };
}

function replay(id: SessionId, total: Change, notes: Event[], entry: RelayEntry, context: StepContext): void {
  const { stream, number, events } = entry;
  const { session } = total;
  const known = session?.relayed?.stream === stream ? session.relayed : undefined;
  if (known ? number <= known.number : events.length === 0) return;

  const offsetMs = offsetOf(entry, known?.offsetMs ?? 0, !known, context.now);
  const ours = (at: number) =>
    Math.min(Math.max(at + offsetMs, total.session?.steppedAt ?? 0), context.now + JITTER_MS);
  if (session && isCopy(session, entry, ours(entry.at))) return;
  const { shiftMs = offsetMs, gaps: knownGaps = [] } = known ?? {};
  const relayed = { stream, number, offsetMs, shiftMs, gaps: knownGaps, arrivedAt: context.now, keepsTime: true };
  const stepAt = (at: number, taken: Event[], budgetUsd?: number) =>
    add(total, step(id, total.session, taken, relayContext(context, at, relayed.gaps, budgetUsd)), relayed);

  // Entries that were dropped leave a gap too.
  const gaps = known && number > known.number + 1 ? [{ from: -Infinity, to: entry.at }] : entry.gaps;
  for (const gap of session ? gaps : []) {
    const [from, to] = [ours(gap.from), ours(gap.to)];
    stepAt(from, []);
    relayed.gaps = [...relayed.gaps, { from, to: Math.max(to, from + 1) }].slice(-GAPS_KEPT);
    stepAt(to, []);
  }
  stepAt(ours(entry.at), [...notes, ...events.map((event) => shifted(event, relayed))], entry.deniedOverUsd);
}

/**
 * How far the relay's clock is behind ours. Each request measures this, plus its travel time. The offset changes only
 * when it is clearly wrong, so that the times between entries stay exact. For an old entry it changes only after a
 * jump.
 */
function offsetOf({ at, sentAt, gaps }: RelayEntry, earlierMs: number, isFirst: boolean, now: number): number {
  const errorMs = now - sentAt - earlierMs;
  if (errorMs >= -JITTER_MS && errorMs <= RELAY_TIMEOUT_MS) return earlierMs;
  const mayHaveJumped = gaps.length > 0 || Math.abs(sentAt - at) < JITTER_MS || at + earlierMs > now;
  return isFirst || mayHaveJumped ? now - sentAt : earlierMs;
}

/** A duplicate record is detected by its own times, so those keep the stream's first shift. */
function shifted(event: Event, { shiftMs, offsetMs }: Relayed): Event {
  if (event.source === 'log') return { ...event, sentAt: event.sentAt + shiftMs };
  if (event.source === 'plugin') return { ...event, clockAt: event.clockAt + shiftMs };
  if (event.source === 'metric')
    return { ...event, sentAt: event.sentAt + shiftMs, startedAt: event.startedAt + shiftMs };
  if (event.kind === 'outcome' && event.observedAt) return { ...event, observedAt: event.observedAt + shiftMs };
  if (event.kind === 'stop' && event.wakeUp?.at) return { ...event, wakeUp: { at: event.wakeUp.at + shiftMs } };
  if (event.kind !== 'process_gone') return event;
  const ours = (at: number) => at + offsetMs;
  const times = { startedAt: ours(event.startedAt), aliveAt: ours(event.aliveAt), goneAt: ours(event.goneAt) };
  return { ...event, ...times, othersStartedAt: event.othersStartedAt.map(ours) };
}

/** A run that reports straight to us also fires its user's hooks, and those copies come through the relay. */
function isCopy({ run, relayed, attempts, lastSeenAt }: Session, { events }: RelayEntry, at: number): boolean {
  const isResumed = at > lastSeenAt + RELAY_TIMEOUT_MS && events.some(({ kind }) => kind === 'session_start');
  return !!run && !relayed && !isResumed && attempts.some(({ hooks }) => hooks.lastAt !== undefined);
}

/** A timer or a note leaves the session at its relay's time. Evidence sent straight to us moves it to our time. */
function takeDirect(id: SessionId, total: Change, events: Event[], context: StepContext): void {
  const { now } = context;
  const { relayed, steppedAt = now } = total.session ?? {};
  const hasEvidence = events.some(({ source }) => source !== 'note');
  if (relayed?.keepsTime && !hasEvidence) {
    const change = step(id, total.session, events, relayContext(context, Math.min(steppedAt, now), relayed.gaps));
    for (const line of change.evidence) line.at = now;
    add(total, change, relayed);
  } else if (!relayed || events.some(({ source }) => source === 'hook')) {
    add(total, step(id, total.session, events, context), undefined);
  } else {
    const unheard = relayed.keepsTime && now >= steppedAt + UNHEARD_MS ? { from: steppedAt, to: now } : [];
    const gaps = relayed.gaps.concat(unheard).slice(-GAPS_KEPT);
    const change = step(id, total.session, events, relayContext(context, now, gaps));
    add(total, change, { ...relayed, gaps, keepsTime: false });
  }
}

/**
 * While the relay is unheard, a verdict that silence would change is shown as `uncertain`. Only the status changes, and
 * the next entry restores it. If no entry comes, the session expires with the whole silence as a gap.
 */
function showAsOfNow(total: Change, session: Session, relayed: Relayed, context: StepContext): void {
  const { id, status, steppedAt } = session;
  const { now } = context;
  const unheardAt = steppedAt + UNHEARD_MS;
  total.dueAt = unheardAt;
  if (now < unheardAt) return;

  const asOf = (at: number) => relayContext(context, at, [...relayed.gaps, { from: steppedAt, to: now }]);
  const expiry = expiresAt({ ...context, session });
  const givenUpAt = Math.max(expiry, relayed.arrivedAt + BACKLOG_MS);
  const guess = step(id, session, [], asOf(now < givenUpAt ? Math.min(now, expiry - 1) : now));
  if (!guess.session) {
    add(total, guess, undefined);
    return;
  }
  const { state, since, signals, inGauges } = guess.session.status;
  const shown: Status = { ...status, inGauges, signals: status.signals.filter((signal) => signals.includes(signal)) };
  if (state !== status.state) {
    shown.state = 'uncertain';
    shown.reason = 'monitor_gap';
    shown.since = status.state === 'waiting_human' ? unheardAt : since;
  }
  if (endedAt(session) === undefined) shown.delivery = 'stale';
  total.session = { ...session, status: shown, relayed: { ...relayed, status } };
  total.dueAt = guess.dueAt < expiry ? guess.dueAt : givenUpAt;
}
