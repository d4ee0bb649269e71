import { MeterProvider, type MetricData, MetricReader } from '@opentelemetry/sdk-metrics';
import { CATALOGUE, type MetricKey, type RecordedKey, type Recorder } from '../model/catalogue.js';
import { inPrometheus } from '../model/labels.js';
import { type Attributes, BACKEND_QUEUES } from '../model/outbox.js';
import { REASONS, STATES } from '../model/states.js';
import type { Backend } from './backend.js';
import { type Write, withCaps } from './series-caps.js';
import { createSums, type Sums } from './sums.js';

interface MeterOptions {
  detail: 'full' | 'minimal';
  backend: Backend;
  labelNames: readonly string[];
}

export type Meter = Awaited<ReturnType<typeof createMeter>>;

/** No version, because some back ends make it a label, and an upgrade would then double every series for a while. */
export const SCOPE = { name: 'claude-vitals' };

/** Enough to see who needs attention, how runs end, what they cost, and whether anything is lost. */
const MINIMAL: readonly MetricKey[] = [
  'sessions',
  'attention',
  'flagged',
  'lastCompleted',
  'workloadStatus',
  'incident',
  'lastCleared',
  'runs',
  'runDuration',
  'versionRuns',
  'versionCost',
  'cost',
  'tokens',
  'refused',
  'dropped',
  'outboxDropped',
];
/** From a file read to a wait over lunch. */
const SHORT_BUCKETS_S = [0.1, 0.5, 1, 5, 15, 60, 300, 900, 1800, 3600];

/** Collects only on request, because the pusher and the scraper each have their own interval. */
class OnDemandReader extends MetricReader {
  protected override async onForceFlush(): Promise<void> {}
  protected override async onShutdown(): Promise<void> {}
}

/** `increase()` misses a series that starts at 1, so the series that alerts use start at 0. */
function startAtZero(record: Recorder): void {
  const zero = (metric: RecordedKey, attributes: Attributes) => record({ metric, value: 0, attributes });
  for (const state of STATES) for (const reason of REASONS[state]) zero('transitions', { state, reason });
  for (const queue of BACKEND_QUEUES) {
    zero('enqueued', { queue });
    zero('exported', { queue });
    for (const cause of ['full', 'refused', 'expired']) zero('outboxDropped', { queue, cause });
  }
}

export async function createMeter({ detail, backend, labelNames: given }: MeterOptions) {
  // Of label names that collide in Prometheus, keep the first. Otherwise two sessions' series could be the same.
  const labelNames = given.filter((name, index) => given.map(inPrometheus).indexOf(inPrometheus(name)) === index);
  const reader = new OnDemandReader();
  // A sidecar that is only scraped saves the memory of the whole SDK.
  const provider = backend.exportsAnything
    ? (await import('./sdk.js')).startSdk(backend, reader)
    : new MeterProvider({ readers: [reader] });
  const sdk = provider.getMeter(SCOPE.name);
  const writers = new Map<MetricKey, Write>();
  const keeps = (metric: MetricKey) => detail === 'full' || MINIMAL.includes(metric);
  const record: Recorder = ({ metric, value, attributes }) => writers.get(metric)?.(value, attributes);

  const sums: Sums[] = [];

  for (const metric of (Object.keys(CATALOGUE) as MetricKey[]).filter(keeps)) {
    const spec = CATALOGUE[metric];
    const { name, type, unit, description, attributes, labelled, buckets = SHORT_BUCKETS_S } = spec;
    const register = (write: Write) => writers.set(metric, withCaps(write, spec, labelNames, record));
    if (type === 'histogram') {
      const advice = { explicitBucketBoundaries: [...buckets] };
      const histogram = sdk.createHistogram(name, { unit, description, advice });
      register(histogram.record.bind(histogram));
    } else if (type === 'counter') {
      const counter = sdk.createCounter(name, { unit, description });
      const pending = createSums([...attributes, ...(labelled ? labelNames : [])], counter.add.bind(counter));
      sums.push(pending);
      register(pending.add);
    }
  }
  startAtZero(record);

  return {
    record,
    keeps,
    resource: async () => (await reader.collect()).resourceMetrics.resource,
    /** The counters and histograms since the process began. */
    async totals(): Promise<MetricData[]> {
      for (const { handOver } of sums) handOver();
      return (await reader.collect()).resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics);
    },
  };
}
