// A request is first cut into its records, and each is then decoded alone. So one bad record spares the others,
// other services' records are never decoded, and memory holds one decoded record at a time.

import { BadInput } from '../model/errors.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Pace } from './pace.js';

export interface Range {
  start: number;
  end: number;
}

/** A record, or part of a long metric's points. `around` holds the bytes that make such a part a metric of its own. */
export interface Item extends Range {
  around?: [before: Uint8Array, after: Uint8Array];
}

export interface ResourceOutline {
  resource?: Range;
  /** Undefined stands for a record that is already known to be unusable. */
  scopes: { scope?: Range; items: (Item | undefined)[] }[];
}

/** Well over the 100,000 or so real records that fit in the largest body, and few enough to hold in memory. */
export const MAX_ENTRIES = 250_000;
/** A record is decoded without a pause. A real one has some hundred values, and this many take some 30 ms and 10 MB. */
export const MAX_VALUES = 50_000;
/** A metric has any number of points, so a longer one is read in parts of about this size. */
export const PART_BYTES = 32 * 1024;
/** Each part repeats its metric's name and description. */
export const MAX_AROUND_BYTES = 4096;

export class TooManyEntries extends BadInput {}

/** A request that is being cut into records. */
export interface Outlining {
  signal: OtlpSignal;
  body: Buffer;
  pace: Pace;
  /** Call it for each resource, scope, record and data point. It throws past the request's limit. */
  count(): void;
}

export function entryLimit(max: number): () => void {
  let entries = 0;
  return () => {
    if (++entries > max) {
      throw new TooManyEntries(`the request holds over ${max} records or data points; send smaller batches`);
    }
  };
}

export function oversizedHeader(maxBytes: number): BadInput {
  return new BadInput(`a resource or scope is over ${maxBytes / 2 ** 20} MiB or ${MAX_VALUES} values`);
}

export function bytesOf(body: Buffer, { start, end, around }: Item): Buffer {
  const bytes = body.subarray(start, end);
  return around ? Buffer.concat([around[0], bytes, around[1]]) : bytes;
}
