// The history view. Its filters are in the address's fragment, so that any view can be linked to.
import type { Reply } from '../../model/api.js';
import { handleAcks } from '../ack.js';
import { getJson, Refused } from '../api.js';
import { byId, h, show } from '../dom.js';
import { clock } from '../format.js';
import { charts } from './charts.js';
import { groupTable, runTable, workloadTable } from './tables.js';

const DAY_MS = 86_400_000;
const REFRESH_MS = 60_000;
const ROWS_AT_A_TIME = 50;
/** The most that one request gives. */
const MAX_ROWS = 1000;

const form = byId<HTMLFormElement>('filters');
const fields = [...form.querySelectorAll<HTMLInputElement>('[name]')];
let rowLimit = ROWS_AT_A_TIME;
let loads = 0;

async function load(): Promise<void> {
  const mine = ++loads;
  const { days: span, by, ...filters } = Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()]));
  const days = Array.from({ length: Number(span) }, (_, ago) =>
    new Date(Date.now() - ago * DAY_MS).toISOString().slice(0, 10),
  ).reverse();
  const query = (more: object) =>
    new URLSearchParams(Object.entries({ ...filters, since: days[0] ?? '', ...more }).filter(([, value]) => value));
  const sums = async (by = '') =>
    (await getJson<Reply<'historySummary'>>(`v1/history/summary?${query({ by })}`)).groups;
  try {
    const [{ workloads }, { runs, next_cursor }, [total], byDay, groups] = await Promise.all([
      getJson<Reply<'workloads'>>('v1/workloads'),
      getJson<Reply<'history'>>(`v1/history?${query({ limit: rowLimit })}`),
      sums(),
      sums('day'),
      sums(by),
    ]);
    if (mine !== loads) return;
    show(byId('workloads'), workloadTable(workloads));
    // Replaced whole, because the content security policy forbids copying a bar's `style` attribute.
    byId('charts').replaceChildren(...charts(days, byDay, total));
    show(byId('groups'), groupTable(by ?? '', groups));
    show(byId('runs'), runTable(runs));
    byId('more').hidden = !next_cursor || rowLimit >= MAX_ROWS;
    tell('live', `As of ${clock(Date.now())}`);
  } catch (error) {
    if (mine === loads) tell('stale', 'Stale', faultOf(error));
  }
}

function faultOf(error: unknown): HTMLElement {
  const status = error instanceof Refused ? error.status : undefined;
  if (status === 401)
    return h('p', {}, 'This sidecar needs a read token. Enter it under ', h('a', { href: './' }, 'Sessions'), '.');
  if (status === 400) return h('p', {}, 'This sidecar does not keep that label. Choose another.');
  return h('p', {}, 'The sidecar did not answer, so what you see may be old. Trying again in a minute.');
}

function tell(connection: string, text: string, fault?: HTMLElement): void {
  document.body.dataset.connection = connection;
  show(byId('connection'), text);
  show(byId('stale'), fault);
}

function onRoute(): void {
  const route = new URLSearchParams(location.hash.slice(1));
  form.reset();
  for (const field of fields) {
    const byDefault = field.value;
    // A select has an empty value for a choice that it does not offer.
    field.value = route.get(field.name) ?? byDefault;
    field.value ||= byDefault;
  }
  rowLimit = ROWS_AT_A_TIME;
  void load();
}

form.addEventListener('submit', (event) => event.preventDefault());
form.addEventListener('change', () => {
  location.hash = String(new URLSearchParams(fields.flatMap(({ name, value }) => (value ? [[name, value]] : []))));
});
byId('more').addEventListener('click', () => {
  rowLimit = Math.min(rowLimit * 2, MAX_ROWS);
  void load();
});
addEventListener('hashchange', onRoute);
handleAcks(load);
setInterval(() => document.hidden || load(), REFRESH_MS);
onRoute();
