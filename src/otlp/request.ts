import type protobuf from 'protobufjs';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from './encoding.js';
import { jsonForm } from './json-form.js';
import { outlineJson } from './json-outline.js';
import { parseMessage } from './messages.js';
import { bytesOf, entryLimit, type Item, MAX_ENTRIES, type Range, type ResourceOutline } from './outline.js';
import type { Pace } from './pace.js';
import { decodeAlone, outlineProtobuf } from './protobuf-outline.js';
import { LAYOUTS, RESOURCE, SCOPE } from './schema.js';
import type { Attributed, InstrumentationScope, Items } from './types.js';

export interface OpenRequest<S extends OtlpSignal> {
  resources: ResourceOutline[];
  readResource(range: Range | undefined): Attributed;
  readScope(range: Range | undefined): InstrumentationScope;
  /** Decodes one record fully. Undefined if that record alone is unusable. */
  readItem(item: Item): Items[S] | undefined;
}

/** Rejects with `TooManyEntries` before anything is decoded. */
export async function openRequest<S extends OtlpSignal>(
  signal: S,
  encoding: Encoding,
  body: Buffer,
  pace: Pace,
  maxEntries = MAX_ENTRIES,
): Promise<OpenRequest<S>> {
  const outline = encoding === 'json' ? outlineJson : outlineProtobuf;
  const header = (type: protobuf.Type) => (range: Range | undefined) =>
    (range && jsonForm(type, parseMessage(type, encoding, bytesOf(body, range)))) ?? {};
  return {
    resources: await outline(signal, body, pace, entryLimit(maxEntries)),
    readResource: header(RESOURCE),
    readScope: header(SCOPE),
    readItem(item) {
      const type = LAYOUTS[signal].item;
      if (encoding === 'protobuf') return decodeAlone(type, bytesOf(body, item));
      const message = parseMessage(type, 'json', bytesOf(body, item));
      try {
        return jsonForm(type, message);
      } catch {
        return undefined;
      }
    },
  };
}
