import { once } from 'node:events';

/** Resolves at the deadline even if the work hangs, as it can on a database that has gone away. */
export async function within(deadlineMs: number, work: (deadline: AbortSignal) => Promise<void>[]): Promise<void> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), deadlineMs);
  await Promise.race([Promise.all(work(deadline.signal)), once(deadline.signal, 'abort')]);
  clearTimeout(timer);
}
