// Every metric that the sidecar exports. It drives the instruments, docs/metrics.md, and the checks on alerts and panels.
import type { Attributes } from './outbox.js';

export interface MetricSpec {
  name: string;
  type: 'gauge' | 'counter' | 'histogram';
  unit: string;
  description: string;
  attributes: readonly string[];
  /** The session's labels are attributes too. */
  labelled?: true;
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
    attributes: ['workload', 'state', 'reason', 'session.id'],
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
  },
  cost: {
    name: 'claude_code.health.cost',
    type: 'counter',
    unit: '{USD}',
    description: 'Cost in US dollars, as Claude Code estimates it.',
    attributes: ['model'],
  },
  tokens: {
    name: 'claude_code.health.tokens',
    type: 'counter',
    unit: '{token}',
    description: 'Tokens by type: input, output, cache_read (the cache hits) and cache_creation.',
    attributes: ['model', 'type'],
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
  },
  accepted: {
    name: 'claude_code.health.ingest.accepted',
    type: 'counter',
    unit: '{request}',
    description: 'Requests committed, by source: hooks, logs, metrics, traces or runs.',
    attributes: ['source'],
  },
  refused: {
    name: 'claude_code.health.ingest.refused',
    type: 'counter',
    unit: '{request}',
    description: 'Requests refused, by cause.',
    attributes: ['cause'],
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
    description: 'Outbox items given up, because the queue was full or the backend refused them.',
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
