import { dropped } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import type { Digest } from '../model/events.js';
import type { Limits } from '../model/policy.js';
import type { Attempt, Session, Subagent, Turn } from '../model/session.js';
import type { Evidence } from '../model/view.js';

/** What the rules read. */
export interface SessionContext extends StepContext {
  session: Session;
}

/** A step in progress: its own copy of the session, which the rules alter in place, and the change so far. */
export interface SessionStep extends SessionContext {
  change: Change;
  /** The session's first state has not been announced. */
  isNew?: boolean;
}

/** The same two, for one of the session's attempts. */
export type AttemptContext = SessionContext & { attempt: Attempt };
export type AttemptStep = SessionStep & { attempt: Attempt };

export function attemptStep({ session, change, now, policy, gaps }: SessionStep, attempt: Attempt): AttemptStep {
  return { session, change, now, policy, gaps, attempt };
}

export function attemptContext({ session, now, policy, gaps }: SessionContext, attempt: Attempt): AttemptContext {
  return { session, now, policy, gaps, attempt };
}

export function limitOf<K extends keyof Limits>({ session, policy }: SessionContext, limit: K): Limits[K] {
  return (session.run?.[limit] ?? policy[limit]) as Limits[K];
}

export function missedSome({ gaps }: SessionContext, since: number, until = Infinity): boolean {
  return gaps.some((gap) => gap.to > since && gap.from < until);
}

/** It may be running or may have ended recently. */
export function subagentNamed<S extends Subagent>({ subagents }: { subagents: S[] }, id: Digest | undefined) {
  return subagents.find((subagent) => subagent.id === id);
}

export function lastTurn<T extends Turn>({ turns }: { turns: T[] }): T | undefined {
  return turns.at(-1);
}

export function openTurn<T extends Turn>(attempt: { turns: T[] }): T | undefined {
  const turn = lastTurn(attempt);
  return turn?.end ? undefined : turn;
}

export function addEvidence(context: SessionStep | AttemptStep, row: Omit<Evidence, 'at'> & { at?: number }): void {
  const attempt = 'attempt' in context ? context.attempt : context.session.attempts.at(-1);
  context.change.evidence.push({ at: context.now, turn: attempt && lastTurn(attempt)?.number, ...row });
}

/** Whether `list` can take one more. If not, the loss is counted. */
export function hasRoom({ change }: SessionStep, list: readonly unknown[], cap: number, what: string): boolean {
  if (list.length >= cap) change.measurements.push(dropped(what));
  return list.length < cap;
}

/** Keeps the last `size` items. Forgetting the oldest is the purpose, so it is not counted as a loss. */
export function slide<T>(window: T[], item: T, size: number): void {
  window.push(item);
  if (window.length > size) window.splice(0, window.length - size);
}

export function remove<T>(list: T[], item: T): void {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
}

export function turnNamed<T extends Turn>({ turns }: { turns: T[] }, prompt: Digest | undefined): T | undefined {
  return prompt === undefined
    ? undefined
    : turns.findLast((turn) => turn.prompt === prompt || turn.laterPrompt === prompt);
}

/** The plugin, while it is the attempt's authority. */
export const pluginOf = ({ plugin }: Attempt) => (plugin?.isLost ? undefined : plugin);
