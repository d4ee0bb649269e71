// Tracks subagents, teammates and background tasks. Each agent is busy or idle by its own evidence.

import { openTurn, subagentNamed } from '../health/context.js';
import { delegates, owing } from '../health/obligations.js';
import { beginSubagent, finishSubagent } from '../ledger/agents.js';
import { owe, settle } from '../ledger/owed.js';
import type { Digest, EventOf } from '../model/events.js';
import { settleAllOf } from './calls.js';
import type { InferenceStep, InferredAttempt, InferredSubagent } from './state.js';

/** A lead reads its inbox about once a second, and handles all of it in one turn. */
const INBOX_MS = 1500;

export function startSubagent(step: InferenceStep, id: Digest, type?: string): void {
  const { attempt } = step;
  const before = subagentNamed(attempt, id);
  const subagent: InferredSubagent | undefined = beginSubagent(step, id, type);
  if (!subagent) return;
  // The subagent replaces a wake, if its stop was vetoed, or a task that we knew only from a list or a result.
  const tasks = owing(attempt, 'task');
  const standIn =
    owing(attempt, 'wake').find((wake) => wake.id === id) ??
    tasks.find((task) => task.id === id) ??
    (before ? undefined : tasks.find(({ name }) => name === 'unseen'));
  settle(attempt, (owed) => owed === standIn);
  const call = owing(attempt, 'tool').find((open) => delegates(open) && !open.delegated);
  if (call && !standIn) call.delegated = true;

  subagent.seemsTeammate = before ? before.seemsTeammate : !call || undefined;
}

/** Returns whether it was running. */
export function endSubagent(step: InferenceStep, id: Digest, error?: string): boolean {
  const { attempt } = step;
  settleAllOf(step, id);
  const task = owing(attempt, 'task').find((listed) => listed.id === id);
  settle(attempt, (owed) => owed === task);
  const subagent = subagentNamed(attempt, id);
  if (subagent) subagent.listed = subagent.vetoed = subagent.mayBeVetoed = undefined;
  if (!subagent || subagent.endedAt !== undefined) return task !== undefined;

  finishSubagent(step, subagent, error);
  return true;
}

/** A subagent has ended by itself. Unless a call waits for its result, the main agent owes a turn to read it. */
export function subagentReturns(step: InferenceStep, id: Digest, error?: string, inBackground?: boolean): void {
  const isUnseen = !step.attempt.closed.includes(id);
  const wasRunning = endSubagent(step, id, error);
  const isAwaited =
    !inBackground && (owing(step.attempt, 'tool').some(delegates) || (!!error && isInsideOtherWork(step.attempt)));
  const inInbox = error ? !!subagentNamed(step.attempt, id)?.seemsTeammate : inBackground === false;
  if ((wasRunning || (inBackground && isUnseen)) && !isAwaited) oweWake(step, { id, inInbox });
}

/** A failure's hook has no list of tasks. A command or a workflow takes the result of a subagent that it started. */
function isInsideOtherWork(attempt: InferredAttempt): boolean {
  return !!openTurn(attempt)?.forked || owing(attempt, 'task').some(({ name }) => name === 'other');
}

/** The log may be late, so a veto counts only while the result is unread or the main agent still lists the task. */
export function vetoSubagentStop(step: InferenceStep, id: Digest): void {
  const { session, attempt } = step;
  const subagent = subagentNamed(attempt, id);
  const wasLastHook = session.lastHooks.at(-1)?.agent === id;
  const isUnread = wasLastHook || owing(attempt, 'wake').some((wake) => wake.id === id);
  if (subagent?.listed || isUnread) startSubagent(step, id);
  else if (subagent) subagent.vetoed = true;
}

export function oweWake({ attempt, now }: InferenceStep, from: { id?: Digest; inInbox: boolean }): void {
  const wakes = owing(attempt, 'wake').filter(({ mayBeCopy }) => !mayBeCopy);
  if (wakes.some(({ queued, since }) => queued || now - since < INBOX_MS)) return;
  const isBusy = openTurn(attempt) !== undefined || wakes.length > 0;
  owe(attempt, { kind: 'wake', ...from, since: now, queued: isBusy || undefined });
}

/** The main agent has woken. Queued wakes stay, unless it has read `all` of them. */
export function settleWakes(attempt: InferredAttempt, all = false): void {
  settle(attempt, (owed) => owed.kind === 'wake' && (all || !owed.queued));
}

/** A veto shows that the main agent never went idle, so its wakes are still queued. */
export function queueWakes(attempt: InferredAttempt): void {
  for (const wake of owing(attempt, 'wake')) wake.queued = true;
}

/** A prompt in mid-turn, or an interruption, consumes the subagents' results. */
export function settleResults(attempt: InferredAttempt): void {
  settle(attempt, (owed) => owed.kind === 'wake' && !owed.inInbox);
}

/** The main agent is idle. Keep recent wakes, because the event that will wake it can also cause the idle notice. */
export function forgetUnheededWakes({ attempt, now }: InferenceStep): void {
  settle(attempt, ({ kind, since }) => kind === 'wake' && now - since >= INBOX_MS);
}

/** A task or a schedule may have started this turn. The turn's `Stop` lists those that are left. */
export function forgetBackground(attempt: InferredAttempt): void {
  settle(attempt, (owed) => owed.kind === 'wake_up' || (owed.kind === 'task' && owed.name !== 'unseen'));
}

/** A `Stop`'s task list is not exact: it names subagents that have just ended, and omits those inside other tasks. */
export function takeTaskList(step: InferenceStep, { tasks, wakeUp }: EventOf<'stop'>): void {
  const { attempt, now: since } = step;
  forgetBackground(attempt);
  if (wakeUp) owe(attempt, { kind: 'wake_up', since, at: wakeUp.at });

  // A subagent's result starts a turn with a prompt hook. Only a teammate's message starts one without.
  const isUnread = tasks?.some(({ id, type }) => type === 'teammate' || attempt.closed.includes(id));
  if (!isUnread) settleWakes(attempt, true);
  if (!tasks) return;

  settle(attempt, ({ kind }) => kind === 'task');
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
    if (type !== 'teammate' && !isKnown) owe(attempt, { kind: 'task', name: type, id, since });
  }
}
