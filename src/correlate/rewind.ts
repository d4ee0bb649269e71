// After our clock is set back, a session's times lie in the future. Nothing would fall due until the clock caught up,
// and a check that fails now would seem older than the work that it checked.
import { type Gap, MAX_SKEW_MS } from '../model/policy.js';
import type { Session } from '../model/session.js';

/** How model/session.ts names its times. */
const TIME = /^(at|since)$|(At|Since)$/;

function isOnSendersClock(owner: { kind?: unknown; ranges?: unknown; total?: unknown }, key: string): boolean {
  const isLogsOrSeries = owner.ranges !== undefined || owner.total !== undefined;
  return isLogsOrSeries ? key !== 'arrivedAt' : key === 'observedAt' || (key === 'at' && owner.kind === 'wake_up');
}

/** A copy in which what lay ahead happened just before the gap that the clock's step left, so its silence is doubted. */
export function rewound(session: Session, now: number, gaps: readonly Gap[]): Session {
  const gap = gaps.findLast(({ to }) => to <= now && to > now - MAX_SKEW_MS);
  const latest = gap ? gap.to - 1 : now;
  return JSON.parse(JSON.stringify(session), function (key, value) {
    const isOurTime = typeof value === 'number' && TIME.test(key) && !isOnSendersClock(this, key);
    return isOurTime ? Math.min(value, latest) : value;
  });
}
