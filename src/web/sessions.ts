// The live view: incidents and sessions.
import { RAW_SESSION_ID } from '../model/events.js';
import { handleAcks } from './ack.js';
import { hashOf } from './api.js';
import { createDetailLoader } from './detail-loader.js';
import { byId } from './dom.js';
import { loadWorkloads, noteAck } from './incidents.js';
import { focusList, focusRow, onKey } from './keyboard.js';
import { follow, type Live } from './live.js';
import { keepNames } from './names.js';
import { createNotifier } from './notify.js';
import { createRefresh } from './refresh.js';
import { render, type Viewer } from './render.js';
import { currentRoute, linkTo, needsAttention, type PageRoute } from './route.js';
import { keepSpending } from './spending.js';

/** More than anyone reads, and few enough to draw again several times a second. */
const ROWS_AT_A_TIME = 100;
/** A burst of events is drawn once. */
const DRAW_DELAY_MS = 100;
/** With a huge fleet, the page waits this many times a draw's duration between draws, to stay responsive. */
const REST_PER_DRAW = 5;

const search = byId<HTMLInputElement>('search');
const hideEnded = byId<HTMLInputElement>('hide-ended');

const live: Live = { connection: 'connecting' };
const viewer: Viewer = { rowLimit: ROWS_AT_A_TIME, retry: () => connection.reconnect() };
const refreshWorkloads = createRefresh(loadWorkloads, { pauseMs: 1000, lastsMs: 5000 });
const loadDetail = createDetailLoader(drawSoon);
const notify = createNotifier(live);
let route: PageRoute = {};
let drawTimer: number | undefined;
let drawMs = 0;

function draw(): void {
  clearTimeout(drawTimer);
  drawTimer = undefined;
  const startedAt = performance.now();
  const { session: id } = route;
  const sessions = [...(live.fleet?.values() ?? [])];
  if (live.connection === 'live' && !document.hidden)
    for (const keep of [keepNames, keepSpending]) keep(sessions, drawSoon);
  if (live.connection === 'live') refreshWorkloads(`${sessions.filter(needsAttention).length}`, drawSoon);
  notify();
  const listed = id ? sessions.find((session) => session.id.startsWith(id)) : undefined;
  const wasClosed = byId('detail').hidden;
  render(live, route, viewer, id && live.fleet ? loadDetail(id, listed) : undefined);
  // A link's panel opens only once the sessions are listed.
  if (wasClosed && !byId('detail').hidden) byId('detail').focus({ preventScroll: true });
  drawMs = performance.now() - startedAt;
}

function drawSoon(): void {
  drawTimer ??= setTimeout(draw, Math.max(DRAW_DELAY_MS, drawMs * REST_PER_DRAW));
}

/** Replaces a raw session id with its hash, also in the address. */
async function hashRawId(field: 'q' | 'session'): Promise<void> {
  const given = route[field];
  const hash = given && RAW_SESSION_ID.test(given.trim()) && (await hashOf(given.trim().toLowerCase()));
  if (!hash || route[field] !== given) return;
  history.replaceState(null, '', linkTo({ ...route, [field]: hash }));
  onRoute();
}

const hashRawIds = () => void Promise.all([hashRawId('q'), hashRawId('session')]);

function onRoute(): void {
  const before = route;
  route = currentRoute();
  search.value = route.q ?? '';
  hideEnded.checked = route.ended === 'hide';
  if (route.state !== before.state || route.q !== before.q) viewer.rowLimit = ROWS_AT_A_TIME;
  hashRawIds();
  const wasClearing = document.activeElement === byId('clear');
  draw();
  if (wasClearing && byId('clear').hidden) focusList();
  if (route.session === before.session) return;
  if (!route.session) focusList();
  // In a narrow window the detail replaces the list, and it is the window that scrolls.
  else if (!byId('rows').offsetParent) scrollTo(0, 0);
  byId('detail').scrollTo(0, 0);
  byId('detail').focus({ preventScroll: true });
}

/** Typing adds no entries to the browser's history. */
function onFilter(): void {
  history.replaceState(null, '', linkTo({ ...route, q: search.value, ended: hideEnded.checked ? 'hide' : undefined }));
  onRoute();
}

let wasLive = false;
const connection = follow(live, () => {
  // A raw id could not be looked up while the page had no token.
  if (!wasLive && live.connection === 'live') hashRawIds();
  wasLive = live.connection === 'live';
  drawSoon();
});

byId('more').addEventListener('click', () => {
  viewer.rowLimit += ROWS_AT_A_TIME;
  draw();
  focusRow(viewer.rowLimit - ROWS_AT_A_TIME);
});
byId('rows').addEventListener('focusin', ({ target }) => {
  viewer.visitedId = (target as HTMLElement).dataset.id;
  drawSoon();
});
// A double click's first click opens the panel, which moves another element under the pointer.
let beganOnRow = false;
for (const type of ['mousedown', 'click'] as const) {
  addEventListener(type, (event) => {
    if (event.detail <= 1) beganOnRow = byId('rows').contains(event.target as Node);
    else if (beganOnRow) event.preventDefault();
  });
}
search.addEventListener('input', onFilter);
hideEnded.addEventListener('change', onFilter);
addEventListener('hashchange', onRoute);
addEventListener('keydown', onKey);
handleAcks((path, isUndone) => noteAck(path, isUndone).then(drawSoon));
setInterval(() => document.hidden || drawSoon(), 1000);

// The commands need no --url if the page is at their default address.
const address = new URL('.', location.href).href.slice(0, -1);
if (!/^http:\/\/(127\.0\.0\.1|localhost):4318$/.test(address)) {
  for (const command of byId('welcome').querySelectorAll('pre')) command.append(` --url ${address}`);
}
onRoute();
