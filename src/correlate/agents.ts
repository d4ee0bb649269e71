// Tracks subagents, teammates and background tasks. Each agent is busy or idle by its own evidence.

import { newAgent } from '../health/attempts.js';
import {
  type AttemptStep,
  addEvidence,
  hasRoom,
  lastTurn,
  openTurn,
  remove,
  subagentNamed,
} from '../health/context.js';
import { resetHabits } from '../health/loops.js';
import { delegates, owing, runningSubagents } from '../health/obligations.js';
import { subagentSpan } from '../health/traces/spans.js';
import type { Digest, EventOf } from '../model/events.js';
import type { Attempt, Owed, Subagent } from '../model/session.js';
import { rememberClosed, settleAllOf } from './calls.js';

const MAX_RUNNING = 64;
/** Enough for the model requests that are logged after their subagent's end. */
const ENDED_KEPT = 4;
/** A lead reads its inbox about once a second, and handles all of it in one turn. */
const INBOX_MS = 1500;

export function startSubagent(step: AttemptStep, id: Digest, type?: string): void {
  const { attempt, now } = step;
  const running = runningSubagents(attempt);
  if (running.some((subagent) => subagent.id === id) || !hasRoom(step, running, MAX_RUNNING, 'subagent')) return;
  const before = subagentNamed(attempt, id);
  if (before) remove(attempt.subagents, before);
  // The subagent replaces a wake, if its stop was vetoed, or a task that we knew only from a list or a result.
  const tasks = owing(attempt, 'task');
  const standIn =
    owing(attempt, 'wake').find((wake) => wake.id === id) ??
    tasks.find((task) => task.id === id) ??
    (before ? undefined : tasks.find(({ name }) => name === 'unseen'));
  if (standIn) remove(attempt.obligations, standIn);
  const call = owing(attempt, 'tool').find((open) => delegates(open) && !open.delegated);
  if (call && !standIn) call.delegated = true;

  const turn = lastTurn(attempt);
  const name = type ?? before?.type ?? 'unknown';
  attempt.subagents.push({
    ...newAgent(now),
    id,
    type: name,
    turn: turn && { number: turn.number, prompt: turn.prompt },
    startedAt: now,
    seemsTeammate: before ? before.seemsTeammate : !call || undefined,
  });
  addEvidence(step, { kind: 'subagent_started', agent: id, name });
}

/** Returns whether it was running. */
export function endSubagent(step: AttemptStep, id: Digest, error?: string): boolean {
  const { attempt, now } = step;
  settleAllOf(step, id);
  const task = owing(attempt, 'task').find((listed) => listed.id === id);
  if (task) remove(attempt.obligations, task);
  const subagent = subagentNamed(attempt, id);
  if (subagent) subagent.listed = subagent.vetoed = subagent.mayBeVetoed = undefined;
  if (!subagent || subagent.endedAt !== undefined) return task !== undefined;

  resetHabits(subagent);
  subagent.progressAt = subagent.endedAt = now;
  rememberClosed(attempt, id);
  const durationMs = Math.max(0, now - subagent.startedAt);
  const { type: name } = subagent;
  addEvidence(step, { kind: 'subagent_ended', agent: id, name, result: error, duration_ms: durationMs });
  subagentSpan(step, subagent, durationMs, error);
  const ended = attempt.subagents.filter(({ endedAt }) => endedAt !== undefined);
  for (const forgotten of ended.slice(0, -ENDED_KEPT)) remove(attempt.subagents, forgotten);
  return true;
}

/** A subagent has ended by itself. Unless a call waits for its result, the main agent owes a turn to read it. */
export function subagentReturns(step: AttemptStep, id: Digest, error?: string, inBackground?: boolean): void {
  const isUnseen = !step.attempt.closed.includes(id);
  const wasRunning = endSubagent(step, id, error);
  const isAwaited = !inBackground && owing(step.attempt, 'tool').some(delegates);
  const inInbox = error ? !!subagentNamed(step.attempt, id)?.seemsTeammate : inBackground === false;
  if ((wasRunning || (inBackground && isUnseen)) && !isAwaited) oweWake(step, { id, inInbox });
}

