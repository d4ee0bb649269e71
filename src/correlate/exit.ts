// What a process's going does to the work that it was owed. All that is open is closed, so no span lacks its parent.

import { isSignalled } from '../health/attempts.js';
import { addEvidence, isAtLimit, lastTurn, type Scope } from '../health/context.js';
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
import { endingByLastWord, endTurn, overruleTurn, sealDueTurns } from './turns.js';

/** A process that has nothing more to do is gone within this. */
const AT_ONCE_MS = 300;
/** The least time in which another hook can answer, and the process act on that. */
const HOOK_RUN_MS = 10;
/** The first version seen to wait for its shells. Earlier ones kill them and exit 0. */
const WAITS_FOR_SHELLS = '2.1.358';

export function markExit(scope: Scope, how: Omit<NonNullable<Attempt['exit']>, 'at'> = {}): void {
  const { attempt, now } = scope;
  if (!attempt.exit) addEvidence(scope, { kind: 'session_ended', ...(how.found && { result: 'process_gone' }) });
  attempt.exit = { at: now, ...how, ...attempt.exit };
}

/** A process that says nothing as it goes. One with a person at it was theirs to close. */
export function findGone(scope: Scope, killedAtWork: boolean): void {
  markExit(scope, { found: killedAtWork ? 'killed' : 'gone', left: isAttended(scope) });
  windUp(scope);
}

/** It runs again after late telemetry, which may have shown more work. */
export function windUp(scope: Scope): void {
  const { attempt } = scope;
  const { exit } = attempt;
  if (!exit) return;
  const turn = lastTurn(attempt);
  const { at, byHook } = exit;
  exit.leftWork ||= runningSubagents(attempt).length > 0 || attempt.obligations.some((owed) => isWork(owed, scope));
  if (turn?.end && leftAtOnce(attempt, turn)) turn.end.confirmed = true;
  if (turn && !turn.end) endTurn(scope, { ...endingOfOpenTurn(scope, turn), byHook }, at);
  else if (turn?.end?.how === 'cut_short' && turn.end.call && !exit.code && showsDeferral(attempt)) {
    overruleTurn(scope, { how: 'deferred', call: turn.end.call, byHook });
  } else if (turn?.end?.how === 'deferred' && isSignalled(attempt) && !showsDeferral(attempt)) {
    // A signal that comes during a call's hooks looks like a deferral, until the exit code tells.
    overruleTurn(scope, { ...cutOff(attempt), byHook });
  }
  if (exit.leftWork && (turn?.end?.how ?? 'finished') === 'finished')
    overruleTurn(scope, { ...cutOff(attempt), byHook });
  for (const { id } of runningSubagents(attempt)) endSubagent(scope, id);
  for (const { agent } of [...attempt.obligations]) settleAllOf(scope, agent);
  // A process that says hello and then exits with an error has not started its work either.
  const neverStarted = owing(attempt, 'start').length > 0 || (!lastTurn(attempt) && exit.code);
  attempt.obligations = neverStarted ? [{ kind: 'start', since: attempt.startedAt }] : [];
}

function leftAtOnce({ exit }: Attempt, { stoppedAt = 0 }: Turn): boolean {
  return !!exit && exit.at - stoppedAt < AT_ONCE_MS;
}

function isWork(owed: Owed, scope: Scope): boolean {
  const { exit, version } = scope.attempt;
  // A turn that may have begun is no finished work. Where nobody attends, it is no reason for a page either.
  if (owed.kind === 'wake') return !owed.queued && (!owed.doubted || (isAttended(scope) && !exit?.left));
  if (owed.kind !== 'task') return false;
  if (owed.name !== 'shell') return true;
  if (isAttended(scope) || exit?.left) return false;
  return !!exit?.code || (version ? isAtLeast(version, WAITS_FOR_SHELLS) : exit?.code === undefined);
}

function cutOff({ exit }: Attempt, call?: Digest): Ending {
  if (exit?.left) return { how: 'interrupted' };
  // After SIGINT, too, Claude Code exits 0, and only a hook would have told the two apart.
  const mayBeClean = exit?.code === undefined ? exit?.found === 'gone' : exit.code === 0 && !exit.byHook;
  return mayBeClean ? { how: 'unknown' } : { how: 'cut_short', reason: 'ended_mid_turn', call };
}

function endingOfOpenTurn(scope: Scope, turn: Turn): Ending {
  const { attempt, now } = scope;
  const { at = now, code, byHook, left } = attempt.exit ?? {};
  const told = owing(attempt, 'tool').some(({ agent }) => !agent) ? undefined : endingByLastWord(turn);
  // Claude Code tries again after a setback, and its hooks would have told of that failing.
  const wasRetrying = turn.lastWord?.kind === 'setback' && byHook && (left || isAttended(scope));
  if (told && !wasRetrying && (told.how === 'failed' || isLastReply(attempt, turn))) return told;
  const undecided = undecidedCall(attempt);
  // A process that reads its input from a stream outlives a deferral, and may be killed at rest.
  if (undecided && isSignalled(attempt) && showsDeferral(attempt)) return { how: 'deferred', call: undecided.id };
  if (code || left) return cutOff(attempt);
  // Vetoes have a cap, which a setting can lower, and the last is logged like the others.
  if ((turn.vetoes ?? 0) > 1 && leftAtOnce(attempt, turn)) return { how: 'finished' };
  // The log has yet to tell whether a later `Stop` was a repeat, or answered this veto.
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

/** Nothing more will be heard of it. */
export function closeAttempt(scope: Scope): void {
  markExit(scope);
  windUp(scope);
  sealDueTurns(scope, true);
}

/** It is about to be forgotten, so its run has its last word. */
export function retireAttempt(scope: Scope): void {
  // What the release before stored has never been judged as a run.
  if (!scope.attempt.run) judgeRun(scope);
  closeAttempt(scope);
  judgeRun(scope, true);
}

export function forgetAttempt(scope: Scope): void {
  retireAttempt({ ...scope, now: scope.attempt.exit?.at ?? scope.attempt.aliveAt });
  retireUsage(scope);
}
