// A scope is the labels of a team's token. It is undefined for a token of the whole fleet.

export const isWithin = (labels: Labels, scope: Labels = {}) =>
  Object.entries(scope).every(([name, value]) => labels[name] === value);

/** Whether `labels` name another team. Labels that name no team do not. */
export const contradicts = (labels: Labels = {}, scope: Labels = {}) =>
  Object.entries(scope).some(([name, value]) => Object.hasOwn(labels, name) && labels[name] !== value);

/** The request header that gives a label its value, percent-encoded. */
export const labelHeader = (name: string) => `vitals-label-${name.toLowerCase()}`;

/** Attributes that stand beside the labels, so no label may have their names. */
const ON_METRICS = ['session_id', 'state', 'reason', 'attended', 'owner', 'flag'];
const ON_SPAN_EVENTS = ['previous_state', 'next_action', 'check', 'signal', 'delivery'];
const ADDED_BY_PROMETHEUS = ['job', 'instance', 'le', 'quantile', 'alertname', 'severity'];
const IN_QUERIES = [
  'result',
  'repository',
  'version',
  'model',
  'tool',
  'day',
  'session',
  'since',
  'until',
  'by',
  'containing',
  'limit',
  'cursor',
];
const IN_RUNS = [
  'id',
  'attempt',
  'started_at',
  'ended_at',
  'duration_ms',
  'exit_code',
  'claude_code_version',
  'cost_usd',
  'cache_hit_ratio',
  'checks',
  'signals',
  'failed_tools',
  'context',
];
export const RESERVED_LABELS = [...ON_METRICS, ...ON_SPAN_EVENTS, ...ADDED_BY_PROMETHEUS, ...IN_QUERIES, ...IN_RUNS];

/** Two labels with the same name in Prometheus would make it reject the whole scrape. */
export const inPrometheus = (name: string) => name.replaceAll(/[._]+/g, '_');

export const LABEL_NAME = /^[a-z][\w.]{0,63}$/i;

export type Labels = Record<string, string>;

/** A client would resolve such a name away from a URL's path. */
export const fitsInPath = (name: string | undefined) => name !== '.' && name !== '..';
