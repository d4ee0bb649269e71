import { knownCost } from '../model/figures.js';
import type { RunGroupView } from '../model/runs.js';

const DOLLARS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 });
const WHOLE = new Intl.NumberFormat('en-US');
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

export const count = (value: number): string => WHOLE.format(value);
export const tokens = (value: number): string => COMPACT.format(value);

export const percent = (ratio: number | null): string => (ratio === null ? '–' : `${Math.round(ratio * 100)}%`);
export const spaced = (name: string): string => name.replaceAll('_', ' ');
export const shortId = (id: string): string => id.slice(0, 8);

/** With its date, unless that is today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  return `${date.toDateString() === new Date().toDateString() ? '' : `${DAY.format(date)}, `}${CLOCK.format(date)}`;
}

/** With its date and its zone, which is the browser's unless one is given. */
export function moment(time: string, timeZone?: string): string {
  const date = { month: 'short', day: 'numeric', timeZone, timeZoneName: 'short' } as const;
  return new Date(time).toLocaleString(undefined, { ...date, hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
}

/** The cost of several runs. */
export function totalCost({ cost_usd, unknown_cost }: Pick<RunGroupView, 'cost_usd' | 'unknown_cost'>): string {
  return cost_usd === null ? 'unknown' : `${unknown_cost > 0 ? 'at least ' : ''}${dollars(cost_usd)}`;
}

export function dollars(value: number): string {
  return value > 0 && value < 0.005 ? '<$0.01' : DOLLARS.format(value);
}

export function cost(usage: Parameters<typeof knownCost>[0]): string {
  const amount = knownCost(usage);
  return amount === undefined ? 'unknown' : dollars(amount);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

function wholeSeconds(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function age(since: string, now: number): string {
  return wholeSeconds(now - Date.parse(since));
}

export function duration(ms: number): string {
  if (ms > 0 && ms < 1000) return `${Math.ceil(ms)}ms`;
  return ms < 10_000 ? `${Number((ms / 1000).toFixed(1))}s` : wholeSeconds(ms);
}

export const dotted = (...parts: unknown[]): string => parts.filter(Boolean).join(' · ');
