// OTLP's JSON form: ids are hex, and 64-bit integers are decimal strings. proto/otlp.proto has the other fields.

export interface AnyValue {
  stringValue?: string;
  boolValue?: boolean;
  intValue?: string;
  /** A string for NaN and the infinities. */
  doubleValue?: number | string;
  arrayValue?: { values?: AnyValue[] };
}

export interface KeyValue {
  key?: string;
  value?: AnyValue;
}

export interface Attributed {
  attributes?: KeyValue[];
}

export interface InstrumentationScope extends Attributed {
  name?: string;
  version?: string;
}

export interface LogRecord extends Attributed {
  timeUnixNano?: string;
  observedTimeUnixNano?: string;
  severityText?: string;
  eventName?: string;
  body?: AnyValue;
}

export interface Point extends Attributed {
  startTimeUnixNano?: string;
  timeUnixNano?: string;
  asDouble?: number | string;
  asInt?: string;
  flags?: number;
}

export const METRIC_KINDS = ['sum', 'gauge', 'histogram', 'exponentialHistogram'] as const;

export type Metric = { name?: string; description?: string; unit?: string } & {
  [Kind in (typeof METRIC_KINDS)[number]]?: { dataPoints?: Point[]; aggregationTemporality?: number };
};

interface OtlpSpan extends Attributed {
  traceId?: string;
  spanId?: string;
  name?: string;
  events?: (Attributed & { name?: string })[];
  links?: Attributed[];
  status?: { code?: number; message?: string };
}

export interface Items {
  logs: LogRecord;
  metrics: Metric;
  traces: OtlpSpan;
}
