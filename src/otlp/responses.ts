import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from './encoding.js';
import { LAYOUTS, messageType } from './schema.js';

const RESPONSE = messageType('Response');
const STATUS = messageType('RpcStatus');

export function encodeResponse(
  signal: OtlpSignal,
  encoding: Encoding,
  rejected: number,
  errorMessage?: string,
): Uint8Array {
  // The protocol wants partial success left out altogether when everything was taken.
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
