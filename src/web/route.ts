// The whole view is in the address's fragment, so that any view can be linked to.
import { ATTENTION_STATES, STATES, STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { localName } from './names.js';
import { STATE_NAMES } from './words.js';

export interface PageRoute {
  state?: State;
  q?: string;
  ended?: 'hide';
  session?: string;
}

export function currentRoute(): PageRoute {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    state: STATES.find((state) => state === fields.get('state')),
    q: fields.get('q') ?? undefined,
    ended: fields.get('ended') === 'hide' ? 'hide' : undefined,
    session: fields.get('session')?.trim().toLowerCase() || undefined,
  };
}

export function linkTo(route: PageRoute): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
}

export function needsAttention(session: SessionView): boolean {
  return ATTENTION_STATES.includes(session.state) && !session.acknowledged;
}

function searchText({ id, state, reason, owner, labels, signals, delivery, ready }: SessionView): string {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  const local = localName({ id });
  const names = [local?.project, local?.name, local?.terminal, ready ? 'ready' : ''];
  const words = [id, ...names, state, STATE_NAMES[state], reason, owner, ...pairs, ...signals, delivery];
  return words.join(' ').toLowerCase();
}

/** Applies every filter except the state, which the counts must ignore. */
export function matching(sessions: SessionView[], { q = '', ended }: PageRoute): SessionView[] {
  const words = q.toLowerCase().match(/\S+/g);
  return sessions.filter((session) => {
    if (ended && session.ended) return false;
    const text = words && searchText(session);
    return !text || words.every((word) => text.includes(word));
  });
}

/** The API's order: by urgency of state, then the longest in that state first. */
export function byUrgency(a: SessionView, b: SessionView): number {
  const rank = STATES_BY_URGENCY.indexOf(a.state) - STATES_BY_URGENCY.indexOf(b.state);
  return rank || ((a.since === b.since ? a.id < b.id : a.since < b.since) ? -1 : 1);
}
