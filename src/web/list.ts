import { contextUsed, planUsed } from '../model/figures.js';
import type { SessionView } from '../model/view.js';
import { flagsOf, nameOf, stateBadge } from './badges.js';
import { h } from './dom.js';
import { age, cost, dotted, shortId, spaced } from './format.js';
import { localName } from './names.js';
import { linkTo, needsAttention, type PageRoute } from './route.js';

function row(session: SessionView, route: PageRoute, now: number, tabStop: boolean): HTMLElement {
  const { id, state, owner } = session;
  const name = nameOf(session);
  const local = localName(session);
  const place = local?.terminal ?? (session.attended && 'attended');
  const notes = dotted(
    owner !== name && owner,
    place,
    session.acknowledged && 'acknowledged',
    session.ended && 'ended',
    !session.ended && contextUsed(session) && `context ${contextUsed(session)}`,
    session.signals.includes('plan_limit') && planUsed(session, now),
  );
  const subtitle = h('small', {}, h('code', {}, shortId(id)), notes && ` · ${notes}`);
  const flags = [session.ready && h('span', { class: 'flag ready' }, 'ready'), ...flagsOf(session)];
  const title = dotted(name, local?.name);
  const link = h(
    'a',
    {
      class: needsAttention(session) ? 'row urgent' : 'row',
      href: linkTo({ ...route, session: id }),
      tabindex: tabStop ? 0 : -1,
      'data-id': id,
      'data-state': state,
      'aria-current': route.session !== undefined && id.startsWith(route.session),
    },
    h('span', { class: 'verdict' }, stateBadge(state), h('small', {}, spaced(session.reason))),
    h('span', { class: 'who' }, h('b', { title }, title), subtitle),
    h('span', { class: 'advice' }, h('span', {}, session.next_action), h('span', { class: 'flags' }, ...flags)),
    h('time', { class: 'age', datetime: session.since }, age(session.since, now)),
    h('span', { class: 'cost' }, cost(session.usage)),
  );
  return h('li', { 'data-key': id }, link);
}

/** The list is one stop for the Tab key, at the row last visited. The arrow keys move within it. */
export function rows(sessions: SessionView[], route: PageRoute, now: number, visitedId?: string): HTMLElement[] {
  const tabStop = sessions.find((session) => session.id === visitedId) ?? sessions[0];
  return sessions.map((session) => row(session, route, now, session === tabStop));
}
