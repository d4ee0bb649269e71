import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';

const RETRY_MS = 250;

/** Tells a Job's sidecar that the run is alive until `work` is done, so that a restart does not end the session. */
export function whileAttached<T>(api: Api | undefined, work: Promise<T>): Promise<T> {
  if (!api) return work;
  const done = new AbortController();
  // No answer means that the sidecar is restarting. A refusal, as of the token, is final.
  const isWanted = async () => (await api.attach(done.signal).catch(({ status }) => ({ held: !status }))).held;
  async function stayAttached(): Promise<void> {
    while (!done.signal.aborted && (await isWanted())) await sleep(RETRY_MS, undefined, { ref: false });
  }
  void stayAttached();
  return work.finally(() => done.abort());
}
