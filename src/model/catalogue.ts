// Every metric that the sidecar exports. It drives the instruments, docs/metrics.md, and the checks on alerts and panels.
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

export const CATALOGUE = {
  sessions: {
    name: 'claude_code.health.sessions',
    type: 'gauge',
    unit: '{session}',
    description: 'Sessions in each state. Every state is present, zeros included.',
    attributes: ['state', 'attended'],
  },
  attention: {
    name: 'claude_code.health.attention',
    type: 'gauge',
    unit: '{session}',
    description: '1 for each session that needs attention, then 0 once when it clears.',
    attributes: ['session.id', 'state', 'reason', 'attended', 'owner'],
    labelled: true,
  },
  oldestAge: {
    name: 'claude_code.health.oldest_age',
    type: 'gauge',
    unit: 's',
    description: 'The longest time that any session has been in each state.',
    attributes: ['state'],
  },
  signals: {
    name: 'claude_code.health.signals',
    type: 'gauge',
    unit: '{session}',
    description: 'Sessions with each signal raised.',
    attributes: ['signal'],
  },
  delivery: {
    name: 'claude_code.health.delivery',
    type: 'gauge',
    unit: '{session}',
    description: 'Sessions with each delivery verdict.',
    attributes: ['delivery'],
  },
  flagged: {
    name: 'claude_code.health.flagged',
    type: 'gauge',
    unit: '{session}',
    description: 'Sessions with a signal or a broken delivery, by whose they are, then 0 once when none is left.',
    attributes: ['flag', 'attended', 'owner'],
    labelled: true,
  },
  lastCompleted: {
    name: 'claude_code.health.workload.last_completed',
    type: 'gauge',
    unit: 's',
    description: 'The Unix time at which a session of each workload last became complete.',
    attributes: ['workload'],
  },
  workloadStatus: {
    name: 'claude_code.health.workload.status',
    type: 'gauge',
    unit: '{workload}',
    description: "1 for each workload's status, and 0 for the others: missed, failing, running, ok and unknown.",
    attributes: ['workload', 'status'],
  },
  incident: {
    name: 'claude_code.health.workload.incident',
    type: 'gauge',
    unit: 's',
    description: "The Unix time at which a workload's open incident began, with its first cause.",
    attributes: ['workload', 'state', 'reason', 'session.id', 'owner'],
    labelled: true,
  },
  lastCleared: {
    name: 'claude_code.health.workload.last_cleared',
    type: 'gauge',
    unit: 's',
    description: 'The Unix time at which each workload last passed or was acknowledged, or 0.',
    attributes: ['workload'],
  },
  transitions: {
    name: 'claude_code.health.transitions',
    type: 'counter',
    unit: '{transition}',
    description: 'Times that a session entered a state.',
    attributes: ['state', 'reason'],
    totalled: true,
  },
  runs: {
    name: 'claude_code.health.runs',
    type: 'counter',
    unit: '{run}',
    description: 'Finished runs, by the state in which they ended.',
    attributes: ['state'],
    labelled: true,
    totalled: true,
  },
  runDuration: {
    name: 'claude_code.health.run.duration',
    type: 'histogram',
    unit: 's',
    description: 'Time from the start of a run to its end.',
    attributes: [],
    labelled: true,
    totalled: true,
    buckets: [10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600],
  },
  runCost: {
    name: 'claude_code.health.run.cost',
    type: 'histogram',
    unit: '{USD}',
    description: 'Cost of a finished run in US dollars. A run whose cost is unknown is left out.',
    attributes: [],
    labelled: true,
    totalled: true,
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 100],
  },
  // Claude Code has a new version most days, which would multiply every labelled series.
  versionRuns: {
    name: 'claude_code.health.version.runs',
    type: 'counter',
    unit: '{run}',
    description: "Finished runs, by Claude Code's version.",
    attributes: ['version', 'state'],
    totalled: true,
  },
  versionCost: {
    name: 'claude_code.health.version.cost',
    type: 'counter',
    unit: '{USD}',
    description: "Cost of finished runs in US dollars, by Claude Code's version.",
    attributes: ['version'],
    totalled: true,
  },
  cost: {
    name: 'claude_code.health.cost',
    type: 'counter',
    unit: '{USD}',
    description: 'Cost in US dollars, as Claude Code estimates it.',
    attributes: ['model'],
    labelled: true,
    totalled: true,
  },
  tokens: {
    name: 'claude_code.health.tokens',
    type: 'counter',
    unit: '{token}',
    description: 'Tokens by type: input, output, cache_read (the cache hits) and cache_creation.',
    attributes: ['model', 'type'],
    labelled: true,
    totalled: true,
  },
  toolCalls: {
    name: 'claude_code.health.tool.calls',
    type: 'counter',
    unit: '{call}',
    description: 'Finished tool calls by result: ok, failed, denied or cancelled.',
    attributes: ['tool', 'result'],
  },
  turnDuration: {
    name: 'claude_code.health.turn.duration',
    type: 'histogram',
    unit: 's',
    description: 'Time from a prompt to the end of its turn.',
    attributes: [],
  },
  toolDuration: {
    name: 'claude_code.health.tool.duration',
    type: 'histogram',
    unit: 's',
    description: 'Run time of a tool call, without its wait for a person.',
    attributes: [],
  },
  waitDuration: {
    name: 'claude_code.health.wait.duration',
    type: 'histogram',
    unit: 's',
    description: 'Time that an agent waited for a person.',
    attributes: [],
    totalled: true,
  },
  accepted: {
    name: 'claude_code.health.ingest.accepted',
    type: 'counter',
    unit: '{request}',
    description: 'Requests committed, by source: hooks, logs, metrics, traces, runs or relay.',
    attributes: ['source'],
  },
  refused: {
    name: 'claude_code.health.ingest.refused',
    type: 'counter',
    unit: '{request}',
    description: 'Requests refused, by cause and by the name of their token.',
    attributes: ['cause', 'token'],
  },
  dropped: {
    name: 'claude_code.health.dropped',
    type: 'counter',
    unit: '{item}',
    description: 'Items given up, by what they were: a bad record, or an entry past a cap.',
    attributes: ['what'],
  },
  enqueued: {
    name: 'claude_code.health.outbox.enqueued',
    type: 'counter',
    unit: '{item}',
    description: 'Items offered to the outbox. Each is later exported, dropped or still queued.',
    attributes: ['queue'],
  },
  exported: {
    name: 'claude_code.health.outbox.exported',
    type: 'counter',
    unit: '{item}',
    description: 'Outbox items that the backend acknowledged.',
    attributes: ['queue'],
  },
  outboxDropped: {
    name: 'claude_code.health.outbox.dropped',
    type: 'counter',
    unit: '{item}',
    description: 'Outbox items given up, by cause: full, refused or expired.',
    attributes: ['queue', 'cause'],
  },
  queued: {
    name: 'claude_code.health.outbox.queued',
    type: 'gauge',
    unit: '{item}',
    description: 'Items waiting in the outbox.',
    attributes: ['queue'],
  },
  outboxAge: {
    name: 'claude_code.health.outbox.oldest_age',
    type: 'gauge',
    unit: 's',
    description: 'How long the oldest item has waited in the outbox.',
    attributes: ['queue'],
  },
} as const satisfies Record<string, MetricSpec>;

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
