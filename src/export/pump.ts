import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailable } from '../model/errors.js';
import type { Logger } from '../model/logger.js';
import { type Failure, isTransient } from './failure.js';

const FIRST_BACKOFF_MS = 500;
/** A backend that has recovered is used again within half a minute, whatever delay it asked for. */
const MAX_BACKOFF_MS = 30_000;
/** When stopping, the deadline is a few seconds away, and several attempts should fit before it. */
const STOPPING_BACKOFF_MS = 500;

/** `more` asks for the next round at once, and `done` asks for it after the interval. */
export type Round = (cancel: AbortSignal) => Promise<'more' | 'done' | Failure>;

export type Pump = ReturnType<typeof startPump>;

export function backoffMs(failures: number, retryAfterMs = 0): number {
  // The jitter keeps a fleet from returning all at once.
  const own = Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS) * (1 - Math.random() / 4);
  return Math.min(Math.max(own, retryAfterMs), MAX_BACKOFF_MS);
}

/** Runs rounds one at a time, and backs off while they fail. */
export function startPump(round: Round, intervalMs: number, log: Logger) {
  let flushes: (() => void)[] = [];
  let deadline: AbortSignal | undefined;
  let current = new AbortController();
  let nap = new AbortController();

  async function safeRound(): ReturnType<Round> {
    current = new AbortController();
    try {
      return await round(current.signal);
    } catch (error) {
      if (!(error instanceof StoreUnavailable)) log.error({ err: error }, 'an export failed inside the sidecar');
      return { class: 'unavailable' };
    }
  }

  async function run(): Promise<void> {
    let failures = 0;
    while (!deadline?.aborted) {
      const served = flushes.length;
      const stopping = deadline !== undefined;
      nap = new AbortController();
      const result = await safeRound();
      failures = typeof result === 'string' ? 0 : failures + 1;
      if (result === 'more') continue;
      for (const resolve of flushes.splice(0, served)) resolve();
      if (stopping && (result === 'done' || !isTransient(result))) return;
      let delayMs = intervalMs;
      if (result !== 'done') {
        delayMs = stopping ? result.retryAfterMs || STOPPING_BACKOFF_MS : backoffMs(failures, result.retryAfterMs);
      }
      // The sleep rejects only when it is woken early.
      await sleep(delayMs, undefined, { signal: nap.signal, ref: deadline !== undefined }).catch(() => {});
    }
  }

  const running = run().then(() => {
    for (const resolve of flushes) resolve();
    flushes = [];
  });
  return {
    /** Resolves when a round that began after the call has caught up or failed. */
    flush(): Promise<void> {
      nap.abort();
      return deadline ? running : new Promise((resolve) => flushes.push(resolve));
    },
    cancelRound: () => current.abort(),
    /** Catches up, and retries transient failures, until `stopBy` aborts. */
    stop(stopBy: AbortSignal): Promise<void> {
      deadline = stopBy;
      stopBy.addEventListener('abort', () => {
        current.abort();
        nap.abort();
      });
      nap.abort();
      return running;
    },
  };
}

/** Resolves at the deadline even if the work hangs, as it can on a lost database. */
export async function within(deadlineMs: number, work: (deadline: AbortSignal) => Promise<void>[]): Promise<void> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), deadlineMs);
  await Promise.race([Promise.all(work(deadline.signal)), once(deadline.signal, 'abort')]);
  clearTimeout(timer);
}
