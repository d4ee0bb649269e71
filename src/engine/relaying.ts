// Runs a relay: it sends the queue to the gateway, and queues a heartbeat for each open session.

import { startPump, within } from '../export/pump.js';
import { unreportedCheck } from '../health/checks.js';
import type { EventsBySession } from '../model/events.js';
import { type RelayStatus, TICK_MS } from '../model/relay.js';
import type { Session } from '../model/session.js';
import { createRelay, type RelayParts } from '../relay/sender.js';
import type { Store } from '../store/open.js';
import type { Engine } from './engine.js';

const SEND_EVERY_MS = 250;

export type Relaying = ReturnType<typeof startRelaying>;

const queuedIn = async (store: Store) => (await store.summary(0)).outbox.relay.items;

const isOpen = (session: Session) =>
  session.status.inGauges || unreportedCheck(session) || session.attempts.some(({ finished }) => !finished);

/** No heartbeat is queued behind a backlog, where heartbeats would pile up and push out evidence. */
export async function tickSessions(store: Store, engine: Engine): Promise<'done'> {
  if ((await queuedIn(store)) > 0) return 'done';
  const events: EventsBySession = new Map();
  for await (const sessions of store.sessions.pages({ limit: 100 })) {
    for (const { id } of sessions.filter(isOpen)) events.set(id, [{ source: 'note', kind: 'tick' }]);
  }
  await engine.ingest({ events, rejected: 0 });
  return 'done';
}

export function startRelaying(parts: RelayParts, engine: Engine) {
  const { store, log } = parts;
  const { round, status, close } = createRelay(parts);
  const sending = startPump(round, SEND_EVERY_MS, log);
  const ticking = startPump(() => tickSessions(store, engine), TICK_MS, log);
  return {
    status: async (): Promise<RelayStatus> => ({ ...status, queued: await queuedIn(store) }),
    flush: (deadlineMs: number) => within(deadlineMs, () => [sending.flush()]),
    async stop(deadlineMs: number) {
      await within(deadlineMs, (deadline) => [ticking.stop(AbortSignal.abort()), sending.stop(deadline)]);
      close();
    },
  };
}
