// Decodes whole messages. Incoming requests go through outline.ts instead, a record at a time.

import type protobuf from 'protobufjs';
import { BadInput } from '../model/errors.js';
import { isObject } from '../model/json.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from './encoding.js';
import { LAYOUTS, messageType } from './schema.js';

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
  try {
    const message: unknown = encoding === 'json' ? JSON.parse(UTF8.decode(body)) : type.decode(bufferOf(body));
    if (isObject(message)) return message;
  } catch {}
  throw undecodable(encoding);
}

export function decodeResponse(
  signal: OtlpSignal,
  encoding: Encoding,
  body: Uint8Array,
): { rejected: number; message: string } {
  let partial: unknown;
  try {
    partial = parseMessage(messageType('Response'), encoding, body).partialSuccess;
  } catch {
    // Several back ends acknowledge with no body, or with one that is not OTLP's.
  }
  if (!isObject(partial)) return { rejected: 0, message: '' };
  const rejected = Number(partial[encoding === 'json' ? LAYOUTS[signal].rejected : 'rejected']);
  return {
    rejected: Math.max(rejected || 0, 0),
    message: typeof partial.errorMessage === 'string' ? partial.errorMessage : '',
  };
}

/** The wait that a gRPC status's RetryInfo asks for, if it has one that can be read. */
export function retryDelayMs(status: unknown): number | undefined {
  try {
    const { details } = messageType('RpcStatus').decode(status as Buffer);
    const info = details.find(({ typeUrl }: { typeUrl: string }) => typeUrl.endsWith('google.rpc.RetryInfo'));
    const { seconds = 0, nanos = 0 } = messageType('RetryInfo').decode(info.value).retryDelay ?? {};
    return seconds * 1000 + nanos / 1e6;
  } catch {
    return undefined;
  }
}
