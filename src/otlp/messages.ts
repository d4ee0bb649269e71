// Decodes whole messages. Incoming requests go through outline.ts instead, a record at a time.

import type protobuf from 'protobufjs';
import { BadInput } from '../model/errors.js';
import { isObject, tryOr } from '../model/json.js';
import type { Encoding } from './encoding.js';

/** Drops a byte order mark, which Buffer's own decoding would keep. */
const UTF8 = new TextDecoder();

export function bufferOf(body: Uint8Array): Buffer {
  return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
}

/** A parser's own message may quote the input, so it is never passed on. */
export function undecodable(encoding: Encoding): BadInput {
  return new BadInput(`the body is not an OTLP message in ${encoding === 'json' ? 'JSON' : 'protobuf'}`);
}

export function parseMessage(type: protobuf.Type, encoding: Encoding, body: Uint8Array): Record<string, unknown> {
  const message = tryOr(() => (encoding === 'json' ? JSON.parse(UTF8.decode(body)) : type.decode(bufferOf(body))));
  if (!isObject(message)) throw undecodable(encoding);
  return message;
}
