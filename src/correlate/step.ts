// The one entry to the rules. It is pure: it does no I/O, reads no clock, and does not alter `stored`.

import { klona } from 'klona/json';
import { isSuperseded } from '../health/attempts.js';
import { attemptStep, pluginOf, type SessionStep } from '../health/context.js';
import { judgeRun } from '../health/runs.js';
import { judgeFlags, judgeState } from '../health/status.js';
import { endLapsedTurn } from '../inference/lapses.js';
import { sealDueTurns } from '../ledger/turns.js';
import type { Change, StepContext } from '../model/change.js';
import { noChange, type StepFunction } from '../model/change.js';
import type { SessionId } from '../model/events.js';
import { SESSION_FORMAT, type Session } from '../model/session.js';
import { applyEvents } from './apply.js';
import { fallBack, fallsBackAt, judgeDoubts } from './authority.js';
import { closeOpenWork, forgetSurplusAttempts, retireAttempt } from './closing.js';
import { expiresAt, nextDeadline } from './deadlines.js';
import { rewound } from './rewind.js';

export const step: StepFunction = (id, stored, events, context) => {
  const begins = events.some((event) => event.source !== 'note' && event.kind !== 'job_ended');
  return stepBy(id, stored, context, begins, (each) => applyEvents(each, events, concludeOnTheWay));
};

/** Crosses the deadlines up to now, lets `apply` alter the session, and judges it. `begins`: a session may begin. */
export function stepBy(
  id: SessionId,
  stored: Session | undefined,
  { now, policy, gaps, workloads }: StepContext,
  begins: boolean,
  apply: (context: SessionStep) => void,
): Change {
  const change = noChange(now);
  const revision = (stored?.revision ?? 0) + 1;
  const copy = stored && (now < stored.steppedAt ? rewound(stored, now, gaps) : klona(stored));
  const context: SessionStep = { session: copy ?? newSession(id, now), change, now, policy, gaps, workloads };
  context.session.revision = revision;
  if (!stored || !crossDeadlines(context, now)) {
    if (!begins) return change;
    context.session = { ...newSession(id, now), revision };
    context.isNew = true;
  }

  context.now = now;
  apply(context);
  conclude(context);

  change.session = context.session;
  change.dueAt = nextDeadline(context);
  if (context.session.sender.canary) change.measurements = [];
  return change;
}

function newSession(id: SessionId, now: number): Session {
  return {
    format: SESSION_FORMAT,
    id,
    revision: 0,
    status: {
      state: 'idle',
      reason: 'new',
      since: now,
      signals: [],
      delivery: 'delivered',
      attended: false,
      labels: {},
      inGauges: true,
    },
    firstSeenAt: now,
    lastSeenAt: now,
    steppedAt: now,
    sender: {},
    attempts: [],
    turnCount: 0,
    checks: [],
    earlierUsage: [],
    spending: [],
    timing: { toolMs: 0, waitMs: 0, slowestTools: [] },
    lastHooks: [],
  };
}

/** Each transition gets the time of its deadline, however late the timer runs. Returns false if the session expired. */
function crossDeadlines(context: SessionStep, now: number): boolean {
  for (let due = nextDeadline(context); due <= now; due = nextDeadline(context)) {
    context.now = due;
    if (due >= expiresAt(context)) {
      expire(context);
      return false;
    }
    concludeOnTheWay(context);
  }
  return true;
}

/** A relay's gateway must see each verdict, also one that the same step replaces. */
function concludeOnTheWay(context: SessionStep): void {
  const { change, session, policy } = context;
  const lines = change.evidence.length;
  conclude(context);
  if (policy.relays && change.evidence.length > lines) change.stages = [...(change.stages ?? []), klona(session)];
}

function conclude(context: SessionStep): void {
  forgetSurplusAttempts(context);
  const attemptSteps = context.session.attempts.map((attempt) => attemptStep(context, attempt));
  // A relay has done this part for its sessions.
  for (const each of context.session.relayed ? [] : attemptSteps) {
    if (context.now >= (fallsBackAt(each.attempt) ?? Infinity)) fallBack(each);
    if (each.attempt.exit) closeOpenWork(each);
    else if (!pluginOf(each.attempt)) endLapsedTurn(each);
    judgeDoubts(each);
  }
  judgeState(context);
  judgeFlags(context);
  for (const each of attemptSteps) {
    if (!context.session.relayed) sealDueTurns(each);
    judgeRun(each);
  }
  context.session.steppedAt = context.now;
}

/** Open work is closed at the last sign of life, not hours later. */
function expire(context: SessionStep): void {
  const { session, change } = context;
  for (const attempt of session.attempts) {
    context.now = isSuperseded(session, attempt) ? attempt.aliveAt : session.lastSeenAt;
    retireAttempt(attemptStep(context, attempt));
  }
  change.evidence = [];
  if (session.sender.canary) change.measurements = [];
}
