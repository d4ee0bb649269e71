// Recorded requests with seeded damage, sent to the real listeners.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { scrape } from '../export/helpers.js';
import { encodeRequest } from '../support/encode-request.js';
import { eventually } from '../support/eventually.js';
import { recordedRequests, SIGNALS } from '../support/normalizer.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { decodeRequest } from '../support/otlp-request.js';
import { allSessions, assertUnharmed, inParallel, PATIENT, SEED, startProbed } from './rig.js';

const HANG_MS = 60_000;
const SERVICES = { logs: 'logs.v1.LogsService', metrics: 'metrics.v1.MetricsService', traces: 'trace.v1.TraceService' };
/** OK, INVALID_ARGUMENT and RESOURCE_EXHAUSTED. */
const GRPC_ANSWERS = ['0', '3', '8'];
const ODD_VALUES = [
  ...[null, true, [], {}, [null], [[]], { toString: 1 }, { length: 1e9 }, undefined],
  ...[0, -1, 0.5, 1e-320, 2 ** 31, 2 ** 53, 8.64e15, 1e308, '-1', '1', 'NaN', 'Infinity', '1e999'],
  ...['9223372036854775807', '18446744073709551615', '9'.repeat(400), '0000-01-01T00:00:00Z', '9999-12-31T23:59:59Z'],
  ...['', '__proto__', 'constructor', 'toString', '\0', '\ud800', '"\\\n', "'; --", '$1', 'x'.repeat(300)],
];
const RUN_REQUESTS = Object.entries({
  runs: {
    ...{ checks: ['tests'], owner: 'ci', labels: { workload: 'docs' }, attended: false, budget_usd: 1 },
    ...{ stall_after: '1s', result_grace: 1, wait_deadline: 1, expire_after: '1h', new_attempt: true },
    traceparent: `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`,
  },
  'runs/exit': { exit_code: 1 },
  outcomes: {
    check: 'tests',
    exit_code: 0,
    digest: 'ab'.repeat(32),
    observed_at: '2026-01-01T00:00:00Z',
    duration_ms: 5,
  },
}).map(([route, fields]) => ({ route, json: { session_id: 'run', ...fields } }));

/** As likely to pick a rare route as a common one. */
function originals() {
  const recorded = recordedRequests().map(({ route, json, encoding, body }) => ({
    route,
    json: json ?? decodeRequest(route, encoding, body),
  }));
  const ofRoute = (name) => fc.constantFrom(...recorded.filter(({ route }) => route === name));
  return fc.oneof(...['hooks', ...SIGNALS].map(ofRoute), fc.constantFrom(...RUN_REQUESTS));
}

const anywhere = fc.noBias(fc.nat());
const attempts = () =>
  fc.record({
    original: originals(),
    via: fc.constantFrom('json', 'protobuf', 'grpc'),
    gzip: fc.boolean(),
    values: fc.array(fc.tuple(anywhere, fc.constantFrom(...ODD_VALUES)), { minLength: 1, maxLength: 8 }),
    layer: fc.constantFrom('values', 'values', 'values', 'body', 'wire'),
    bytes: fc.array(fc.tuple(anywhere, fc.nat(3), fc.uint8Array({ maxLength: 4 })), { minLength: 1, maxLength: 3 }),
  });

function placesIn(holder) {
  if (typeof holder !== 'object' || holder === null) return [];
  return Object.entries(holder).flatMap(([key, value]) => [[holder, key], ...placesIn(value)]);
}

function withValues(json, values) {
  const copy = structuredClone(json);
  const places = placesIn(copy);
  for (const [at, value] of values.slice(0, Math.ceil(places.length / 8))) {
    const [holder, key] = places[at % places.length];
    holder[key] = value;
  }
  return copy;
}

function spliced(buffer, [at, removed, added]) {
  const start = at % (buffer.length + 1);
  return Buffer.concat([buffer.subarray(0, start), added, buffer.subarray(start + removed)]);
}

