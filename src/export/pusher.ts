import type { Resource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  type DataPoint,
  type Histogram,
  type MetricData,
  type ResourceMetrics,
} from '@opentelemetry/sdk-metrics';
import type { SendExport } from './channel.js';
import { seriesKey } from './clearing.js';
import { isTransient } from './failure.js';
import type { GaugeProducer } from './gauges.js';
import { type Meter, SCOPE } from './meter.js';
import type { Round } from './pump.js';
import type { Resources } from './resources.js';

interface PusherParts {
  meter: Meter;
  gauges: GaugeProducer;
  send: SendExport<ResourceMetrics>;
  resources: Resources;
  deltas: boolean;
}

/** Our own metrics need no outbox, because each attempt collects again and includes what a failed one held. */
export function pushRound({ meter, gauges, send, resources, deltas }: PusherParts): Round {
  let acknowledged: MetricData[] = [];
  return async (cancel) => {
    const current = await gauges.collect();
    const totals = await meter.totals();
    const counted = deltas ? deltasSince(acknowledged, totals) : totals;
    const push = (resource: Resource, metrics: MetricData[]) =>
      send({ resource, scopeMetrics: [{ scope: SCOPE, metrics }] }, cancel);
    // An export has one resource. The counters go last, because deltas that were taken must not be sent again.
    const apart = resources.store !== resources.process && current.length > 0;
    const failure = apart
      ? ((await push(resources.store, current)) ?? (await push(resources.process, counted)))
      : await push(resources.process, [...current, ...counted]);
    if (failure) return isTransient(failure) ? failure : 'done';
    gauges.acknowledge();
    acknowledged = totals;
    return 'done';
  };
}

type Total = DataPoint<number | Histogram>;

function minus(now: Total['value'], before: Total['value']): Total['value'] {
  if (typeof now === 'number' || typeof before === 'number') return Number(now) - Number(before);
  const counts = now.buckets.counts.map((count, index) => count - (before.buckets.counts[index] ?? 0));
  const buckets = { ...now.buckets, counts };
  return { count: now.count - before.count, sum: (now.sum ?? 0) - (before.sum ?? 0), buckets };
}

/**
 * The deltas from the last totals that the backend acknowledged. The SDK's delta reader resets at each collection, and
 * so loses a failed export.
 */
export function deltasSince(acknowledged: MetricData[], totals: MetricData[]): MetricData[] {
  return totals.map((metric) => {
    const { name } = metric.descriptor;
    const earlier = (acknowledged.find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? []) as Total[];
    const before = new Map(earlier.map((point) => [seriesKey(point.attributes), point]));
    const dataPoints = (metric.dataPoints as Total[]).map((point) => {
      const old = before.get(seriesKey(point.attributes));
      return old ? { ...point, startTime: old.endTime, value: minus(point.value, old.value) } : point;
    });
    return { ...metric, aggregationTemporality: AggregationTemporality.DELTA, dataPoints } as MetricData;
  });
}
