// A gateway judges a relayed session by its own limits, and in its relay's time: it crosses a deadline only when an
// entry shows that the deadline has passed. So a backlog gives the same result as live entries.

import { klona } from 'klona/json';
import { applyEvents } from '../correlate/apply.js';
import { expiresAt } from '../correlate/deadlines.js';
import { withTimes } from '../correlate/rewind.js';
import { applyRunEvent } from '../correlate/runs.js';
import { step, stepBy } from '../correlate/step.js';
import { endedAt } from '../health/attempts.js';
import { JITTER_MS } from '../health/clock.js';
import { owing } from '../health/obligations.js';
import { addSpan, TURN_KEY } from '../health/traces/trace.js';
import type { Change, StepContext, StepFunction } from '../model/change.js';
import type { Event, SessionId } from '../model/events.js';
import type { Gap } from '../model/policy.js';
import { RELAY_TIMEOUT_MS, UNHEARD_MS } from '../model/relay.js';
import type { Relayed, Session, Status } from '../model/session.js';
import type { Continuity } from './adopt.js';
import { adopt } from './adopt.js';
import type { Entry } from './entry.js';
import type { RelayedState } from './state.js';

/** An old backlog comes in several requests, and its session must not expire between them. */
const BACKLOG_MS = 5 * 60_000;

/** Like `step`, for a session that may come through a relay. */
export const stepAnySource: StepFunction = (id, stored, events, context) => {
  const last = events.at(-1);
  if (!stored?.relayed && last?.source !== 'relay') return step(id, stored, events, context);

  const session = stored?.relayed?.status
    ? { ...stored, status: stored.relayed.status, relayed: { ...stored.relayed, status: undefined } }
    : stored;
  const change =
    (last?.source === 'relay' && takeEntry(id, session, events.slice(0, -1), last.entry as Entry, context)) ||
    takeDirect(id, session, last?.source === 'relay' ? [] : events, context);
  return change.session?.relayed ? asOfNow(change, change.session, change.session.relayed, context) : change;
};

/** Only the relay's own breaker can stop its agents, and only the relay knows when its machine slept. */
function inRelayTime({ policy, workloads }: StepContext, now: number, gaps: readonly Gap[] = []): StepContext {
  return { now, gaps, workloads, policy: { ...policy, budgetEnforce: false } };
}

function joined(first: Change, second: Change): Change {
  for (const list of ['evidence', 'outbox', 'records', 'measurements', 'runs', 'finishedRuns'] as const)
    (second[list] as unknown[]).unshift(...first[list]);
  return { ...second, endedJob: second.endedJob ?? first.endedJob };
}

/** What happened after the last entry is unknown, so silence proves nothing. If `isUnheard`, neither does a pass. */
function doubted(session: Session, isUnheard: boolean): Session {
  const copy = klona(session);
  for (const attempt of copy.attempts.filter(({ finished }) => !finished)) {
    attempt.doubts ??= {};
    if (attempt.run?.state !== 'stalled') attempt.doubts.silence ??= 'monitor_gap';
    if (isUnheard) attempt.doubts.outcome ??= 'monitor_gap';
    for (const wait of owing(attempt, 'answer')) wait.doubt = 'monitor_gap';
  }
  return copy;
}

/** Undefined for an entry that is older than one that we have. */
function continuityOf(
  known: Relayed | undefined,
  { stream, epochs, number, state, shiftMs }: Entry,
): Continuity | undefined {
  const isEarlier = state.steppedAt + shiftMs < (known?.heardAt ?? 0) - RELAY_TIMEOUT_MS;
  if (known?.stream !== stream && isEarlier) return undefined;
  if (known?.stream !== stream) return { isBroken: !!known && !known.isOver, hasSkipped: number > 1 };
  const [ours, theirs] = [known.epochs ?? [], epochs].map((list) => list.map(([epoch]) => epoch)) as [
    string[],
    string[],
  ];
  if (number < known.number && ours.includes(theirs.at(-1) ?? '')) return undefined;
  // The relay still has all that we know if it went on from our last epoch after our last entry.
  const place = theirs.indexOf(ours.at(-1) ?? '');
  const isBroken = ours.length > 0 && (place < 0 || (epochs[place + 1]?.[1] ?? Infinity) <= known.number);
  return { isBroken, hasSkipped: number > known.number + 1 };
}

/** A run that reports straight to us also fires its user's hooks, and those copies come through the relay. */
function isCopy({ run, relayed, attempts, lastSeenAt }: Session, { attempts: told }: RelayedState): boolean {
  const isResumed = told.some(({ startedAt }) => startedAt > lastSeenAt + RELAY_TIMEOUT_MS);
  return !!run && !relayed && !isResumed && attempts.some(({ hooks, plugin }) => plugin ?? hooks.lastAt);
}

