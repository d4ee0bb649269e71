/** 24 days. A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Not `AbortSignal.timeout`, which Node may collect when only `AbortSignal.any` holds it. */
export function abortAfter(ms: number, reason: unknown): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(reason), Math.min(ms, MAX_TIMER_MS)).unref();
  return controller.signal;
}
