// Subagents and teammates, each busy or at rest on its own evidence, and the other work behind the main agent.

import { newAgent } from '../health/attempts.js';
import { addEvidence, hasRoom, lastTurn, openTurn, remove, type Scope, subagentNamed } from '../health/context.js';
import { resetHabits } from '../health/loops.js';
import { delegates, owing, runningSubagents } from '../health/obligations.js';
import { subagentSpan } from '../health/traces/spans.js';
import type { Digest, EventOf } from '../model/events.js';
import type { Attempt, Owed, Subagent } from '../model/session.js';
import { rememberClosed, settleAllOf } from './calls.js';

const MAX_RUNNING = 64;
/** Enough for the model requests that are logged after their subagent's end. */
const ENDED_KEPT = 4;
/** A lead looks at its inbox about once a second, and reads all that is there in one turn. */
const INBOX_MS = 1500;

export function startSubagent(scope: Scope, id: Digest, type?: string): void {
  const { attempt, now } = scope;
  const running = runningSubagents(attempt);
  if (running.some((subagent) => subagent.id === id) || !hasRoom(scope, running, MAX_RUNNING, 'subagent')) return;
  const before = subagentNamed(attempt, id);
  if (before) remove(attempt.subagents, before);
  // Its stop was vetoed, so nobody is woken yet. Or it is the task that we knew only from a list or a call's result.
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
  addEvidence(scope, { kind: 'subagent_started', agent: id, name });
}

/** Returns whether it was running. */
export function endSubagent(scope: Scope, id: Digest, error?: string): boolean {
  const { attempt, now } = scope;
  settleAllOf(scope, id);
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
  addEvidence(scope, { kind: 'subagent_ended', agent: id, name, result: error, duration_ms: durationMs });
  subagentSpan(scope, subagent, durationMs, error);
  const ended = attempt.subagents.filter(({ endedAt }) => endedAt !== undefined);
  for (const forgotten of ended.slice(0, -ENDED_KEPT)) remove(attempt.subagents, forgotten);
  return true;
}

/** A subagent has ended by itself. Unless a call waits for its result, the main agent is woken to read it. */
export function subagentReturns(scope: Scope, id: Digest, how: { error?: string; inBackground?: boolean } = {}): void {
  const { error, inBackground } = how;
  const isNews = !scope.attempt.closed.includes(id);
  const wasRunning = endSubagent(scope, id, error);
  const isAwaited = !inBackground && owing(scope.attempt, 'tool').some(delegates);
  const inInbox = error ? !!subagentNamed(scope.attempt, id)?.seemsTeammate : inBackground === false;
  if ((wasRunning || (inBackground && isNews)) && !isAwaited) oweWake(scope, { id, inInbox });
}

/** The log may be late, so a veto stands only while its result is unread or the main agent still lists it. */
export function vetoSubagentStop(scope: Scope, id: Digest): void {
  const { session, attempt } = scope;
  const subagent = subagentNamed(attempt, id);
  const wasLastHook = session.lastHooks.at(-1)?.agent === id;
  const isUnread = wasLastHook || owing(attempt, 'wake').some((wake) => wake.id === id);
  if (subagent?.listed || isUnread) startSubagent(scope, id);
  else if (subagent) subagent.vetoed = true;
}

export function oweWake({ attempt, now }: Scope, from: { id?: Digest; inInbox: boolean }): void {
  const wakes = owing(attempt, 'wake').filter(({ mayBeCopy }) => !mayBeCopy);
  if (wakes.some(({ queued, since }) => queued || now - since < INBOX_MS)) return;
  const isBusy = openTurn(attempt) !== undefined || wakes.length > 0;
  attempt.obligations.push({ kind: 'wake', ...from, since: now, queued: isBusy || undefined });
}

/** The main agent has been woken. What was waiting for it still waits, unless `all` has been read. */
export function settleWakes(attempt: Attempt, all = false): void {
  attempt.obligations = attempt.obligations.filter((owed) => owed.kind !== 'wake' || (owed.queued && !all));
}

/** A veto has shown that the main agent never came to rest, so nothing has woken it yet. */
export function queueWakes(attempt: Attempt): void {
  for (const wake of owing(attempt, 'wake')) wake.queued = true;
}

/** A prompt in mid-turn, or an interruption, takes the subagents' results with it. */
export function settleResults(attempt: Attempt): void {
  attempt.obligations = attempt.obligations.filter((owed) => owed.kind !== 'wake' || owed.inInbox);
}

/** The main agent has been seen idle. The notice of that can be set off by the very thing that is about to wake it. */
export function forgetUnheededWakes({ attempt, now }: Scope): void {
  attempt.obligations = attempt.obligations.filter(({ kind, since }) => kind !== 'wake' || now - since < INBOX_MS);
}

/** A turn may be the one that a task or a schedule woke. Its `Stop` lists those that are left. */
export function forgetBackground(attempt: Attempt): void {
  const isListed = (owed: Owed) => owed.kind === 'wake_up' || (owed.kind === 'task' && owed.name !== 'unseen');
  attempt.obligations = attempt.obligations.filter((owed) => !isListed(owed));
}

/** A `Stop`'s list is one witness: it names subagents that have just ended, and leaves out those inside other tasks. */
export function takeTaskList(scope: Scope, { tasks, wakeUp }: EventOf<'stop'>): void {
  const { attempt, now: since } = scope;
  forgetBackground(attempt);
  if (wakeUp) attempt.obligations.push({ kind: 'wake_up', since, at: wakeUp.at });

  // A subagent's result starts its turn with a prompt hook. Only a teammate's message starts one with none.
  const isUnread = tasks?.some(({ id, type }) => type === 'teammate' || attempt.closed.includes(id));
  if (!isUnread) settleWakes(attempt, true);
  if (!tasks) return;

  attempt.obligations = attempt.obligations.filter(({ kind }) => kind !== 'task');
  const mayHideAgents = tasks.some(({ type }) => type !== 'shell');
  for (const subagent of [...attempt.subagents]) {
    if (tasks.some(({ id }) => id === subagent.id)) {
      if (subagent.vetoed) startSubagent(scope, subagent.id);
      else subagent.listed = true;
    }
    // One that is killed sends no hook.
    else if (subagent.listed || subagent.mayBeVetoed || !mayHideAgents) endSubagent(scope, subagent.id);
  }
  for (const { id, type } of tasks) {
    const isKnown = attempt.closed.includes(id) || subagentNamed(attempt, id);
    if (type !== 'teammate' && !isKnown) attempt.obligations.push({ kind: 'task', name: type, id, since });
  }
}

/** Older versions do not name a request's subagent. Such a request is placed only where there is no choice. */
export function subagentOf(attempt: Attempt, agent: Digest | undefined, at: number): Subagent | undefined {
  if (agent) return subagentNamed(attempt, agent);
  const candidates = attempt.subagents.filter(({ startedAt, endedAt }) => startedAt <= at && at <= (endedAt ?? at));
  return candidates.length === 1 ? candidates[0] : undefined;
}
