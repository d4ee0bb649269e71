// An attempt is one process's part of a session. A resume, a retry and a second terminal each add one, and they can
// overlap.

import { ownJobId } from '../model/jobs.js';
import type { Agent, Attempt, Session } from '../model/session.js';
import { ATTENTION_STATES } from '../model/states.js';
import { isLateness } from './clock.js';
import { lastTurn, pluginOf } from './context.js';
import { obligationsOf, owing } from './obligations.js';

export function newAgent(now: number): Agent {
  return { progressAt: now, recentInputs: [], recentChanges: [], failuresInARow: 0 };
}

export function newAttempt(number: number, startedAt: number): Attempt {
  return {
    number,
    startedAt,
    aliveAt: startedAt,
    progressAt: startedAt,
    turns: [],
    main: newAgent(startedAt),
    subagents: [],
    obligations: [],
    deniedTools: [],
    usage: { models: [], told: {}, contextTokens: 0, series: [] },
    hooks: { shared: [], unlogged: { PreToolUse: 0, PermissionRequest: 0 } },
    closed: [],
  };
}

/**
 * A killed process is silent, and so is one in a long call. Once a newer process has started, a silent one counts as
 * dead until it is heard from again.
 */
export function isSuperseded({ attempts }: Session, attempt: Attempt): boolean {
  function tookOver({ startedAt, number, logs }: Attempt): boolean {
    // Only a living process sends a batch. Assume that the batch was no slower than the newcomer's first.
    const sentAt =
      logs && isLateness(logs.firstDelayMs) ? (attempt.logs?.arrivedAt ?? 0) - Math.max(0, logs.firstDelayMs) : 0;
    const aliveAt = Math.max(attempt.aliveAt, sentAt);
    return startedAt > aliveAt || (startedAt === aliveAt && number > attempt.number);
  }
  const plugin = pluginOf(attempt);
  return !attempt.exit && (!plugin || !!plugin.isSilent) && attempts.some(tookOver);
}

/** From 128 up, an exit code stands for a signal. */
export const isSignalled = ({ exit }: Attempt) => (exit?.code ?? 0) >= 128;

export function liveAttempts(session: Session): Attempt[] {
  return session.attempts.filter((attempt) => !attempt.exit && !isSuperseded(session, attempt));
}

/** When the last process exited. Undefined while one is alive. */
export function endedAt(session: Session): number | undefined {
  if (liveAttempts(session).length > 0) return undefined;
  const exits = session.attempts.flatMap(({ exit }) => exit?.at ?? []);
  return exits.length > 0 ? Math.max(...exits) : undefined;
}

/** The attempt that worked most recently. An attempt that has done no work leaves the verdict to the one before. */
export function latestAttempt({ attempts }: Session): Attempt | undefined {
  function workedAt(attempt: Attempt): number {
    const turn = lastTurn(attempt);
    if (!turn && owing(attempt, 'wake').some(({ isNewWork }) => isNewWork)) return attempt.progressAt;
    if (!turn) return attempt.registered ? attempt.startedAt : 0;
    // Background work counts as the attempt's work.
    const behindAt = obligationsOf(attempt).length > 0 ? attempt.progressAt : 0;
    // An idle notice arrives long after the end that it reports.
    const endAt = turn.end?.confirmed ? Math.min(turn.end.at, attempt.progressAt) : (turn.end?.at ?? Infinity);
    return Math.max(attempt.startedAt, Math.min(Math.max(endAt, behindAt), attempt.aliveAt));
  }
  return attempts.reduce<Attempt | undefined>((a, b) => (a && workedAt(a) > workedAt(b) ? a : b), undefined);
}

/** The attempts whose verdicts count: the latest, and any other live one that has failed or is owed something. */
export function decidingAttempts(session: Session): Attempt[] {
  const latest = latestAttempt(session);
  const counts = (attempt: Attempt) => obligationsOf(attempt).length > 0 || lastTurn(attempt)?.end?.how === 'failed';
  const others = liveAttempts(session).filter((attempt) => attempt !== latest && counts(attempt));
  return latest ? [latest, ...others] : [];
}

/** A process that another session started is in that session's job. */
export function jobOf({ id }: Session, { job, parent, number }: Attempt): string {
  return job ?? parent ?? ownJobId(id, number);
}

/** Whether its timeline is kept after it has expired. */
export function neededAttention({ wasInTrouble, attempts, sender }: Session): boolean {
  const inTheEnd = attempts.some(({ run }) => run && ATTENTION_STATES.includes(run.state));
  return (wasInTrouble || inTheEnd) && !sender.canary && !sender.demo;
}
