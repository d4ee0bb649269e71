import { dropped } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import type { Digest } from '../model/events.js';
import type { Limits } from '../model/policy.js';
import type { Attempt, Session, Subagent, Turn } from '../model/session.js';
import type { Evidence } from '../model/view.js';

/** What the rules read. */
export interface Facts extends StepContext {
  session: Session;
}

/** A step's private copy of the session, which the rules alter in place, and what they have decided so far. */
export interface Context extends Facts {
  change: Change;
  /** The session's first state has not been announced. */
  isNew?: boolean;
}

/** The same, for one of the session's attempts. */
export type AttemptFacts = Facts & { attempt: Attempt };
export type Scope = Context & { attempt: Attempt };

export function scopeOf({ session, change, now, policy, gaps }: Context, attempt: Attempt): Scope {
  return { session, change, now, policy, gaps, attempt };
}

export function factsOf({ session, now, policy, gaps }: Facts, attempt: Attempt): AttemptFacts {
  return { session, now, policy, gaps, attempt };
}

export function limitOf<K extends keyof Limits>({ session, policy }: Facts, limit: K): Limits[K] {
  return (session.run?.[limit] ?? policy[limit]) as Limits[K];
}

export function missedSome({ gaps }: Facts, since: number, until = Infinity): boolean {
  return gaps.some((gap) => gap.to > since && gap.from < until);
}

/** Running or lately ended. */
export function subagentNamed({ subagents }: Attempt, id: Digest | undefined): Subagent | undefined {
  return subagents.find((subagent) => subagent.id === id);
}

export function lastTurn({ turns }: Attempt): Turn | undefined {
  return turns.at(-1);
}

export function openTurn(attempt: Attempt): Turn | undefined {
  const turn = lastTurn(attempt);
  return turn?.end ? undefined : turn;
}

export function addEvidence(context: Context | Scope, row: Omit<Evidence, 'at'> & { at?: number }): void {
  const attempt = 'attempt' in context ? context.attempt : context.session.attempts.at(-1);
  context.change.evidence.push({ at: context.now, turn: attempt && lastTurn(attempt)?.number, ...row });
}

/** Whether `list` can take one more. If not, the loss is counted. */
export function hasRoom({ change }: Context, list: readonly unknown[], cap: number, what: string): boolean {
  if (list.length >= cap) change.measurements.push(dropped(what));
  return list.length < cap;
}

/** For a window of recent things, where forgetting the oldest is the purpose and no loss. */
export function slide<T>(window: T[], item: T, size: number): void {
  window.push(item);
  if (window.length > size) window.splice(0, window.length - size);
}

export function remove<T>(list: T[], item: T): void {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
}

export function turnNamed({ turns }: Attempt, prompt: Digest | undefined): Turn | undefined {
  return prompt === undefined
    ? undefined
    : turns.findLast((turn) => turn.prompt === prompt || turn.laterPrompt === prompt);
}

/** It has stopped, and nothing has ruled out a veto yet. */
export const isProvisional = ({ end }: Turn) => end?.how === 'finished' && !end.confirmed;

/** Claude Code asks for more after a reply that hit its length limit, three times, and then gives up unlogged. */
export const isAtLimit = ({ lastWord }: Turn) => (lastWord?.replies ?? 0) > 3;