/** The log may be late, so a veto counts only while the result is unread or the main agent still lists the task. */
export function vetoSubagentStop(step: AttemptStep, id: Digest): void {
  const { session, attempt } = step;
  const subagent = subagentNamed(attempt, id);
  const wasLastHook = session.lastHooks.at(-1)?.agent === id;
  const isUnread = wasLastHook || owing(attempt, 'wake').some((wake) => wake.id === id);
  if (subagent?.listed || isUnread) startSubagent(step, id);
  else if (subagent) subagent.vetoed = true;
}

export function oweWake({ attempt, now }: AttemptStep, from: { id?: Digest; inInbox: boolean }): void {
  const wakes = owing(attempt, 'wake').filter(({ mayBeCopy }) => !mayBeCopy);
  if (wakes.some(({ queued, since }) => queued || now - since < INBOX_MS)) return;
  const isBusy = openTurn(attempt) !== undefined || wakes.length > 0;
  attempt.obligations.push({ kind: 'wake', ...from, since: now, queued: isBusy || undefined });
}

/** The main agent has woken. Queued wakes stay, unless it has read `all` of them. */
export function settleWakes(attempt: Attempt, all = false): void {
  attempt.obligations = attempt.obligations.filter((owed) => owed.kind !== 'wake' || (owed.queued && !all));
}

/** A veto shows that the main agent never went idle, so its wakes are still queued. */
export function queueWakes(attempt: Attempt): void {
  for (const wake of owing(attempt, 'wake')) wake.queued = true;
}

/** A prompt in mid-turn, or an interruption, consumes the subagents' results. */
export function settleResults(attempt: Attempt): void {
  attempt.obligations = attempt.obligations.filter((owed) => owed.kind !== 'wake' || owed.inInbox);
}

/** The main agent is idle. Keep recent wakes, because the event that will wake it can also cause the idle notice. */
export function forgetUnheededWakes({ attempt, now }: AttemptStep): void {
  attempt.obligations = attempt.obligations.filter(({ kind, since }) => kind !== 'wake' || now - since < INBOX_MS);
}

/** A task or a schedule may have started this turn. The turn's `Stop` lists those that are left. */
export function forgetBackground(attempt: Attempt): void {
  const isListed = (owed: Owed) => owed.kind === 'wake_up' || (owed.kind === 'task' && owed.name !== 'unseen');
  attempt.obligations = attempt.obligations.filter((owed) => !isListed(owed));
}

/** A `Stop`'s task list is not exact: it names subagents that have just ended, and omits those inside other tasks. */
export function takeTaskList(step: AttemptStep, { tasks, wakeUp }: EventOf<'stop'>): void {
  const { attempt, now: since } = step;
  forgetBackground(attempt);
  if (wakeUp) attempt.obligations.push({ kind: 'wake_up', since, at: wakeUp.at });

  // A subagent's result starts a turn with a prompt hook. Only a teammate's message starts one without.
  const isUnread = tasks?.some(({ id, type }) => type === 'teammate' || attempt.closed.includes(id));
  if (!isUnread) settleWakes(attempt, true);
  if (!tasks) return;

  attempt.obligations = attempt.obligations.filter(({ kind }) => kind !== 'task');
  const mayHideAgents = tasks.some(({ type }) => type !== 'shell');
  for (const subagent of [...attempt.subagents]) {
    if (tasks.some(({ id }) => id === subagent.id)) {
      if (subagent.vetoed) startSubagent(step, subagent.id);
      else subagent.listed = true;
    }
    // A killed subagent sends no hook.
    else if (subagent.listed || subagent.mayBeVetoed || !mayHideAgents) endSubagent(step, subagent.id);
  }
  for (const { id, type } of tasks) {
    const isKnown = attempt.closed.includes(id) || subagentNamed(attempt, id);
    if (type !== 'teammate' && !isKnown) attempt.obligations.push({ kind: 'task', name: type, id, since });
  }
}

/** Older versions do not name a request's subagent. Such a request is assigned only if there is one candidate. */
export function subagentOf(attempt: Attempt, agent: Digest | undefined, at: number): Subagent | undefined {
  if (agent) return subagentNamed(attempt, agent);
  const candidates = attempt.subagents.filter(({ startedAt, endedAt }) => startedAt <= at && at <= (endedAt ?? at));
  return candidates.length === 1 ? candidates[0] : undefined;
}
