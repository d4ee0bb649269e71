// Invariant: enqueued = exported + dropped + queued. Whoever deletes an item's row counts the item.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { dropped } from '../model/catalogue.js';
import type { SessionId } from '../model/events.js';
import { parseOr } from '../model/json.js';
import type { ForwardItem, HealthRecord, JsonItem, OutboxItem, Queue, Span } from '../model/outbox.js';
import { PRECIOUS } from '../model/outbox.js';
import { MAX_SKEW_MS } from '../model/policy.js';
import type { Parameter } from '../model/sql.js';
import type { Counts } from './counts.js';
import { type Database, firstInOutbox, type QueuedItem, queuedItem, type StoreOptions } from './database.js';

/** For each queue, so that forwarded telemetry never pushes out a span. */
const MAX_QUEUE_BYTES = 128 * 2 ** 20;
/** Under the 4 MiB that gRPC servers take by default. A larger item goes alone. */
const MAX_BATCH_BYTES = 3 * 2 ** 20;
/** A full queue drops this many extra items, or 1% if that is fewer, so that trimming is rare. */
const TRIM_SLACK = 100;
/** SQLite reads or deletes this many items in about half a millisecond, during which a hook waits. */
const ITEMS_AT_ONCE = 64;
const BYTES_AT_ONCE = 256 * 1024;
/** With this many items waiting, the export is falling behind the ingest. */
const BACKLOG_ITEMS = 10_000;
/** The most entries that one read of a queue's head returns, when many must be dropped. */
const MAX_DROPPED_AT_ONCE = 1024;
/** An exporter retries for a minute or so, and a busy gateway forwards some hundred requests a second. */
const MAX_FORWARD_KEYS = 20_000;
/** Forgetting a key older than this loses nothing, so it is not counted. */
const RETRY_WINDOW_MS = 5 * 60_000;

const ENTRY = 'SELECT id, session, bytes, queued_at';
const HEAD = `${ENTRY} ${firstInOutbox('queue', '$1')} LIMIT $2`;
const HEAD_WITHOUT = `${ENTRY} FROM vitals_outbox WHERE queue = $1 AND NOT (session = ANY($3)) ORDER BY id LIMIT $2`;
/** A relay's later entry has the same session's whole state. */
const SUPERSEDED = `
  ${ENTRY} FROM vitals_outbox AS old WHERE queue = 'relay'
  AND EXISTS (SELECT 1 FROM vitals_outbox WHERE session = old.session AND id > old.id AND queue || '' = 'relay')
  ORDER BY id LIMIT $1`;
const ORDINARY = `${ENTRY} FROM vitals_outbox WHERE queue = 'relay' AND strpos(body, '${PRECIOUS}') <> 1 ORDER BY id LIMIT $1`;
const SUBJECTS = `SELECT DISTINCT session FROM vitals_outbox WHERE session = ANY($2) AND queue || '' = $1`;
const NEWEST = `${ENTRY} FROM vitals_outbox WHERE queue BETWEEN $1 AND $1 ORDER BY queue DESC, id DESC LIMIT $2`;
// With the queue and the range, either index finds the rows at once.
const CHOSEN = 'queue = $1 AND id BETWEEN $2 AND $3';
// A line for each item. JSON holds no raw newline.
const BODIES = `
  SELECT string_agg(id || ' ' || body, '\n') FROM vitals_outbox
  WHERE ${CHOSEN} AND id = ANY($4)`;
const DELETE = `
  DELETE FROM vitals_outbox WHERE ${CHOSEN}
  AND id = ANY(ARRAY(SELECT id FROM vitals_outbox WHERE ${CHOSEN} AND id = ANY($4) ORDER BY id FOR UPDATE))`;
const mark = (refused: number, filter: string) => `
  UPDATE vitals_sessions SET refused = ${refused}
  WHERE id = ANY(ARRAY(SELECT id FROM vitals_sessions WHERE id = ANY($1) AND ${filter} ORDER BY id FOR UPDATE))`;
const MARK_REFUSED = mark(1, 'refused = 0');
// The sum selects the index of troubled sessions, which is nearly always empty.
const MARK_SENT = mark(0, 'refused = 1 AND behind + refused > 0');
const FORGET_KEYS = `
  DELETE FROM vitals_forward_keys WHERE number = ANY(ARRAY(
    SELECT number FROM vitals_forward_keys WHERE number <= (SELECT max(number) FROM vitals_forward_keys) - $1
    FOR UPDATE SKIP LOCKED))
  RETURNING seen_at`;

type Fate = 'sent' | 'refused' | 'full' | 'expired';

interface OutboxEntry {
  id: number;
  session: SessionId | null;
  bytes: number;
  queued_at: number;
}

/** `sent` and `refused` remove an item from the outbox. `retry` leaves it at the head. */
export type SendResult = 'sent' | 'refused' | 'retry';
type SendItems = (items: OutboxItem[]) => Promise<SendResult | SendResult[]>;

export type Outbox = ReturnType<typeof createOutbox>;

