export const OTLP_SIGNALS = ['logs', 'metrics', 'traces'] as const;
export type OtlpSignal = (typeof OTLP_SIGNALS)[number];

export type Attributes = Record<string, string | number | boolean>;

/** A finished span as plain data. Its ids derive from the evidence, so every retry sends the same span. */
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
  /** The event's time is the span's start. */
  event?: { name: string; attributes: Attributes };
  link?: { traceId: string; spanId: string };
}

/** The turn or the subagent that a span belongs to. */
export interface SpanParent {
  turn?: { number: number; prompt?: string };
  subagent?: { id: string; startedAt: number; turn?: SpanParent['turn'] };
}

/** `key` is unique within the span's trace. */
export interface SpanContent extends Omit<Span, 'traceId' | 'spanId' | 'parentSpanId' | 'endedAt' | 'kind'> {
  key: string;
  durationMs: number;
  kind?: Span['kind'];
}

export type UnplacedSpan = [SpanParent, SpanContent];

export interface SpanItem {
  queue: 'spans';
  session: string;
  span: Span;
}

/** One of our own events, as a log record. */
export interface HealthRecord {
  at: number;
  name: string;
  severity: 'INFO' | 'WARN' | 'ERROR';
  /** One line for a person. */
  body: string;
  attributes: Attributes;
  traceId?: string;
  spanId?: string;
}

export interface RecordItem {
  queue: 'records';
  record: HealthRecord;
}

/** Claude Code's own telemetry after the allowlist. */
export interface ForwardItem {
  queue: OtlpSignal;
  /** A repeated request has the same key, and is queued once. An item read from the outbox has a unique key. */
  key: string;
  /** An export request in OTLP's JSON encoding. */
  json: string;
}

/** An entry for a relay's gateway, or a notification. */
export interface JsonItem extends Omit<ForwardItem, 'queue'> {
  queue: 'relay' | HeldQueue | NotifyQueue;
  /** For an entry: the stay or the job whose state it has. */
  subject?: string;
  queuedAt?: number;
}

export type BackendItem = SpanItem | RecordItem | ForwardItem;
export type OutboxItem = BackendItem | JsonItem;

/** Our spans and records have their own queues, so that a flood of forwarded telemetry never delays a verdict. */
export const BACKEND_QUEUES = ['spans', ...OTLP_SIGNALS, 'records'] as const;
export const QUEUES = [...BACKEND_QUEUES, 'relay'] as const;
export type FixedQueue = (typeof QUEUES)[number];
/** Each target of notifications has a queue, so that one that is down delays no other. */
export type NotifyQueue = `notify-${string}`;
/** A full queue drops an entry whose JSON begins like this only after all others. */
export const PRECIOUS = '{"isPrecious":true';

/** A relay's backlog for a gateway that it no longer points at. */
export type HeldQueue = `held-${string}`;

export type Queue = FixedQueue | HeldQueue | NotifyQueue;

export const isNotifyQueue = (queue: string): queue is NotifyQueue => queue.startsWith('notify-');
