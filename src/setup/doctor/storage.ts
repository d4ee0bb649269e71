import type { ReceiptView } from '../../model/view.js';
import type { Probe } from './probe.js';
import { error, failed, judged, type Result } from './report.js';

/** Behind a load balancer, one read could chance on the only replica that has it. */
const READS = 5;

export async function tryStorage({ api, canary }: Probe): Promise<{ result: Result; stored?: ReceiptView }> {
  await api.hook(canary.prompt);
  const { receipt } = await api.hook(canary.stop);
  let stored: ReceiptView | undefined;
  for (let read = 0; read < READS; read++) {
    stored = receipt ? await api.receipt(receipt) : undefined;
    if (stored) continue;
    const message = receipt
      ? 'the canary was accepted, but its receipt cannot be read back'
      : 'the canary was accepted without a receipt';
    const fix = 'Replicas must share one VITALS_DATABASE_URL, and a proxy must pass on the Vitals-Receipt header.';
    return { result: failed(error('receipt_unread', 'persistence_unverified', message, fix)) };
  }
  return { result: judged('the receipt was read back'), stored };
}
