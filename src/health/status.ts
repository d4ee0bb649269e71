// Writes the rules' conclusions into the session, and announces each one that changed.

import { dropped } from '../model/catalogue.js';
import type { Session } from '../model/session.js';
import { SIGNALS } from '../model/states.js';
import { announceSignal, announceTransition } from './announcements.js';
import { decidingAttempts, endedAt, latestAttempt } from './attempts.js';
import { addEvidence, type SessionStep } from './context.js';
import { deliveryOf } from './delivery.js';
import { owing } from './obligations.js';
import { isAttended, mergeLabels, ownerOf, workloadOf } from './ownership.js';
import { lastingSignals, signalsOf } from './signals.js';
import { verdictOf } from './verdict.js';

/** Long enough for an alert to see a session that has ended. */
const ENDED_IN_GAUGES_MS = 15 * 60_000;

export function judgeState(context: SessionStep): void {
  const { session, change, now } = context;
  const { status } = session;
  judgeLabels(context);
  expectCheck(context);
  const { verdict, attempt } = verdictOf(context);
  status.attended = isAttended({ ...context, attempt });
  status.owner = ownerOf(context);
  if (context.policy.context ?? session.run?.context)
    session.context = { ...context.policy.context, ...session.run?.context };

  const { state, reason } = verdict;
  const previous = context.isNew ? 'none' : status.state;
  // Work alternates between model and tool all the time, which is no transition.
  const hasChanged = state !== previous || (reason !== status.reason && state !== 'working');
  status.state = state;
  status.reason = reason;
  if (!hasChanged) return;

  context.isNew = false;
  status.acknowledged = undefined;
  if (state !== previous) status.since = now;
  // A wait that was only in doubt, as after a restart, keeps its age.
  if (state === 'waiting_human' && previous === 'uncertain' && attempt)
    status.since = Math.min(now, ...owing(attempt, 'answer').map(({ since }) => since));
  addEvidence(context, { kind: 'transition', name: state, result: reason });
  change.measurements.push({ metric: 'transitions', value: 1, attributes: { state, reason } });
  announceTransition(context, previous);
}

/** It is fixed once the run has finished, so that what a workload learns later changes no verdict. */
function expectCheck(context: SessionStep): void {
  const { session, workloads } = context;
  const byRelay = session.relayed?.expectsCheck;
  const key = workloads?.hasChecks.size || session.expectsCheck || byRelay ? workloadOf(session) : undefined;
  const attempt = key && latestAttempt(session);
  if (!attempt || attempt.finished || !workloads) return;
  const isOwnJob = !attempt.parent && !session.sender.demo && !isAttended({ ...context, attempt });
  session.expectsCheck = (isOwnJob && (workloads.hasChecks.get(key) ?? byRelay)) || undefined;
}

function judgeLabels(context: SessionStep): void {
  const { session, change } = context;
  const { labels, collisions } = mergeLabels(context);
  session.status.labels = labels;
  const uncounted = collisions - (session.labelCollisions ?? 0);
  if (uncounted <= 0) return;
  change.measurements.push(dropped('colliding_label', uncounted));
  session.labelCollisions = collisions;
}

/** Sets the signals, the delivery verdict, and whether the gauges count the session. */
export function judgeFlags(context: SessionStep): void {
  const { session, now } = context;
  const { status } = session;
  const signals = signalsOf(context);
  for (const signal of SIGNALS) {
    const raised = signals.includes(signal);
    if (raised === status.signals.includes(signal)) continue;
    addEvidence(context, { kind: 'signal', name: signal, result: raised ? 'raised' : 'cleared' });
    announceSignal(context, signal, raised);
  }
  status.signals = signals;
  const lasting = lastingSignals(context);
  for (const holder of signals.length > 0 ? [session, ...decidingAttempts(session)] : [])
    holder.raised = [...new Set([...(holder.raised ?? []), ...lasting])];

  const delivery = deliveryOf(context);
  if (delivery !== status.delivery) addEvidence(context, { kind: 'delivery', name: delivery });
  status.delivery = delivery;
  status.inGauges = !session.sender.canary && now < (leavesGaugesAt(session) ?? Infinity);
}

export function leavesGaugesAt(session: Session): number | undefined {
  const ended = endedAt(session);
  return ended === undefined ? undefined : Math.max(ended, session.status.since) + ENDED_IN_GAUGES_MS;
}
