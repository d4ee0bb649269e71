import { whenShellIsKilled } from './killed-shell.js';

/** What a terminal, a CI runner and Kubernetes send to end a job. */
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
export type Interruption = (typeof ENDING_SIGNALS)[number] | 'deadline';

/** From now on a signal no longer ends this process. It aborts the result, with its name as the reason. */
export function catchInterruptions(): AbortSignal {
  const controller = new AbortController();
  for (const name of ENDING_SIGNALS) process.on(name, () => controller.abort(name));
  whenShellIsKilled(() => controller.abort('SIGHUP'));
  return controller.signal;
}
