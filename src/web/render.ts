// Draws the whole page from the sessions and the address. `show` then changes only what differs.
import type { SessionView } from '../model/view.js';
import { nameOf } from './badges.js';
import { detail } from './detail.js';
import type { Loaded } from './detail-loader.js';
import { byId, h, show } from './dom.js';
import { showFault } from './faults.js';
import { clock, count, plural } from './format.js';
import { fleetWork, incidentRows } from './incidents.js';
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
  retry(): void;
}

function renderConnection({ connection, fault, heard }: Live, retry: () => void): void {
  document.body.dataset.connection = connection;
  show(byId('connection'), CONNECTION_NAMES[connection]);
  const more = `${heard ? `What you see was last confirmed at ${clock(heard.at)}. ` : ''}Trying again.`;
  if (connection === 'stale') showFault({ title: 'This page is stale.', error: fault, more, retry });
  else if (connection === 'locked') showFault({ title: 'This page is locked.', error: fault, retry });
  else if (connection === 'live' && fleetWork.error)
    showFault({ title: 'The incidents are unknown.', error: fleetWork.error, retry });
  else showFault();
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
  renderConnection(live, viewer.retry);
  const incidents = live.fleet ? incidentRows() : [];
  show(byId('incident-rows'), ...incidents);
  byId('incidents').hidden = incidents.length === 0;
  byId('welcome').hidden = live.fleet?.size !== 0 || incidents.length > 0;
  byId('fleet').hidden = all.length === 0;

  // No filter narrows the headline, so that none can hide trouble.
  const { text, tone } = headline(all, live.connection, fleetWork.workloads);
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
