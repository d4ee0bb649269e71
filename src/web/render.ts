// Draws the whole page from the sessions and the address. `show` then changes only what differs.
import type { SessionView } from '../model/view.js';
import { readToken } from './api.js';
import { nameOf } from './badges.js';
import { detail } from './detail.js';
import type { Loaded } from './detail-loader.js';
import { byId, h, show } from './dom.js';
import { clock, count, plural } from './format.js';
import { focusRow, rowLinks } from './keyboard.js';
import { rows } from './list.js';
import { type Live, nowOf, type StreamState } from './live.js';
import { headline, tiles, totals } from './overview.js';
import { byUrgency, linkTo, matching, type PageRoute } from './route.js';

const CONNECTION_NAMES: Record<StreamState, string> = {
  connecting: 'Connecting',
  live: 'Live',
  stale: 'Stale',
  locked: 'Locked',
};

export interface Viewer {
  /** How many rows are drawn. The counts and the filters always cover every session. */
  rowLimit: number;
  visitedId?: string;
}

function renderConnection({ connection, fault, heard, fleet }: Live): void {
  document.body.dataset.connection = connection;
  show(byId('connection'), CONNECTION_NAMES[connection]);
  const since = heard ? ` What you see was last confirmed at ${clock(heard.at)}.` : '';
  const warning = h('p', {}, h('b', {}, 'This page is stale. '), `${fault}${since} Trying again.`);
  show(byId('stale'), connection === 'stale' && warning);
  byId('unlock').hidden = connection !== 'locked';
  byId('lock').hidden = connection === 'locked' || !readToken.get();
  byId('overview').hidden = connection === 'locked';
  byId('welcome').hidden = fleet?.size !== 0;
  byId('fleet').hidden = !fleet?.size;
}

function renderList(sessions: SessionView[], route: PageRoute, viewer: Viewer, now: number): void {
  const listed = sessions.filter(({ state }) => !route.state || state === route.state).sort(byUrgency);
  // The row last visited stays, even when a change of state sorts it past the limit.
  const drawn = listed.filter(({ id }, index) => index < viewer.rowLimit || id === viewer.visitedId);
  const focusedAt = rowLinks().indexOf(document.activeElement as HTMLElement);
  show(byId('rows'), ...rows(drawn, route, now, viewer.visitedId));
  if (focusedAt >= 0 && !byId('rows').contains(document.activeElement)) focusRow(focusedAt);

  const partial = drawn.length < listed.length;
  show(byId('shown'), `${partial ? `${count(drawn.length)} of ` : ''}${plural(listed.length, 'session')}`);
  byId('more').hidden = !partial;
  byId('no-match').hidden = listed.length > 0;
  byId('clear').hidden = !(route.state || route.q || route.ended);
  byId('clear').setAttribute('href', linkTo({ session: route.session }));
}

function renderDetail(loaded: Loaded | undefined, route: PageRoute, now: number): void {
  byId('detail').hidden = !loaded;
  if (!loaded) return;
  const { session, fault } = loaded;
  byId('close').setAttribute('href', linkTo({ ...route, session: undefined }));
  show(byId('detail-title'), session ? nameOf(session) : 'Session');
  const notice = (fault || !session) && h('p', { class: 'notice', 'data-key': 'notice' }, fault ?? 'Loading…');
  show(byId('detail-body'), notice, ...(session ? detail(session, now) : []));
}

export function render(live: Live, route: PageRoute, viewer: Viewer, loaded: Loaded | undefined): void {
  const all = [...(live.fleet?.values() ?? [])];
  const now = nowOf(live);
  renderConnection(live);

  // No filter narrows the headline, so that none can hide trouble.
  const { text, tone } = headline(all, live.connection);
  const isIdle = live.connection === 'locked' || (document.hidden && !live.watchesHidden);
  document.title = isIdle ? 'Claude Vitals' : `${text} · Claude Vitals`;
  byId('headline').dataset.tone = tone;
  show(byId('headline'), text);
  show(byId('totals'), all.length > 0 && totals(all));

  const sessions = matching(all, route);
  show(byId('tiles'), ...tiles(sessions, route));
  renderList(sessions, route, viewer, now);
  renderDetail(loaded, route, now);
}
