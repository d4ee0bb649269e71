import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { type Encoding, MEDIA_TYPES } from '../otlp/encoding.js';
import { type Lease, MIB, SMALL_BYTES } from './budget.js';
import { Refusal } from './refusal.js';

/** Each chunk is a trip to the thread pool, and zlib's default of 16 KiB makes four times as many. */
const GUNZIP_CHUNK_BYTES = 64 * 1024;
/** That chunk, and zlib's own window and state. */
const GUNZIP_BYTES = 2 * GUNZIP_CHUNK_BYTES;

export interface Payload {
  stream: Readable;
  encoding: Encoding;
  gzip: boolean;
  /** The announced size on the wire. */
  bytes?: number;
}

export function encodingOf(contentType = ''): Encoding | undefined {
  const type = contentType.split(';', 1)[0]?.trim().toLowerCase();
  return type === MEDIA_TYPES.json ? 'json' : type === MEDIA_TYPES.protobuf ? 'protobuf' : undefined;
}

export function isGzip(compression = 'identity'): boolean {
  const name = compression.toLowerCase();
  if (name !== 'gzip' && name !== 'identity') throw new Refusal('unsupported_type', 'the only compression is gzip');
  return name === 'gzip';
}

export function payloadOf(stream: Readable, headers: IncomingHttpHeaders, encodings: readonly Encoding[]): Payload {
  const encoding = encodingOf(headers['content-type']);
  if (!encoding || !encodings.includes(encoding)) {
    const types = encodings.map((accepted) => MEDIA_TYPES[accepted]).join(' or ');
    throw new Refusal('unsupported_type', `Content-Type must be ${types}`);
  }
  const bytes = Number(headers['content-length']) || undefined;
  return { stream, encoding, gzip: isGzip(headers['content-encoding']), bytes };
}

/**
 * Stops at the first byte past a limit, and discards the rest so that the sender can read the refusal. The body is
 * valid only until the lease is released.
 */
export function readBody({ stream, gzip, bytes }: Payload, maxBytes: number, lease: Lease): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const tooLarge = () => {
      const limit = maxBytes >= MIB ? `${maxBytes / MIB} MiB` : `${maxBytes / 1024} KiB`;
      return new Refusal('too_large', `the body is over this route's limit of ${limit}, which also holds after gunzip`);
    };
    if (bytes !== undefined && bytes > maxBytes) throw tooLarge();
    lease.check(bytes ?? 0);
    lease.hold(0, gzip ? GUNZIP_BYTES : 0);

    const gunzip = gzip ? stream.pipe(createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES })) : undefined;
    const source: Readable = gunzip ?? stream;
    const expected = gzip ? maxBytes : (bytes ?? maxBytes);
    let body: Buffer | undefined;
    let large: ArrayBuffer | undefined;
    let length = 0;

    // One buffer, because a list of one-byte chunks would weigh a hundred times its content. A small buffer doubles. A
    // large one grows in place and is freed with its lease, so that no copy waits for the garbage collector.
    function grow(needed: number): Buffer {
      const wanted = needed > SMALL_BYTES ? needed + SMALL_BYTES : Math.min(2 * needed, SMALL_BYTES);
      const capacity = Math.max(needed, Math.min(wanted, expected));
      lease.hold(capacity);
      if (large) {
        large.resize(capacity);
        return Buffer.from(large, 0, capacity);
      }
      if (needed > SMALL_BYTES) {
        large = new ArrayBuffer(capacity, { maxByteLength: maxBytes });
        lease.onRelease(() => large?.resize(0));
      }
      const larger = large ? Buffer.from(large, 0, capacity) : Buffer.allocUnsafe(capacity);
      body?.copy(larger, 0, 0, length);
      return larger;
    }

    function append(chunk: Buffer): void {
      const needed = length + chunk.length;
      if (needed > maxBytes) throw tooLarge();
      if (!body || needed > body.length) body = grow(needed);
      chunk.copy(body, length);
      length = needed;
    }

    function fail(error: unknown): void {
      body = undefined;
      source.off('data', onData);
      gunzip?.destroy();
      stream.unpipe().resume();
      reject(error);
    }

    function onData(chunk: Buffer): void {
      try {
        append(chunk);
      } catch (error) {
        fail(error);
      }
    }

    source.on('data', onData).on('end', () => {
      // Over gRPC nothing else checks a message against its prefix, and a truncated batch may still decode.
      if (bytes !== undefined && bytes !== (gunzip?.bytesWritten ?? length)) {
        return fail(new Refusal('bad_input', 'the body is not of the size that was announced'));
      }
      resolve(body?.subarray(0, length) ?? Buffer.alloc(0));
      // An idle connection keeps its last request, and with it these listeners.
      body = undefined;
    });
    gunzip?.on('error', () => fail(new Refusal('bad_input', 'the body is not valid gzip')));
    const onClose = () => {
      if (!stream.readableEnded) fail(new Refusal('incomplete', 'the body was cut off or took too long'));
    };
    if (stream.destroyed) onClose();
    else stream.on('close', onClose).resume();
  });
}