/** Undefined if the entry has no news. */
function takeEntry(
  id: SessionId,
  stored: Session | undefined,
  notes: Event[],
  given: Entry,
  context: StepContext,
): Change | undefined {
  const known = stored?.relayed;
  const continuity = continuityOf(known, given);
  const isRepeat = known?.stream === given.stream && given.number === known.number && !continuity?.isBroken;
  if (!continuity || (isRepeat && given.kind !== 'heartbeat')) return undefined;

  // A clock that was put right during an outage must not move an entry before the last, or into the future.
  const earliest = continuity.isBroken ? 0 : (known?.heardAt ?? 0) - RELAY_TIMEOUT_MS;
  const heardAt = Math.min(Math.max(given.state.steppedAt + given.shiftMs, earliest), context.now + JITTER_MS);
  const entry = { ...given, shiftMs: heardAt - given.state.steppedAt };
  const ours = (at: number) => at + entry.shiftMs;
  const state = withTimes(entry.state, ours);
  if (stored && isCopy(stored, state)) return undefined;

  const { stream, number, epochs, kind } = entry;
  const gaps = entry.gaps.map(({ from, to }) => ({ from: ours(from), to: ours(to) }));
  const stepTo = (at: number) => inRelayTime(context, Math.max(at, stored?.steppedAt ?? 0), gaps);
  const isLost = continuity.isBroken || continuity.hasSkipped || (kind === 'heartbeat' && !isRepeat);
  const gapFrom = isLost ? 0 : gaps.find(({ to }) => to > (stored?.steppedAt ?? 0))?.from;
  const before = known && !known.isOver && gapFrom !== undefined ? step(id, stored, [], stepTo(gapFrom)) : undefined;
  const from = before ? before.session && doubted(before.session, isLost) : stored;

  const change = stepBy(id, from, stepTo(heardAt), true, (each) => {
    const { expectsCheck } = state;
    each.session.relayed = {
      stream,
      number,
      epochs,
      gaps,
      heardAt,
      arrivedAt: context.now,
      expectsCheck,
      isOver: kind === 'last',
    };
    applyEvents(each, notes, () => {});
    adopt(each, entry, state, { ...continuity, hasSkipped: isLost });
    each.change.evidence.push(...entry.evidence.map((line) => ({ ...line, at: ours(line.at) })));
    each.change.measurements.push(...entry.measurements);
    for (const [parent, span] of context.policy.exportSpans ? entry.spans : [])
      addSpan(each, parent, {
        ...span,
        attributes: { ...span.attributes },
        startedAt: ours(span.startedAt),
        link: span.key === TURN_KEY ? state.run?.link : undefined,
      });
    if (entry.jobEnd) applyRunEvent(each, { source: 'run', kind: 'job_ended', ...entry.jobEnd });
  });
  // By our own limit the session has expired, and a heartbeat must not bring it back each time.
  if (kind === 'heartbeat' && !stored && expiresAt({ ...context, session: change.session as Session }) <= heardAt)
    return undefined;
  return before ? joined(before, change) : change;
}

/** A timer or a note leaves the session at its relay's time. A hook or the plugin takes it from its relay. */
function takeDirect(
  id: SessionId,
  stored: Session | undefined,
  events: readonly Event[],
  context: StepContext,
): Change {
  const { now } = context;
  if (!stored?.relayed || events.some(({ source }) => source === 'hook' || source === 'plugin'))
    return step(id, stored && { ...stored, relayed: undefined }, events, context);
  const {
    steppedAt,
    relayed: { gaps, heardAt = steppedAt },
  } = stored;
  if (events.some(({ source }) => source !== 'note'))
    return step(
      id,
      now < heardAt + UNHEARD_MS ? stored : doubted(stored, false),
      events,
      inRelayTime(context, now, gaps),
    );
  const change = step(id, stored, events, inRelayTime(context, Math.min(steppedAt, now), gaps));
  for (const line of change.evidence) line.at = now;
  return change;
}

/**
 * While the relay is unheard, a verdict that silence would change is shown as `uncertain`. Only the status changes, and
 * the next entry restores it. If no entry comes, the session expires in doubt.
 */
function asOfNow(change: Change, session: Session, relayed: Relayed, context: StepContext): Change {
  const { id, status } = session;
  const { now } = context;
  const unheardAt = (relayed.heardAt ?? session.steppedAt) + UNHEARD_MS;
  if (now < unheardAt) return { ...change, dueAt: unheardAt };

  const expiry = expiresAt({ ...context, session });
  const givenUpAt = Math.max(expiry, relayed.arrivedAt + BACKLOG_MS);
  const isGivenUp = now >= givenUpAt;
  const asOf = inRelayTime(context, isGivenUp ? now : Math.min(now, expiry - 1), relayed.gaps);
  const guess = step(id, isGivenUp && !relayed.isOver ? doubted(session, true) : session, [], asOf);
  if (!guess.session) return joined(change, guess);

  const { state, since, signals, inGauges } = guess.session.status;
  const isLive = endedAt(session) === undefined;
  const isWait = isLive && status.state === 'waiting_human';
  const shown: Status = { ...status, inGauges, signals: status.signals.filter((signal) => signals.includes(signal)) };
  if (isWait || state !== status.state)
    Object.assign(shown, { state: 'uncertain', reason: 'monitor_gap', since: isWait ? unheardAt : since });
  if (isLive) shown.delivery = 'stale';
  const dueAt = guess.dueAt < expiry ? guess.dueAt : givenUpAt;
  return { ...change, dueAt, session: { ...session, status: shown, relayed: { ...relayed, status } } };
}
