// Infers how the work ended from a process's exit.

import { isSignalled } from '../health/attempts.js';
import { lastTurn } from '../health/context.js';
import { owing, runningSubagents } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import type { Digest } from '../model/events.js';
import { isAtLeast } from '../model/manifest.js';
import type { Ending } from '../model/session.js';
import { endSubagent } from './agents.js';
import { settleAllOf, undecidedCall } from './calls.js';
import { isAtLimit, showsDeferral, telemetryLeads } from './sources.js';
import type { InferenceStep, InferredAttempt, InferredOwed, InferredTurn } from './state.js';
import { endingByModelEvent, endTurn, overruleTurn } from './turns.js';

/** A process with nothing more to do exits within this. */
const AT_ONCE_MS = 300;
/** The least time for another hook to answer, and for the process to act on the answer. */
const HOOK_RUN_MS = 10;
/** The first version seen to wait for its shells. Earlier ones kill them and exit 0. */
const WAITS_FOR_SHELLS = '2.1.358';

export function inferExit(step: InferenceStep): void {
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
}

function leftAtOnce({ exit }: InferredAttempt, { stoppedAt = 0 }: InferredTurn): boolean {
  return !!exit && exit.at - stoppedAt < AT_ONCE_MS;
}

function isWork(owed: InferredOwed, step: InferenceStep): boolean {
  const { exit, version } = step.attempt;
  // A doubted wake counts as unfinished work only where a person attends, so that it never pages.
  if (owed.kind === 'wake') return !owed.queued && (!owed.doubted || (isAttended(step) && !exit?.left));
  // A wake-up that a program drops is work that was put off and never done.
  if (owed.kind === 'wake_up') return !isAttended(step) && !exit?.left;
  if (owed.kind !== 'task') return false;
  if (owed.name !== 'shell') return true;
  if (isAttended(step) || exit?.left) return false;
  return !!exit?.code || (version ? isAtLeast(version, WAITS_FOR_SHELLS) : exit?.code === undefined);
}

function cutOff({ exit }: InferredAttempt, call?: Digest): Ending {
  if (exit?.left) return { how: 'interrupted' };
  // Claude Code also exits 0 after SIGINT. Only a hook can tell that from a clean exit.
  const mayBeClean = exit?.code === undefined ? exit?.found === 'gone' : exit.code === 0 && !exit.byHook;
  return mayBeClean ? { how: 'unknown' } : { how: 'cut_short', reason: 'ended_mid_turn', call };
}

function endingOfOpenTurn(step: InferenceStep, turn: InferredTurn): Ending {
  const { attempt, now } = step;
  const { at = now, code, byHook, left } = attempt.exit ?? {};
  const logged = owing(attempt, 'tool').some(({ agent }) => !agent) ? undefined : endingByModelEvent(turn);
  // Claude Code retries after a setback, and a hook would have reported a failed retry.
  const wasRetrying = turn.lastModelEvent?.kind === 'setback' && byHook && (left || isAttended(step));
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

function isLastReply(attempt: InferredAttempt, turn: InferredTurn): boolean {
  if (attempt.exit?.found === 'killed') return false;
  if (attempt.exit?.code === 0) return !attempt.exit.byHook;
  return turn.lastModelEvent?.kind === 'reply' && telemetryLeads(attempt) && !isAtLimit(turn);
}
