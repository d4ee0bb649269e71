import { dropped } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import type { SessionId } from '../model/events.js';
import type { Limits } from '../model/policy.js';
import { type Habits, SESSION_FORMAT, type Session, type Turn } from '../model/session.js';
import type { Evidence } from '../model/view.js';

/** A step's private copy of the session, which the rules alter in place, and what they have decided so far. */
export interface Draft extends StepContext {
  session: Session;
  change: Change;
  /** The session is new, and its first state has not been announced. */
  unjudged?: boolean;
}

export function newHabits(): Habits {
  return { recentInputs: [], failuresInARow: 0 };
}

export function newSession(id: SessionId, now: number): Session {
  return {
    format: SESSION_FORMAT,
    id,
    revision: 0,
    standing: {
      state: 'idle',
      reason: 'new',
      since: now,
      signals: [],
      delivery: 'delivered',
      attended: false,
      labels: {},
      inGauges: true,
    },
    firstSeenAt: now,
    lastSeenAt: now,
    steppedAt: now,
    progressAt: now,
    sender: {},
    turns: [],
    calls: [],
    waits: [],
    subagents: [],
    habits: newHabits(),
    checks: [],
    usage: { models: [], contextTokens: 0, recent: [] },
    timing: { toolMs: 0, waitMs: 0, slowestTools: [] },
    deniedTools: [],
    witness: {},
    seen: { logs: [], unnumberedLogs: [], closedCalls: [], lastHooks: [], series: [], undecidedTools: [] },
  };
}

export function limitOf<K extends keyof Limits>({ session, policy }: Draft, limit: K): Limits[K] {
  return (session.run?.[limit] ?? policy[limit]) as Limits[K];
}

/** The turn that decides the state. */
export function currentTurn(session: Session): Turn | undefined {
  const turn = session.turns.at(-1);
  return turn?.superseded ? undefined : turn;
}

export function openTurn(session: Session): Turn | undefined {
  const turn = currentTurn(session);
  return turn?.end ? undefined : turn;
}

export function addEvidence({ session, change, now }: Draft, row: Omit<Evidence, 'at'> & { at?: number }): void {
  change.evidence.push({ at: now, turn: currentTurn(session)?.number, ...row });
}

/** Whether `list` can take one more. If not, the loss is counted. */
export function hasRoom({ change }: Draft, list: readonly unknown[], cap: number, what: string): boolean {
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
