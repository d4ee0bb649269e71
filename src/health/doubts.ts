// When missing evidence explains the events as well as the obvious reading does, the verdict is `uncertain`.

import type { Attempt, Obligation, Wait } from '../model/session.js';
import type { Reason, Verdict } from '../model/states.js';
import { MAX_LATENESS_MS } from './clock.js';
import { type AttemptContext, isAtLimit, isProvisional, lastTurn, missedSome, openTurn } from './context.js';
import { dueAt, owing } from './obligations.js';
import { isAttended, mayBeAttended } from './ownership.js';
import { hasHookRecords, hasOtherHook, heldTeammate, lacksInterruptHook, telemetryLeads } from './sources.js';

const NEXT_TURN_MS = 2000;

const uncertain = (reason: Reason<'uncertain'>): Verdict => ({ state: 'uncertain', reason });

/** Hooks may have been lost while a call that is still open was under way. */
export function hasCallAcrossGap(context: AttemptContext): boolean {
  const { attempt } = context;
  return owing(attempt, 'tool').length > 0 && missedSome(context, attempt.hooks.lastAt ?? attempt.progressAt);
}

/** An approval fires no hook, so only later evidence confirms that a permission request is still open. */
export function doubtAboutWait(wait: Wait, context: AttemptContext): Verdict | undefined {
  const { attempt, now } = context;
  if (missedSome(context, wait.noticedAt ?? wait.since)) return uncertain('monitor_gap');
  if (wait.name !== 'permission' || now < waitDoubtedAt(wait)) return undefined;
  if (hasHookRecords(attempt) && attempt.hooks.unlogged?.PreToolUse) return uncertain('no_telemetry');
  // Another hook may have allowed it with no dialog.
  const mayBeAllowed = !attempt.logs || (hasOtherHook(attempt, 'PermissionRequest') && !telemetryLeads(attempt));
  return mayBeAllowed && !wait.noticedAt ? uncertain('unconfirmed') : undefined;
}

export const waitDoubtedAt = ({ since }: Wait) => since + MAX_LATENESS_MS;

export function doubtAboutSilence(owed: Obligation, context: AttemptContext): Verdict | undefined {
  const { session, attempt, policy } = context;
  const { lastAt, overtaken } = attempt.hooks;
  if (owed.kind !== 'start' && isAttended(context)) {
    if (lastAt === undefined) return uncertain('no_hooks');
    if (openTurn(attempt) && lacksInterruptHook(attempt)) return uncertain('possibly_interrupted');
    // To a gateway, a sleeping laptop looks like a hung one.
    if (policy.gateway) return uncertain('monitor_gap');
  }
  if ((overtaken && lastAt !== undefined) || (owed.kind === 'task' && owed.name === 'unseen'))
    return uncertain('no_hooks');
  // A request with no reply and no decision after it has called a tool, which may wait for a person.
  if (lastAt === undefined && !owed.agent && openTurn(attempt)?.lastWord?.kind === 'request')
    return uncertain('no_hooks');
  if (mayHaveStoppedUnseen(owed, context)) return uncertain('possibly_interrupted');
  if (owed.kind === 'wake' && (owed.doubted || resultDoubtedAt(attempt))) return uncertain('unconfirmed');
  if (owed.kind === 'wake' && vetoDoubtedAt(attempt)) return uncertain('no_telemetry');
  if (owed.kind === 'task' && owed.name === 'shell' && mayBeAttended(context)) return uncertain('unconfirmed');

  // A gap's start is only as exact as the heartbeat, so a gap must not undo a stall that we saw ourselves.
  const deadline = dueAt(owed, context);
  const sawItStall = session.status.state === 'stalled' && session.status.since >= deadline;
  const silentSince = owed.agent || owed.kind === 'task' ? attempt.progressAt : attempt.main.progressAt;
  return !sawItStall && missedSome(context, silentSince, deadline) ? uncertain('monitor_gap') : undefined;
}

/** Another hook can refuse a prompt, defer a call or stop the turn after a call. None of those fires our hooks. */
function mayHaveStoppedUnseen(owed: Obligation, { session, attempt }: AttemptContext): boolean {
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
export function mayBeVetoed(attempt: Attempt): boolean {
  const turn = lastTurn(attempt);
  return !!turn?.unloggedStops && isProvisional(turn) && hasOtherHook(attempt, 'Stop');
}

function mayHoldSubagent(attempt: Attempt): boolean {
  return !attempt.exit && (attempt.subagents.some((each) => each.mayBeVetoed) || !!heldTeammate(attempt));
}

export function vetoDoubtedAt(attempt: Attempt): number | undefined {
  const end = lastTurn(attempt)?.end;
  if (!end || !(mayBeVetoed(attempt) || mayHoldSubagent(attempt))) return undefined;
  return Math.max(end.at, ...attempt.subagents.map(({ endedAt = 0 }) => endedAt)) + MAX_LATENESS_MS;
}

/** A process that survives a halt starts its queued work at once. The halt is a failure only after this time. */
export function haltStandsAt(attempt: Attempt): number | undefined {
  const end = lastTurn(attempt)?.end;
  return end?.how === 'cut_short' && !attempt.exit ? end.at + NEXT_TURN_MS : undefined;
}

/** A subagent's result starts a turn with a hook. Without one, it may have been read already, or its stop vetoed. */
export function resultDoubtedAt(attempt: Attempt): number | undefined {
  const wake = owing(attempt, 'wake').find(({ id, inInbox }) => id && !inInbox);
  const isDoubtful = wake && (wake.doubted || !hasHookRecords(attempt)) && !openTurn(attempt);
  return isDoubtful ? wake.since + MAX_LATENESS_MS : undefined;
}

export function doubtAboutEnding(context: AttemptContext): Verdict | undefined {
  const { attempt, now } = context;
  if (now >= (resultDoubtedAt(attempt) ?? Infinity)) return uncertain('unconfirmed');
  const isLogged = hasHookRecords(attempt) && !attempt.hooks.unlogged?.PreToolUse;
  // Without the log, a deferred call looks like one that a signal ended at once.
  if (lastTurn(attempt)?.end?.how === 'deferred' && !isLogged && !isAttended(context)) return uncertain('no_telemetry');
  return now >= (vetoDoubtedAt(attempt) ?? Infinity) ? uncertain('no_telemetry') : undefined;
}
