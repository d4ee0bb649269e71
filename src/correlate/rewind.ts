// After our clock is set back, a session's times lie in the future. Nothing would fall due until the clock caught up,
// and a check that fails now would seem older than the work that it checked.

import { klona } from 'klona/json';
import type { InferredSession } from '../inference/state.js';
import { isObject } from '../model/json.js';
import { type Gap, MAX_SKEW_MS } from '../model/policy.js';

type KeyOf<Union> = Union extends unknown ? keyof Union : never;
type FieldOf<Union, Key> = Union extends unknown ? NonNullable<Union[Key & keyof Union]> : never;
type Branches<T> = {
  [Key in KeyOf<T> as [TimesIn<FieldOf<T, Key>>] extends [never] ? never : Key]: TimesIn<FieldOf<T, Key>>;
};

/** The shape of `T`, reduced to `true` at each `Time`. A new time does not compile until it is listed below. */
type TimesIn<T> = [T] extends [number] ? TagOf<T> : [T] extends [object] ? TimesInside<T> : never;
type TagOf<T> = 'clock' extends keyof T ? true : never;
type TimesInside<T> = [T] extends [readonly (infer Item)[]] ? TimesIn<Item> : NotEmpty<Branches<T>>;
type NotEmpty<T> = keyof T extends never ? never : T;

const at = { at: true } as const;
const status = { since: true } as const;
const obligations = { since: true, releasedAt: true, noticedAt: true } as const;
const subagents = { progressAt: true, startedAt: true, endedAt: true } as const;

const TIMES: TimesIn<InferredSession> = {
  status,
  firstSeenAt: true,
  lastSeenAt: true,
  steppedAt: true,
  workAt: true,
  checks: { declaredAt: true, result: at },
  spending: at,
  lastHooks: at,
  relayed: { heardAt: true, arrivedAt: true, status },
  attempts: {
    startedAt: true,
    aliveAt: true,
    progressAt: true,
    exit: at,
    reportedExit: at,
    run: { unresolvedSince: true, endedAt: true },
    plugin: { heardAt: true, silentAt: true, held: at, hint: at },
    beforeShutdown: { obligations: { since: true, releasedAt: true }, subagents, end: at },
    turns: { startedAt: true, stoppedAt: true, end: at, lastModelEvent: at, resumed: at },
    main: { progressAt: true },
    subagents,
    obligations,
    hooks: { lastAt: true, reportedAt: true, expectedAt: true },
    logs: { arrivedAt: true },
  },
};

function mapped(value: unknown, times: unknown, move: (time: number) => number): unknown {
  if (!times) return klona(value);
  if (Array.isArray(value)) return value.map((item) => mapped(item, times, move));
  if (!isObject(value)) return typeof value === 'number' ? move(value) : value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key, mapped(field, Object(times)[key], move)]),
  );
}

/** A copy of a session, or of a part of one, with each of our times moved. */
export const withTimes = <T extends object>(session: T, move: (time: number) => number) =>
  mapped(session, TIMES, move) as T;

/** A copy in which each future time lies just before the gap that the clock's step left, so that silence is doubted. */
export function rewound(session: InferredSession, now: number, gaps: readonly Gap[]): InferredSession {
  const gap = gaps.findLast(({ to }) => to <= now && to > now - MAX_SKEW_MS);
  return withTimes(session, (time) => Math.min(time, gap ? gap.to - 1 : now));
}
