// The sessions that a feed's clients may see: the whole fleet, or one team's.

import type { SessionId } from '../model/events.js';
import { isWithin, type Labels } from '../model/labels.js';
import type { Session } from '../model/session.js';
import { STATES, type State } from '../model/states.js';
import type { Store } from '../store/open.js';

/** A page is read in one turn of the event loop, and hooks wait for it. */
const PAGE = 200;

export interface Audience {
  /** Called with every change. `gone` is for a session that has expired, or has left the scope. */
  sees(id: SessionId, session: Session | undefined): 'changed' | 'gone' | undefined;
  /** Counted as the gauges count them. It rejects while the store is down. */
  states(): Promise<Record<State, number>>;
}

const byState = (count: (state: State) => number) =>
  Object.fromEntries(STATES.map((state) => [state, count(state)])) as Record<State, number>;

export function audienceOf(store: Store, scope: Labels | undefined): Audience {
  if (scope) return team(store, scope);
  return {
    sees: (_id, session) => (session ? 'changed' : 'gone'),
    async states() {
      const { states } = await store.summary(0);
      return byState((state) => states[state].attended + states[state].unattended);
    },
  };
}

/**
 * An expired session has no labels, and the store's tallies have few. So this keeps its own list of the team's
 * sessions.
 */
function team(store: Store, scope: Labels): Audience {
  /** Each session's counted state. The store's cap on sessions also bounds this map. */
  const own = new Map<SessionId, State | undefined>();
  /** During the first listing: the sessions that changed since it began, of which a page may be outdated. */
  let changedSinceStart: Set<SessionId> | undefined = new Set();
  const keep = ({ id, status }: Session) => own.set(id, status.inGauges ? status.state : undefined);

  async function listAll(changed: Set<SessionId>): Promise<void> {
    for await (const sessions of store.sessions.pages({ whose: { labels: scope }, limit: PAGE })) {
      for (const session of sessions) if (!changed.has(session.id)) keep(session);
    }
    changedSinceStart = undefined;
  }

  return {
    sees(id, session) {
      changedSinceStart?.add(id);
      if (!session || !isWithin(session.status.labels, scope)) return own.delete(id) ? 'gone' : undefined;
      keep(session);
      return 'changed';
    },
    async states() {
      // After the first listing, the query only proves that the store answers.
      await (changedSinceStart ? listAll(changedSinceStart) : store.sessions.list({ limit: 1 }));
      const counts = byState(() => 0);
      for (const state of own.values()) if (state) counts[state]++;
      return counts;
    },
  };
}
