// OTLP's three methods are unary, so a call is one HTTP/2 request with a five-byte prefix. We serve it on node:http2,
// because @grpc/grpc-js buffers each whole message before we can count it against the byte budget.
import {
  constants,
  createSecureServer,
  createServer,
  type Http2Session,
  type IncomingHttpHeaders,
  type ServerHttp2Stream,
} from 'node:http2';
import type { Address } from '../config/address.js';
import { OTLP_SIGNALS, type OtlpSignal } from '../model/outbox.js';
import { GRPC_METHODS } from '../otlp/encoding.js';
import { encodeResponse } from '../otlp/responses.js';
import { createOriginCheck, type Holder } from './access.js';
import { isGzip } from './body.js';
import { otlpRoute } from './intake.js';
import { type Listener, listen, REQUEST_TIMEOUT_MS } from './listen.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';
import { stampOf } from './stamp.js';

const METHODS = new Map<string | undefined, OtlpSignal>(OTLP_SIGNALS.map((signal) => [GRPC_METHODS[signal], signal]));
/** A flag for compression, then the message's length. */
const PREFIX_BYTES = 5;
/** The least that HTTP/2 recommends. */
const MAX_CALLS_ON_A_CONNECTION = 100;
/** A call takes a few KiB before its first byte, and the budget counts it only from that byte. */
const MAX_CALLS = 4096;
/** Above Claude Code's 60 s between metric exports. A client reconnects by itself. */
const IDLE_TIMEOUT_MS = 120_000;
const HEADERS = { ':status': 200, 'content-type': 'application/grpc', 'grpc-accept-encoding': 'identity,gzip' };

export async function startGrpc(services: Services, address: Address): Promise<Listener> {
  const { settings, tls, authorize, refuse, intake, senderOf } = services;
  const checkOrigin = createOriginCheck(address);
  let calls = 0;

  async function answer(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, call: { holder?: Holder }) {
    const sender = senderOf?.(stream.session?.socket.remoteAddress, headers['x-forwarded-for']);
    checkOrigin(headers[':authority'], headers.origin);
    const signal = METHODS.get(headers[':path']);
    if (!signal) throw new Refusal('no_route', "the only methods are OTLP's three Export calls");
    call.holder = authorize('ingest', headers.authorization, true);
    if (!/^application\/grpc(\+proto)?(;|$)/.test(headers['content-type'] ?? '')) {
      throw new Refusal('unsupported_type', 'Content-Type must be application/grpc');
    }
    const prefix = await readPrefix(stream);
    const gzip = prefix[0] !== 0 && isGzip(headers['grpc-encoding']?.toString());
    const payload = { stream, encoding: 'protobuf' as const, gzip, bytes: prefix.readUInt32BE(1) };
    const stamp = stampOf(call.holder, headers, settings.label_names);
    const { rejected, message } = await intake(otlpRoute(signal), payload, sender, stamp);
    return encodeResponse(signal, 'protobuf', rejected, message);
  }

  async function serve(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
    // A reset shows as a truncated body, or as a closed stream when we reply.
    stream.on('error', () => {});
    if (calls >= MAX_CALLS) {
      refuse(new Refusal('overloaded', `${MAX_CALLS} gRPC calls are open`), true);
      return stream.close(constants.NGHTTP2_REFUSED_STREAM);
    }
    calls++;
    const timer = setTimeout(() => stream.destroy(new Error('timed out')), REQUEST_TIMEOUT_MS);
    // The limit is only for sending. A reset while we work would tell the sender not to retry.
    stream.on('end', () => clearTimeout(timer));
    stream.on('close', () => {
      calls--;
      clearTimeout(timer);
    });
    const call: { holder?: Holder } = {};
    try {
      respond(stream, await answer(stream, headers, call));
    } catch (error) {
      const { status, message } = refuse(error, METHODS.has(headers[':path']), call.holder?.name);
      if (stream.destroyed || stream.closed) return;
      const trailers = { 'grpc-status': status.grpc, 'grpc-message': encodeURIComponent(message) };
      stream.resume().respond({ ...HEADERS, ...trailers }, { endStream: true });
      // Tells the sender to stop uploading.
      stream.close();
    }
  }

  const options = { settings: { maxConcurrentStreams: MAX_CALLS_ON_A_CONNECTION } };
  const server = tls ? createSecureServer({ ...options, ...tls }) : createServer(options);
  const sessions = new Set<Http2Session>();
  server.on('stream', serve).on('session', (session: Http2Session) => {
    sessions.add(session.once('close', () => sessions.delete(session)));
  });
  server.setTimeout(IDLE_TIMEOUT_MS);

  const listener = await listen(server, address, 'VITALS_GRPC_ADDR', services);
  return {
    address: listener.address,
    close() {
      for (const session of sessions) session.close();
      return listener.close();
    },
  };
}

function readPrefix(stream: ServerHttp2Stream): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    function settle(prefix?: Buffer): void {
      stream.off('readable', read).off('end', settle).off('close', settle);
      if (prefix?.length === PREFIX_BYTES) resolve(prefix);
      else reject(new Refusal('bad_input', 'the call holds no message'));
    }
    function read(): void {
      const prefix = stream.read(PREFIX_BYTES);
      if (prefix) settle(prefix);
    }
    stream.on('readable', read).on('end', settle).on('close', settle);
  });
}

function respond(stream: ServerHttp2Stream, message: Uint8Array): void {
  if (stream.destroyed || stream.closed) return;
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 }));
  stream.end(Buffer.concat([prefix, message]));
}
