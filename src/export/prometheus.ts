import { setImmediate as nextTurn } from 'node:timers/promises';
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import { emptyResource } from '@opentelemetry/resources';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import { CATALOGUE, prometheusName } from '../model/catalogue.js';
import { SCOPE } from './meter.js';

/** Prometheus adds the unit to a pushed name, and the serialiser does not. One query must fit both. */
const NAMES = new Map<string, string>(Object.values(CATALOGUE).map((spec) => [spec.name, prometheusName(spec)]));

// No prefix, timestamps, resource labels, target_info or scope labels: the scraper says which target this is.
const serializer = new PrometheusSerializer(undefined, false, undefined, true, true);

export async function prometheusText(metrics: MetricData[]): Promise<string> {
  let text = '';
  for (const metric of metrics) {
    const descriptor = { ...metric.descriptor, name: NAMES.get(metric.descriptor.name) ?? '', unit: '' };
    // The longest metric takes a millisecond or two, so let hooks run between metrics.
    await nextTurn();
    const scopeMetrics = [{ scope: SCOPE, metrics: [{ ...metric, descriptor }] }];
    text += serializer.serialize({ resource: emptyResource(), scopeMetrics });
  }
  return text;
}