export function createOutbox(database: Database, counts: Counts, options: Required<StoreOptions>) {
  const { record, log, clock } = options;
  const maxOutboxItems = options.retention.max_outbox_items;
  const draining = new Set<Queue>();
  const trimming = new Map<Queue, Promise<void>>();
  const headOf = (queue: Queue, limit: number) => database.query<OutboxEntry>(HEAD, [queue, limit]);
  const isOver = (queue: Queue) => counts.of(queue).items > maxOutboxItems || counts.of(queue).bytes > MAX_QUEUE_BYTES;

  const hasBacklog = () => [...counts.queues.values()].some(({ items }) => items > BACKLOG_ITEMS);

  /** PostgreSQL works in parallel with us, so slices would only add round trips there. A backlog cannot afford them. */
  async function inSlices(entries: OutboxEntry[], work: (slice: OutboxEntry[]) => Promise<unknown>): Promise<void> {
    for (let rest = entries; rest.length > 0; ) {
      const most = hasBacklog() ? rest.length : ITEMS_AT_ONCE;
      const size = database.shared ? rest.length : Math.min(most, countWithin(rest, BYTES_AT_ONCE) + 1);
      await nextTurn();
      await work(rest.slice(0, size));
      rest = rest.slice(size);
    }
  }

  /** Drops the items that cannot be read. */
  async function read(queue: Queue, entries: OutboxEntry[]): Promise<Map<OutboxEntry, OutboxItem>> {
    const items = new Map<OutboxEntry, OutboxItem>();
    await inSlices(entries, async (slice) => {
      const lines = (await database.text(BODIES, choose(queue, slice)))?.split('\n') ?? [];
      const bodies = new Map(lines.map((line) => [Number.parseInt(line, 10), line.slice(line.indexOf(' ') + 1)]));
      for (const entry of slice) {
        const item = itemOf(queue, entry, bodies.get(entry.id));
        if (item) items.set(entry, item);
        else if ((await remove(queue, [entry], 'refused')) > 0) record(dropped('damaged_row'));
      }
    });
    return items;
  }

  /** Resolves to how many entries were still there. */
  async function remove(queue: Queue, entries: OutboxEntry[], fate: Fate): Promise<number> {
    const sessions = queue === 'spans' ? [...new Set(entries.flatMap(({ session }) => session ?? []))] : [];
    // Mark the sessions first, so that no receipt shows a refused span as acknowledged.
    if (sessions.length > 0) await database.change(fate === 'sent' ? MARK_SENT : MARK_REFUSED, [sessions]);
    const deleted = await database.change(DELETE, choose(queue, entries));
    // A trim and a drain both take from the head, so the entries that the other one took are the first.
    const removed = entries.slice(entries.length - deleted);
    counts.of(queue).items -= removed.length;
    for (const { bytes } of removed) counts.of(queue).bytes -= bytes;
    if (fate === 'sent') record({ metric: 'exported', value: removed.length, attributes: { queue } });
    else record({ metric: 'outboxDropped', value: removed.length, attributes: { queue, cause: fate } });
    return deleted;
  }

  /** The oldest items, because the newest describe the present. */
  async function leastNeeded(queue: Queue, limit: number): Promise<OutboxEntry[]> {
    for (const sql of queue === 'relay' ? [SUPERSEDED, ORDINARY] : []) {
      const entries = await database.query<OutboxEntry>(sql, [limit]);
      if (entries.length > 0) return entries;
    }
    return headOf(queue, limit);
  }

  async function trim(queue: Queue): Promise<void> {
    for (await counts.recount(); isOver(queue); await counts.recount()) {
      const { items, bytes } = counts.of(queue);
      const excess = items - maxOutboxItems + Math.min(TRIM_SLACK, Math.floor(maxOutboxItems / 100));
      const head = await leastNeeded(queue, Math.min(Math.max(excess, TRIM_SLACK), MAX_DROPPED_AT_ONCE));
      const count = Math.max(excess, countWithin(head, bytes - MAX_QUEUE_BYTES) + 1);
      await remove(queue, head.slice(0, count), 'full');
      // After a cap is lowered, most of a queue may have to go.
      if (count > MAX_DROPPED_AT_ONCE) await nextTurn();
    }
  }

  async function expire(queue: Queue, maxAgeMs: number): Promise<number> {
    const now = clock();
    let expired = 0;
    for (let limit = 1; ; limit = MAX_DROPPED_AT_ONCE) {
      // After the clock is set back, an item from the future would never grow old.
      const isOld = ({ queued_at: at }: OutboxEntry) => now - at > maxAgeMs || at - now > maxAgeMs + MAX_SKEW_MS;
      const old = (await headOf(queue, limit)).filter(isOld);
      await inSlices(old, async (slice) => {
        expired += await remove(queue, slice, 'expired');
      });
      if (old.length < limit) return expired;
    }
  }

  /** Call it after the commit that added the items. */
  function added(queue: Queue, items: readonly QueuedItem[]): void {
    counts.of(queue).items += items.length;
    for (const { bytes } of items) counts.of(queue).bytes += bytes;
    record({ metric: 'enqueued', value: items.length, attributes: { queue } });
    trimIfOver(queue);
  }

  function trimIfOver(queue: Queue): void {
    if (!isOver(queue) || trimming.has(queue)) return;
    const trimmed = trim(queue).catch((err) => log.warn({ err, queue }, 'could not trim the outbox'));
    const done = trimmed.finally(() => trimming.delete(queue));
    trimming.set(queue, done);
  }

  /** Skips an item whose key was queued recently. */
  async function enqueue({
    queue,
    key,
    json,
    subject,
  }: (ForwardItem & { subject?: undefined }) | JsonItem): Promise<void> {
    const item = queuedItem(queue, json, clock(), subject);
    if (!(await database.enqueueOnce(`${queue}:${key}`, item))) return;
    added(queue, [item]);
    const forgotten = await database.query<{ seen_at: number }>(FORGET_KEYS, [MAX_FORWARD_KEYS]);
    const early = forgotten.filter(({ seen_at }) => seen_at > item.queuedAt - RETRY_WINDOW_MS);
    if (early.length > 0) record(dropped('forward_key', early.length));
  }

  /**
   * Hands the oldest items to `send`, but none about a `paused` subject, or else the newest one. Resolves to how many,
   * or 0 while another caller drains.
   */
  async function drain(
    queue: Queue,
    limit: number | 'newest',
    send: SendItems,
    paused: string[] = [],
  ): Promise<number> {
    if ((await headOf(queue, 1)).length === 0 || draining.has(queue)) return 0;
    draining.add(queue);
    try {
      return await database.whileDraining(queue, async () => {
        const head = await (limit === 'newest'
          ? database.query<OutboxEntry>(NEWEST, [queue, 1])
          : paused.length > 0
            ? database.query<OutboxEntry>(HEAD_WITHOUT, [queue, limit, paused])
            : headOf(queue, limit));
        const items = await read(queue, head.slice(0, Math.max(1, countWithin(head, MAX_BATCH_BYTES))));
        if (items.size === 0) return 0;
        const result = await send([...items.values()]);
        for (const fate of ['sent', 'refused'] as const) {
          const settled = [...items.keys()].filter(
            (_, index) => (Array.isArray(result) ? result[index] : result) === fate,
          );
          await inSlices(settled, (slice) => remove(queue, slice, fate));
        }
        return items.size;
      });
    } finally {
      draining.delete(queue);
    }
  }

  /** A recount may find an excess that this process has not seen, such as another replica's. */
  async function recount(): Promise<void> {
    await counts.recount();
    for (const queue of counts.queues.keys()) trimIfOver(queue);
  }

  /** The items keep their order. */
  async function move(from: Queue, to: Queue): Promise<void> {
    await database.change('UPDATE vitals_outbox SET queue = $2 WHERE queue = $1', [from, to]);
    counts.of(to).items += counts.of(from).items;
    counts.of(to).bytes += counts.of(from).bytes;
    counts.queues.delete(from);
  }

  /** Those of the subjects that have an item in the queue. */
  async function subjectsIn(queue: Queue, subjects: string[]): Promise<string[]> {
    return (await database.query<{ session: string }>(SUBJECTS, [queue, subjects])).map(({ session }) => session);
  }

  const queuesOf = (prefix: string) => [...counts.queues.keys()].filter((queue) => queue.startsWith(prefix));
  const sizeOf = (prefix: string) => queuesOf(prefix).reduce((sum, queue) => sum + counts.of(queue).items, 0);

  return {
    added,
    hasBacklog,
    queuesOf,
    sizeOf,
    subjectsIn,
    move,
    enqueue,
    drain,
    expire,
    recount,
    settled: () => Promise.all(trimming.values()),
  };
}

/** The entries are in the order of their ids. */
function choose(queue: Queue, entries: OutboxEntry[]): Parameter[] {
  const ids = entries.map(({ id }) => id);
  return [queue, ids[0] ?? 0, ids.at(-1) ?? 0, ids];
}

/** How many entries from the start together stay under `bytes`. */
function countWithin(entries: OutboxEntry[], bytes: number): number {
  let total = 0;
  const index = entries.findIndex((entry) => {
    total += entry.bytes;
    return total >= bytes;
  });
  return index < 0 ? entries.length : index;
}

/** Undefined for a damaged span or record. Damage deeper in an item shows when it is encoded or sent. */
function itemOf(queue: Queue, { id, session, queued_at }: OutboxEntry, body?: string): OutboxItem | undefined {
  if (body === undefined) return undefined;
  const record = queue === 'records' && parseOr<HealthRecord>(body);
  if (queue === 'records') return record ? { queue, record } : undefined;
  if (queue !== 'spans')
    return {
      queue,
      key: `${id} ${queued_at}`,
      json: body,
      subject: session ?? undefined,
      queuedAt: queued_at,
    } as OutboxItem;
  const span = parseOr<Span>(body);
  return span && { queue, session: session ?? '', span };
}
