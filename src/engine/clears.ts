// `/clear` ends one session and starts another in the same process, and no hook links the two. Subagents go on under
// the new id. So a session that starts by `/clear`, just after one that ended by it with work left, may have that work.

import type { Change } from '../model/change.js';
import type { Event } from '../model/events.js';

const FOLLOWS_WITHIN_MS = 3000;

export function createClears() {
  let leftWorkAt = Number.NEGATIVE_INFINITY;
  return {
    before(events: Event[], now: number): void {
      const event = events.at(-1);
      if (event?.kind !== 'session_start' || event.cause !== 'clear' || now - leftWorkAt > FOLLOWS_WITHIN_MS) return;
      event.carriesWork = true;
      leftWorkAt = Number.NEGATIVE_INFINITY;
    },
    after(events: Event[], { session }: Change, now: number): void {
      const event = events.at(-1);
      const hasLeftWork = session?.attempts.some(({ exit }) => exit?.leftWork && exit.at >= now);
      if (event?.kind === 'session_end' && event.left && hasLeftWork) leftWorkAt = now;
    },
  };
}
