// Compares an attempt's two sources. Hooks arrive at once and in order. The log arrives late and reports every hook
// that ran, so it shows how far behind it is, and which hooks never arrived.

import { BATCHING_MS, clocksAgree } from '../health/clock.js';
import { lastTurn, turnNamed } from '../health/context.js';
import { hasHookRecords } from '../health/delivery.js';
import { hasSequenceGap, highest, isWhole } from '../health/sequence.js';
import type { EventOf, LogEvent } from '../model/events.js';
import { knowsEvent, type ManifestEvent, TOOL_EVENTS } from '../model/manifest.js';
import type { InferenceStep, InferredAttempt, InferredSubagent, InferredTurn } from './state.js';

/** Whether the log is ahead of the hooks, or there are no hooks. */
export const telemetryLeads = ({ hooks }: InferredAttempt) => hooks.lastAt === undefined || !!hooks.overtaken;

/** Whether the log covers all the work that either source has shown, with no record missing. */
export function isCostComplete(attempt: InferredAttempt): boolean {
  const isLogged = ({ logged, unloggedStops }: InferredTurn) => logged && !(unloggedStops && hasHookRecords(attempt));
  const hasUnloggedCall = hasHookRecords(attempt) && !!attempt.hooks.unlogged?.PreToolUse;
  return attempt.turns.every(isLogged) && !hasUnloggedCall && !hasSequenceGap(attempt);
}

/** Whether a later batch arrived before this record. */
export const isOutOfOrder = ({ logs }: InferredAttempt, { sequence = Infinity }: LogEvent) =>
  !!logs && sequence < highest(logs);

/** Whether we already know what the main agent did after this record. */
export function isOvertaken(attempt: InferredAttempt, event: LogEvent): boolean {
  const { prompt, sentAt } = event;
  const turn = lastTurn(attempt);
  if (!turn) return false;
  if (isOutOfOrder(attempt, event)) return true;
  const isAfter = (time: number) => clocksAgree(attempt) && sentAt > time;
  const named = prompt === undefined ? turn : turnNamed(attempt, prompt);
  // An unknown prompt is newer, unless the log has not reached this turn or the hooks carry no prompt ids.
  if (!named) {
    const mayHaveLostTurn = turn.prompt && !isWhole(attempt) && isAfter(attempt.hooks.lastAt ?? 0);
    return !!turn.hooked && !turn.logged && !mayHaveLostTurn;
  }
  if (named !== turn) return true;

  const { end, unloggedStops } = turn;
  const marksStops = hasHookRecords(attempt) && !hasSequenceGap(attempt);
  if (unloggedStops && marksStops) return true;
  // The log marks no other ending, so only a time well after the ending shows new work.
  const isUnmarked = unloggedStops || (end?.byHook && end.how !== 'finished');
  return !!isUnmarked && !isAfter(Math.max(end?.at ?? 0, turn.stoppedAt ?? 0) + BATCHING_MS);
}

/** Matches a logged hook run with the hook that we received. The record does not say whose hook ran. */
export function matchHookRun({ attempt }: InferenceStep, { event, prompt }: EventOf<'hook_ran'>): void {
  const { hooks } = attempt;
  const turn = turnNamed(attempt, prompt);

  let isMissing = false;
  if (hooks.unlogged && (event === 'PreToolUse' || event === 'PermissionRequest')) {
    isMissing = hooks.unlogged[event] === 0 && !(hooks.withoutTools && event === 'PreToolUse');
    if (hooks.unlogged[event] > 0) hooks.unlogged[event]--;
  } else if (event === 'Stop') {
    isMissing = turn !== undefined && turn.stoppedAt === undefined;
  } else if (event === 'UserPromptSubmit') {
    isMissing = turn
      ? !turn.hooked && turn.promptHooks !== 'passed'
      : prompt !== undefined && !!lastTurn(attempt)?.prompt;
  }
  // Managed hooks run first and have their own record. If one blocks, the other hooks do not run.
  const mayBeOthers = hooks.managed && hasOtherHook(attempt, event);
  if (isMissing && !mayBeOthers && hooks.lastAt !== undefined) hooks.missed = hooks.overtaken = true;
}

export function hasOtherHook({ hooks }: InferredAttempt, event: ManifestEvent): boolean {
  const isOursAbsent = !!hooks.withoutTools && TOOL_EVENTS.includes(event);
  return hooks.shared.includes(event) || (isOursAbsent && hooks.unregistered?.includes(event) === false);
}

/** The teammate whose stop another hook seems to have vetoed. The veto's record names no agent. */
export function heldTeammate(attempt: InferredAttempt): InferredSubagent | undefined {
  const isTold = hasOtherHook(attempt, 'SubagentStop') && !attempt.hooks.unregistered?.includes('TeammateIdle');
  return isTold ? attempt.subagents.find(({ awaitsIdle }) => awaitsIdle) : undefined;
}

/** Whether the log has reached every call's hooks, others' included. An undecided call was then deferred. */
export function showsDeferral(attempt: InferredAttempt): boolean {
  return hasOtherHook(attempt, 'PreToolUse') && attempt.hooks.unlogged?.PreToolUse === 0 && !hasSequenceGap(attempt);
}

/** False if unknown. Without telemetry, we know neither the version nor the registration. */
export function lacksInterruptHook({ hooks, version }: InferredAttempt): boolean {
  return (version !== undefined && !knowsEvent(version, 'Interrupt')) || !!hooks.unregistered?.includes('Interrupt');
}

/** Whether the turn has stopped, and a veto is still possible. */
export const isProvisional = ({ end }: InferredTurn) => end?.how === 'finished' && !end.confirmed;

/** After a reply hits its length limit, Claude Code asks for more three times, and then gives up with no record. */
export const isAtLimit = ({ lastModelEvent }: InferredTurn) => (lastModelEvent?.replies ?? 0) > 3;
