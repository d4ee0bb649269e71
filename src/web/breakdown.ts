// Where a session's time and money went.
import type { BreakdownView } from '../model/view.js';
import { h } from './dom.js';
import { count, dollars, duration, percent, tokens } from './format.js';

function bars(entries: [name: string, ms: number][], max: number): HTMLElement {
  return h(
    'ul',
    { class: 'bars' },
    ...entries.map(([name, ms]) =>
      h(
        'li',
        {},
        h('span', { title: name }, name),
        h('progress', { value: ms, max: max || 1, 'aria-hidden': true }),
        h('span', {}, duration(ms)),
      ),
    ),
  );
}

export function timeSpent({ time_ms: { model, tool, human_wait } }: BreakdownView): HTMLElement {
  const entries: [string, number][] = [
    ['Model', model],
    ['Tools', tool],
    ['Human wait', human_wait],
  ];
  return bars(entries, model + tool + human_wait);
}

function toolBars(entries: [name: string, ms: number][]): HTMLElement | false {
  return entries.length > 0 && bars(entries, Math.max(...entries.map(([, ms]) => ms)));
}

export const timeByTool = ({ tools }: BreakdownView) =>
  toolBars(tools.map(({ tool, calls, duration_ms }) => [`${tool} × ${count(calls)}`, duration_ms]));

export const slowestTools = ({ slowest_tools }: BreakdownView) =>
  toolBars(slowest_tools.map(({ tool, duration_ms }) => [tool, duration_ms]));

export function costByModel({ models }: BreakdownView): HTMLElement | false {
  const columns = ['Model', 'Calls', 'Time', 'In', 'Out', 'Cached', 'Cost'];
  const lines = models.map(({ model, requests, duration_ms, tokens: used, cache_hit_ratio, cost_usd }) => {
    const input = used.input + used.cache_read + used.cache_creation;
    const cells = [
      count(requests),
      duration(duration_ms),
      tokens(input),
      tokens(used.output),
      percent(cache_hit_ratio),
      dollars(cost_usd),
    ];
    return h('tr', {}, h('th', { scope: 'row' }, model), ...cells.map((cell) => h('td', {}, cell)));
  });
  const head = h('tr', {}, ...columns.map((column) => h('th', { scope: 'col' }, column)));
  return models.length > 0 && h('table', {}, h('thead', {}, head), h('tbody', {}, ...lines));
}