/** Protobuf cannot hold every odd value. */
function protobufOf(route, damaged, original) {
  try {
    return Buffer.from(encodeRequest(route, damaged));
  } catch {
    return Buffer.from(encodeRequest(route, original));
  }
}

function requestOf({ original: { route, json }, gzip, values, layer, bytes, ...attempt }, number) {
  const via = SIGNALS.includes(route) ? attempt.via : 'json';
  // A session takes a record once, so each few attempts get sessions of their own.
  const fresh = JSON.stringify(json).replaceAll(
    /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?<=")run(?=")/g,
    `id-${number >> 4}`,
  );
  const damaged = layer === 'values' ? withValues(JSON.parse(fresh), values) : JSON.parse(fresh);
  let body = via === 'json' ? Buffer.from(JSON.stringify(damaged)) : protobufOf(route, damaged, json);
  if (layer === 'body') body = bytes.reduce(spliced, body);
  if (gzip) body = gzipSync(body);
  if (via === 'grpc') {
    body = Buffer.concat([Buffer.of(gzip, 0, 0, 0, 0), body]);
    body.writeUInt32BE(body.length - 5, 1);
  }
  return { route, via, gzip, body: layer === 'wire' ? bytes.reduce(spliced, body) : body };
}

async function overHttp({ url }, { route, via, gzip, body }) {
  const headers = {
    'content-type': via === 'json' ? 'application/json' : 'application/x-protobuf',
    'content-encoding': gzip ? 'gzip' : 'identity',
  };
  const response = await fetch(`${url}/v1/${route}`, {
    method: 'POST',
    headers,
    body,
    signal: AbortSignal.timeout(HANG_MS),
  });
  await response.arrayBuffer();
  return String(response.status);
}

async function overGrpc(connection, { route, body }) {
  const call = connection.request({
    ':method': 'POST',
    ':path': `/opentelemetry.proto.collector.${SERVICES[route]}/Export`,
    'content-type': 'application/grpc',
    'grpc-encoding': 'gzip',
  });
  let status;
  const read = (headers) => {
    status ??= headers['grpc-status'];
  };
  call.on('response', read).on('trailers', read).resume().end(body);
  await once(call, 'close', { signal: AbortSignal.timeout(HANG_MS) });
  return status;
}

export async function fuzz(t, count, protocol) {
  const backend = await startOtlpReceiver(t, { protocol });
  const sidecar = await startProbed(t, { env: { ...backend.env, VITALS_FORWARD: SIGNALS.join() } });
  const connection = connect(`http://${sidecar.grpcAddress}`).on('error', () => {});
  t.after(() => connection.destroy());

  const answers = new Set();
  for (const [number, attempt] of fc.sample(attempts(), { seed: SEED, numRuns: count }).entries()) {
    const request = requestOf(attempt, number);
    const { via, route } = request;
    const status = await (via === 'grpc' ? overGrpc(connection, request) : overHttp(sidecar, request)).catch(String);
    const isAnswer = (via === 'grpc' ? GRPC_ANSWERS : ['200', '400']).includes(status);
    assert.ok(isAnswer, `attempt ${number}, ${route} as ${via}: ${status}\n${sidecar.output().slice(-2000)}`);
    answers.add(`${via} ${status}`);
  }
  for (const answer of ['json 200', 'json 400', 'protobuf 200', 'protobuf 400', 'grpc 0', 'grpc 3']) {
    assert.ok(answers.has(answer), `no attempt got ${answer}`);
  }

  // What was let in must not break those who read it later.
  const sessions = await allSessions(sidecar);
  await inParallel(sessions.length, async (i) => {
    assert.equal((await sidecar.get(`/v1/sessions/${sessions[i].id}`)).status, 200, sidecar.output().slice(-2000));
  });
  const metrics = await eventually(async () => {
    const scraped = await scrape(sidecar);
    assert.equal(scraped.sum('outbox_exported_total'), scraped.sum('outbox_enqueued_total'));
    return scraped;
  }, PATIENT);
  assert.deepEqual(
    metrics.all.filter(({ value }) => !(value >= 0 && value < Infinity)),
    [],
  );
  await assertUnharmed(sidecar);
}
