import { hash } from 'node:crypto';
import type { FixedQueue, NotifyQueue } from '../../model/outbox.js';
import { isNotifyQueue, QUEUES, type Queue } from '../../model/outbox.js';

/** "vitl" in ASCII: keeps our advisory locks apart from any other program's in the same database. */
const OURS = 0x7669746c;

const PRESENCE = 2;

/** Below zero, apart from the fixed locks. */
const numberOf = (queue: NotifyQueue) => -1 - hash('sha256', queue, 'buffer').readUIntBE(0, 3);

/** Arguments for the advisory lock functions. Replicas of different releases must agree on them. */
export const LOCKS = {
  migration: `${OURS}, 1`,
  /** Every live replica shares it. */
  presence: `${OURS}, ${PRESENCE}`,
  leader: `${OURS}, 3`,
  drain: (queue: Queue) =>
    `${OURS}, ${isNotifyQueue(queue) ? numberOf(queue) : 10 + QUEUES.indexOf(queue as FixedQueue)}`,
};

/** The server process of each live replica. */
export const HOLDERS_OF_PRESENCE = `
  SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = ${OURS} AND objid = ${PRESENCE}
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;
