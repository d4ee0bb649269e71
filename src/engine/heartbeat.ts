import type { Gap } from '../model/policy.js';
import type { Store } from '../store/open.js';

export const BEAT_EVERY_MS = 1000;
/** A beat older than this may hide a gap. It must be shorter than the store's `MAX_SILENCE_MS`. */
const FRESH_MS = 2500;

/** Sends our heartbeat to the store, and keeps the gaps in our uptime. */
export function createUptime(store: Store, clock: () => number) {
  let gaps: readonly Gap[] = [];
  let beatAt = Number.NEGATIVE_INFINITY;
  let beating: Promise<void> | undefined;
  /** How many times events were refused, and how many of those the store knows. */
  let [missed, told] = [0, 0];

  async function beatOnce(): Promise<void> {
    const [now, telling] = [clock(), missed];
    try {
      gaps = await store.heartbeat(now, telling > told);
      [beatAt, told] = [now, telling];
    } catch (error) {
      beatAt = Number.NEGATIVE_INFINITY;
      throw error;
    }
  }

  function beat(): Promise<void> {
    beating ??= beatOnce().finally(() => {
      beating = undefined;
    });
    return beating;
  }

  return {
    beat,
    gaps: () => gaps,
    miss: () => void missed++,
    hasUntoldMiss: () => missed > told,
    /** After a suspension, a request can arrive before the heartbeat's timer. It must see the gap first. */
    isStale: (now: number) => Math.abs(now - beatAt) > FRESH_MS,
  };
}
