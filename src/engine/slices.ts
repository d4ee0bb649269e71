import type { EventsBySession } from '../model/events.js';
import { SLICE } from '../store/sessions/sweeps.js';

/** About as much work as a full slice of sessions. */
const SLICE_EVENTS = 96;
/** Some rules need a session's whole batch, so only a batch over twice Claude Code's largest is split. */
const MAX_STEP_EVENTS = 1024;

/** Undefined for a hook, a plugin's report or a run's report, because somebody may wait for those. */
export function bulkOf(slice: EventsBySession): number | undefined {
  let bulk = 0;
  for (const events of slice.values()) {
    if (events.some(({ source }) => source === 'hook' || source === 'plugin' || source === 'run')) return undefined;
    bulk += events.length + SLICE_EVENTS / SLICE;
  }
  return bulk;
}

export const isRegistration = (slice: EventsBySession) =>
  [...slice.values()].some((events) =>
    events.some((event) => event.kind === 'run_registered' || (event.kind === 'entry' && event.isRun)),
  );

/** Splits a large request, so that hooks can run between the parts. A repeated part is harmless. */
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
