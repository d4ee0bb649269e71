// What a process's exit does to its open work. Everything is closed, so that no span lacks its parent.

import { klona } from 'klona/json';
import { isSignalled, liveAttempts } from '../health/attempts.js';
import {
  type AttemptStep,
  addEvidence,
  attemptStep,
  isAtLimit,
  lastTurn,
  type SessionStep,
} from '../health/context.js';
import { owing, runningSubagents } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { judgeRun } from '../health/runs.js';
import { showsDeferral, telemetryLeads } from '../health/sources.js';
import { retireUsage } from '../health/usage.js';
import type { Digest } from '../model/events.js';
import { isAtLeast } from '../model/manifest.js';
import type { Attempt, Ending, Owed, Turn } from '../model/session.js';
import { endSubagent } from './agents.js';
import { settleAllOf, undecidedCall } from './calls.js';
import { endingByModelEvent, endTurn, overruleTurn, reopenTurn, sealDueTurns } from './turns.js';

/** A process with nothing more to do exits within this. */
const AT_ONCE_MS = 300;
/** The least time for another hook to answer, and for the process to act on the answer. */
const HOOK_RUN_MS = 10;
/** The first version seen to wait for its shells. Earlier ones kill them and exit 0. */
const WAITS_FOR_SHELLS = '2.1.358';

export function markExit(step: AttemptStep, how: Omit<NonNullable<Attempt['exit']>, 'at'> = {}): void {
  const { attempt, now } = step;
  if (!attempt.exit) addEvidence(step, { kind: 'session_ended', ...(how.found && { result: 'process_gone' }) });
  attempt.exit = { at: now, ...how, ...attempt.exit };
}

/** The process has gone without an event. If a person attended, assume that they closed it. */
export function findGone(step: AttemptStep, killedAtWork: boolean): void {
  markExit(step, { found: killedAtWork ? 'killed' : 'gone', left: isAttended(step) });
  closeOpenWork(step);
}

/** This runs again after late telemetry, which may show more work. */
export function closeOpenWork(step: AttemptStep): void {
  const { attempt } = step;
  const { exit } = attempt;
  if (!exit) return;
  const turn = lastTurn(attempt);
  const { at, byHook } = exit;
  exit.leftWork ||= runningSubagents(attempt).length > 0 || attempt.obligations.some((owed) => isWork(owed, step));
  if (turn?.end && leftAtOnce(attempt, turn)) turn.end.confirmed = true;
  if (turn && !turn.end) endTurn(step, { ...endingOfOpenTurn(step, turn), byHook }, at);
  else if (turn?.end?.how === 'cut_short' && turn.end.call && !exit.code && showsDeferral(attempt)) {
    overruleTurn(step, { how: 'deferred', call: turn.end.call, byHook });
  } else if (turn?.end?.how === 'deferred' && isSignalled(attempt) && !showsDeferral(attempt)) {
    // A signal during a call's hooks looks like a deferral, until the exit code arrives.
    overruleTurn(step, { ...cutOff(attempt), byHook });
  }
  if (exit.leftWork && (turn?.end?.how ?? 'finished') === 'finished')
    overruleTurn(step, { ...cutOff(attempt), byHook });
  for (const { id } of runningSubagents(attempt)) endSubagent(step, id);
  for (const { agent } of [...attempt.obligations]) settleAllOf(step, agent);
  // A process that starts and then exits with an error has not begun its work either.
  const neverStarted = owing(attempt, 'start').length > 0 || (!lastTurn(attempt) && exit.code);
  attempt.obligations = neverStarted ? [{ kind: 'start', since: attempt.startedAt }] : [];
}

function leftAtOnce({ exit }: Attempt, { stoppedAt = 0 }: Turn): boolean {
  return !!exit && exit.at - stoppedAt < AT_ONCE_MS;
}

function isWork(owed: Owed, step: AttemptStep): boolean {
  const { exit, version } = step.attempt;
  // A doubted wake counts as unfinished work only where a person attends, so that it never pages.
  if (owed.kind === 'wake') return !owed.queued && (!owed.doubted || (isAttended(step) && !exit?.left));
  if (owed.kind !== 'task') return false;
  if (owed.name !== 'shell') return true;
  if (isAttended(step) || exit?.left) return false;
  return !!exit?.code || (version ? isAtLeast(version, WAITS_FOR_SHELLS) : exit?.code === undefined);
}

