// The boundaries inside the sidecar, each tried with the canary: storage, the live stream and an outcome.

import { poll } from '../../client/waiting.js';
import type { StreamEvent } from '../../model/api.js';
import type { ReceiptView } from '../../model/view.js';
import { ifPermitted, lacksToken, type Probe } from './probe.js';
import { error, failed, judged, type Result, skipped } from './report.js';

/** Behind a load balancer, a single read could hit the only replica that has the receipt. */
const READS = 5;

export async function tryStorage({ api, canary }: Probe): Promise<{ result: Result; stored?: ReceiptView }> {
  await api.hook(canary.prompt);
  const { receipt } = await api.hook(canary.stop);
  let stored: ReceiptView | undefined;
  for (let read = 0; read < READS; read++) {
    stored = receipt ? await api.receipt(receipt) : undefined;
    if (stored) continue;
    const message = `the canary was accepted${receipt ? ', but its receipt cannot be read back' : ' without a receipt'}`;
    const fix = 'Replicas must share one VITALS_DATABASE_URL, and a proxy must pass on the Vitals-Receipt header.';
    return { result: failed(error('receipt_unread', 'persistence_unverified', message, fix)) };
  }
  return { result: judged('the receipt was read back'), stored };
}

export async function tryOutcome({ api, info, canary }: Probe): Promise<Result> {
  const accepted =
    api.mayTry('outcome', info) &&
    (await ifPermitted(api.reportOutcome({ session_id: canary.id, check: 'canary', exit_code: 0 })));
  if (!accepted) return skipped('needs VITALS_OUTCOME_TOKEN');
  const state = (await api.lookup(canary.id))?.state;
  if (state === 'complete') return judged('a passing check made the canary complete');
  const message = `a passing check was accepted, but the canary is ${state ?? 'gone'}`;
  const fix = 'See that /v1/outcomes reaches the same store as the hooks.';
  return failed(error('outcome_lost', 'false_complete', message, fix));
}

/** Connects before the canary is sent, as an open page would be. */
export async function watchStream({ api, info, timeoutMs }: Probe) {
  const mayRead = api.mayTry('read', info);
  const connection = new AbortController();
  const canaries = new Set<string>();
  let fault: unknown;

  async function read(events: AsyncIterable<StreamEvent>): Promise<void> {
    for await (const { event, data } of events) if (event === 'session' && data.canary) canaries.add(data.id);
  }
  const timer = setTimeout(() => connection.abort(), timeoutMs);
  try {
    // A broken stream shows as a canary that never arrives.
    if (mayRead) read(await api.stream(connection.signal)).catch(() => {});
  } catch (refusal) {
    fault = refusal;
  }
  clearTimeout(timer);

  return {
    close: () => connection.abort(),
    async sees(id: string): Promise<Result> {
      if (!mayRead || lacksToken(fault)) return skipped('needs VITALS_READ_TOKEN');
      if (!fault && (await poll(async () => canaries.has(id), Boolean, timeoutMs)))
        return judged('the live stream showed the canary');
      const message = fault
        ? 'the live stream does not open'
        : 'the canary is stored, but the live stream did not show it';
      const fix = 'A proxy must pass /v1/stream on without buffering it.';
      return failed(error('stream_silent', 'dashboard_stale', message, fix));
    },
  };
}
