import { tryOr } from '../model/json.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from './encoding.js';
import { parseMessage } from './messages.js';
import { LAYOUTS, messageType } from './schema.js';

const RESPONSE = messageType('Response');
const STATUS = messageType('RpcStatus');

export function encodeResponse(signal: OtlpSignal, encoding: Encoding, rejected: number, errorMessage?: string) {
  // The protocol requires partial success to be absent when everything was taken.
  if (rejected === 0) return Buffer.from(encoding === 'json' ? '{}' : '');
  if (encoding === 'protobuf') return RESPONSE.encode({ partialSuccess: { rejected, errorMessage } }).finish();
  return Buffer.from(
    JSON.stringify({ partialSuccess: { [LAYOUTS[signal].rejected]: String(rejected), errorMessage } }),
  );
}

export function encodeStatus(encoding: Encoding, grpcCode: number, message: string): Uint8Array {
  const status = { code: grpcCode, message };
  return encoding === 'json' ? Buffer.from(JSON.stringify(status)) : STATUS.encode(status).finish();
}

export function decodeResponse(signal: OtlpSignal, encoding: Encoding, body: Uint8Array) {
  // Several back ends acknowledge with no body, or with one that is not OTLP.
  const partial = Object(tryOr(() => parseMessage(RESPONSE, encoding, body).partialSuccess));
  const rejected = Number(partial[encoding === 'json' ? LAYOUTS[signal].rejected : 'rejected']);
  const message: string = typeof partial.errorMessage === 'string' ? partial.errorMessage : '';
  return { rejected: Math.max(rejected || 0, 0), message };
}

/** The wait that a gRPC status's RetryInfo asks for, if it has one that can be read. */
export function retryDelayMs(status: unknown): number | undefined {
  return tryOr(() => {
    const { details } = STATUS.decode(status as Buffer);
    const info = details.find(({ typeUrl }: { typeUrl: string }) => typeUrl.endsWith('google.rpc.RetryInfo'));
    const { seconds = 0, nanos = 0 } = messageType('RetryInfo').decode(info.value).retryDelay ?? {};
    return seconds * 1000 + nanos / 1e6;
  });
}
