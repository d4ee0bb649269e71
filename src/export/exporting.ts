import type { ExportingStatus } from '../model/export-status.js';
import { BACKEND_QUEUES, type OtlpSignal } from '../model/outbox.js';
import { withBoot } from './boot.js';
import { createGauges } from './gauges.js';
import { type Pump, startPump } from './pump.js';
import type { SendingParts } from './sending.js';

export const PROMETHEUS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

/** Long enough for a replica that still has the exporter to send it, as during a rollout. */
const MAX_AGE_WITHOUT_EXPORTER_MS = 10_000;

export interface Exporting {
  prometheus(): Promise<string>;
  status(): ExportingStatus;
  /** Pushes the metrics and drains the outbox now. It resolves within the deadline, whatever the backend does. */
  flush(deadlineMs: number): Promise<void>;
  /** The same, retrying until the deadline. What is left stays in the outbox. */
  stop(deadlineMs: number): Promise<void>;
}

/** What earlier settings left in a queue that now has no exporter would read as a backlog for ever. */
function dropStranded({ backend, store, log, maxOutboxAgeMs }: SendingParts): Pump {
  const queues = BACKEND_QUEUES.filter((queue) => !backend.takes(queue === 'spans' ? 'traces' : queue));
  async function round(): Promise<'done'> {
    for (const queue of queues) {
      const items = await store.expire(queue, MAX_AGE_WITHOUT_EXPORTER_MS);
      if (items > 0) log.warn({ queue, items }, 'dropped queued items, because their signal has no exporter');
    }
    // A relay's entries keep their time, so that a start without VITALS_RELAY_URL loses none.
    await store.expire('relay', maxOutboxAgeMs);
    return 'done';
  }
  return startPump(round, MAX_AGE_WITHOUT_EXPORTER_MS / 5, log);
}

export async function startExporting(options: SendingParts & { maxAttentionSeries: number }): Promise<Exporting> {
  const { backend, store, maxAttentionSeries } = options;
  const meter = store.isNew ? options.meter : withBoot(options.meter, Date.now());
  const newProducer = createGauges(store, meter, maxAttentionSeries);
  const scraped = newProducer();
  const sending = backend.exportsAnything
    ? await (await import('./sending.js')).startSending({ ...options, meter }, newProducer)
    : undefined;
  const stranded = dropStranded(options);
  const statusOf = (signal: OtlpSignal) => ({ configured: false, ...sending?.statuses[signal] });

  return {
    async prometheus() {
      const { prometheusText } = await import('./prometheus.js');
      const gauges = await scraped.collect();
      scraped.acknowledge();
      return prometheusText([...gauges, ...(await meter.totals())]);
    },
    status: () => ({
      logs: statusOf('logs'),
      metrics: { ...statusOf('metrics'), temporality: backend.deltas ? 'delta' : 'cumulative' },
      traces: statusOf('traces'),
    }),
    flush: async (deadlineMs) => sending?.flush(deadlineMs),
    async stop(deadlineMs) {
      void stranded.stop(AbortSignal.abort());
      await sending?.stop(deadlineMs);
    },
  };
}
