import type { EventOf } from '../model/events.js';
import type { DeclaredCheck, ObligationOf, Session } from '../model/session.js';
import { latestAttempt } from './attempts.js';
import { onOurClock } from './clock.js';
import { type AttemptContext, addEvidence, attemptContext, hasRoom, lastTurn, type SessionStep } from './context.js';

/** A timestamp further ahead than this comes from a wrong clock. */
const MAX_AHEAD_MS = 60_000;
const MAX_CHECKS = 64;
/** Stands for every check past the cap. It never passes, because an untracked check must not count as a pass. */
const OVERFLOW_CHECK = '(too many checks)';

const ANY_CHECK = 'any, since its workload has checks';

export function declareCheck(context: SessionStep, name: string): DeclaredCheck | undefined {
  const { checks } = context.session;
  const known = checks.find((check) => check.name === name);
  if (known) return known;
  const fits = hasRoom(context, checks, MAX_CHECKS, 'check');
  if (checks.length <= MAX_CHECKS) checks.push({ name: fits ? name : OVERFLOW_CHECK, declaredAt: context.now });
  return fits ? checks.at(-1) : undefined;
}

export function takeResult(context: SessionStep, event: EventOf<'outcome'>): void {
  const { session, now } = context;
  const { exitCode, digest, observedAt, durationMs } = event;
  const check = declareCheck(context, event.check);
  if (!check || isRepeatOrOvertaken(check, event, now)) return;

  // A failure counts whatever its timestamp, so that a sender's clock cannot keep a verdict green.
  const attempt = latestAttempt(session);
  const isStamped = exitCode === 0 && observedAt !== undefined && attempt;
  const observed = isStamped ? onOurClock(attemptContext(context, attempt), observedAt) : now;
  const beganAt = durationMs === undefined ? observed : now - durationMs;
  const isVoid = beganAt < (session.workAt ?? beganAt);
  session.lastSeenAt = now;
  if (!isVoid || !validResult(check))
    check.result = { exitCode, at: now, digest, observedAt, void: isVoid || undefined };
  const result = exitCode === 0 ? 'passed' : 'failed';
  addEvidence(context, { kind: 'check', name: check.name, result: isVoid ? 'void' : result, duration_ms: durationMs });
}

/** Timestamps are compared only if both clocks are right, or both are ahead. */
function isRepeatOrOvertaken({ result }: DeclaredCheck, event: EventOf<'outcome'>, now: number): boolean {
  const { exitCode, digest, observedAt } = event;
  if (!result) return false;
  const isEqual = result.exitCode === exitCode && result.digest === digest && result.observedAt === observedAt;
  if (observedAt === undefined) return isEqual && !result.void;
  if (isEqual || exitCode !== 0) return isEqual;
  const wasAhead = (result.observedAt ?? result.at) > result.at + MAX_AHEAD_MS;
  const isAhead = observedAt > now + MAX_AHEAD_MS;
  return isAhead === wasAhead ? observedAt < (result.observedAt ?? observedAt) : isAhead && !result.void;
}

/** Work voids earlier check results. Telemetry may report work late, so it gives the time in `toldLateAt`. */
export function markWork({ session, now }: SessionStep, toldLateAt?: number): void {
  session.workAt = toldLateAt === undefined ? now : Math.max(session.workAt ?? toldLateAt, toldLateAt);
  for (const { result } of session.checks) {
    if (result && (toldLateAt === undefined || result.at < toldLateAt)) result.void = true;
  }
}

function validResult({ result }: DeclaredCheck): DeclaredCheck['result'] {
  return result?.void ? undefined : result;
}

export function failedCheck({ checks }: Session): DeclaredCheck | undefined {
  return checks.find((check) => (validResult(check)?.exitCode ?? 0) !== 0);
}

export function unreportedCheck({ checks }: Session): DeclaredCheck | undefined {
  return checks.find((check) => !validResult(check));
}

/** A check can run only after the agent's work has ended, and under `run` after its process has exited. */
export function owedChecks({ session, attempt }: AttemptContext): ObligationOf<'check'>[] {
  const end = lastTurn(attempt)?.end;
  if (end?.how !== 'finished') return [];
  const overAt = Math.max(end.at, attempt.progressAt, session.workAt ?? 0, attempt.exit?.at ?? 0);
  if (session.expectsCheck && session.checks.length === 0) return [{ kind: 'check', name: ANY_CHECK, since: overAt }];
  const unreported = session.checks.filter((check) => !validResult(check));
  return unreported.map(({ name, declaredAt }) => ({ kind: 'check', name, since: Math.max(overAt, declaredAt) }));
}
