// An OTLP backend for tests, in all three protocols, with scriptable faults.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import grpc from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import { encodeResponse } from '#dist/otlp/responses.js';
import { decodeRequest } from './otlp-request.js';
import { freePort } from './ports.js';

export const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'];

const SERVICES = { logs: 'logs.v1.LogsService', metrics: 'metrics.v1.MetricsService', traces: 'trace.v1.TraceService' };
const GRPC_CODES = {
  400: grpc.status.INVALID_ARGUMENT,
  401: grpc.status.UNAUTHENTICATED,
  403: grpc.status.PERMISSION_DENIED,
  404: grpc.status.UNIMPLEMENTED,
  413: grpc.status.RESOURCE_EXHAUSTED,
  429: grpc.status.RESOURCE_EXHAUSTED,
  500: grpc.status.INTERNAL,
  503: grpc.status.UNAVAILABLE,
};

function plainValue(value = {}) {
  if (value.arrayValue) return (value.arrayValue.values ?? []).map(plainValue);
  if (value.intValue !== undefined) return Number(value.intValue);
  return value.stringValue ?? value.boolValue ?? value.doubleValue;
}

/** Replaces OTLP's list of attributes with an object. */
function plain(owner = {}) {
  const attributes = Object.fromEntries((owner.attributes ?? []).map(({ key, value }) => [key, plainValue(value)]));
  return { ...owner, attributes };
}

function itemsOf(requests, kind, list) {
  return requests
    .flatMap(({ body }) => body[`resource${kind}`] ?? [])
    .flatMap((group) =>
      (group[`scope${kind}`] ?? [])
        .flatMap((scope) => scope[list] ?? [])
        .map((item) => ({ ...item, resource: plain(group.resource).attributes })),
    );
}

export function spansOf(requests) {
  return itemsOf(requests, 'Spans', 'spans').map((span) => ({
    ...plain(span),
    events: (span.events ?? []).map(plain),
  }));
}

export function pointsOf(requests, name) {
  const metrics = itemsOf(requests, 'Metrics', 'metrics').filter((metric) => !name || metric.name === name);
  return metrics.flatMap(({ name, unit, resource, ...data }) => {
    const type = ['gauge', 'sum', 'histogram'].find((candidate) => data[candidate]);
    const { dataPoints = [], aggregationTemporality: temporality } = data[type];
    const value = (point) => Number(point.asDouble ?? point.asInt ?? point.count ?? 0);
    return dataPoints.map((point) => ({
      ...plain(point),
      name,
      unit,
      type,
      temporality,
      resource,
      value: value(point),
    }));
  });
}

function retryInfo(seconds) {
  const writer = protobuf.Writer.create()
    .uint32(26)
    .fork()
    .uint32(10)
    .string('type.googleapis.com/google.rpc.RetryInfo');
  return Buffer.from(
    writer.uint32(18).fork().uint32(10).fork().uint32(8).int32(seconds).ldelim().ldelim().ldelim().finish(),
  );
}

function httpListener(answer, tls) {
  const handle = async (request, response) => {
    const signal = request.url.match(/(logs|metrics|traces)(\?|$)/)?.[1];
    const sent = await buffer(request).catch(() => undefined);
    if (!signal || !sent) return response.writeHead(404).end();
    const bytes = request.headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    const encoding = request.headers['content-type'] === 'application/json' ? 'json' : 'protobuf';
    const reply = await answer({ signal, path: request.url, headers: request.headers, encoding, bytes });
    if (reply.reset) return request.socket.destroy();
    const retryAfter = reply.retryAfter && { 'retry-after': reply.retryAfter };
    response
      .writeHead(reply.status, { 'content-type': request.headers['content-type'], ...retryAfter })
      .end(reply.body);
  };
  const server = tls ? createTlsServer({ ...tls, requestCert: Boolean(tls.ca) }, handle) : createServer(handle);
  return {
    listen: (port) => once(server.listen(port, '127.0.0.1'), 'listening'),
    close: () => server.close().closeAllConnections(),
  };
}

