import type protobuf from 'protobufjs';
import { tryOr } from '../model/json.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from './encoding.js';
import { jsonForm } from './json-form.js';
import { outlineJson } from './json-outline.js';
import { parseMessage } from './messages.js';
import { bytesOf, entryLimit, type Item, MAX_ENTRIES, type Range } from './outline.js';
import type { Pace } from './pace.js';
import { decodeAlone, outlineProtobuf } from './protobuf-outline.js';
import { LAYOUTS, RESOURCE, SCOPE } from './schema.js';
import type { Attributed, InstrumentationScope, Items } from './types.js';

/** Rejects with `TooManyEntries` before anything is decoded. */
export async function openRequest<S extends OtlpSignal>(
  signal: S,
  encoding: Encoding,
  body: Buffer,
  pace: Pace,
  maxEntries = MAX_ENTRIES,
) {
  const outline = encoding === 'json' ? outlineJson : outlineProtobuf;
  const header =
    <T extends object>(type: protobuf.Type) =>
    (range: Range | undefined): Partial<T> =>
      (range && jsonForm<T>(type, parseMessage(type, encoding, bytesOf(body, range)))) ?? {};
  return {
    resources: await outline({ signal, body, pace, count: entryLimit(maxEntries) }),
    readResource: header<Attributed>(RESOURCE),
    readScope: header<InstrumentationScope>(SCOPE),
    /** Decodes one record fully. Undefined if that record alone is unusable. */
    readItem(item: Item): Items[S] | undefined {
      const type = LAYOUTS[signal].item;
      if (encoding === 'protobuf') return decodeAlone(type, bytesOf(body, item));
      const message = parseMessage(type, 'json', bytesOf(body, item));
      return tryOr(() => jsonForm(type, message));
    },
  };
}
