// How an attempt's two sources stand to each other. Hooks come at once and in order. The log comes late, and tells of
// every hook that ran, so it shows both how far behind it is and which hooks never came.

import type { EventOf, LogEvent } from '../model/events.js';
import { isOptional, knowsEvent, MANIFEST_EVENTS, type ManifestEvent, manifestFor } from '../model/manifest.js';
import type { Attempt, Subagent, Turn } from '../model/session.js';
import { BATCHING_MS, clocksAgree } from './clock.js';
import { lastTurn, remove, type Scope, turnNamed } from './context.js';
import { hasSequenceGap, highest, isWhole } from './sequence.js';

export const hasHookRecords = ({ hooks }: Attempt) => hooks.reportedAt !== undefined;

/** No hook can be counted on to tell what the log is telling. */
export const telemetryLeads = ({ hooks }: Attempt) => hooks.lastAt === undefined || !!hooks.overtaken;

/** The log has told of all the work that any source has, with no record missing in between. */
export function isCostComplete(attempt: Attempt): boolean {
  const isLogged = ({ logged, unloggedStops }: Turn) => logged && !(unloggedStops && hasHookRecords(attempt));
  const hasUnloggedCall = hasHookRecords(attempt) && !!attempt.hooks.unlogged?.PreToolUse;
  return attempt.turns.every(isLogged) && !hasUnloggedCall && !hasSequenceGap(attempt);
}

/** A later batch has come before this record's own. */
export const isOutOfOrder = ({ logs }: Attempt, { sequence = Infinity }: LogEvent) =>
  !!logs && sequence < highest(logs);

/** Whether we have already been told what came after this record of the main agent. */
export function isHistory(attempt: Attempt, event: LogEvent): boolean {
  const { prompt, sentAt } = event;
  const turn = lastTurn(attempt);
  if (!turn) return false;
  if (isOutOfOrder(attempt, event)) return true;
  const isAfter = (time: number) => clocksAgree(attempt) && sentAt > time;
  const named = prompt === undefined ? turn : turnNamed(attempt, prompt);
  // An unknown prompt is a newer one, unless the log has yet to reach this turn, or these hooks name no prompts.
  if (!named) {
    const mayHaveLostTurn = turn.prompt && !isWhole(attempt) && isAfter(attempt.hooks.lastAt ?? 0);
    return !!turn.hooked && !turn.logged && !mayHaveLostTurn;
  }
  if (named !== turn) return true;

  const { end, unloggedStops } = turn;
  const marksStops = hasHookRecords(attempt) && !hasSequenceGap(attempt);
  if (unloggedStops && marksStops) return true;
  // Nothing in the log marks any other ending, so only a time well past it shows new work.
  const isUnmarked = unloggedStops || (end?.byHook && end.how !== 'finished');
  return !!isUnmarked && !isAfter(Math.max(end?.at ?? 0, turn.stoppedAt ?? 0) + BATCHING_MS);
}

/** Counts off a hook that the log has reached. The record never says whose hook ran, but ours came before it. */
export function matchHookRun({ attempt, now }: Scope, { event, prompt, shared }: EventOf<'hook_ran'>): void {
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
  // Managed hooks run first and have a record of their own. If one blocks, the others do not run at all.
  const mayBeOthers = hooks.managed && hasOtherHook(attempt, event);
  if (isMissing && !mayBeOthers && hooks.lastAt !== undefined) hooks.missed = hooks.overtaken = true;
}

export function noteOtherHook({ hooks: { shared } }: Attempt, event: ManifestEvent): void {
  if (!shared.includes(event)) shared.push(event);
}

export const hasOtherHook = ({ hooks }: Attempt, event: ManifestEvent) => hooks.shared.includes(event);

/** The teammate whose stop another hook seems to have vetoed. The record of that names no agent. */
export function heldTeammate(attempt: Attempt): Subagent | undefined {
  const isTold = hasOtherHook(attempt, 'SubagentStop') && !attempt.hooks.unregistered?.includes('TeammateIdle');
  return isTold ? attempt.subagents.find(({ awaitsIdle }) => awaitsIdle) : undefined;
}

/** The log has reached every call's hooks, other people's among them. So a call that is still undecided was deferred. */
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

/** Unknown is not lacking: without telemetry, neither the version nor the registration is known. */
export function lacksInterruptHook({ hooks, version }: Attempt): boolean {
  return (version !== undefined && !knowsEvent(version, 'Interrupt')) || !!hooks.unregistered?.includes('Interrupt');
}
