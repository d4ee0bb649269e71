import type { SessionId } from './events.js';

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
  session: SessionId;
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

export type OutboxItem = SpanItem | ForwardItem;

/** Our own spans queue apart from forwarded telemetry, so that a flood of the latter never delays a verdict. */
export const QUEUES = ['spans', ...OTLP_SIGNALS] as const;
export type Queue = (typeof QUEUES)[number];
