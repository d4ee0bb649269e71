import type { Resource } from '@opentelemetry/resources';
import { MeterProvider, type MetricData, MetricReader } from '@opentelemetry/sdk-metrics';
import { CATALOGUE, dropped, type MetricKey, type RecordedKey, type Recorder } from '../model/catalogue.js';
import { type Attributes, QUEUES } from '../model/outbox.js';
import { REASONS, STATES } from '../model/states.js';
import type { Backend } from './backend.js';
import { createSums, type Sums } from './sums.js';

type Detail = 'full' | 'minimal';

export interface Meter {
  record: Recorder;
  /** Whether the chosen detail includes this metric. */
  keeps(metric: MetricKey): boolean;
  /** The counters and histograms since the process began. */
  totals(): Promise<MetricData[]>;
  /** What the SDK was given and has detected. */
  resource(): Promise<Resource>;
}

/** No version, because some back ends make it a label, and an upgrade would then double every series for a while. */
export const SCOPE = { name: 'claude-vitals' };

/** Who needs attention, what it cost, and whether anything is being lost. */
const MINIMAL: readonly MetricKey[] = [
  'sessions',
  'attention',
  'flagged',
  'lastCompleted',
  'workloadStatus',
  'incident',
  'lastCleared',
  'cost',
  'tokens',
  'refused',
  'dropped',
  'outboxDropped',
];
/** Senders choose these values. The caps leave room for every current model, and the built-in tools twice over. */
const MAX_NAMES: Record<string, number> = { model: 20, tool: 100 };
/** From a file read to a wait over lunch. */
const BUCKETS_S = [0.1, 0.5, 1, 5, 15, 60, 300, 900, 1800, 3600];

type Write = (value: number, attributes?: Attributes) => void;

/** Collects only when asked, since the pusher and the scraper each keep their own time. */
class OnDemandReader extends MetricReader {
  protected override async onForceFlush(): Promise<void> {}
  protected override async onShutdown(): Promise<void> {}
}

function capped(write: Write, attribute: string, cap: number, record: Recorder): Write {
  const seen = new Set<unknown>();
  return (value, attributes = {}) => {
    if (seen.size < cap) seen.add(attributes[attribute]);
    if (seen.has(attributes[attribute])) return write(value, attributes);
    record(dropped(`${attribute}_name`));
    write(value, { ...attributes, [attribute]: 'other' });
  };
}

/** `increase()` misses a series that is born at 1, so those that alerts use begin at 0. */
function startAtZero(record: Recorder): void {
  const zero = (metric: RecordedKey, attributes: Attributes) => record({ metric, value: 0, attributes });
  for (const state of STATES) for (const reason of REASONS[state]) zero('transitions', { state, reason });
  for (const queue of QUEUES) {
    zero('enqueued', { queue });
    zero('exported', { queue });
    for (const cause of ['full', 'refused']) zero('outboxDropped', { queue, cause });
  }
}

export async function createMeter({ detail, backend }: { detail: Detail; backend: Backend }): Promise<Meter> {
  const reader = new OnDemandReader();
  // A sidecar that is only scraped does without the whole SDK, and the memory that it takes.
  const provider = backend.exportsAnything
    ? (await import('./sdk.js')).startSdk(backend, reader)
    : new MeterProvider({ readers: [reader] });
  const sdk = provider.getMeter(SCOPE.name);
  const writers = new Map<MetricKey, Write>();
  const keeps = (metric: MetricKey) => detail === 'full' || MINIMAL.includes(metric);
  const record: Recorder = ({ metric, value, attributes }) => writers.get(metric)?.(value, attributes);

  const sums: Sums[] = [];

  for (const metric of (Object.keys(CATALOGUE) as MetricKey[]).filter(keeps)) {
    const { name, type, unit, description, attributes } = CATALOGUE[metric];
    if (type === 'histogram') {
      const histogram = sdk.createHistogram(name, {
        unit,
        description,
        advice: { explicitBucketBoundaries: BUCKETS_S },
      });
      writers.set(metric, histogram.record.bind(histogram));
    } else if (type === 'counter') {
      const counter = sdk.createCounter(name, { unit, description });
      const pending = createSums(attributes, counter.add.bind(counter));
      sums.push(pending);
      let write: Write = pending.add;
      for (const attribute of attributes) {
        const cap = MAX_NAMES[attribute];
        if (cap) write = capped(write, attribute, cap, record);
      }
      writers.set(metric, write);
    }
  }
  startAtZero(record);

  return {
    record,
    keeps,
    resource: async () => (await reader.collect()).resourceMetrics.resource,
    async totals() {
      for (const { handOver } of sums) handOver();
      return (await reader.collect()).resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics);
    },
  };
}
