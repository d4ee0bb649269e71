import { ATTENTION_STATES, STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import type { WorkloadView } from '../model/workloads.js';
import { hasBrokenDelivery, stateBadge } from './badges.js';
import { h } from './dom.js';
import { countStates } from './fleet.js';
import { count, dotted, plural } from './format.js';
import type { StreamState } from './live.js';
import { linkTo, needsAttention, type PageRoute } from './route.js';
import { spending } from './spending.js';

interface Headline {
  text: string;
  tone: 'unknown' | 'attention' | 'good';
}

/** The tone is good only when the stream is live, and there are sessions, and no session or workload is in doubt. */
export function headline(sessions: SessionView[], connection: StreamState, workloads?: WorkloadView[]): Headline {
  if (connection === 'connecting') return { text: 'Connecting…', tone: 'unknown' };
  if (connection !== 'live') return { text: 'Status unknown', tone: 'unknown' };
  const incidents = workloads?.filter(({ incident }) => incident).length ?? 0;
  const urgent = sessions.filter(needsAttention).length;
  const flagged = sessions.filter((session) => session.signals.length > 0 || hasBrokenDelivery(session)).length;
  const ready = sessions.filter((session) => session.ready && !needsAttention(session)).length;
  const trouble = dotted(
    incidents > 0 && plural(incidents, 'open incident'),
    urgent > 0 && `${plural(urgent, 'session')} ${urgent === 1 ? 'needs' : 'need'} attention`,
    urgent === 0 && flagged > 0 && `${plural(flagged, 'session')} with a warning`,
  );
  if (trouble) return { text: dotted(trouble, ready > 0 && `${count(ready)} ready`), tone: 'attention' };
  if (!workloads) return { text: 'Incidents unknown', tone: 'unknown' };
  if (sessions.length === 0) return { text: 'No sessions', tone: 'unknown' };
  return { text: ready > 0 ? `${plural(ready, 'session')} ready` : 'Nothing needs attention', tone: 'good' };
}

export function totals(sessions: SessionView[]): string {
  const ended = sessions.filter((session) => session.ended).length;
  const broken = sessions.filter(hasBrokenDelivery).length;
  const warned = broken > 0 && `${count(broken)} with a delivery warning`;
  return dotted(plural(sessions.length, 'session'), ended > 0 && `${count(ended)} ended`, warned, spending());
}

function tile(state: State, sessions: number, acknowledged: number, route: PageRoute): HTMLElement {
  const chosen = route.state === state;
  const attributes = {
    class: ATTENTION_STATES.includes(state) ? 'tile urgent' : 'tile',
    href: linkTo({ ...route, state: chosen ? undefined : state }),
    'data-state': state,
    'data-empty': sessions === 0,
    'aria-current': chosen,
  };
  return h(
    'a',
    attributes,
    stateBadge(state),
    h('b', {}, count(sessions)),
    acknowledged > 0 && h('small', {}, `${count(acknowledged)} acknowledged`),
  );
}

export function tiles(sessions: SessionView[], route: PageRoute): HTMLElement[] {
  const open = countStates(sessions.filter(({ acknowledged }) => !acknowledged));
  const seen = countStates(sessions.filter(({ acknowledged }) => acknowledged));
  return STATES_BY_URGENCY.map((state) => tile(state, open[state], seen[state], route));
}
