import type { ExportingStatus } from '../../model/export-status.js';
import { OTLP_SIGNALS, type OtlpSignal } from '../../model/outbox.js';
import { tryGateway } from './gateway.js';
import { lacksToken, type Probe, poll } from './probe.js';
import { error, type Finding, judged, type Result, skipped, warning } from './report.js';

/** Undefined where the sidecar wants a token for it that this machine does not hold. */
async function flush({ api }: Probe): Promise<ExportingStatus | undefined> {
  try {
    return (await api.flush()).export;
  } catch (refusal) {
    if (lacksToken(refusal)) return undefined;
    throw refusal;
  }
}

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
  const flushed = await flush(probe);
  const spans = await poll(
    async () => (await api.receipt(receipt))?.export,
    (state) => state !== 'queued',
    timeoutMs,
  );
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
        findings.push(
          warning('deltas_refused', `the backend refused delta sums at ${last_error.at}`, last_error.advice),
        );
      }
    }
  }
  if (proofs.length + findings.length === 0)
    return skipped('nothing is exported yet, and an export on demand needs VITALS_OUTCOME_TOKEN');
  return judged(`acknowledged ${proofs.join(', ')}`, findings);
}
