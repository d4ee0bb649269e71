import { setTimeout as sleep } from 'node:timers/promises';

/** 24 days. A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Not `AbortSignal.timeout`, which Node may collect when only `AbortSignal.any` holds it. */
export function abortAfter(ms: number, reason: unknown): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(reason), Math.min(ms, MAX_TIMER_MS)).unref();
  return controller.signal;
}

const POLL_MS = 200;

/** Resolves to the first value that is `done`, or to the last one read before the timeout. */
export async function poll<T>(read: () => Promise<T>, done: (value: T) => unknown, timeoutMs: number): Promise<T> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(POLL_MS)) {
    const value = await read();
    if (done(value) || Date.now() >= deadline) return value;
  }
}

/** Does the work now and after each pause. The returned function stops it, and resolves when it has stopped. */
export function repeat(work: () => Promise<void>, pauseMs: number): () => Promise<void> {
  const stopping = new AbortController();
  const loop = (async () => {
    do await work();
    while (await sleep(pauseMs, true, { signal: stopping.signal }).catch(() => false));
  })();
  return () => {
    stopping.abort();
    return loop;
  };
}
