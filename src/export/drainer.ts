// An item leaves the outbox only when the backend has taken it, or has refused that very item. A fault of the
// backend or of our settings (an outage, a wrong key, a wrong path) keeps it, since mending the fault lets it through.
import type { OutboxItem, Queue } from '../model/outbox.js';
import type { SendResult, Store } from '../store/store.js';
import type { Send } from './channel.js';
import type { Failure } from './failure.js';
import type { Round } from './pump.js';

/** A transition must be out within 2 s. Polling also finds what other replicas queued, and batches by itself. */
export const DRAIN_INTERVAL_MS = 500;
/** Few enough to read from the store without holding up a hook, and 2,500 a second to a backend 100 ms away. */
const MAX_SPANS = 256;
/** So that a gateway keeps up with some hundred requests a second. */
const MAX_FORWARDED_REQUESTS = 32;
/** A 500 may be the backend's fault or the batch's. After this many in a row, some 6 s, the batch takes the blame. */
const MAX_SERVER_ERRORS = 5;

export function drainRound(store: Store, queue: Queue, send: Send<OutboxItem[]>): Round {
  const maxItems = queue === 'spans' ? MAX_SPANS : MAX_FORWARDED_REQUESTS;
  let limit = maxItems;
  let serverErrors = 0;

  function fateOf(failure: Failure | undefined, items: number): SendResult | 'split' {
    serverErrors = failure?.class === 'server_error' ? serverErrors + 1 : 0;
    if (!failure) return 'sent';
    if (failure.class === 'too_large' || failure.class === 'unreadable') return items > 1 ? 'split' : 'refused';
    const refused = failure.class === 'refused' || failure.class === 'deltas_refused';
    if (!refused && serverErrors < MAX_SERVER_ERRORS) return 'retry';
    // Forwarded requests were joined by us, so one sender's bad request must not sink the others.
    if (queue !== 'spans' && items > 1) return 'split';
    serverErrors = 0;
    return 'refused';
  }

  return async (cancel) => {
    let next: Awaited<ReturnType<Round>> = 'done';
    await store.drain(queue, limit, async (items) => {
      const failure = await send(items, cancel);
      const fate = fateOf(failure, items.length);
      // The store cuts a batch of forwarded requests short by size, so there a short one is not the last.
      const more = fate === 'split' || items.length === limit || queue !== 'spans';
      next = failure && fate === 'retry' ? failure : more ? 'more' : 'done';
      if (fate === 'split') limit = Math.ceil(items.length / 2);
      // It grows back slowly, so that a backend with a small limit is not sent too much every other time.
      if (fate === 'sent') limit = Math.min(Math.ceil(limit * 1.25), maxItems);
      return fate === 'split' ? 'retry' : fate;
    });
    return next;
  };
}
