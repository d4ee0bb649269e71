// A scope is the labels of a team's token. It is undefined for a token of the whole fleet.
import type { Labels } from './events.js';

export const isWithin = (labels: Labels, scope: Labels = {}) =>
  Object.entries(scope).every(([name, value]) => labels[name] === value);

/** Whether `labels` name another team. Those that name none do not. */
export const contradicts = (labels: Labels = {}, scope: Labels = {}) =>
  Object.entries(scope).some(([name, value]) => Object.hasOwn(labels, name) && labels[name] !== value);

/** The request header that gives a label its value, percent-encoded. */
export const labelHeader = (name: string) => `vitals-label-${name.toLowerCase()}`;

/** What stands beside the labels on our metrics and span events, and what Prometheus adds itself. */
export const RESERVED_LABELS = [
  ...['session_id', 'state', 'reason', 'attended', 'owner', 'flag'],
  ...['previous_state', 'next_action', 'check', 'signal', 'delivery'],
  ...['job', 'instance', 'le', 'quantile', 'alertname', 'severity'],
];

/** Two labels that have one name there would make Prometheus reject the whole scrape. */
export const inPrometheus = (name: string) => name.replaceAll(/[._]+/g, '_');

export const LABEL_NAME = /^[a-z][\w.]{0,63}$/i;
