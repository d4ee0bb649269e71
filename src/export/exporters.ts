import { OTLPMetricExporter as GrpcMetrics } from '@opentelemetry/exporter-metrics-otlp-grpc';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as GrpcSpans } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonSpans } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufSpans } from '@opentelemetry/exporter-trace-otlp-proto';
import { CompressionAlgorithm } from '@opentelemetry/otlp-exporter-base';
import * as http from '@opentelemetry/otlp-exporter-base/node-http';
import * as grpc from '@opentelemetry/otlp-grpc-exporter-base';
import type { ResourceMetrics } from '@opentelemetry/sdk-metrics';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { VERSION } from '../config/version.js';
import { GRPC_METHODS, MEDIA_TYPES } from '../otlp/encoding.js';
import type { Destination } from './destination.js';
import { portOf } from './own-address.js';
import type { OpenExporter, Watch } from './sender.js';

function commonOptions({ gzip, timeoutMs }: Destination) {
  const compression = gzip ? CompressionAlgorithm.GZIP : CompressionAlgorithm.NONE;
  return { compression, timeoutMillis: timeoutMs, userAgent: `claude-vitals/${VERSION}` };
}

function httpOptions(to: Destination, { agent, retired }: Watch) {
  // They are asked for before each request, so a retired exporter's retry ends here.
  const headers = async () => (retired.aborted ? Promise.reject(retired.reason) : to.headers);
  return { ...commonOptions(to), url: to.url.href, headers, httpAgentOptions: agent };
}

function grpcOptions(to: Destination) {
  const { url, tls } = to;
  const metadata = grpc.createEmptyMetadata();
  for (const [name, value] of Object.entries(to.headers)) {
    metadata.set(name, name.endsWith('-bin') ? Buffer.from(value, 'base64') : value);
  }
  const credentials =
    url.protocol === 'https:' ? grpc.createSslCredentials(tls.ca, tls.key, tls.cert) : grpc.createInsecureCredentials();
  return { ...commonOptions(to), url: `${url.hostname}:${portOf(url)}`, metadata, credentials };
}

interface GrpcClient {
  export(...parts: unknown[]): { cancel(): void };
}

/** A gRPC exporter drops the handle of its call, which then keeps the process alive until it times out. */
function cancellable<T extends object>(delegate: T, { retired }: Watch): T {
  let client: GrpcClient | undefined;
  let call: { cancel(): void } | undefined;
  retired.addEventListener('abort', () => call?.cancel());
  function set(made: GrpcClient | undefined): void {
    client = made;
    if (!made) return;
    const send = made.export.bind(made);
    made.export = (...parts) => {
      call = send(...parts);
      return call;
    };
  }
  Object.defineProperty(Reflect.get(delegate, '_transport'), '_client', { get: () => client, set });
  return delegate;
}

/** It gives its reply, and with it a partial success, only to its serialiser. Tests hold both of these paths. */
function watchedGrpc<T extends object>(exporter: T, watch: Watch): T {
  const delegate = cancellable(Reflect.get(exporter, '_delegate') as { _serializer: object }, watch);
  const deserializeResponse = (reply: Uint8Array) => watch.report({ reply });
  delegate._serializer = { ...delegate._serializer, deserializeResponse };
  return exporter;
}

export const spanExporter: OpenExporter<ReadableSpan[]> = (to, watch) =>
  to.protocol === 'grpc'
    ? watchedGrpc(new GrpcSpans(grpcOptions(to)), watch)
    : new (to.encoding === 'json' ? JsonSpans : ProtobufSpans)(httpOptions(to, watch));

export const metricExporter: OpenExporter<ResourceMetrics> = (to, watch) =>
  to.protocol === 'grpc'
    ? watchedGrpc(new GrpcMetrics(grpcOptions(to)), watch)
    : new (to.encoding === 'json' ? JsonMetrics : ProtobufMetrics)(httpOptions(to, watch));

/**
 * For forwarded telemetry. The SDK's own types cannot hold it faithfully: they have one resource for a request's
 * metrics, and no 64-bit integer. So this is what its exporters are made of, with a serialiser that does nothing.
 */
export const bytesExporter: OpenExporter<Uint8Array> = (to, watch) => {
  const { signal, protocol, encoding } = to;
  const serializer = {
    serializeRequest: (bytes: Uint8Array) => bytes,
    deserializeResponse: (reply: Uint8Array) => watch.report({ reply }),
  };
  const uncounted = [signal, { name: 'log', countItems: () => 0 }, undefined] as const;
  if (protocol === 'grpc') {
    const options = grpc.convertLegacyOtlpGrpcOptions(grpcOptions(to), signal);
    const delegate = grpc.createOtlpGrpcExportDelegate(options, serializer, ...uncounted, signal, GRPC_METHODS[signal]);
    return cancellable(delegate, watch);
  }
  const type = { 'Content-Type': MEDIA_TYPES[encoding] };
  const options = http.convertLegacyHttpOptions(httpOptions(to, watch), signal, '', type);
  return http.createOtlpHttpExportDelegate(options, serializer, ...uncounted);
};
