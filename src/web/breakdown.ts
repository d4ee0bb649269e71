import type { BreakdownView } from '../model/view.js';
import { h, table } from './dom.js';
import { count, dollars, duration, percent, tokens } from './format.js';

function bars(entries: [name: string, ms: number][], max: number): HTMLElement {
  const items = entries.map(([name, ms]) => {
    const bar = h('progress', { value: ms, max: max || 1, 'aria-hidden': true });
    return h('li', {}, h('span', { title: name }, name), bar, h('span', {}, duration(ms)));
  });
  return h('ul', { class: 'bars' }, ...items);
}

export function timeSpent({ time_ms: { model, tool, human_wait } }: BreakdownView): HTMLElement {
  return bars(Object.entries({ Model: model, Tools: tool, 'Human wait': human_wait }), model + tool + human_wait);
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
    const work = [count(requests), duration(duration_ms), tokens(input), tokens(used.output)];
    const cells = [...work, percent(cache_hit_ratio), dollars(cost_usd)];
    return [h('th', { scope: 'row' }, model), ...cells.map((cell) => h('td', {}, cell))];
  });
  return models.length > 0 && table(columns, lines);
}
