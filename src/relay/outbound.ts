// On a relay, each step queues an entry for the gateway, in the same commit.

import type { z } from 'zod';
import { expiresAt } from '../correlate/deadlines.js';
import { step } from '../correlate/step.js';
import { neededAttention } from '../health/attempts.js';
import { unreportedCheck } from '../health/checks.js';
import { slide } from '../health/context.js';
import { dropped } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import { noChange } from '../model/change.js';
import type { Event, Sealed } from '../model/events.js';
import type { Session } from '../model/session.js';
import { EVIDENCE_OF_WORK } from '../model/view.js';
import { oneOf } from '../normalize/allowlist.js';
import { ENTRY, MAX_EPOCHS, MEASUREMENT } from './entry.js';

/** These concern only this sidecar's own page and backend. */
const STAYS_HERE: Event['kind'][] = ['acknowledged', 'export_lag'];

/** An entry with the ids still encrypted. `madeAt` shows later how far the clock has been set back. */
export type QueuedEntry = z.infer<typeof ENTRY> & {
  isPrecious: boolean;
  sealed: Sealed;
  parent?: Sealed;
  madeAt: number;
};

/** Names a session's stay in the queue. An encrypted id begins with its random part. */
export const subjectOf = ({ sealed } = { sealed: '' }) => sealed.slice(0, 16);

/** Its verdict can still change with time. */
export const isOpen = (session: Session) =>
  session.status.inGauges || !!unreportedCheck(session) || session.attempts.some(({ finished }) => !finished);

const isForThisGateway = ({ lastSeenAt }: Session, { relay }: StepContext) => lastSeenAt >= (relay?.since ?? 0);

/** Undefined if the session has no number yet, or does not fit the protocol. */
export function entryOf(
  kind: QueuedEntry['kind'],
  change: Change,
  stored: Session | undefined,
  { now, gaps }: StepContext,
  jobEnd?: Event,
): QueuedEntry | undefined {
  const { session, evidence, measurements, work } = change;
  if (!session?.outbound) return undefined;
  const { sealed, parent, number, epochs } = session.outbound;
  const attempts = session.attempts.map((attempt) => {
    const { finished, usage } = stored?.attempts.find((each) => each.number === attempt.number) ?? {};
    return { ...attempt, before: { finished, models: usage?.models ?? [] } };
  });
  const news = kind !== 'heartbeat' && {
    evidence: evidence.filter((line) => oneOf(EVIDENCE_OF_WORK, line.kind)),
    measurements: measurements.filter(({ metric }) => oneOf(MEASUREMENT.shape.metric.options, metric)),
    spans: work,
    jobEnd,
  };
  const recentGaps = gaps.filter(({ to }) => attempts.some((each) => to > each.progressAt));
  const entry = ENTRY.safeParse({ kind, number, epochs, gaps: recentGaps, state: { ...session, attempts }, ...news });
  if (!entry.success) measurements.push(dropped('relay_entry'));
  // A lost pass leaves a page open, and a lost failure would leave a workload green.
  return entry.data && { isPrecious: !!neededAttention(session), ...entry.data, sealed, parent, madeAt: now };
}

/** Numbers each stage of the step, and then its result, in the relay's present epoch. */
function entriesOf(
  kind: 'step' | 'last',
  change: Change,
  stored: Session | undefined,
  events: readonly Event[],
  context: StepContext,
) {
  const { session, stages = [] } = change;
  const note = events.find((event) => event.kind === 'sender');
  const { sealed = note?.sealed, parent, number: last = 0, epochs = [] } = session?.outbound ?? {};
  if (!session || !sealed || !context.relay || !isForThisGateway(session, context)) return [];
  const { epoch } = context.relay;
  if (epochs.at(-1)?.[0] !== epoch) slide(epochs, [epoch, last + 1], MAX_EPOCHS);
  const jobEnd = events.find((event) => event.kind === 'job_ended');

  const own = stages.filter(({ firstSeenAt }) => firstSeenAt === session.firstSeenAt);
  return [...own, session].map((each, index) => {
    for (const attempt of each.attempts) attempt.relayKey ??= `${attempt.number}-${epoch}`;
    each.outbound = { sealed, parent: note?.sealedParent ?? parent, number: last + 1 + index, epochs };
    return each === session
      ? entryOf(kind, change, stored, context, jobEnd)
      : entryOf('step', { ...noChange(0), session: each }, stored, context);
  });
}

export function addEntries(
  change: Change,
  stored: Session | undefined,
  events: readonly Event[],
  context: StepContext,
): void {
  const entries: (QueuedEntry | undefined)[] = [];
  const hasExpired = stored && change.session?.outbound?.sealed !== stored.outbound?.sealed;
  if (hasExpired && isOpen(stored)) {
    const now = Math.max(stored.steppedAt, expiresAt({ ...context, session: stored }) - 1);
    entries.push(...entriesOf('last', step(stored.id, stored, [], { ...context, now }), stored, [], context));
  }
  const isSilent = events.length > 0 && events.every(({ kind }) => STAYS_HERE.includes(kind));
  if (!isSilent) entries.push(...entriesOf('step', change, hasExpired ? undefined : stored, events, context));
  change.entries = entries.flatMap((entry) =>
    entry ? { subject: subjectOf(entry), json: JSON.stringify(entry) } : [],
  );
}

/** The session as it stands now, with nothing new. */
export function heartbeatOf(stored: Session, context: StepContext): QueuedEntry | undefined {
  if (!isForThisGateway(stored, context)) return undefined;
  return entryOf('heartbeat', step(stored.id, stored, [], context), stored, context);
}
