// The headline and the counts by state.
import { ATTENTION_STATES, STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { hasBrokenDelivery, stateBadge } from './badges.js';
import { h } from './dom.js';
import { countStates } from './fleet.js';
import { count, plural } from './format.js';
import type { Connection } from './live.js';
import { linkTo, needsAttention, type Route } from './route.js';
import { spending } from './spending.js';

interface Headline {
  text: string;
  tone: 'unknown' | 'attention' | 'good';
}

/** It is good only when the stream is live and there are sessions, none of them in doubt. */
export function headline(sessions: SessionView[], connection: Connection): Headline {
  if (connection === 'connecting') return { text: 'Connecting…', tone: 'unknown' };
  if (connection !== 'live') return { text: 'Status unknown', tone: 'unknown' };
  if (sessions.length === 0) return { text: 'No sessions', tone: 'unknown' };
  const urgent = sessions.filter(needsAttention).length;
  const flagged = sessions.filter((session) => session.signals.length > 0 || hasBrokenDelivery(session)).length;
  const ready = sessions.filter((session) => session.ready && !needsAttention(session)).length;
  const andReady = ready > 0 ? ` · ${count(ready)} ready` : '';
  if (urgent > 0)
    return {
      text: `${plural(urgent, 'session')} need${urgent === 1 ? 's' : ''} attention${andReady}`,
      tone: 'attention',
    };
  if (flagged > 0) return { text: `${plural(flagged, 'session')} with a warning${andReady}`, tone: 'attention' };
  return { text: ready > 0 ? `${plural(ready, 'session')} ready` : 'Nothing needs attention', tone: 'good' };
}

export function totals(sessions: SessionView[]): string {
  const ended = sessions.filter((session) => session.ended).length;
  const broken = sessions.filter(hasBrokenDelivery).length;
  return [
    plural(sessions.length, 'session'),
    ended > 0 && `${count(ended)} ended`,
    broken > 0 && `${count(broken)} with a delivery warning`,
    spending(),
  ]
    .filter(Boolean)
    .join(' · ');
}

function tile(state: State, sessions: number, route: Route): HTMLElement {
  const chosen = route.state === state;
  return h(
    'a',
    {
      class: ATTENTION_STATES.includes(state) ? 'tile urgent' : 'tile',
      href: linkTo({ ...route, state: chosen ? undefined : state }),
      'data-state': state,
      'data-empty': sessions === 0,
      'aria-current': chosen,
    },
    stateBadge(state),
    h('b', {}, count(sessions)),
  );
}

export function tiles(sessions: SessionView[], route: Route): HTMLElement[] {
  const counts = countStates(sessions);
  return STATES_BY_URGENCY.map((state) => tile(state, counts[state], route));
}
