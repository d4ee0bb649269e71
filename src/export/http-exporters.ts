import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as JsonSpans } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufSpans } from '@opentelemetry/exporter-trace-otlp-proto';
import { CompressionAlgorithm } from '@opentelemetry/otlp-exporter-base';
import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from '@opentelemetry/otlp-exporter-base/node-http';
import { VERSION } from '../config/version.js';
import { MEDIA_TYPES } from '../otlp/encoding.js';
import type { Destination } from './destination.js';
import type { AttemptWatch, Exporter, Exporters, OpenExporter } from './sender.js';
import { withEnv } from './variables.js';

/** An exporter adds the headers that it finds in the environment, and those may be meant for Claude Code. */
function exporterOf<T>(create: (to: Destination, options: HttpOptions) => Exporter<T>): OpenExporter<T> {
  return (to, watch) => withEnv({}, () => create(to, optionsOf(to, watch)));
}

type HttpOptions = ReturnType<typeof optionsOf>;

function optionsOf(to: Destination, { agent, retired }: AttemptWatch) {
  return {
    url: to.url.href,
    // The exporter asks for its headers before each request, so a retired exporter's retry ends here.
    headers: async () => (retired.aborted ? Promise.reject(retired.reason) : to.headers),
    httpAgentOptions: agent,
    compression: to.gzip ? CompressionAlgorithm.GZIP : CompressionAlgorithm.NONE,
    timeoutMillis: to.timeoutMs,
    userAgent: `claude-vitals/${VERSION}`,
  };
}

export const exporters: Exporters = {
  spans: exporterOf(({ encoding }, options) => new (encoding === 'json' ? JsonSpans : ProtobufSpans)(options)),
  records: exporterOf(({ encoding }, options) => new (encoding === 'json' ? JsonLogs : ProtobufLogs)(options)),
  metrics: exporterOf(({ encoding }, options) => new (encoding === 'json' ? JsonMetrics : ProtobufMetrics)(options)),
  bytes: exporterOf(({ signal, encoding }, options) => {
    const config = convertLegacyHttpOptions(options, signal, '', { 'Content-Type': MEDIA_TYPES[encoding] });
    const unchanged = { serializeRequest: (bytes: Uint8Array) => bytes, deserializeResponse: () => ({}) };
    return createOtlpHttpExportDelegate(config, unchanged, signal, { name: 'log', countItems: () => 0 }, undefined);
  }),
};
