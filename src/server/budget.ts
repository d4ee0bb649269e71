// Bounds the bytes of all requests in flight, from first byte to commit, or of all unread replies. A request is charged
// for the bytes that have arrived, and not for its announced size, so a slow sender holds almost nothing.
import { Refusal } from './refusal.js';

export const MIB = 1024 * 1024;
/** About the memory of a request without its body. This also bounds the number of requests. */
const OVERHEAD_BYTES = 8 * 1024;
/** Nearly every hook and batch is smaller than this. */
export const SMALL_BYTES = 256 * 1024;
/** Kept for small requests, so that large ones cannot shut them out. */
const RESERVE_BYTES = 16 * MIB;

export interface Lease {
  /** Throws unless a body of this size would fit now. */
  check(bytes: number): void;
  /** Sets the size of the body held, or throws. `moreOverhead` stays charged until the release. */
  hold(bytes: number, moreOverhead?: number): void;
  onRelease(free: () => void): void;
  release(): void;
}

export function createBudget(largeBytes: number, what: string): () => Lease {
  let used = 0;

  return () => {
    let held = 0;
    let overhead = OVERHEAD_BYTES;
    let free: (() => void) | undefined;
    function check(bytes: number): void {
      const isLarge = bytes > SMALL_BYTES;
      const limit = isLarge ? largeBytes : largeBytes + RESERVE_BYTES;
      if (used - held + bytes + (isLarge ? 0 : overhead) <= limit) return;
      throw new Refusal('overloaded', `${what} have reached their limit of ${limit / MIB} MiB; try again shortly`);
    }
    function set(charge: number): void {
      used += charge - held;
      held = charge;
    }
    return {
      check,
      hold(bytes, moreOverhead = 0) {
        overhead += moreOverhead;
        check(bytes);
        set(bytes + overhead);
      },
      onRelease(given) {
        free = given;
      },
      release() {
        free?.();
        set(0);
      },
    };
  };
}
