// The whole view is in the address's fragment, so that any view can be linked to.
import { ATTENTION_STATES, STATES, STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { searchOf } from './api.js';
import { hasBrokenDelivery } from './badges.js';
import { spaced } from './format.js';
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
  return `#${searchOf({ ...route })}`;
}

export function needsAttention(session: SessionView): boolean {
  return ATTENTION_STATES.includes(session.state) && !session.acknowledged;
}

/** A name matches anywhere. Our own words match from their start, so that `complete` does not find `false_complete`. */
function matcherOf(session: SessionView): (word: string) => boolean {
  const { id, state, reason, owner, labels, signals, delivery } = session;
  const local = localName({ id });
  const pairs = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  const names = [id, local?.project, local?.name, local?.terminal, owner, ...pairs].join(' ').toLowerCase();
  const marks = (['ready', 'ended', 'attended', 'acknowledged'] as const).filter((mark) => session[mark]);
  const shown = [STATE_NAMES[state], reason, ...signals, ...marks, hasBrokenDelivery(session) ? delivery : ''].join(
    ' ',
  );
  const ours = ` ${state} ${delivery} ${shown} ${spaced(shown)}`.toLowerCase();
  return (word) => names.includes(word) || ours.includes(` ${word}`);
}

/** Applies every filter except the state, which the counts must ignore. */
export function matching(sessions: SessionView[], { q = '', ended }: PageRoute): SessionView[] {
  const words = q.toLowerCase().match(/\S+/g);
  return sessions.filter((session) => {
    if (ended && session.ended) return false;
    return !words || words.every(matcherOf(session));
  });
}

/** By urgency of state, then the longest in that state first. Acknowledged sessions come last. */
export function byUrgency(a: SessionView, b: SessionView): number {
  const rank =
    Number(a.acknowledged) - Number(b.acknowledged) ||
    STATES_BY_URGENCY.indexOf(a.state) - STATES_BY_URGENCY.indexOf(b.state);
  return rank || ((a.since === b.since ? a.id < b.id : a.since < b.since) ? -1 : 1);
}
