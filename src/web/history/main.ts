// The history view: workloads, sums and runs.
import type { Info, Reply } from '../../model/api.js';
import type { RunGroupView } from '../../model/runs.js';
import { formatDuration } from '../../model/time.js';
import { handleAcks } from '../ack.js';
import { type Fields, getJson, searchOf } from '../api.js';
import { byId, type Child, h, show } from '../dom.js';
import { showFault } from '../faults.js';
import { clock } from '../format.js';
import { fleetWork, loadWorkloads, noteAck } from '../incidents.js';
import { charts, daysBetween } from './charts.js';
import { nearValues, showFilters } from './filters.js';
import { loadPanel } from './panel.js';
import { currentFields, filtersOf, linkWith, NO_PANEL, panelLink } from './route.js';
import { groupTable, resultCounts, runTable, workloadTable } from './tables.js';

const DAY_MS = 86_400_000;
const REFRESH_MS = 60_000;
const PAGE_SIZE = '50';

let info: Info | undefined;
/** The fields of the figures that are shown or on their way. */
let shownFor: string | undefined;
let loads = 0;
/** The part that the last link asked to be shown. */
let follow: string | undefined;

function tell(connection: string, text: string): void {
  document.body.dataset.connection = connection;
  show(byId('connection'), text);
}

function clearFigures(...note: Child[]): void {
  for (const id of ['charts', 'groups', 'runs', 'pages']) show(byId(id));
  show(byId('counts'), ...note);
}

function showWorkloads(): void {
  show(byId('workloads'), fleetWork.workloads ? workloadTable(fleetWork.workloads) : 'unknown');
}

/** "Docs" or "dep" may be meant as part of a value. If there is only one such value, the view goes to it. */
async function showNoMatch(isCurrent: () => boolean): Promise<void> {
  const near = await nearValues();
  if (!isCurrent()) return;
  if (near.length === 1) return location.replace(linkWith(Object.fromEntries(near)));
  const links = near.map(([name, value]) => h('a', { href: linkWith({ [name]: value }) }, value));
  clearFigures(h('span', {}, `No run matches.${links.length > 0 ? ' Did you mean:' : ''}`), ...links);
}

function showCharts(fields: Fields, keptMs: number, byDay: RunGroupView[], total: RunGroupView): void {
  const windowMs = Number(fields.days ?? 30) * DAY_MS;
  const days =
    fields.since || fields.until
      ? daysBetween(byDay)
      : daysBetween(byDay, Date.now() - Math.min(windowMs, keptMs), Date.now());
  // Replaced whole, because the content security policy forbids copying a bar's `style` attribute.
  byId('charts').replaceChildren(...charts(days, byDay, total));
  const limit = windowMs > keptMs && h('span', {}, `Runs are kept for ${formatDuration(keptMs)}.`);
  show(byId('counts'), ...resultCounts(total), limit);
}

async function loadFigures(fields: Fields, isCurrent: () => boolean): Promise<void> {
  info ??= await getJson<Info>('v1/info');

  const filters = filtersOf(fields);
  const { by: grouping = info.label_names[0] ?? 'version', cursor } = fields;
  showFilters(fields, grouping, info.label_names);
  const sums = async (by?: string) =>
    (await getJson<Reply<'historySummary'>>('v1/history/summary', { ...filters, by })).groups;
  const [{ runs, next_cursor }, [total], byDay, groups] = await Promise.all([
    getJson<Reply<'history'>>('v1/history', { ...filters, limit: PAGE_SIZE, cursor }),
    sums(),
    sums('day'),
    sums(grouping),
  ]);
  if (!isCurrent()) return;
  if (!total?.runs) return showNoMatch(isCurrent);
  showCharts(fields, info.history_ms, byDay, total);
  show(byId('groups'), ...groupTable(grouping, groups));
  show(byId('runs'), runTable(runs));
  const page = (to: string | undefined, text: string) =>
    h('a', { href: linkWith({ cursor: to }), 'data-follow': 'runs' }, text);
  show(byId('pages'), cursor && page(undefined, 'Newest runs'), next_cursor && page(next_cursor, 'Older runs'));
}

async function load(): Promise<void> {
  const mine = ++loads;
  const isCurrent = () => mine === loads;
  const fields = currentFields();
  void loadPanel(fields);
  try {
    await Promise.all([loadFigures(fields, isCurrent), loadWorkloads().then(showWorkloads)]);
    if (fleetWork.error) throw fleetWork.error;
    if (!isCurrent()) return;
    tell('live', `As of ${clock(Date.now())}`);
    showFault();
    const part = follow ? byId(follow) : undefined;
    part?.focus();
    part?.scrollIntoView();
    follow = undefined;
  } catch (error) {
    if (!isCurrent()) return;
    clearFigures();
    tell('stale', 'Unknown');
    showFault({ title: 'The history cannot be shown.', error, retry: load });
  }
}

function onRoute(): void {
  const fields = currentFields();
  const wanted = searchOf({ ...fields, ...NO_PANEL });
  if (wanted === shownFor) return void loadPanel(fields);
  shownFor = wanted;
  clearFigures('Loading…');
  void load();
}

document.title = 'History · Claude Vitals';
addEventListener('hashchange', onRoute);
addEventListener('click', ({ target }) => {
  follow = (target as HTMLElement).dataset?.follow;
});
addEventListener('keydown', ({ key, target }) => {
  if (key === 'Escape' && !byId('detail').hidden && !(target as Element).closest('dialog'))
    location.assign(panelLink({}));
});
handleAcks((path, isUndone) => noteAck(path, isUndone).then(showWorkloads));
// Not while somebody types, or a dialog waits for them.
setInterval(() => document.hidden || document.activeElement?.matches('input') || load(), REFRESH_MS);
onRoute();
