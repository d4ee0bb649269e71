// When missing evidence explains the events as well as the obvious reading does, the verdict is `uncertain`.

import { MAX_LATENESS_MS } from '../health/clock.js';
import { lastTurn, missedSome, openTurn } from '../health/context.js';
import { hasHookRecords } from '../health/delivery.js';
import { dueAt, obligationsOf, owing, runningSubagents } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { overdueOf } from '../health/verdict.js';
import type { Doubt, Doubts, Obligation } from '../model/session.js';
import {
  hasOtherHook,
  heldTeammate,
  isAtLimit,
  isCostComplete,
  isProvisional,
  lacksInterruptHook,
  telemetryLeads,
} from './sources.js';
import type { InferenceContext, InferredAttempt, InferredOwed, InferredWait } from './state.js';

/** A `Stop` hook that only passes the event on has ended by then, and its record has usually arrived. */
const STOP_HOOKS_MS = 3000;

export function inferDoubts(context: InferenceContext): Doubts {
  const { attempt } = context;
  for (const wait of owing(attempt, 'answer')) wait.doubt = doubtAboutWait(wait, context);
  // A relay's gateway may have stricter limits, so it must know the doubt beforehand.
  const soonest = () => obligationsOf(attempt).sort((a, b) => dueAt(a, context) - dueAt(b, context))[0];
  const overdue = overdueOf(context) ?? (context.policy.relays ? soonest() : undefined);
  return {
    silence: overdue && doubtAboutSilence(overdue, context),
    ending: doubtAboutEnding(context),
    failure: doubtAboutFailure(context),
    stop: mayBeVetoed(attempt) || undefined,
    cost: !isCostComplete(attempt) || undefined,
  };
}

/** The times at which a doubt arises with no event. */
export function doubtsDueAt(attempt: InferredAttempt): (number | undefined)[] {
  const waits = owing(attempt, 'answer').map(waitDoubtedAt);
  return [...waits, vetoDoubtedAt(attempt), resultDoubtedAt(attempt), stopDoubtedAt(attempt)];
}

/** A person or a program can send `/clear`. Only the main agent's log records show which it was. */
function mayBeAttended({ session, attempt }: InferenceContext): boolean {
  return !!attempt.cleared && (session.run?.attended ?? attempt.attended) === undefined;
}

function doubtAboutFailure(context: InferenceContext): Doubt | undefined {
  const { attempt } = context;
  const { exit, hooks, usage } = attempt;
  const turn = lastTurn(attempt);
  if (turn?.end?.how !== 'cut_short') return undefined;
  if (mayBeAttended(context)) return 'unconfirmed';
  if (turn.end.reason === 'halted' || exit?.code || exit?.found) return undefined;
  // Only the tool hooks show a call that another hook deferred.
  if (hooks.withoutTools && hasOtherHook(attempt, 'PreToolUse')) return 'no_hooks';
  // The turn may have finished while we were not listening. The metrics then count requests that the log lacks.
  const { log, metric } = usage.told;
  const lacksRequests = !!log && !!metric && usage.models.length === 1 && metric.input > log.input;
  return lacksRequests || missedSome(context, attempt.main.progressAt, turn.end.at) ? 'monitor_gap' : undefined;
}

/** While another `Stop` hook runs, the turn is not over: that hook may veto, or be cut off by the exit. */
function stopDoubtedAt(attempt: InferredAttempt): number | undefined {
  const turn = lastTurn(attempt);
  return turn?.stopHooksRun && turn.end?.how === 'finished' ? turn.end.at + STOP_HOOKS_MS : undefined;
}

/** An approval fires no hook, so only later evidence confirms that a permission request is still open. */
function doubtAboutWait(wait: InferredWait, context: InferenceContext): Doubt | undefined {
  const { attempt, now } = context;
  if (missedSome(context, wait.noticedAt ?? wait.since)) return 'monitor_gap';
  if (wait.name !== 'permission' || now < waitDoubtedAt(wait)) return undefined;
  if (hasHookRecords(attempt) && attempt.hooks.unlogged?.PreToolUse) return 'no_telemetry';
  // Without the tool hooks and the log, nothing shows an answer before the turn ends.
  if (attempt.hooks.withoutTools && !attempt.logs) return 'no_telemetry';
  // Another hook may have allowed it with no dialog.

  const mayBeAllowed = !attempt.logs || (hasOtherHook(attempt, 'PermissionRequest') && !telemetryLeads(attempt));
  return mayBeAllowed && !wait.noticedAt ? 'unconfirmed' : undefined;
}

const waitDoubtedAt = ({ since }: InferredWait) => since + MAX_LATENESS_MS;

