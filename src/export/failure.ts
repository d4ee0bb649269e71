import type { FailureClass } from '../model/export-status.js';
import { retryDelayMs } from '../otlp/responses.js';

export const ADVICE: Record<FailureClass, string> = {
  unreachable: 'the backend cannot be reached: check the endpoint, its protocol and its certificate',
  timeout: 'the backend did not answer within OTEL_EXPORTER_OTLP_TIMEOUT',
  unavailable: 'the backend is unavailable for now',
  throttled: 'the backend asks for less traffic',
  unauthorized: 'the backend refuses the credentials: check OTEL_EXPORTER_OTLP_HEADERS',
  wrong_endpoint:
    'the endpoint does not take this signal in this protocol: mend it, or set OTEL_<SIGNAL>_EXPORTER=none',
  server_error: 'the backend failed on the request',
  too_large: 'the request is larger than the backend allows',
  refused:
    'the backend refuses the data: check that the endpoint takes this signal in this protocol, or set OTEL_<SIGNAL>_EXPORTER=none',
  deltas_refused:
    'the backend refuses delta sums: give their sender OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=cumulative',
  unreadable: 'an item in the outbox is damaged, and is dropped',
  unwanted: 'the backend takes no logs',
  partly_refused: 'the backend took the request, but refused some of its records',
};

/** It holds none of the backend's own text, which may repeat a credential. */
export interface Failure {
  class: FailureClass;
  /** An HTTP status, a gRPC status or a system error's code. */
  code?: string;
  retryAfterMs?: number;
}

export type Outcome = Failure | { reply?: Uint8Array };

/** Whether the same request may succeed soon, without anybody fixing anything. */
export function isTransient(failure: Failure): boolean {
  return ['unreachable', 'timeout', 'unavailable', 'throttled', 'server_error'].includes(failure.class);
}

/** The same request would fail again. */
export function isRefusal(failure: Failure): boolean {
  return ['refused', 'deltas_refused', 'too_large', 'unreadable'].includes(failure.class);
}

/** The backend was reached, and then stayed silent or hung up. Some proxies do that for a body that is too large. */
export function isUnanswered({ class: kind, code }: Failure): boolean {
  return kind === 'timeout' || code === 'ECONNRESET' || code === 'EPIPE';
}

/** A proxy's 504 can mean a slow batch, and a 429 a batch that is larger than the backend's burst. */
export function mayDependOnBatch(failure: Failure): boolean {
  return isUnanswered(failure) || !['unreachable', 'unauthorized', 'wrong_endpoint'].includes(failure.class);
}

/** Prometheus and Mimir say "invalid temporality and type combination". */
export function namesTemporality(backendMessage: string): boolean {
  return /temporality/i.test(backendMessage);
}

/** HTTP and gRPC statuses. The first match applies, and any other status is a refusal. */
const STATUSES: [FailureClass, RegExp][] = [
  ['unauthorized', /40[1237]|UNAUTHENTICATED|PERMISSION_DENIED/],
  // A redirect is never followed, since that would hand the credentials to another host.
  ['wrong_endpoint', /3\d\d|40[45]|41[15]|UNIMPLEMENTED|NOT_FOUND/],
  ['timeout', /408|CANCELLED|DEADLINE_EXCEEDED/],
  ['too_large', /413/],
  ['throttled', /429/],
  ['server_error', /500|UNKNOWN|INTERNAL/],
  ['unavailable', /5\d\d|ABORTED|OUT_OF_RANGE|UNAVAILABLE|DATA_LOSS/],
];

export function failureOfStatus(code: string, words: string, retryAfterMs?: number): Failure {
  let [kind = 'refused'] = STATUSES.find(([, statuses]) => statuses.test(code)) ?? [];
  if (code === 'RESOURCE_EXHAUSTED') {
    // All gRPC libraries word a size limit alike. A server that can recover from another limit sends a retry delay.
    if (/larger than|too large/i.test(words)) kind = 'too_large';
    else if (retryAfterMs !== undefined) kind = 'throttled';
  }
  if ((kind === 'refused' || kind === 'server_error') && namesTemporality(words)) kind = 'deltas_refused';
  return { class: kind, code, retryAfterMs };
}

export function retryAfterMs(header: string | null | undefined): number | undefined {
  const waitMs = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - Date.now();
  return waitMs > 0 ? waitMs : undefined;
}

type ExporterError = Error & { code?: string | number; data?: string; metadata?: { get(key: string): unknown[] } };

export function failureOf({ code, message, data = '', metadata }: ExporterError): Failure {
  if (typeof code !== 'number') return { class: 'unreachable', code };
  if (!metadata) return failureOfStatus(String(code), data);
  // gRPC's message begins with the status's number and name.
  const name = /^\d+ ([A-Z_]+):/.exec(message)?.[1] ?? 'UNKNOWN';
  return failureOfStatus(name, message, retryDelayMs(metadata.get('grpc-status-details-bin')[0]));
}
