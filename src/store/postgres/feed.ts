// Tells the watchers about every replica's changes. A notice holds only ids, so the sessions are read on demand.
import { setTimeout as sleep } from 'node:timers/promises';
import { dropped, type Recorder } from '../../model/catalogue.js';
import type { SessionId } from '../../model/events.js';
import type { Session } from '../../model/session.js';
import { parseSession } from '../sessions/row.js';
import type { Watchers } from '../sessions/watchers.js';
import type { SendSql } from './connections.js';

const IDS_AT_ONCE = 200;
/** Lets notices gather, so that one read serves several. */
const GATHER_MS = 50;
/** A watcher that is further behind than this should list the sessions again. */
const MAX_UNREAD = 10_000;

export type ChangeFeed = ReturnType<typeof createFeed>;

export function createFeed(query: SendSql, watchers: Watchers, record: Recorder) {
  const unread = new Set<SessionId>();
  let reading: SessionId[] | undefined;
  /** Sessions that this replica changed during the read. The read may return an older version of them. */
  const overtaken = new Set<SessionId>();

  async function readChanges(): Promise<void> {
    reading = [];
    while (unread.size > 0) {
      if (unread.size < IDS_AT_ONCE) await sleep(GATHER_MS);
      reading = [...unread].slice(0, IDS_AT_ONCE);
      for (const id of reading) unread.delete(id);
      overtaken.clear();
      try {
        const sql = 'SELECT id, body FROM vitals_sessions WHERE id = ANY($1)';
        const rows = await query<{ id: SessionId; body: string }>(sql, [reading]);
        const sessions = new Map(rows.map(({ id, body }) => [id, parseSession(body)]));
        for (const id of reading) {
          if (overtaken.has(id)) unread.add(id);
          else watchers.tell(id, sessions.get(id));
        }
      } catch {
        giveUp();
      }
    }
    reading = undefined;
  }

  function giveUp(): void {
    record(dropped('change_notice', unread.size + (reading?.length ?? 0)));
    unread.clear();
    watchers.tellMissed();
  }

  return {
    committed(id: SessionId, session: Session | undefined): void {
      if (reading?.includes(id)) overtaken.add(id);
      watchers.tell(id, session);
    },
    /** Another replica has changed these sessions. */
    hear(ids: SessionId[]): void {
      if (!watchers.any()) return;
      for (const id of ids) unread.add(id);
      if (unread.size > MAX_UNREAD) giveUp();
      if (!reading) void readChanges();
    },
    missed: watchers.tellMissed,
  };
}
