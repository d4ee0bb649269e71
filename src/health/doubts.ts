// When missing evidence explains things as well as the plain reading does, the answer is `uncertain`.

import type { Attempt, Obligation, Wait } from '../model/session.js';
import type { Reason, Verdict } from '../model/states.js';
import { MAX_LATENESS_MS } from './clock.js';
import { type AttemptFacts, isAtLimit, isProvisional, lastTurn, missedSome, openTurn } from './context.js';
import { dueAt, owing } from './obligations.js';
import { isAttended, mayBeAttended } from './ownership.js';
import { hasHookRecords, hasOtherHook, heldTeammate, lacksInterruptHook, telemetryLeads } from './sources.js';

const NEXT_TURN_MS = 2000;

const uncertain = (reason: Reason<'uncertain'>): Verdict => ({ state: 'uncertain', reason });

/** Hooks may have been lost while a call that is still open was under way. */
export function hasCallAcrossGap(facts: AttemptFacts): boolean {
  const { attempt } = facts;
  return owing(attempt, 'tool').length > 0 && missedSome(facts, attempt.hooks.lastAt ?? attempt.progressAt);
}

/** An approval fires no hook, so a request for permission is known to stand only by what follows it. */
export function doubtAboutWait(wait: Wait, facts: AttemptFacts): Verdict | undefined {
  const { attempt, now } = facts;
  if (missedSome(facts, wait.noticedAt ?? wait.since)) return uncertain('monitor_gap');
  if (wait.name !== 'permission' || now < waitDoubtedAt(wait)) return undefined;
  if (hasHookRecords(attempt) && attempt.hooks.unlogged?.PreToolUse) return uncertain('no_telemetry');
  // Another hook may have allowed it with no dialog.
  const mayBeAllowed = !attempt.logs || (hasOtherHook(attempt, 'PermissionRequest') && !telemetryLeads(attempt));
  return mayBeAllowed && !wait.noticedAt ? uncertain('unconfirmed') : undefined;
}

export const waitDoubtedAt = ({ since }: Wait) => since + MAX_LATENESS_MS;

export function doubtAboutSilence(owed: Obligation, facts: AttemptFacts): Verdict | undefined {
  const { session, attempt, policy } = facts;
  const { lastAt, overtaken } = attempt.hooks;
  if (owed.kind !== 'start' && isAttended(facts)) {
    if (lastAt === undefined) return uncertain('no_hooks');
    if (openTurn(attempt) && lacksInterruptHook(attempt)) return uncertain('possibly_interrupted');
    // From here a laptop that sleeps looks like one that hangs.
    if (policy.gateway) return uncertain('monitor_gap');
  }
  if ((overtaken && lastAt !== undefined) || (owed.kind === 'task' && owed.name === 'unseen'))
    return uncertain('no_hooks');
  // A request with neither a reply nor a decision after it has called a tool, which may wait for a person.
  if (lastAt === undefined && !owed.agent && openTurn(attempt)?.lastWord?.kind === 'request')
    return uncertain('no_hooks');
  if (mayHaveStoppedUnseen(owed, facts)) return uncertain('possibly_interrupted');
  if (owed.kind === 'wake' && (owed.doubted || resultDoubtedAt(attempt))) return uncertain('unconfirmed');
  if (owed.kind === 'wake' && vetoDoubtedAt(attempt)) return uncertain('no_telemetry');
  if (owed.kind === 'task' && owed.name === 'shell' && mayBeAttended(facts)) return uncertain('unconfirmed');

  // A gap's start is only as exact as the heartbeat, so it must not undo a stall that we saw for ourselves.
  const deadline = dueAt(owed, facts);
  const sawItStall = session.status.state === 'stalled' && session.status.since >= deadline;
  const silentSince = owed.agent || owed.kind === 'task' ? attempt.progressAt : attempt.main.progressAt;
  return !sawItStall && missedSome(facts, silentSince, deadline) ? uncertain('monitor_gap') : undefined;
}

/** Another hook can refuse a prompt, defer a call or stop the turn after one. No hook of ours follows any of them. */
function mayHaveStoppedUnseen(owed: Obligation, { session, attempt }: AttemptFacts): boolean {
  const turn = openTurn(attempt);
  if (!turn || owed.agent) return false;
  if (owed.kind === 'tool') return !owed.decided && hasOtherHook(attempt, 'PreToolUse');
  if (isAtLimit(turn)) return true;
  if (turn.awaitsBatch) return hasOtherHook(attempt, 'PostToolUse');
  if (!turn.hooked || turn.promptHooks === 'passed') return false;
  // No hook names its process, so a later prompt that was put down to another may have been this one's.
  const isFollowed = session.attempts.some((other) => (lastTurn(other)?.number ?? 0) > turn.number);
  return hasOtherHook(attempt, 'UserPromptSubmit') || (isFollowed && !attempt.logs);
}

/** Only the log tells whether another hook let the last `Stop` stand. */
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

/** A process that outlives a halt takes up what was queued at once, and has then not failed. */
export function haltStandsAt(attempt: Attempt): number | undefined {
  const end = lastTurn(attempt)?.end;
  return end?.how === 'cut_short' && !attempt.exit ? end.at + NEXT_TURN_MS : undefined;
}

/** A subagent's result starts its turn with a hook. With none, it may have been read already, or its stop vetoed. */
export function resultDoubtedAt(attempt: Attempt): number | undefined {
  const wake = owing(attempt, 'wake').find(({ id, inInbox }) => id && !inInbox);
  const isDoubtful = wake && (wake.doubted || !hasHookRecords(attempt)) && !openTurn(attempt);
  return isDoubtful ? wake.since + MAX_LATENESS_MS : undefined;
}

export function doubtAboutEnding(facts: AttemptFacts): Verdict | undefined {
  const { attempt, now } = facts;
  if (now >= (resultDoubtedAt(attempt) ?? Infinity)) return uncertain('unconfirmed');
  const isLogged = hasHookRecords(attempt) && !attempt.hooks.unlogged?.PreToolUse;
  // Without the log, a deferred call looks like one that a signal ended at once.
  if (lastTurn(attempt)?.end?.how === 'deferred' && !isLogged && !isAttended(facts)) return uncertain('no_telemetry');
  return now >= (vetoDoubtedAt(attempt) ?? Infinity) ? uncertain('no_telemetry') : undefined;
}
