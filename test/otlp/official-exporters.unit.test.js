// Our declaration of the messages against the OpenTelemetry SDK's own serializers, which its exporters send with.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import {
  JsonLogsSerializer,
  JsonMetricsSerializer,
  JsonTraceSerializer,
  ProtobufLogsSerializer,
  ProtobufMetricsSerializer,
  ProtobufTraceSerializer,
} from '@opentelemetry/otlp-transformer';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { InMemoryLogRecordExporter, LoggerProvider, SimpleLogRecordProcessor } from '@opentelemetry/sdk-logs';
import { AggregationType, MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { decodeResponse, encodeResponse, encodeStatus } from '#dist/otlp/responses.js';
import { LAYOUTS } from '#dist/otlp/schema.js';
import { encodeRequest } from '../support/encode-request.js';
import { ENCODINGS, recordedRequests, SIGNALS } from '../support/normalizer.js';
import { decodeRequest } from '../support/otlp-request.js';

const resource = resourceFromAttributes({ 'service.name': 'claude-code' });
const attributes = { text: 'ünï 😀', flag: true, whole: -(2 ** 40), real: 0.25, list: ['a', 'b'] };
const link = { traceId: '4bf92f3577b34da6a3ce929d0e0e4736', spanId: '00f067aa0ba902b7', traceFlags: 1 };
const context = trace.setSpanContext(ROOT_CONTEXT, link);

async function someLogs() {
  const exporter = new InMemoryLogRecordExporter();
  const provider = new LoggerProvider({ resource, processors: [new SimpleLogRecordProcessor({ exporter })] });
  const logger = provider.getLogger('scope', '1.0.0');
  logger.emit({ body: 'body', eventName: 'name', severityNumber: 9, severityText: 'INFO', attributes, context });
  await provider.forceFlush();
  return exporter.getFinishedLogRecords();
}

async function someMetrics() {
  const reader = new (class extends MetricReader {})();
  const views = [{ instrumentName: 'exponential', aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM } }];
  const meter = new MeterProvider({ resource, readers: [reader], views }).getMeter('scope', '1.0.0');
  meter.createCounter('sum', { unit: 'USD', description: 'cost' }).add(0.5, attributes);
  meter.createGauge('gauge', { valueType: 0 }).record(-7);
  for (const name of ['histogram', 'exponential'])
    for (const value of [0, 3, 900]) meter.createHistogram(name).record(value, attributes);
  return (await reader.collect()).resourceMetrics;
}

function someSpans() {
  const tracer = new BasicTracerProvider({ resource }).getTracer('scope', '1.0.0');
  const span = tracer.startSpan('span', { kind: 2, attributes, links: [{ context: link, attributes }] }, context);
  span.addEvent('event', attributes).setStatus({ code: 2, message: 'failed' }).end();
  return [span];
}

const DATA = { logs: someLogs, metrics: someMetrics, traces: someSpans };
const SERIALIZERS = {
  logs: { json: JsonLogsSerializer, protobuf: ProtobufLogsSerializer },
  metrics: { json: JsonMetricsSerializer, protobuf: ProtobufMetricsSerializer },
  traces: { json: JsonTraceSerializer, protobuf: ProtobufTraceSerializer },
};

/** Each value by its path, as text. Encodings differ in whether they write a default value or quote a number. */
function leaves(value, path = '') {
  if (typeof value === 'object' && value)
    return Object.entries(value).flatMap(([key, each]) => leaves(each, `${path}/${key}`));
  return value && value !== '0' ? [`${path}=${value}`] : [];
}

for (const signal of SIGNALS) {
  test(`the SDK's ${signal} read as its own JSON says, in both encodings and after our own encoding`, async () => {
    const data = await DATA[signal]();
    const [json, protobuf] = ENCODINGS.map((encoding) => SERIALIZERS[signal][encoding].serializeRequest(data));
    const expected = leaves(JSON.parse(Buffer.from(json))).sort();
    const decoded = decodeRequest(signal, 'protobuf', protobuf);
    assert.ok(expected.length > 20);
    assert.deepEqual(leaves(decoded).sort(), expected);
    assert.deepEqual(leaves(decodeRequest(signal, 'json', json)).sort(), expected);
    assert.deepEqual(decodeRequest(signal, 'protobuf', encodeRequest(signal, decoded)), decoded);
  });

  for (const encoding of ENCODINGS) {
    test(`the SDK and we read our ${encoding} responses to ${signal} alike`, () => {
      const partial = encodeResponse(signal, encoding, 3, 'why');
      const { partialSuccess } = SERIALIZERS[signal][encoding].deserializeResponse(partial);
      assert.deepEqual([Number(partialSuccess[LAYOUTS[signal].rejected]), partialSuccess.errorMessage], [3, 'why']);
      assert.deepEqual(decodeResponse(signal, encoding, partial), { rejected: 3, message: 'why' });

      const success = encodeResponse(signal, encoding, 0);
      assert.equal(String(success), encoding === 'json' ? '{}' : '');
      assert.deepEqual(decodeResponse(signal, encoding, success), { rejected: 0, message: '' });
    });
  }
}

test('an error is a google.rpc.Status', () => {
  assert.deepEqual([...encodeStatus('protobuf', 3, 'no')], [0x08, 3, 0x12, 2, ...Buffer.from('no')]);
  assert.deepEqual(JSON.parse(encodeStatus('json', 3, 'no')), { code: 3, message: 'no' });
});

test("Claude Code's own protobuf survives decoding and encoding", () => {
  const requests = recordedRequests('headless-protobuf-gzip').filter(({ encoding }) => encoding === 'protobuf');
  assert.equal(requests.length, 2);
  for (const { route, body } of requests) {
    const decoded = decodeRequest(route, 'protobuf', body);
    assert.match(JSON.stringify(decoded), /claude_code\.(api_request|cost\.usage)/);
    assert.deepEqual(decodeRequest(route, 'protobuf', encodeRequest(route, decoded)), decoded);
  }
});
