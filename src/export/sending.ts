import { ConsoleMetricExporter, type ResourceMetrics } from '@opentelemetry/sdk-metrics';
import { forwardedRequest } from '../forward/request.js';
import type { SignalStatus } from '../model/export-status.js';
import type { Logger } from '../model/logger.js';
import type { BackendItem, ForwardItem, RecordItem, SpanItem } from '../model/outbox.js';
import type { Store } from '../store/open.js';
import type { Backend } from './backend.js';
import { createChannel, type SendExport } from './channel.js';
import { DRAIN_INTERVAL_MS, drainRound } from './drainer.js';
import type { GaugeProducer } from './gauges.js';
import type { Meter } from './meter.js';
import { type Pump, startPump, within } from './pump.js';
import { pushRound } from './pusher.js';
import { readableRecord } from './readable-record.js';
import { readableSpan } from './readable-span.js';
import { resourcesOf } from './resources.js';

export interface SendingParts {
  meter: Meter;
  backend: Backend;
  store: Store;
  log: Logger;
  /** Other replicas use the same database. */
  shared?: boolean;
  /** How long an item may wait for a backend that fails. */
  maxOutboxAgeMs: number;
}

/** One pump for each queue and each consumer of the metrics, so that none waits for another. */
export async function startSending(parts: SendingParts, newProducer: () => GaugeProducer) {
  const { meter, backend, store, log, shared = false, maxOutboxAgeMs: maxAgeMs } = parts;
  const resources = await resourcesOf(await meter.resource(), store.instanceId, shared);
  const statuses: Record<string, SignalStatus> = {};
  const closed = new AbortController();
  const drainers: Pump[] = [];
  const pushers: Pump[] = [];

  function drain<Item extends BackendItem>(queue: Item['queue'], send: SendExport<Item[]>): void {
    const round = drainRound({ store, queue, send: send as SendExport<BackendItem[]>, record: meter.record, maxAgeMs });
    drainers.push(startPump(round, DRAIN_INTERVAL_MS, log));
  }

  async function push(send: SendExport<ResourceMetrics>): Promise<void> {
    const gauges = newProducer();
    // The previous process may have left these series at 1, so they need a 0 if they clear before the first push.
    await gauges.collect();
    const round = pushRound({ meter, gauges, send, resources, deltas: backend.deltas });
    pushers.push(startPump(round, backend.intervalMs, log));
  }

  for (const destination of Object.values(backend.destinations).filter((one) => one !== undefined)) {
    const { signal, protocol, encoding } = destination;
    const { exporters } = await (protocol === 'grpc' ? import('./grpc-exporters.js') : import('./http-exporters.js'));
    const { status, sender, optionalSender } = createChannel(destination, meter.record, log, closed.signal);
    statuses[signal] = status;
    const forwarded = (items: ForwardItem[]) => forwardedRequest(items, encoding);
    const spans = (items: SpanItem[]) => items.map(({ span }) => readableSpan(span, resources.process));
    drain(signal, sender(exporters.bytes, forwarded));
    if (signal === 'traces') drain('spans', sender(exporters.spans, spans));
    const records = (items: RecordItem[]) => items.map(({ record }) => readableRecord(record, resources.process));
    if (signal === 'logs') drain('records', optionalSender(exporters.records, records));
    if (signal === 'metrics') await push(sender(exporters.metrics, (metrics) => metrics));
  }
  if (backend.console) await push(async (metrics) => void new ConsoleMetricExporter().export(metrics, () => {}));
  const pumps = [...drainers, ...pushers];

  return {
    statuses,
    pushMetrics() {
      for (const pusher of pushers) void pusher.flush();
    },
    flush: (deadlineMs: number) => within(deadlineMs, () => pumps.map((pump) => pump.flush())),
    async stop(deadlineMs: number) {
      // A Job's alert depends on the last push, which must not wait behind an outdated one.
      for (const pusher of pushers) pusher.cancelRound();
      await within(deadlineMs, (deadline) => pumps.map((pump) => pump.stop(deadline)));
      closed.abort();
    },
  };
}
