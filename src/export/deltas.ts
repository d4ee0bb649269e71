import { AggregationTemporality, type DataPoint, type Histogram, type MetricData } from '@opentelemetry/sdk-metrics';
import { seriesKey } from './clearing.js';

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
