// Notices between replicas: "<replica> <id> <id> …" for changed sessions, and an empty notice on joining. They are sent
// after the commit, because inside it NOTIFY would lock the whole server until the write reaches the disk. So a replica
// that leaves or rejoins may have lost notices, and the others then list again.
import { randomUUID } from 'node:crypto';
import type { Notification } from 'pg';
import { dropped, type Recorder } from '../../model/catalogue.js';
import type { SessionId } from '../../model/events.js';
import type { SendSql } from './connections.js';
import type { ChangeFeed } from './feed.js';

export const CHANNEL = 'vitals_changes';
const NOTIFY = `SELECT pg_notify('${CHANNEL}', $1)`;
/** A payload must stay under 8,000 bytes. */
const MAX_IDS = 200;
/** Each notice wakes every replica and its server process, so one notice covers many commits. */
const GATHER_MS = 100;

export function createNotices(send: SendSql, feed: ChangeFeed, record: Recorder) {
  const replica = randomUUID();
  const unsent = new Set<SessionId>();
  let timer: NodeJS.Timeout | undefined;
  /** Bounded by the server's number of connections. */
  let present = new Set<number>();

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const ids = [...unsent];
    unsent.clear();
    send(NOTIFY, [[replica, ...ids].join(' ')]).catch(() => record(dropped('change_notice', ids.length)));
  }

  return {
    announce(ids: SessionId[]): void {
      for (const id of ids) if (unsent.add(id).size >= MAX_IDS) flush();
      if (unsent.size > 0) timer ??= setTimeout(flush, GATHER_MS);
    },
    hear({ payload, processId }: Notification): void {
      if (!payload) {
        // The replica may be gone again before the next roll call.
        present.add(processId);
        feed.missed();
      } else if (!payload.startsWith(replica)) feed.hear(payload.split(' ').slice(1));
    },
    rollCall(processIds: number[]): void {
      if ([...present].some((known) => !processIds.includes(known))) feed.missed();
      present = new Set(processIds);
    },
    stop: () => clearTimeout(timer),
  };
}
