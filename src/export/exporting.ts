import type { ExportingStatus } from '../model/export-status.js';
import { BACKEND_QUEUES, type OtlpSignal } from '../model/outbox.js';
import { withBoot } from './boot.js';
import { createGauges } from './gauges.js';
import { type Pump, startPump } from './pump.js';
import type { SendingParts } from './sending.js';

export const PROMETHEUS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

const EXPIRE_EVERY_MS = 2000;

export type Exporting = Awaited<ReturnType<typeof startExporting>>;

/** A queue with no exporter is kept as it would be for a failing backend, so that a lost setting loses no item. */
function expireStranded({ backend, store, log, maxOutboxAgeMs }: SendingParts): Pump {
  const queues = BACKEND_QUEUES.filter(
    (queue) => !backend.takes(queue === 'spans' ? 'traces' : queue === 'records' ? 'logs' : queue),
  );
  async function round(): Promise<'done'> {
    for (const queue of queues) {
      const items = await store.outbox.expire(queue, maxOutboxAgeMs);
      if (items > 0) log.warn({ queue, items }, 'dropped queued items, because their signal has no exporter');
    }
    for (const queue of store.outbox.queuesOf('notify-')) await store.outbox.expire(queue, maxOutboxAgeMs);
    return 'done';
  }
  return startPump(round, EXPIRE_EVERY_MS, log);
}

export async function startExporting(options: SendingParts & { maxAttentionSeries: number }) {
  const { backend, store, maxAttentionSeries } = options;
  const meter = store.isNew ? options.meter : withBoot(options.meter, Date.now());
  const newProducer = createGauges(store, meter, maxAttentionSeries);
  const scraped = newProducer();
  const sending = backend.exportsAnything
    ? await (await import('./sending.js')).startSending({ ...options, meter }, newProducer)
    : undefined;
  const stranded = expireStranded(options);
  const statusOf = (signal: OtlpSignal) => ({ configured: false, ...sending?.statuses[signal] });

  return {
    async prometheus() {
      const { prometheusText } = await import('./prometheus.js');
      const gauges = await scraped.collect();
      scraped.acknowledge();
      return prometheusText([...gauges, ...(await meter.totals())]);
    },
    status: (): ExportingStatus => ({
      logs: statusOf('logs'),
      metrics: { ...statusOf('metrics'), temporality: backend.deltas ? 'delta' : 'cumulative' },
      traces: statusOf('traces'),
    }),
    pushMetrics: () => sending?.pushMetrics(),
    /** Pushes the metrics and drains the outbox now. It resolves within the deadline, whatever the backend does. */
    flush: async (deadlineMs: number) => sending?.flush(deadlineMs),
    /** Like `flush`, but it retries until the deadline. What is left stays in the outbox. */
    async stop(deadlineMs: number) {
      void stranded.stop(AbortSignal.abort());
      await sending?.stop(deadlineMs);
    },
  };
}
