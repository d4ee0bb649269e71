import type { BreakdownView } from '../model/view.js';
import { h, table } from './dom.js';
import { count, dollars, duration, percent, tokens } from './format.js';

function bars(entries: [name: string, ms: number, ifNone?: string][], max: number): HTMLElement {
  const items = entries.map(([name, ms, ifNone]) => {
    const bar = h('progress', { value: ms, max: max || 1, 'aria-hidden': true });
    return h('li', {}, h('span', { title: name }, name), bar, h('span', {}, (ms === 0 && ifNone) || duration(ms)));
  });
  return h('ul', { class: 'bars' }, ...items);
}

/** A zero may only mean that the source of that time is missing. */
export function timeSpent({ model, tool, human_wait }: BreakdownView['time_ms']): HTMLElement {
  return bars(
    [
      ['Model', model, 'unknown'],
      ['Tools', tool, 'none seen'],
      ['Human wait', human_wait, 'none seen'],
    ],
    model + tool + human_wait,
  );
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
    // Claude Code's metrics give the cost alone.
    const calls = requests > 0 ? [count(requests), duration(duration_ms)] : ['unknown', 'unknown'];
    return [model, ...calls, tokens(input), tokens(used.output), percent(cache_hit_ratio), dollars(cost_usd)];
  });
  return models.length > 0 && table(columns, lines);
}
