import { STATES, type State } from '../model/states.js';
import type { SessionsView, SessionView } from '../model/view.js';
import { getJson } from './api.js';

/** The most that the API gives in one reply. */
const PAGE_SIZE = 1000;

export type Fleet = Map<string, SessionView>;

export async function listFleet(signal: AbortSignal): Promise<Fleet> {
  const fleet: Fleet = new Map();
  const query = new URLSearchParams({ limit: String(PAGE_SIZE) });
  for (;;) {
    const { sessions, next_cursor } = await getJson<SessionsView>(`v1/sessions?${query}`);
    signal.throwIfAborted();
    for (const session of sessions) fleet.set(session.id, session);
    if (!next_cursor) return fleet;
    query.set('cursor', next_cursor);
  }
}

export function countStates(sessions: Iterable<SessionView>): Record<State, number> {
  const counts = Object.fromEntries(STATES.map((state) => [state, 0])) as Record<State, number>;
  for (const { state } of sessions) counts[state] += 1;
  return counts;
}

/** The gauge counts every session that has not ended, and those that ended a short while ago. */
export function agreesWithGauge(fleet: Fleet, gauge: Record<State, number>): boolean {
  const most = countStates(fleet.values());
  const least = countStates([...fleet.values()].filter((session) => !session.ended));
  return STATES.every((state) => least[state] <= gauge[state] && gauge[state] <= most[state]);
}
