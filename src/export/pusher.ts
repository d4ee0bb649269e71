import type { Resource } from '@opentelemetry/resources';
import type { MetricData, ResourceMetrics } from '@opentelemetry/sdk-metrics';
import type { SendExport } from './channel.js';
import { deltasSince } from './deltas.js';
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
