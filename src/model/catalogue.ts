// Every exported metric. It drives the instruments, docs/reference/metrics.md, and the checks on alerts and panels.
import type { Attributes } from './outbox.js';

export interface MetricSpec {
  name: string;
  type: 'gauge' | 'counter' | 'histogram';
  unit: string;
  description: string;
  attributes: readonly string[];
  /** It also has the session's labels as attributes. */
  labelled?: true;
  /** People sum it over days, so each start of the sidecar gets its own series. */
  totalled?: true;
  /** A histogram's upper bounds. The default ones suit a turn or a tool call. */
  buckets?: readonly number[];
}

const metric =
  <Type extends MetricSpec['type']>(type: Type) =>
  (name: string, spec: Omit<MetricSpec, 'name' | 'type'>) => ({ name, type, ...spec });
const [gauge, counter, histogram] = [metric('gauge'), metric('counter'), metric('histogram')];

export const CATALOGUE = {
  sessions: gauge('claude_code.health.sessions', {
    unit: '{session}',
    description: 'Sessions in each state. Every state is present, zeros included.',
    attributes: ['state', 'attended'],
  }),
  attention: gauge('claude_code.health.attention', {
    unit: '{session}',
    description: '1 for each session that needs attention, then 0 once when it clears.',
    attributes: ['session.id', 'state', 'reason', 'attended', 'owner'],
    labelled: true,
  }),
  oldestAge: gauge('claude_code.health.oldest_age', {
    unit: 's',
    description: 'The longest time that any session has been in each state.',
    attributes: ['state'],
  }),
  signals: gauge('claude_code.health.signals', {
    unit: '{session}',
    description: 'Sessions with each signal raised.',
    attributes: ['signal'],
  }),
  delivery: gauge('claude_code.health.delivery', {
    unit: '{session}',
    description: 'Sessions with each delivery verdict.',
    attributes: ['delivery'],
  }),
  flagged: gauge('claude_code.health.flagged', {
    unit: '{session}',
    description: 'Sessions with a signal or a broken delivery, by whose they are, then 0 once when none is left.',
    attributes: ['flag', 'attended', 'owner'],
    labelled: true,
  }),
  lastCompleted: gauge('claude_code.health.workload.last_completed', {
    unit: 's',
    description: 'The Unix time at which a session of each workload last became complete.',
    attributes: ['workload', 'vitals_tenant'],
  }),
  workloadStatus: gauge('claude_code.health.workload.status', {
    unit: '{workload}',
    description: "1 for each workload's status, and 0 for the others: missed, failing, running, ok and unknown.",
    attributes: ['workload', 'vitals_tenant', 'status'],
  }),
  incident: gauge('claude_code.health.workload.incident', {
    unit: 's',
    description: "The Unix time at which a workload's open incident began, with its first cause.",
    attributes: [
      'workload',
      'vitals_tenant',
      'incident_id',
      'state',
      'reason',
      'check',
      'next_action',
      'ran_in',
      'session.id',
      'owner',
    ],
    labelled: true,
  }),
  lastCleared: gauge('claude_code.health.workload.last_cleared', {
    unit: 's',
    description: 'The Unix time at which each workload last passed or was acknowledged, or 0.',
    attributes: ['workload', 'vitals_tenant'],
  }),
  transitions: counter('claude_code.health.transitions', {
    unit: '{transition}',
    description: 'Times that a session entered a state.',
    attributes: ['state', 'reason'],
    totalled: true,
  }),
  runs: counter('claude_code.health.runs', {
    unit: '{run}',
    description: 'Finished runs, by the state in which they ended and its reason.',
    attributes: ['state', 'reason'],
    labelled: true,
    totalled: true,
  }),
  runDuration: histogram('claude_code.health.run.duration', {
    unit: 's',
    description: 'Time from the start of a run to its end.',
    attributes: [],
    labelled: true,
    totalled: true,
    buckets: [10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600],
  }),
  runCost: histogram('claude_code.health.run.cost', {
    unit: '{USD}',
    description: 'Cost of a finished run in US dollars. A run whose cost is unknown is left out.',
    attributes: [],
    labelled: true,
    totalled: true,
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 100],
  }),
  runWait: counter('claude_code.health.run.human_wait', {
    unit: 's',
    description: 'Time that finished runs waited for a person.',
    attributes: [],
    labelled: true,
    totalled: true,
  }),
  resultCost: counter('claude_code.health.result.cost', {
    unit: '{USD}',
    description: 'Cost of finished runs in US dollars, by result: verified, unverified, failed or none.',
    attributes: ['result'],
    labelled: true,
    totalled: true,
  }),
  signalCost: counter('claude_code.health.signal.cost', {
    unit: '{USD}',
    description: 'Cost in US dollars of the finished runs that raised each signal.',
    attributes: ['signal'],
    labelled: true,
    totalled: true,
  }),
  // Claude Code has a new version most days, which would multiply every labelled series.
  versionRuns: counter('claude_code.health.version.runs', {
    unit: '{run}',
    description: "Finished runs, by Claude Code's version.",
    attributes: ['version', 'state'],
    totalled: true,
  }),
  versionCost: counter('claude_code.health.version.cost', {
    unit: '{USD}',
    description: "Cost of finished runs in US dollars, by Claude Code's version.",
    attributes: ['version'],
    totalled: true,
  }),
  cost: counter('claude_code.health.cost', {
    unit: '{USD}',
    description: 'Cost in US dollars, as Claude Code estimates it.',
    attributes: ['model'],
    labelled: true,
    totalled: true,
  }),
  tokens: counter('claude_code.health.tokens', {
    unit: '{token}',
    description: 'Tokens by type: input, output, cache_read (the cache hits) and cache_creation.',
    attributes: ['model', 'type'],
    labelled: true,
    totalled: true,
  }),
  toolCalls: counter('claude_code.health.tool.calls', {
    unit: '{call}',
    description: 'Finished tool calls by result: ok, failed, denied or cancelled.',
    attributes: ['tool', 'result'],
    totalled: true,
  }),
  turnDuration: histogram('claude_code.health.turn.duration', {
    unit: 's',
    description: 'Time from a prompt to the end of its turn.',
    attributes: [],
  }),
  toolDuration: histogram('claude_code.health.tool.duration', {
    unit: 's',
    description: 'Run time of a tool call, without its wait for a person.',
    attributes: [],
  }),
  waitDuration: histogram('claude_code.health.wait.duration', {
    unit: 's',
    description: 'Time that an agent waited for a person.',
    attributes: [],
    totalled: true,
  }),
  accepted: counter('claude_code.health.ingest.accepted', {
    unit: '{request}',
    description: 'Requests committed, by source: hooks, logs, metrics, traces, runs or relay.',
    attributes: ['source'],
  }),
  refused: counter('claude_code.health.ingest.refused', {
    unit: '{request}',
    description: 'Requests refused, by cause and by the name of their token.',
    attributes: ['cause', 'token'],
  }),
  dropped: counter('claude_code.health.dropped', {
    unit: '{item}',
    description: 'Items given up, by what they were: a bad record, or an entry past a cap.',
    attributes: ['what'],
  }),
  enqueued: counter('claude_code.health.outbox.enqueued', {
    unit: '{item}',
    description: 'Items offered to the outbox. Each is later exported, dropped or still queued.',
    attributes: ['queue'],
  }),
  exported: counter('claude_code.health.outbox.exported', {
    unit: '{item}',
    description: 'Outbox items that the backend acknowledged.',
    attributes: ['queue'],
  }),
  outboxDropped: counter('claude_code.health.outbox.dropped', {
    unit: '{item}',
    description: 'Outbox items given up, by cause: full, refused or expired.',
    attributes: ['queue', 'cause'],
  }),
  queued: gauge('claude_code.health.outbox.queued', {
    unit: '{item}',
    description: 'Items waiting in the outbox.',
    attributes: ['queue'],
  }),
  outboxAge: gauge('claude_code.health.outbox.oldest_age', {
    unit: 's',
    description: 'How long the oldest item has waited in the outbox.',
    attributes: ['queue'],
  }),
};

type Catalogue = typeof CATALOGUE;
export type MetricKey = keyof Catalogue;
export type GaugeKey = { [K in MetricKey]: Catalogue[K]['type'] extends 'gauge' ? K : never }[MetricKey];
export type RecordedKey = Exclude<MetricKey, GaugeKey>;

/** An addition to a counter, or a sample for a histogram. */
export interface Measurement {
  metric: RecordedKey;
  value: number;
  attributes?: Attributes;
}

export type Recorder = (measurement: Measurement) => void;

/** `what` comes from our own code and never from input, so the counter's series are bounded. */
export function dropped(what: string, value = 1): Measurement {
  return { metric: 'dropped', value, attributes: { what } };
}

export function prometheusName({ name, type, unit }: MetricSpec): string {
  return `${name.replaceAll('.', '_')}${unit === 's' ? '_seconds' : ''}${type === 'counter' ? '_total' : ''}`;
}
