// Compares an attempt's two sources. Hooks arrive at once and in order. The log arrives late and reports every hook
// that ran, so it shows how far behind it is, and which hooks never arrived.

import type { EventOf, LogEvent } from '../model/events.js';
import { isOptional, knowsEvent, MANIFEST_EVENTS, type ManifestEvent, manifestFor } from '../model/manifest.js';
import type { Attempt, Subagent, Turn } from '../model/session.js';
import { BATCHING_MS, clocksAgree } from './clock.js';
import { type AttemptStep, lastTurn, remove, turnNamed } from './context.js';
import { hasSequenceGap, highest, isWhole } from './sequence.js';

export const hasHookRecords = ({ hooks }: Attempt) => hooks.reportedAt !== undefined;

/** Whether the log is ahead of the hooks, or there are no hooks. */
export const telemetryLeads = ({ hooks }: Attempt) => hooks.lastAt === undefined || !!hooks.overtaken;

/** Whether the log covers all the work that either source has shown, with no record missing. */
export function isCostComplete(attempt: Attempt): boolean {
  const isLogged = ({ logged, unloggedStops }: Turn) => logged && !(unloggedStops && hasHookRecords(attempt));
  const hasUnloggedCall = hasHookRecords(attempt) && !!attempt.hooks.unlogged?.PreToolUse;
  return attempt.turns.every(isLogged) && !hasUnloggedCall && !hasSequenceGap(attempt);
}

/** Whether a later batch arrived before this record. */
export const isOutOfOrder = ({ logs }: Attempt, { sequence = Infinity }: LogEvent) =>
  !!logs && sequence < highest(logs);

/** Whether we already know what the main agent did after this record. */
export function isOvertaken(attempt: Attempt, event: LogEvent): boolean {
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
export function matchHookRun({ attempt, now }: AttemptStep, { event, prompt, shared }: EventOf<'hook_ran'>): void {
  const { hooks } = attempt;
  const turn = turnNamed(attempt, prompt);
  hooks.reportedAt ??= now;
  if (shared) noteOtherHook(attempt, event);
  let isMissing = false;
  if (hooks.unlogged && (event === 'PreToolUse' || event === 'PermissionRequest')) {
    isMissing = hooks.unlogged[event] === 0;
    if (!isMissing) hooks.unlogged[event]--;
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

export function noteOtherHook({ hooks: { shared } }: Attempt, event: ManifestEvent): void {
  if (!shared.includes(event)) shared.push(event);
}

export const hasOtherHook = ({ hooks }: Attempt, event: ManifestEvent) => hooks.shared.includes(event);

/** The teammate whose stop another hook seems to have vetoed. The veto's record names no agent. */
export function heldTeammate(attempt: Attempt): Subagent | undefined {
  const isTold = hasOtherHook(attempt, 'SubagentStop') && !attempt.hooks.unregistered?.includes('TeammateIdle');
  return isTold ? attempt.subagents.find(({ awaitsIdle }) => awaitsIdle) : undefined;
}

/** Whether the log has reached every call's hooks, others' included. An undecided call was then deferred. */
export function showsDeferral(attempt: Attempt): boolean {
  return hasOtherHook(attempt, 'PreToolUse') && attempt.hooks.unlogged?.PreToolUse === 0 && !hasSequenceGap(attempt);
}

export function noteRegistration(attempt: Attempt, { event, managed }: EventOf<'hook_registered'>): void {
  const { hooks, version } = attempt;
  if (managed) hooks.managed = true;
  if (!hooks.unregistered) hooks.shared = [];
  hooks.unregistered ??= version ? manifestFor(version) : [...MANIFEST_EVENTS];
  if (hooks.unregistered.includes(event)) remove(hooks.unregistered, event);
  else noteOtherHook(attempt, event);
}

export const unregisteredHooks = ({ hooks }: Attempt) =>
  hooks.unregistered?.filter((event) => !isOptional(event)) ?? [];

/** False if unknown. Without telemetry, we know neither the version nor the registration. */
export function lacksInterruptHook({ hooks, version }: Attempt): boolean {
  return (version !== undefined && !knowsEvent(version, 'Interrupt')) || !!hooks.unregistered?.includes('Interrupt');
}
