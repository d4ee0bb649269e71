import { setImmediate as nextTurn } from 'node:timers/promises';
import { stampedLogs, stampOfSession } from '../forward/stamp.js';
import { dropped } from '../model/catalogue.js';
import type { Change } from '../model/change.js';
import { StoreUnavailable } from '../model/errors.js';
import type { Batch, EventsBySession, SessionId } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import { contradicts } from '../model/labels.js';
import type { Session } from '../model/session.js';
import type { Step } from '../store/sessions/group.js';
import { clearIn, FOLLOWS_WITHIN_MS, noteCarriedWork } from './clears.js';
import { bulkOf, isRegistration, slicesOf } from './slices.js';
import type { EngineParts } from './step-with.js';

export interface Ingested {
  /** Only the last is kept, because a large batch's changes would fill the heap. Absent if nothing was taken. */
  lastChange?: Change;
  /** New sessions for which there was no room. */
  refused: Set<SessionId>;
  failed: Set<SessionId>;
  /** A session was outside the token's scope. Its events were dropped, and nothing was forwarded. */
  foreign?: boolean;
}

/** `ingest` resolves after the commit. It refuses the `unwelcome` sessions, unless the store already has them. */
export function createIngest({ store, record, log, stepWith, currentContext, recordAll }: EngineParts) {
  return async ({ events, forward = [], scope }: Batch, unwelcome?: ReadonlySet<SessionId>): Promise<Ingested> => {
    const ingested: Ingested = { refused: new Set(), failed: new Set() };

    const stamps = forward[0]?.queue === 'logs' ? new Map<SessionId, Labels>() : undefined;
    const isBarred = (id: SessionId, session: unknown) => !session && unwelcome?.has(id);
    // One team's token cannot touch another's session, even if it knows the id.
    const isForeign = (session: Session | undefined) => !!scope && contradicts(session?.status.labels, scope);

    async function commit(slice: EventsBySession): Promise<void> {
      const context = await currentContext();
      const ids = [...slice.keys()];

      const step: Step = (id, session) =>
        stepWith(isBarred(id, session) || isForeign(session) ? [] : (slice.get(id) ?? []), context)(id, session);
      const changes = await store.sessions.update(ids, step, { bulk: bulkOf(slice), registers: isRegistration(slice) });
      recordAll(changes.values());
      for (const id of ids) {
        const change = changes.get(id);

        if (change && !isBarred(id, change.session)) ingested.lastChange = change;
        else ingested.refused.add(id);
        if (change?.session) stamps?.set(id, stampOfSession(change.session));
        if (isForeign(change?.session)) ingested.foreign = true;
      }
    }

    /** A step that throws undoes its whole slice, so each session is then committed alone. */
    async function commitApart(slice: EventsBySession, err: unknown): Promise<void> {
      if (err instanceof StoreUnavailable) throw err;
      if (slice.size > 1) {
        for (const one of slice) await commitSafely(new Map([one]));
        return;
      }
      const [session = ''] = slice.keys();
      ingested.failed.add(session);
      record(dropped('failed_step'));
      log.error({ err, session }, 'could not step a session');
    }
    const commitSafely = (slice: EventsBySession) => commit(slice).catch((err) => commitApart(slice, err));

    const [first = []] = events.values();
    if (clearIn(first)) {
      const { now } = await currentContext();
      const { sessions } = await store.sessions.list({ states: ['idle'], since: now - FOLLOWS_WITHIN_MS, limit: 100 });
      noteCarriedWork(first, sessions, now);
    }
    for (const slice of slicesOf(events)) await commitSafely(slice);
    // If nothing was taken, the request is refused, and so is not forwarded.
    if (ingested.foreign || (!ingested.lastChange && events.size > 0)) return ingested;
    for (const part of forward) {
      await store.outbox.enqueue(stamps ? { ...part, json: stampedLogs(part.json, stamps) } : part);
      await nextTurn();
    }
    return ingested;
  };
}
