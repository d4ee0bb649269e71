// Each replica's lasting connection. It carries the notices, and holds the locks that must end with the replica.
import type { Recorder } from '../../model/catalogue.js';
import { StoreUnavailable } from '../../model/errors.js';
import type { Connections } from './connections.js';
import type { ChangeFeed } from './feed.js';
import { HOLDERS_OF_PRESENCE, LOCKS } from './locks.js';
import { CHANNEL, createNotices } from './notices.js';

/** Well inside the 10 s after which the server drops a silent replica, and with it the lead. */
const PING_EVERY_MS = 2000;

// A replica that finds no other has started after a gap. The row's lock makes joining replicas take turns.
const JOIN = `
  BEGIN; SELECT FROM vitals_pulse FOR UPDATE;
  UPDATE vitals_pulse SET interrupted = true WHERE pg_try_advisory_xact_lock(${LOCKS.presence});
  SELECT pg_advisory_lock_shared(${LOCKS.presence});
  SET idle_session_timeout = '10s'; LISTEN ${CHANNEL}; NOTIFY ${CHANNEL}; COMMIT`;

type PresenceConnection = Awaited<ReturnType<Connections['dedicated']>>;

export function createPresence(connections: Connections, feed: ChangeFeed, record: Recorder) {
  const notices = createNotices(ask, feed, record);
  let link: Promise<PresenceConnection> | undefined;
  let closed = false;

  async function join(): Promise<PresenceConnection> {
    const { client, send } = await connections.dedicated();
    client.on('notification', notices.hear);
    await send(JOIN).catch((error) => {
      void client.end();
      throw error;
    });
    return { client, send };
  }

  async function leave(): Promise<void> {
    const left = link;
    link = undefined;
    await left?.then(({ client }) => client.end()).catch(() => {});
  }

  async function ask<T>(sql: string, parameters?: readonly unknown[]): Promise<T[]> {
    if (closed) throw new StoreUnavailable('the store is closed');
    link ??= join();
    const asked = link;
    try {
      return await (await asked).send<T>(sql, parameters);
    } catch (error) {
      if (link === asked) void leave();
      throw error;
    }
  }

  /** Resolves once this replica has joined, on a connection that still works. */
  async function confirm(): Promise<void> {
    const holders = await ask<{ pid: number }>(HOLDERS_OF_PRESENCE, []);
    notices.rollCall(holders.map(({ pid }) => pid));
  }

  // The connection has logged the failure, and the next ping joins again.
  const timer = setInterval(() => confirm().catch(() => {}), PING_EVERY_MS).unref();

  return {
    confirm,
    announce: notices.announce,
    /** A connection that holds the lock is granted it again. */
    async leads(): Promise<boolean> {
      const [row] = await ask<{ leads: boolean }>(`SELECT pg_try_advisory_lock(${LOCKS.leader}) AS leads`);
      return row?.leads === true;
    },
    close(): Promise<void> {
      closed = true;
      clearInterval(timer);
      notices.stop();
      return leave();
    },
  };
}
