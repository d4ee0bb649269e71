// An item leaves the outbox when the backend takes it, fails on that very item, or has failed for too long. An outage
// or a wrong key keeps the item, because it can be sent once the fault is fixed. A failure that the batch may have
// caused halves the batch, down to one span or one forwarded record.

import { type ForwardedRecords, recordsOf } from '../forward/request.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import type { BackendItem, OutboxItem } from '../model/outbox.js';
import type { Store } from '../store/open.js';
import type { SendResult } from '../store/outbox.js';
import type { SendExport } from './channel.js';
import { type Failure, isRefusal, isUnanswered, mayDependOnBatch } from './failure.js';
import type { Round } from './pump.js';

/** A transition must be exported within 2 s. Polling also finds what other replicas queued, and forms batches. */
export const DRAIN_INTERVAL_MS = 500;
/** Few enough to read without delaying a hook, and enough for 2,500 spans a second to a backend 100 ms away. */
const MAX_SPANS = 256;
/** So that a gateway keeps up with some hundred requests a second. */
const MAX_FORWARDED_REQUESTS = 32;
/** A 500 may be the backend's fault or the item's. After this many in a row, about 6 s, the item is dropped. */
const MAX_SERVER_ERRORS = 5;
/** An unanswered item is dropped once the backend has taken this many other items between its attempts. */
const MAX_OVERTAKEN = 2;
/** After this many refusals in a row, forwarded requests are no longer split into records. */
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
  const isOurs = queue === 'spans' || queue === 'records';
  const maxItems = isOurs ? MAX_SPANS : MAX_FORWARDED_REQUESTS;
  /** The number of items in a batch. Under 1, it is a share of one forwarded request's records. */
  let size = maxItems;
  /** The request that is being sent in pieces. After a restart it starts again. */
  let begun: { key: string; records: ForwardedRecords; done: number; taken: boolean } | undefined;
  /** The failures of the first item when sent alone. */
  let alone = { ...UNTRIED };
  let refusedInARow = 0;

  /** What to send of the items, and how many records of `begun` that is. */
  function loadOf(items: BackendItem[]): { load: BackendItem[]; records?: number } {
    const [first] = items;
    if (!first || !('json' in first)) return { load: items };
    if (begun?.key !== first.key) {
      begun = size < 1 ? { key: first.key, records: recordsOf(first), done: 0, taken: false } : undefined;
    }
    if (!begun) return { load: items };
    const { done, records: all } = begun;
    const records = Math.min(Math.max(1, Math.round(all.count * size)), all.count - done);
    return { load: [{ ...first, json: all.slice(done, done + records) }], records };
  }

  /** Returns false if the batch cannot be made smaller. */
  function shrink(items: BackendItem[], records: number | undefined, failure: Failure): boolean {
    const [first] = items;
    if (items.length > 1) {
      size = Math.ceil(items.length / 2);
      return true;
    }
    const refusesAll =
      failure.class === 'deltas_refused' || (failure.class === 'refused' && refusedInARow >= MAX_REFUSED_IN_A_ROW);
    if (!first || !('json' in first) || refusesAll) return false;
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

  /** A request sent in pieces counts as exported if any piece was taken. */
  function settle(taken: boolean, records = 0): SendResult {
    alone = { ...UNTRIED };
    refusedInARow = taken ? 0 : refusedInARow + 1;
    // The batch grows back slowly, so that a backend with a small limit does not refuse every other one.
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

  /** After a timeout, send another item, to tell an outage from a bad item. */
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
      // The store also limits a batch of forwarded requests by bytes, so a short batch may not be the last.
      next = failure || items.length === limit || !isOurs ? 'more' : 'done';
      if (!failure) return settle(true, records);
      if (failure.class === 'unwanted') return 'refused';
      const mayBeTheBatch = !cancel.aborted && mayDependOnBatch(failure);
      const shrank = mayBeTheBatch && shrink(items, records, failure);
      if (mayBeTheBatch && !shrank && isToBlame(failure)) return settle(false, records);
      // If the backend asks us to wait, wait, and then send the smaller batch.
      if (!shrank || failure.class === 'throttled' || failure.class === 'unavailable') next = failure;
      return 'retry';
    });
    if (handed === 0) alone = { ...UNTRIED };
    if (typeof next === 'object') await store.outbox.expire(queue, maxAgeMs);
    return next;
  };
}
