import type { MetricData } from '@opentelemetry/sdk-metrics';
import { CATALOGUE, type MetricSpec } from '../model/catalogue.js';
import type { Meter } from './meter.js';

const TOTALLED = new Set(Object.values<MetricSpec>(CATALOGUE).flatMap(({ name, totalled }) => (totalled ? name : [])));

/**
 * A query detects a restart only if the counter falls, and a nightly job's counter often returns at the same value. So
 * every process after a database's first adds a `boot` attribute, and counts in its own series.
 */
export function withBoot(meter: Meter, startedAt: number): Meter {
  const boot = new Date(startedAt).toISOString();
  function marked(metric: MetricData): MetricData {
    if (!TOTALLED.has(metric.descriptor.name)) return metric;
    const dataPoints = metric.dataPoints.map((point) => ({ ...point, attributes: { ...point.attributes, boot } }));
    return { ...metric, dataPoints } as MetricData;
  }
  return { ...meter, totals: async () => (await meter.totals()).map(marked) };
}
