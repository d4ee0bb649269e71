import { poll } from '../../client/waiting.js';
import type { ExportingStatus } from '../../model/export-status.js';
import { OTLP_SIGNALS, type OtlpSignal } from '../../model/outbox.js';
import type { RelayStatus } from '../../model/relay.js';
import { ifPermitted, type Probe } from './probe.js';
import { error, type Finding, judged, type Result, skipped, warning } from './report.js';

function unacknowledged(signal: OtlpSignal, status: ExportingStatus): Finding {
  const { endpoint, failing, last_error } = status[signal];
  const message = `${endpoint} has not acknowledged the ${signal}${failing ? ` (${failing})` : ''}`;
  const fix = last_error
    ? `On the sidecar: ${last_error.advice}`
    : "See the sidecar's log, and that the backend is up.";
  return error('backend_silent', 'dashboard_stale', message, fix);
}

export async function tryBackend(probe: Probe, receipt: string): Promise<Result> {
  const { api, info, timeoutMs } = probe;
  if (!info.relay && !OTLP_SIGNALS.some((signal) => info.export[signal].configured)) {
    return skipped('none is configured, so only the page and /metrics show the verdicts');
  }
  const flushed = api.mayTry('outcome', info) ? (await ifPermitted(api.flush()))?.export : undefined;
  const readExport = async () => (await api.receipt(receipt))?.export;
  const spans = await poll(readExport, (state) => state !== 'queued', timeoutMs);
  const status = flushed ?? (await api.info()).export;

  const proofs: string[] = [];
  const findings: Finding[] = info.relay ? await tryGateway(probe, info.relay) : [];
  if (info.relay) proofs.push(`the canary, at the gateway ${info.relay.url}`);
  if (spans === 'acknowledged') proofs.push("the canary's spans");
  else if (status.traces.configured) findings.push(unacknowledged('traces', status));

  // No metric may show a canary, so the proof for these signals is the sidecar's latest export.
  for (const signal of ['metrics', 'logs'] as const) {
    const { configured, failing, last_acknowledged_at, last_error } = status[signal];
    if (failing || (configured && signal === 'metrics' && flushed && !last_acknowledged_at)) {
      findings.push(unacknowledged(signal, status));
    } else if (last_acknowledged_at) {
      proofs.push(`${signal} at ${last_acknowledged_at}`);
      if (last_error?.class === 'deltas_refused') {
        const message = `the backend refused delta sums at ${last_error.at}`;
        findings.push(warning('deltas_refused', message, last_error.advice));
      }
    }
  }
  if (proofs.length + findings.length === 0)
    return skipped('nothing is exported yet, and an export on demand needs VITALS_OUTCOME_TOKEN');
  return judged(`acknowledged ${proofs.join(', ')}`, findings);
}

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
  const message = `${url} left out some entries at ${last_error.at}`;
  const isOld = last_error.at === before.last_error?.at;
  return [isOld ? warning('gateway_refused', message, fix) : error('gateway_refused', 'coverage_gap', message, fix)];
}
