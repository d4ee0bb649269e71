import { newAttempt } from '../health/attempts.js';
import type { AttemptStep, SessionStep } from '../health/context.js';
import { addEvidence, lastTurn } from '../health/context.js';
import { owing, runningSubagents } from '../health/obligations.js';
import type { Attempt } from '../model/session.js';
import { finishSubagent } from './agents.js';
import { endCompaction, finishCall } from './calls.js';
import { resumeTurn } from './turns.js';
import { closeWaits } from './waits.js';

/** Every attempt begins here, whichever evidence reveals it. */
export function beginAttempt({ session, now }: SessionStep, startedAt = now): Attempt {
  const previous = session.attempts.at(-1);
  const attempt = newAttempt((previous?.number ?? 0) + 1, startedAt);
  // Assume the same person and the same other hooks as before, until the process shows otherwise.
  attempt.attended = previous?.attended;
  attempt.job = session.run?.job;
  attempt.hooks.shared.push(...(previous?.hooks.shared ?? []));
  session.attempts.push(attempt);
  session.final = undefined;
  return attempt;
}

export function newestAttempt(context: SessionStep): Attempt {
  return context.session.attempts.at(-1) ?? beginAttempt(context);
}

export function markExit(step: AttemptStep, how: Omit<NonNullable<Attempt['exit']>, 'at'> = {}): void {
  const { attempt, now } = step;
  if (!attempt.exit) addEvidence(step, { kind: 'session_ended', ...(how.found && { result: 'process_gone' }) });
  attempt.exit = { at: now, ...how, ...attempt.exit };
}

/** After an exit, everything is closed, so that no span lacks its parent. */
export function closeEverything(step: AttemptStep): void {
  const { attempt } = step;
  for (const call of owing(attempt, 'tool')) finishCall(step, call, { result: 'cancelled' });
  for (const { agent } of owing(attempt, 'compaction')) endCompaction(step, agent);
  closeWaits(step, () => true);
  for (const subagent of runningSubagents(attempt)) finishSubagent(step, subagent);
  // A process that starts and then exits with an error has not begun its work either.
  const neverStarted = owing(attempt, 'start').length > 0 || (!lastTurn(attempt) && attempt.exit?.code);
  attempt.obligations = neverStarted ? [{ kind: 'start', since: attempt.startedAt }] : [];
}

/** Undoes an exit that was only presumed. */
export function restoreAttempt(step: AttemptStep): void {
  const { attempt } = step;
  if (!attempt.beforeShutdown) return;
  const { end, obligations, subagents } = attempt.beforeShutdown;
  const turn = lastTurn(attempt);
  if (turn && end) turn.end = end;
  else if (turn?.end) resumeTurn(step, turn);
  attempt.obligations = obligations;
  attempt.subagents = subagents;
  attempt.exit = attempt.beforeShutdown = undefined;
}
