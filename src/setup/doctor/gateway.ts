import type { RelayStatus } from '../../model/relay.js';
import { type Probe, poll } from './probe.js';
import { error, type Finding, warning } from './report.js';

/** A relay's queue is sent in order, so once it is empty the gateway has answered for the canary. */
export async function tryGateway({ api, timeoutMs }: Probe, before: RelayStatus): Promise<Finding[]> {
  const read = async () => (await api.info()).relay ?? before;
  const { url, queued, failing, last_error } = await poll(read, (now) => now.queued === 0, timeoutMs);
  const fix = last_error ? `On the relay: ${last_error.advice}` : 'See that the gateway is up.';
  if (queued > 0) {
    const message = `${url} has not acknowledged the canary${failing ? ` (${failing})` : ''}; ${queued} entries are kept for it`;
    return [error('gateway_silent', 'dashboard_stale', message, fix)];
  }
  if (last_error?.class !== 'partly_refused') return [];
  const message = `${url} left out some events at ${last_error.at}`;
  const isOld = last_error.at === before.last_error?.at;
  return [isOld ? warning('gateway_refused', message, fix) : error('gateway_refused', 'coverage_gap', message, fix)];
}
