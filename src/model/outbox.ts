export const OTLP_SIGNALS = ['logs', 'metrics', 'traces'] as const;
export type OtlpSignal = (typeof OTLP_SIGNALS)[number];

export type Attributes = Record<string, string | number | boolean>;

/** A finished span as plain data. Its ids follow from the evidence, so every attempt to send it is the same span. */
export interface Span {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  kind: 'internal' | 'client';
  startedAt: number;
  endedAt: number;
  failed?: boolean;
  attributes: Attributes;
  /** It happens at the span's start. */
  event?: { name: string; attributes: Attributes };
  link?: { traceId: string; spanId: string };
}

export interface SpanItem {
  queue: 'spans';
  session: string;
  span: Span;
}

/** Claude Code's own telemetry after the allowlist. */
export interface ForwardItem {
  queue: OtlpSignal;
  /** Equal for a repeated request, which is then queued once. Out of the outbox, equal only for the same item. */
  key: string;
  /** An export request in OTLP's JSON encoding. */
  json: string;
}

/** A relay's entry for its gateway. */
export interface RelayItem extends Omit<ForwardItem, 'queue'> {
  queue: 'relay';
}

export type BackendItem = SpanItem | ForwardItem;
export type OutboxItem = BackendItem | RelayItem;

/** Our own spans queue apart from forwarded telemetry, so that a flood of the latter never delays a verdict. */
export const BACKEND_QUEUES = ['spans', ...OTLP_SIGNALS] as const;
export const QUEUES = [...BACKEND_QUEUES, 'relay'] as const;
export type Queue = (typeof QUEUES)[number];
