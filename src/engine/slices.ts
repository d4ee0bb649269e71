import { type EventsBySession, unwrapped } from '../model/events.js';
import { SLICE } from '../store/sessions/sweeps.js';

/** About as much work as a full slice of sessions. */
const SLICE_EVENTS = 96;
/** Some rules look at a session's batch as a whole, so only what is over twice Claude Code's largest is cut. */
const MAX_STEP_EVENTS = 1024;

/** Undefined for a hook or a run's report, which somebody waits for. */
export function bulkOf(slice: EventsBySession): number | undefined {
  let bulk = 0;
  for (const events of slice.values()) {
    if (events.some(({ source }) => source === 'hook' || source === 'run')) return undefined;
    bulk += events.length + SLICE_EVENTS / SLICE;
  }
  return bulk;
}

export const isRegistration = (slice: EventsBySession) =>
  [...slice.values()].some((events) => unwrapped(events).some(({ kind }) => kind === 'run_registered'));

/** Splits a large request, so that hooks get their turn between the parts. A repeat of a part is harmless. */
export function* slicesOf(events: EventsBySession): Generator<EventsBySession> {
  let slice: EventsBySession = new Map();
  let count = 0;
  for (const [id, all] of events) {
    for (let start = 0; start < all.length; start += MAX_STEP_EVENTS) {
      const part = all.slice(start, start + MAX_STEP_EVENTS);
      slice.set(id, part);
      count += part.length;
      if (slice.size < SLICE && count < SLICE_EVENTS) continue;
      yield slice;
      slice = new Map();
      count = 0;
    }
  }
  if (slice.size > 0) yield slice;
}
