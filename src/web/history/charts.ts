// One bar for each day. A day with no figure has no bar, which is not the same as zero.
import { shareText, successOf } from '../../model/figures.js';
import type { RunGroupView } from '../../model/runs.js';
import { h } from '../dom.js';
import { duration, totalCost } from '../format.js';
import { dayFilter, linkWith } from './route.js';

const DAY_MS = 86_400_000;

interface Chart {
  title: string;
  figureOf(group: RunGroupView): number | null;
  textOf(group: RunGroupView): string;
  top?: number;
}

const CHARTS: Chart[] = [
  { title: 'Success', figureOf: successOf, textOf: (group) => shareText(successOf(group)), top: 1 },
  {
    title: 'Median duration',
    figureOf: ({ duration_ms }) => duration_ms.p50,
    textOf: ({ duration_ms: { p50 } }) => (p50 === null ? 'unknown' : duration(p50)),
  },
  { title: 'Cost', figureOf: ({ cost_usd }) => cost_usd, textOf: totalCost },
];

/** The days in UTC from `since` to `until`, or from the first to the last that has runs. */
export function daysBetween(byDay: RunGroupView[], since?: number, until?: number): string[] {
  const known = byDay.map(({ key }) => Date.parse(key ?? ''));
  const [first, last] = [Math.min(since ?? Infinity, ...known), Math.max(until ?? -Infinity, ...known)];
  const length = Math.max(0, Math.floor(last / DAY_MS) - Math.floor(first / DAY_MS) + 1);
  return Array.from({ length }, (_, index) => new Date(first + index * DAY_MS).toISOString().slice(0, 10));
}

export function charts(days: string[], byDay: RunGroupView[], total: RunGroupView): HTMLElement[] {
  const groups = days.map((day) => byDay.find(({ key }) => key === day));
  return CHARTS.map(({ title, figureOf, textOf, top }) => {
    const highest = top ?? Math.max(...byDay.map((group) => figureOf(group) ?? 0));
    const bars = days.map((day, index) => {
      const group = groups[index];
      if (!group) return h('li', { title: `${day}: no runs` });
      const [figure, label] = [figureOf(group), `${day}: ${textOf(group)}`];
      const bar = figure !== null && h('i', {});
      if (bar) bar.style.height = `${(100 * figure) / (highest || 1)}%`;
      // "Sum up by day" has the same links for the keyboard.
      return h(
        'li',
        {},
        h('a', { href: linkWith(dayFilter(day)), title: label, 'aria-label': label, tabindex: -1 }, bar),
      );
    });
    return h(
      'figure',
      { class: 'card', 'aria-label': title },
      h('figcaption', {}, title, h('b', {}, textOf(total))),
      h('ol', {}, ...bars),
      h('p', {}, h('small', {}, days[0]), h('small', {}, `${days.at(-1)} UTC`)),
    );
  });
}
