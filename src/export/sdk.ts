import { type MeterProvider, metrics } from '@opentelemetry/api';
import { resourceFromAttributes } from '@opentelemetry/resources';
import type { MetricReader } from '@opentelemetry/sdk-metrics';
import { NodeSDK } from '@opentelemetry/sdk-node';
import type { Backend } from './backend.js';
import { withEnv } from './variables.js';

/** The API keeps its global providers under this symbol, in every version. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

/** Spans and forwarded logs come from the outbox, so the SDK gets no pipeline for them. */
export function startSdk({ sdkEnv, resourceAttributes }: Backend, reader: MetricReader): MeterProvider {
  // The SDK's default detectors would export the command line, the user's name and the host's.
  const detectors = sdkEnv.OTEL_NODE_RESOURCE_DETECTORS?.trim() || 'none';
  return withEnv({ ...sdkEnv, OTEL_NODE_RESOURCE_DETECTORS: detectors, OTEL_LOGS_EXPORTER: 'none' }, () => {
    const sdk = new NodeSDK({
      resource: resourceFromAttributes(resourceAttributes),
      serviceName: resourceAttributes['service.name'],
      metricReaders: [reader],
      spanProcessors: [],
    });
    // The SDK exposes its provider only as a global, and the globals belong to the program that embeds us.
    const theirs: unknown = Reflect.get(globalThis, REGISTRY);
    Reflect.deleteProperty(globalThis, REGISTRY);
    try {
      sdk.start();
      return metrics.getMeterProvider();
    } finally {
      Reflect.set(globalThis, REGISTRY, theirs);
    }
  });
}
