// One bar for each day. A day with no figure has no bar, which is not the same as zero.
import { successOf } from '../../model/figures.js';
import type { RunGroupView } from '../../model/runs.js';
import { h } from '../dom.js';
import { dollars, duration, percent } from '../format.js';

interface Chart {
  title: string;
  figureOf(group: RunGroupView): number | null;
  format(value: number): string;
  top?: number;
}

const CHARTS: Chart[] = [
  { title: 'Success', figureOf: successOf, format: percent, top: 1 },
  { title: 'Median duration', figureOf: ({ duration_ms }) => duration_ms.p50, format: duration },
  { title: 'Cost', figureOf: ({ cost_usd }) => cost_usd, format: dollars },
];

export function charts(days: string[], byDay: RunGroupView[], total: RunGroupView | undefined): HTMLElement[] {
  return CHARTS.map(({ title, figureOf, format, top }) => {
    const figure = (group: RunGroupView | undefined) => (group ? figureOf(group) : null);
    const text = (group: RunGroupView | undefined, value = figure(group)) =>
      group ? (value === null ? 'unknown' : format(value)) : 'no runs';
    const groups = days.map((day) => byDay.find(({ key }) => key === day));
    const highest = top ?? Math.max(...groups.map((group) => figure(group) ?? 0));
    const bars = groups.map((group, index) => {
      const label = `${days[index]}: ${text(group)}`;
      const bar = figure(group) !== null && h('i', {});
      if (bar) bar.style.height = `${(100 * (figure(group) ?? 0)) / (highest || 1)}%`;
      return h('li', { title: label, 'aria-label': label }, bar);
    });
    return h(
      'figure',
      { class: 'card', 'aria-label': title },
      h('figcaption', {}, title, h('b', {}, text(total))),
      h('small', {}, highest > 0 && format(highest)),
      h('ol', {}, ...bars),
      h('p', {}, h('small', {}, days[0]), h('small', {}, days.at(-1))),
    );
  });
}
