// An item leaves the outbox when the backend has taken it, has failed on that very item, or has failed for too long.
// A fault of the backend or of our settings (an outage, a wrong key) keeps it, since mending the fault lets it through.
// Any failure that the batch may have caused halves it, down to one span or one forwarded record.

import { type ForwardedRecords, recordsOf } from '../forward/request.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import type { BackendItem, OutboxItem } from '../model/outbox.js';
import type { Store } from '../store/open.js';
import type { SendResult } from '../store/outbox.js';
import type { SendExport } from './channel.js';
import { type Failure, isRefusal, isUnanswered, mayDependOnBatch } from './failure.js';
import type { Round } from './pump.js';

/** A transition must be out within 2 s. Polling also finds what other replicas queued, and batches by itself. */
export const DRAIN_INTERVAL_MS = 500;
/** Few enough to read from the store without holding up a hook, and 2,500 a second to a backend 100 ms away. */
const MAX_SPANS = 256;
/** So that a gateway keeps up with some hundred requests a second. */
const MAX_FORWARDED_REQUESTS = 32;
/** A 500 may be the backend's fault or the item's. After this many in a row, some 6 s, the item takes the blame. */
const MAX_SERVER_ERRORS = 5;
/** An item that gets no answer takes the blame once the backend has, between its attempts, taken this many others. */
const MAX_OVERTAKEN = 2;
/** After this many refusals with nothing taken, forwarded requests are no longer tried a record at a time. */
const MAX_REFUSED_IN_A_ROW = 16;

const UNTRIED = { serverErrors: 0, unanswered: 0, overtaken: 0 };

interface DrainerParts {
  store: Store;
  queue: BackendItem['queue'];
  send: SendExport<BackendItem[]>;
  record: Recorder;
  maxAgeMs: number;
}

export function drainRound({ store, queue, send, record, maxAgeMs }: DrainerParts): Round {
  const maxItems = queue === 'spans' ? MAX_SPANS : MAX_FORWARDED_REQUESTS;
  /** The items in a batch. Under 1, the share of a forwarded request's records. */
  let size = maxItems;
  /** The request that is leaving in pieces. After a restart it starts again. */
  let begun: { key: string; records: ForwardedRecords; done: number; taken: boolean } | undefined;
  /** What has happened to the first item, sent alone. */
  let alone = { ...UNTRIED };
  let refusedInARow = 0;

  /** What is sent of the items, and how many records of `begun` that is. */
  function loadOf(items: BackendItem[]): { load: BackendItem[]; records?: number } {
    const [first] = items;
    if (!first || first.queue === 'spans') return { load: items };
    if (begun?.key !== first.key) {
      begun = size < 1 ? { key: first.key, records: recordsOf(first), done: 0, taken: false } : undefined;
    }
    if (!begun) return { load: items };
    const { done, records: all } = begun;
    const records = Math.min(Math.max(1, Math.round(all.count * size)), all.count - done);
    return { load: [{ ...first, json: all.slice(done, done + records) }], records };
  }

  /** Returns false if what failed cannot be made smaller. */
  function shrink(items: BackendItem[], records: number | undefined, failure: Failure): boolean {
    const [first] = items;
    if (items.length > 1) {
      size = Math.ceil(items.length / 2);
      return true;
    }
    const refusesAll =
      failure.class === 'deltas_refused' || (failure.class === 'refused' && refusedInARow >= MAX_REFUSED_IN_A_ROW);
    if (!first || first.queue === 'spans' || refusesAll) return false;
    const all = (begun?.records ?? recordsOf(first)).count;
    const half = Math.floor((records ?? all) / 2);
    if (half > 0) size = half / all;
    return half > 0;
  }

  function isToBlame(failure: Failure): boolean {
    if (failure.class === 'server_error') return ++alone.serverErrors >= MAX_SERVER_ERRORS;
    if (isUnanswered(failure)) alone.unanswered++;
    return isRefusal(failure) || (isUnanswered(failure) && alone.overtaken >= MAX_OVERTAKEN);
  }

  /** A request in pieces counts as exported if any of them was taken. */
  function settle(taken: boolean, records = 0): SendResult {
    alone = { ...UNTRIED };
    refusedInARow = taken ? 0 : refusedInARow + 1;
    // It grows back slowly, so that a backend with a small limit is not sent too much every other time.
    if (taken) size = size < 1 ? Math.min(size * 1.25, 1) : Math.min(Math.ceil(size * 1.25), maxItems);
    else if (refusedInARow >= MAX_REFUSED_IN_A_ROW) size = 1;
    if (!begun) return taken ? 'sent' : 'refused';
    if (!taken) record(dropped(`${queue}_refused_by_backend`, records));
    begun.taken ||= taken;
    begun.done += records;
    if (begun.done < begun.records.count) return 'retry';
    const fate = begun.taken ? 'sent' : 'refused';
    begun = undefined;
    return fate;
  }

  /** Silence may be the backend's or this item's doing, which only another item can tell. */
  async function tryNewest(cancel: AbortSignal): Promise<void> {
    alone.unanswered = 0;
    const sendAlone = async (items: OutboxItem[]) => {
      if (await send(items as BackendItem[], cancel)) return 'retry';
      alone.overtaken++;
      return 'sent';
    };
    await store.outbox.drain(queue, 'newest', sendAlone);
  }

  return async (cancel) => {
    if (alone.unanswered >= 2) await tryNewest(cancel);
    let next = 'done' as Awaited<ReturnType<Round>>;
    const limit = begun ? 1 : Math.ceil(size);
    const handed = await store.outbox.drain(queue, limit, async (handed) => {
      const items = handed as BackendItem[];
      const { load, records } = loadOf(items);
      const failure = await send(load, cancel);
      // The store cuts a batch of forwarded requests short by size, so there a short one is not the last.
      next = failure || items.length === limit || queue !== 'spans' ? 'more' : 'done';
      if (!failure) return settle(true, records);
      const mayBeTheBatch = !cancel.aborted && mayDependOnBatch(failure);
      const shrank = mayBeTheBatch && shrink(items, records, failure);
      if (mayBeTheBatch && !shrank && isToBlame(failure)) return settle(false, records);
      // A backend that asks for patience gets it, and a smaller batch after that.
      if (!shrank || failure.class === 'throttled' || failure.class === 'unavailable') next = failure;
      return 'retry';
    });
    if (handed === 0) alone = { ...UNTRIED };
    if (typeof next === 'object') await store.outbox.expire(queue, maxAgeMs);
    return next;
  };
}
