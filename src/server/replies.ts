// Bounds the cost of readers: how many replies are being built, and the bytes of unread replies.
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { createBudget, MIB } from './budget.js';
import { REQUEST_TIMEOUT_MS } from './listen.js';
import { Refusal } from './refusal.js';

/** A page of 1,000 sessions is under 1 MiB, and a scrape at its caps a few. */
const MAX_UNREAD_BYTES = 16 * MIB;
/** Smaller replies are not charged. That lets the error which replaces a reply through. */
const FREE_BYTES = 1024;
const READS_AT_ONCE = 4;
const MAX_READS_WAITING = 1024;

/** `charge` throws if the reply does not fit. A reader that takes too long is disconnected. */
export function createReplyBudget() {
  const newLease = createBudget(MAX_UNREAD_BYTES, 'the replies not yet read');
  /** A reply that waits behind another on its connection gets no `close` event. */
  const unread = new WeakMap<Socket, Set<() => void>>();

  function releasesOf(socket: Socket): Set<() => void> {
    const releases = unread.get(socket) ?? new Set();
    if (!unread.has(socket)) {
      unread.set(socket, releases);
      socket.once('close', () => {
        for (const release of releases) release();
      });
    }
    return releases;
  }

  /** Returns the function to call if the body is sent before the response ends. */
  return function charge(response: ServerResponse, body: string | Buffer): () => void {
    const { socket } = response.req;
    if (body.length <= FREE_BYTES || socket.destroyed) return () => {};
    const lease = newLease();
    lease.hold(Buffer.byteLength(body));
    const releases = releasesOf(socket);
    const timer = setTimeout(() => socket.destroy(), REQUEST_TIMEOUT_MS).unref();
    function release(): void {
      clearTimeout(timer);
      releases.delete(release);
      lease.release();
    }
    releases.add(release);
    response.once('close', release);
    return release;
  };
}
export type ChargeReply = ReturnType<typeof createReplyBudget>;

/** Each read begins in its own turn of the event loop, so that hooks can overtake a flood of reads. */
export function createReadQueue() {
  const limit = pLimit(READS_AT_ONCE);
  return async <T>(read: () => T): Promise<Awaited<T>> => {
    if (limit.pendingCount >= MAX_READS_WAITING) {
      throw new Refusal('overloaded', `${MAX_READS_WAITING} reads are waiting; try again shortly`);
    }
    return await limit(() => nextTurn().then(read));
  };
}
