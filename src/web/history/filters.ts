// The form has a field for each filter of the API, and suggests the values that runs have had.
import type { Reply } from '../../model/api.js';
import { JOB_REASONS } from '../../model/jobs.js';
import { RESULTS, RUN_FIELDS } from '../../model/runs.js';
import { SIGNALS, STATES } from '../../model/states.js';
import { type Fields, getJson } from '../api.js';
import { byId, h, show } from '../dom.js';
import { spaced } from '../format.js';
import { currentFields, filtersOf, linkWith } from './route.js';

const CHOICES: Record<string, readonly string[]> = {
  result: RESULTS,
  state: STATES,
  reason: JOB_REASONS,
  signal: SIGNALS,
};
const DAYS = ['1', '7', '30', '90', '365'];

const form = byId<HTMLFormElement>('filters');
const controls = () => [...form.querySelectorAll<HTMLInputElement>('[name]')];

async function valuesLike(by: string, containing: string): Promise<string[]> {
  const { since, until } = filtersOf(currentFields());
  return (await getJson<Reply<'historyValues'>>('v1/history/values', { by, containing, since, until })).values;
}

/** For each typed filter that is no run's whole value, the values that hold it in any case. */
export async function nearValues(): Promise<[name: string, value: string][]> {
  const typed = controls().filter(({ type, value }) => type === 'search' && value);
  const near = typed.map(async ({ name, value }) => {
    const values = await valuesLike(name, value);
    return values.includes(value) ? [] : values.map((each): [string, string] => [name, each]);
  });
  return (await Promise.all(near)).flat();
}

function select(label: string, name: string, values: readonly string[], chosen: string, textOf = spaced): HTMLElement {
  const options = [...new Set([...values, chosen])].map((value) =>
    h('option', { value }, value ? textOf(value) : 'any'),
  );
  return h('label', {}, label, h('select', { name }, ...options));
}

function filter(name: string, fields: Fields): HTMLElement {
  const choices = CHOICES[name];
  if (choices) return select(name, name, ['', ...choices], fields[name] ?? '');
  return h('label', {}, name, h('input', { name, type: 'search', list: 'suggestions', autocomplete: 'off' }));
}

export function showFilters(fields: Fields, by: string, labelNames: string[]): void {
  const shown: Fields = { days: '30', ...fields, by };
  const names = [...labelNames, ...RUN_FIELDS];
  const filters = names.filter((name) => name !== 'day');
  // These come only from a link, such as a day's bar.
  const others = Object.entries(filtersOf(fields)).filter(([name]) => fields[name] && !filters.includes(name));
  show(
    form,
    select('Last', 'days', DAYS, shown.days ?? '', (days) => (days === '1' ? '24 hours' : `${days} days`)),
    select('Sum up by', 'by', names, by),
    ...filters.map((name) => filter(name, fields)),
    ...others.map(([name, value]) =>
      h(
        'a',
        { href: linkWith({ [name]: undefined }), 'aria-label': `Remove the filter ${name} ${value}` },
        `${name} ${value} ×`,
      ),
    ),
    Object.keys(fields).length > 0 && h('a', { href: '#' }, 'Clear filters'),
  );
  for (const control of controls()) control.value = shown[control.name] ?? '';
}

async function suggest({ target }: Event): Promise<void> {
  if (!(target instanceof HTMLInputElement)) return;
  const { name, value } = target;
  const values = await valuesLike(name, value).catch(() => []);
  if (document.activeElement === target && target.value === value)
    show(byId('suggestions'), ...values.map((each) => h('option', { value: each })));
}

form.addEventListener('focusin', (event) => {
  show(byId('suggestions'));
  void suggest(event);
});
form.addEventListener('input', suggest);
form.addEventListener('submit', (event) => event.preventDefault());
form.addEventListener('change', ({ target }) => {
  const { name, value } = target as HTMLInputElement;
  location.assign(linkWith({ [name]: value.trim(), ...(name === 'days' && { since: undefined, until: undefined }) }));
});
