import type { MetricData } from '@opentelemetry/sdk-metrics';
import { CATALOGUE, type MetricSpec } from '../model/catalogue.js';
import type { Meter } from './meter.js';

const TOTALLED = new Set(Object.values<MetricSpec>(CATALOGUE).flatMap(({ name, totalled }) => (totalled ? name : [])));

/**
 * A query sees a restart only if the counter falls, and a nightly job's often comes back at the same value or higher.
 * So a process that is not its database's first counts in series of its own, and no total has to guess.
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
