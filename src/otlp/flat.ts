import type { AnyValue, Attributed, LogRecord } from './types.js';

export type Scalar = string | number | boolean;
export type Values<Key extends string> = { [K in Key]?: Scalar };

export interface FlatLog<Key extends string> {
  /** Without the prefix `claude_code.`. */
  name: string;
  /** Zero if the record has no time. */
  timeMs: number;
  values: Values<Key>;
}

const NAME_PREFIX = 'claude_code.';
export const SCOPE_PREFIX = 'com.anthropic.claude_code';

export function scalarOf(value: AnyValue | undefined): Scalar | undefined {
  const number = value?.intValue ?? value?.doubleValue;
  return number === undefined ? (value?.stringValue ?? value?.boolValue) : Number(number);
}

/** Of several attributes with one key, the last usable one counts. */
export function valueIn({ attributes }: Attributed, key: string): Scalar | undefined {
  return scalarOf(attributes?.findLast((each) => each.key === key && scalarOf(each.value) !== undefined)?.value);
}

export function millisecondsOf(nanoseconds: string | number | undefined): number {
  return Math.max(0, Math.round(Number(nanoseconds ?? 0) / 1e6));
}

export function eventNameOf(written: Scalar | undefined): string {
  if (typeof written !== 'string') return '';
  return written.startsWith(NAME_PREFIX) ? written.slice(NAME_PREFIX.length) : written;
}

export function flattenLog<Key extends string>(record: LogRecord, wanted: ReadonlySet<Key>): FlatLog<Key> {
  const values: Values<Key> = {};
  for (const { key, value } of record.attributes ?? []) {
    const scalar = wanted.has(key as Key) ? scalarOf(value) : undefined;
    if (scalar !== undefined) values[key as Key] = scalar;
  }
  return {
    name: eventNameOf(valueIn(record, 'event.name') ?? (record.eventName || record.body?.stringValue)),
    timeMs:
      millisecondsOf(record.timeUnixNano) ||
      Math.max(0, Date.parse(String(valueIn(record, 'event.timestamp')))) ||
      millisecondsOf(record.observedTimeUnixNano),
    values,
  };
}
