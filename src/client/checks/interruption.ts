import { whenShellIsKilled } from './killed-shell.js';

/** What a terminal, a CI runner and Kubernetes send to end a job. */
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
export type Interruption = (typeof ENDING_SIGNALS)[number] | 'deadline';

/** A longer timer would fire at once. It is 24 days. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function abortAfter(ms: number, reason: string): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(reason), Math.min(ms, MAX_TIMER_MS)).unref();
  return controller.signal;
}

/** From now on a signal no longer ends this process. It aborts the result, with its name as the reason. */
export function catchInterruptions(): AbortSignal {
  const controller = new AbortController();
  for (const name of ENDING_SIGNALS) process.on(name, () => controller.abort(name));
  whenShellIsKilled(() => controller.abort('SIGHUP'));
  return controller.signal;
}
