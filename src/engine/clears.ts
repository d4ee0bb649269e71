// `/clear` ends one session and starts another in the same process, and no hook links the two. Subagents go on under
// the new id. So a session that starts by `/clear`, just after its owner left one with work, may have that work.

import type { Event, EventOf } from '../model/events.js';
import type { Session } from '../model/session.js';

export const FOLLOWS_WITHIN_MS = 3000;

export const clearIn = (events: Event[]): EventOf<'session_start'> | undefined =>
  events.filter((each) => each.kind === 'session_start').find(({ cause }) => cause === 'clear');

export function noteCarriedWork(events: Event[], others: Session[], now: number): void {
  const start = clearIn(events);
  if (!start) return;
  const owner = events.find((each) => each.kind === 'sender')?.owner;
  const exits = others
    .filter(({ sender }) => !owner || sender.owner === owner)
    .flatMap(({ attempts }) => attempts.flatMap(({ exit }) => exit ?? []));
  start.carriesWork = exits.some(
    ({ left, leftWork, at }) => left && leftWork && Math.abs(now - at) < FOLLOWS_WITHIN_MS,
  );
}