function cutOff({ exit }: Attempt, call?: Digest): Ending {
  if (exit?.left) return { how: 'interrupted' };
  // Claude Code also exits 0 after SIGINT. Only a hook can tell that from a clean exit.
  const mayBeClean = exit?.code === undefined ? exit?.found === 'gone' : exit.code === 0 && !exit.byHook;
  return mayBeClean ? { how: 'unknown' } : { how: 'cut_short', reason: 'ended_mid_turn', call };
}

function endingOfOpenTurn(step: AttemptStep, turn: Turn): Ending {
  const { attempt, now } = step;
  const { at = now, code, byHook, left } = attempt.exit ?? {};
  const logged = owing(attempt, 'tool').some(({ agent }) => !agent) ? undefined : endingByModelEvent(turn);
  // Claude Code retries after a setback, and a hook would have reported a failed retry.
  const wasRetrying = turn.lastWord?.kind === 'setback' && byHook && (left || isAttended(step));
  if (logged && !wasRetrying && (logged.how === 'failed' || isLastReply(attempt, turn))) return logged;
  const undecided = undecidedCall(attempt);
  // A process that reads its input from a stream survives a deferral, and may be killed while idle.
  if (undecided && isSignalled(attempt) && showsDeferral(attempt)) return { how: 'deferred', call: undecided.id };
  if (code || left) return cutOff(attempt);
  // A setting can lower the cap on vetoes, and the ignored veto is logged like the others.
  if ((turn.vetoes ?? 0) > 1 && leftAtOnce(attempt, turn)) return { how: 'finished' };
  // The log has not yet shown whether a later `Stop` was a duplicate or answered this veto.
  if (turn.vetoes && turn.equalStops) return { how: 'unknown' };

  const call = byHook ? undecided : undefined;
  const looksDeferred = call && at - call.since >= HOOK_RUN_MS && at - call.since < AT_ONCE_MS;
  return call && (looksDeferred || showsDeferral(attempt))
    ? { how: 'deferred', call: call.id }
    : cutOff(attempt, call?.id);
}

function isLastReply(attempt: Attempt, turn: Turn): boolean {
  if (attempt.exit?.found === 'killed') return false;
  if (attempt.exit?.code === 0) return !attempt.exit.byHook;
  return turn.lastWord?.kind === 'reply' && telemetryLeads(attempt) && !isAtLimit(turn);
}

/** No more events will come for this attempt. */
export function closeAttempt(step: AttemptStep): void {
  markExit(step);
  closeOpenWork(step);
  sealDueTurns(step, true);
}

/** The attempt is about to be forgotten, so write its run's final verdict. */
export function retireAttempt(step: AttemptStep): void {
  // A session migrated from format 1 has no run status yet.
  if (!step.attempt.run) judgeRun(step);
  closeAttempt(step);
  judgeRun(step, true);
}

export function forgetAttempt(step: AttemptStep): void {
  retireAttempt({ ...step, now: step.attempt.exit?.at ?? step.attempt.aliveAt });
  retireUsage(step);
}

/** A Job's sidecar presumes that every process ends when it stops. `revive` undoes that after a later event. */
export function presumeEnded(context: SessionStep): void {
  context.session.final = true;
  for (const attempt of liveAttempts(context.session)) {
    const { obligations, subagents } = attempt;
    attempt.beforeShutdown = klona({ obligations, subagents, end: lastTurn(attempt)?.end });
    closeAttempt(attemptStep(context, attempt));
  }
}

export function revive(context: SessionStep): void {
  context.session.final = undefined;
  for (const attempt of context.session.attempts) {
    if (!attempt.beforeShutdown) continue;
    const { end, obligations, subagents } = attempt.beforeShutdown;
    const turn = lastTurn(attempt);
    if (turn && end) turn.end = end;
    else if (turn?.end) reopenTurn(attemptStep(context, attempt), turn);
    attempt.obligations = obligations;
    attempt.subagents = subagents;
    attempt.exit = attempt.beforeShutdown = undefined;
  }
}