function doubtAboutSilence(owed: InferredOwed | Obligation, context: InferenceContext): Doubt | undefined {
  const { session, attempt, policy } = context;
  const { lastAt, overtaken, withoutTools } = attempt.hooks;
  // Without the tool hooks, neither a call's own timeout nor the end of a turn that another hook halts can be seen.
  if (withoutTools && owed.kind !== 'start' && owed.kind !== 'wake_up') return 'no_hooks';
  if (owed.kind !== 'start' && isAttended(context)) {
    if (lastAt === undefined) return 'no_hooks';
    if (openTurn(attempt) && lacksInterruptHook(attempt)) return 'possibly_interrupted';
    // To a gateway, a sleeping laptop looks like a hung one.
    if (policy.gateway) return 'monitor_gap';
  }
  if ((overtaken && lastAt !== undefined) || (owed.kind === 'task' && owed.name === 'unseen')) return 'no_hooks';
  // A request with no reply and no decision after it has called a tool, which may wait for a person.
  if (lastAt === undefined && !owed.agent && openTurn(attempt)?.lastModelEvent?.kind === 'request') return 'no_hooks';
  // A forked skill's turn gets no `Stop`, and its subagent may work long or go on in the background.
  if (openTurn(attempt)?.forked && runningSubagents(attempt).length > 0) return 'unconfirmed';
  if (mayHaveStoppedUnseen(owed, context)) return 'possibly_interrupted';
  if (owed.kind === 'wake' && (('doubted' in owed && owed.doubted) || resultDoubtedAt(attempt))) return 'unconfirmed';
  if (owed.kind === 'wake' && vetoDoubtedAt(attempt)) return 'no_telemetry';
  if (owed.kind === 'task' && owed.name === 'shell' && mayBeAttended(context)) return 'unconfirmed';

  // A gap's start is only as exact as the heartbeat, so a gap must not undo a stall that we saw ourselves.
  const deadline = dueAt(owed, context);
  const sawItStall = session.status.state === 'stalled' && session.status.since >= deadline;
  const silentSince = owed.agent || owed.kind === 'task' ? attempt.progressAt : attempt.main.progressAt;
  return !sawItStall && missedSome(context, silentSince, deadline) ? 'monitor_gap' : undefined;
}

/** Another hook can refuse a prompt, defer a call or stop the turn after a call. None of those fires our hooks. */
function mayHaveStoppedUnseen(owed: Obligation, { session, attempt }: InferenceContext): boolean {
  const turn = openTurn(attempt);
  if (!turn || owed.agent) return false;
  if (owed.kind === 'tool') return !owed.decided && hasOtherHook(attempt, 'PreToolUse');
  if (isAtLimit(turn)) return true;
  if (turn.awaitsBatch) return hasOtherHook(attempt, 'PostToolUse');
  if (!turn.hooked || turn.promptHooks === 'passed') return false;
  // Hooks do not name their process, so a later prompt that we gave to another attempt may be this one's.
  const isFollowed = session.attempts.some((other) => (lastTurn(other)?.number ?? 0) > turn.number);
  return hasOtherHook(attempt, 'UserPromptSubmit') || (isFollowed && !attempt.logs);
}

/** Only the log shows whether another hook vetoed the last `Stop`. */
function mayBeVetoed(attempt: InferredAttempt): boolean {
  const turn = lastTurn(attempt);
  return !!turn?.unloggedStops && isProvisional(turn) && hasOtherHook(attempt, 'Stop');
}

function mayHoldSubagent(attempt: InferredAttempt): boolean {
  return !attempt.exit && (attempt.subagents.some((each) => each.mayBeVetoed) || !!heldTeammate(attempt));
}

function vetoDoubtedAt(attempt: InferredAttempt): number | undefined {
  const end = lastTurn(attempt)?.end;
  if (!end || !(mayBeVetoed(attempt) || mayHoldSubagent(attempt))) return undefined;
  return Math.max(end.at, ...attempt.subagents.map(({ endedAt = 0 }) => endedAt)) + MAX_LATENESS_MS;
}

/** A subagent's result starts a turn with a hook. Without one, it may have been read already, or its stop vetoed. */
function resultDoubtedAt(attempt: InferredAttempt): number | undefined {
  // While other subagents run, the result may have been for one of them, or for their workflow.
  const mayBeOthers = runningSubagents(attempt).length > 0;
  const wake = owing(attempt, 'wake').find(({ id, inInbox }) => id && (!inInbox || (mayBeOthers && !attempt.attended)));
  const isDoubtful = wake && (wake.doubted || mayBeOthers || !hasHookRecords(attempt)) && !openTurn(attempt);
  return isDoubtful ? wake.since + MAX_LATENESS_MS : undefined;
}

function doubtAboutEnding(context: InferenceContext): Doubt | undefined {
  const { attempt, now } = context;
  if (now >= Math.min(resultDoubtedAt(attempt) ?? Infinity, stopDoubtedAt(attempt) ?? Infinity)) return 'unconfirmed';
  const isLogged = hasHookRecords(attempt) && !attempt.hooks.unlogged?.PreToolUse;
  // Without the log, a deferred call looks like one that a signal ended at once.
  if (lastTurn(attempt)?.end?.how === 'deferred' && !isLogged && !isAttended(context)) return 'no_telemetry';
  return now >= (vetoDoubtedAt(attempt) ?? Infinity) ? 'no_telemetry' : undefined;
}