function grpcListener(answer, tls) {
  const server = new grpc.Server({ 'grpc.max_receive_message_length': -1 });
  const asIs = (bytes) => Buffer.from(bytes);
  for (const [signal, service] of Object.entries(SERVICES)) {
    const path = `/opentelemetry.proto.collector.${service}/Export`;
    const handle = async (call, respond) => {
      const { request, metadata: sent } = call;
      const isCancelled = () => call.cancelled;
      const headers = sent.getMap();
      const reply = await answer({ signal, path, headers, encoding: 'protobuf', bytes: request, isCancelled });
      if (reply.status === 200 && !reply.reset) return respond(null, reply.body);
      const metadata = new grpc.Metadata();
      if (reply.retryAfter) metadata.set('grpc-status-details-bin', retryInfo(reply.retryAfter));
      const details = reply.status === 413 ? 'Received message larger than max' : reply.message;
      respond({ code: GRPC_CODES[reply.reset ? 503 : reply.status], details, metadata });
    };
    server.register(path, handle, asIs, asIs, 'unary');
  }
  const credentials = tls
    ? grpc.ServerCredentials.createSsl(
        tls.ca ?? null,
        [{ private_key: tls.key, cert_chain: tls.cert }],
        Boolean(tls.ca),
      )
    : grpc.ServerCredentials.createInsecure();
  return {
    listen: (port) =>
      new Promise((resolve, reject) => {
        server.bindAsync(`127.0.0.1:${port}`, credentials, (error) => (error ? reject(error) : resolve()));
      }),
    close: () => server.forceShutdown(),
  };
}

/**
 * `env` points a sidecar at it. `requests` has every attempt, as {signal, headers, bytes, body, at, status}.
 * `spans()`, `points(name)`, `logs()` and `transitions()` read the acknowledged ones, with attributes as objects.
 * `logs()` leaves out the sidecar's own log records, which `verdicts()` gives.
 * `fault` is an object, or a function from a request to one: {status, retryAfter (seconds), message, body, delayMs,
 * hang, reset, rejected}. Statuses are HTTP's, and are translated for gRPC. `down()` and `up()` close and open the port.
 * `tls` is {cert, key, ca} as buffers, where `ca` makes it ask for a client's certificate.
 */
export async function startOtlpReceiver(t, { protocol = 'http/protobuf', fault, tls } = {}) {
  async function answer(arrival) {
    const body = decodeRequest(arrival.signal, arrival.encoding, arrival.bytes);
    const request = { ...arrival, body, at: Date.now() };
    receiver.requests.push(request);
    const script = (typeof receiver.fault === 'function' ? receiver.fault(request) : receiver.fault) ?? {};
    const { status = 200, message = '', rejected = 0 } = script;
    if (script.hang) await new Promise(() => {});
    if (script.delayMs) await sleep(script.delayMs, undefined, { ref: false });
    if (!script.reset) request.status = status;
    const reply = status === 200 ? encodeResponse(arrival.signal, arrival.encoding, rejected, script.message) : message;
    return { body: reply, ...script, status, message };
  }

  const open = () => (protocol === 'grpc' ? grpcListener : httpListener)(answer, tls);
  let listener = open();
  const port = await freePort();
  await listener.listen(port);
  const url = `${tls ? 'https://localhost' : 'http://127.0.0.1'}:${port}`;
  const allLogs = () => itemsOf(receiver.accepted(), 'Logs', 'logRecords').map(plain);
  const isVerdict = ({ attributes }) => attributes['event.name']?.startsWith('claude_code.health.');
  const receiver = {
    url,
    port,
    fault,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: protocol },
    requests: [],
    accepted: (signal) => receiver.requests.filter((one) => one.status === 200 && (!signal || one.signal === signal)),
    spans: () => spansOf(receiver.accepted()),
    points: (name) => pointsOf(receiver.accepted(), name),
    logs: () => allLogs().filter((record) => !isVerdict(record)),
    verdicts: () => allLogs().filter(isVerdict),
    /** The attributes of each transition's event, over those of its span. */
    transitions: () =>
      receiver
        .spans()
        .flatMap(({ events, attributes }) =>
          events
            .filter(({ name }) => name === 'claude_code.health.transition')
            .map((event) => ({ ...attributes, ...event.attributes })),
        ),
    /** Every byte that arrived, for a search for leaks. */
    text: () => receiver.requests.map(({ bytes }) => Buffer.from(bytes).toString('latin1')).join('\n'),
    down: () => listener.close(),
    async up() {
      listener = open();
      await listener.listen(port);
    },
  };
  t.after(receiver.down);
  return receiver;
}
