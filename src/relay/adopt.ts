// Puts a relay's state in place of the gateway's copy. What came straight to the gateway stays, and so do its verdicts.

import { MAX_ATTEMPTS } from '../correlate/closing.js';
import { applyExit } from '../correlate/runs.js';
import { jobOf, newAttempt } from '../health/attempts.js';
import type { AttemptStep, SessionStep } from '../health/context.js';
import { attemptStep } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { isAttended, labelsOf, ownerOf, workloadOf } from '../health/ownership.js';
import { addTotals } from '../health/usage.js';
import type { Attempt, DeclaredCheck, Session } from '../model/session.js';
import type { Entry } from './entry.js';
import type { RelayedState } from './state.js';

export interface Continuity {
  /** The relay has lost something that we had heard: it was restored or replaced. */
  isBroken: boolean;
  /** We have missed some of its entries. */
  hasSkipped: boolean;
}

type Told = RelayedState['attempts'][number];

export function adopt(
  context: SessionStep,
  entry: Entry,
  state: RelayedState,
  { isBroken, hasSkipped }: Continuity,
): void {
  const { session } = context;
  const { firstSeenAt, lastSeenAt, earlierUsage, expectsCheck } = state;
  if (context.isNew) Object.assign(session, { firstSeenAt, lastSeenAt, earlierUsage, expectsCheck });
  session.lastSeenAt = Math.max(session.lastSeenAt, state.lastSeenAt);
  session.workAt = state.workAt === undefined ? session.workAt : Math.max(session.workAt ?? 0, state.workAt);
  session.final = state.final;
  session.timing = state.timing;
  if (state.run) session.run = { ...session.run, job: undefined, context: undefined, ...state.run };
  session.status.labels = labelsOf(context);
  for (const check of state.checks) adoptCheck(session, check);
  for (const { result } of session.checks) if (result && result.at < (state.workAt ?? 0)) result.void = true;

  const wasAtWork = isBroken && session.attempts.some(({ finished }) => !finished);
  if (isBroken) for (const own of session.attempts) noteLoss(own, state);
  for (const told of state.attempts) {
    const known = attemptFor(session, told);
    // We have forgotten it for lack of room, or heard more of it than its relay remembers.
    if (told.before.finished && !known && session.attempts.length >= MAX_ATTEMPTS) continue;
    if (known?.isIncomplete && known.finished) continue;
    const step = attemptStep(context, known ?? addAttempt(context, told, wasAtWork));
    adoptAttempt(step, told, entry);
    if (told.run && (hasSkipped || !known) && told !== state.attempts.at(-1)) adoptRun(step, told.run);
  }
}

/** The later result counts, whichever way it came. */
function adoptCheck({ checks }: Session, told: DeclaredCheck): void {
  const own = checks.find(({ name }) => name === told.name);
  if (!own) checks.push(told);
  else if (told.result && told.result.at >= (own.result?.at ?? 0)) own.result = told.result;
}

/** An attempt with no key began with evidence that came straight to us. */
function attemptFor({ attempts }: Session, told: Told): Attempt | undefined {
  const mayBeIt = ({ relayKey, exit }: Attempt) => !relayKey && (exit?.at ?? Infinity) >= told.startedAt;
  return attempts.find(({ relayKey }) => relayKey === told.relayKey) ?? attempts.find(mayBeIt);
}

function addAttempt({ session }: SessionStep, told: Told, isIncomplete: boolean): Attempt {
  const attempt = newAttempt(Math.max(told.number, (session.attempts.at(-1)?.number ?? 0) + 1), told.startedAt);
  attempt.finished = told.before.finished;
  attempt.usage.models = told.before.models;
  attempt.job = session.run?.job;
  attempt.isIncomplete = isIncomplete || undefined;
  session.attempts.push(attempt);
  if (told.registered) session.raised = undefined;
  return attempt;
}

/** An attempt that the relay no longer knows will never be heard of again. */
function noteLoss(attempt: Attempt, { attempts }: RelayedState): void {
  if (!attempt.relayKey) return;
  attempt.isIncomplete = true;
  if (attempt.exit || attempts.some(({ relayKey }) => relayKey === attempt.relayKey)) return;
  Object.assign(attempt, {
    exit: { at: attempt.aliveAt },
    obligations: [],
    subagents: [],
    doubts: { ending: 'monitor_gap' },
  });
}

function adoptAttempt(step: AttemptStep, told: Told, { parent, isUnvouched, shiftMs }: Entry): void {
  const { attempt, now } = step;
  const { number: _, run, before, usage, logs, plugin, exit, ...same } = told;
  Object.assign(attempt, { stoppedBy: undefined, doubts: {} }, same);
  attempt.parent = told.parent && parent;
  // The first time that we learnt stays, in case the relay's clock has jumped since.
  attempt.exit = exit && { ...exit, at: attempt.finished ? (attempt.exit?.at ?? exit.at) : exit.at };
  attempt.plugin = plugin && { ...plugin, held: [] };
  if (logs) attempt.logs = { ...logs, unnumbered: [] };
  for (const wakeUp of owing(attempt, 'wake_up')) wakeUp.at &&= wakeUp.at + shiftMs;
  const { models, contextTokens, ...room } = usage;
  Object.assign(attempt.usage, room, contextTokens > 0 && { contextTokens });
  addTotals(step, models, undefined);

  if (isUnvouched) attempt.doubts = { ...attempt.doubts, outcome: 'unconfirmed' };
  if (attempt.isIncomplete) attempt.doubts = { ...attempt.doubts, outcome: 'monitor_gap', cost: true };
  if (attempt.reportedExit && (exit || now >= attempt.reportedExit.at)) {
    attempt.exit ??= { at: attempt.reportedExit.at };
    applyExit(step, attempt.reportedExit);
  }
}

/** The session's checks now belong to a later attempt, so only the relay knows how this one ended. */
function adoptRun(step: AttemptStep, told: NonNullable<Told['run']>): void {
  const { session, attempt } = step;
  const whose = { owner: ownerOf(step), labels: session.status.labels, workload: workloadOf(session) };
  const fresh = {
    ...whose,
    began: attempt.startedAt,
    attended: isAttended(step),
    job: jobOf(session, attempt),
    context: session.run?.context ?? {},
  };
  // No real run has spent less than nothing, so its row is written anew.
  attempt.run = { ...fresh, outcome: 'running', ...attempt.run, ...told, spent: -1 };
}
