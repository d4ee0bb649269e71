import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { resolveBackend } from '#dist/export/backend.js';
import { UserError } from '#dist/model/errors.js';
import { OTLP_SIGNALS } from '#dist/model/outbox.js';
import { tempDir } from '../support/cli.js';
import { fakeLog } from './helpers.js';

const OWN = [4318, 4317].map((port) => ({ host: '127.0.0.1', port }));
const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'https://backend.example/otlp' };
const resolve = (env, own = OWN, log = fakeLog()) => resolveBackend(env, own, log);
const taken = (...args) => OTLP_SIGNALS.filter(resolve(...args).takes);

test('with no endpoint, or an empty one, nothing is sent', () => {
  assert.deepEqual(taken({}), []);
  assert.deepEqual(taken({ OTEL_EXPORTER_OTLP_ENDPOINT: ' ', OTEL_METRICS_EXPORTER: 'otlp' }), []);
});

test("the signal's path is added to the common endpoint, and its own endpoint is used as given", () => {
  const { logs, metrics, traces } = resolve({
    OTEL_EXPORTER_OTLP_ENDPOINT: 'https://backend.example/otlp/?tenant=a\r',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://traces.example/in',
  }).destinations;
  assert.equal(logs.url.href, 'https://backend.example/otlp/v1/logs?tenant=a');
  assert.equal(metrics.protocol, 'http/protobuf');
  assert.equal(traces.url.href, 'http://traces.example/in');
});

test("a signal's own options win, and its headers merge with the common ones", () => {
  const { metrics, traces } = resolve({
    ...ENDPOINT,
    OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic%20YTpi==, X-Team = a,',
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'x-team=b c',
    OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
    OTEL_EXPORTER_OTLP_TRACES_COMPRESSION: 'none',
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'HTTP/JSON',
    OTEL_EXPORTER_OTLP_TRACES_TIMEOUT: '250',
  }).destinations;
  assert.deepEqual(metrics.headers, { authorization: 'Basic YTpi==', 'x-team': 'a' });
  assert.deepEqual(traces.headers, { authorization: 'Basic YTpi==', 'x-team': 'b c' });
  assert.deepEqual([metrics.gzip, metrics.timeoutMs], [true, 10_000]);
  assert.deepEqual([traces.gzip, traces.timeoutMs, traces.protocol], [false, 250, 'http/json']);
});

test('a gRPC endpoint without a scheme uses TLS unless it is called insecure', () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4317', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' };
  const origin = (more) => resolve({ ...env, ...more }).destinations.traces.url.origin;
  assert.equal(origin(), 'https://collector:4317');
  assert.equal(origin({ OTEL_EXPORTER_OTLP_INSECURE: 'true' }), 'http://collector:4317');
});

test('a signal is sent only if its list of exporters has otlp', () => {
  const lists = {
    OTEL_LOGS_EXPORTER: 'none',
    OTEL_METRICS_EXPORTER: 'prometheus',
    OTEL_TRACES_EXPORTER: 'console, otlp',
  };
  assert.deepEqual(taken({ ...ENDPOINT, ...lists }), ['traces']);
  assert.deepEqual(taken({ ...ENDPOINT, OTEL_SDK_DISABLED: 'TRUE' }), []);
});

test('an endpoint that is the sidecar itself is ignored with a warning, however it is spelt', () => {
  const hosts = ['localhost', 'LOCALHOST.', 'a.localhost', '127.0.0.1', '127.1', '0x7f000001', '2130706433', '0.0.0.0'];
  const urls = [...hosts, '[::1]', '[0:0:0:0:0:0:0:1]', '[::ffff:127.0.0.1]'].map((host) => `http://${host}:4318`);
  for (const url of [...urls, 'localhost:4317', 'https://localhost:4318/v1/traces']) {
    const log = fakeLog();
    assert.deepEqual(taken({ OTEL_EXPORTER_OTLP_ENDPOINT: url }, OWN, log), [], url);
    assert.match(log.lines[0].message, /OTEL_EXPORTER_OTLP_ENDPOINT is this sidecar itself/);
  }
});

test("the machine's other names are the sidecar only when it listens on every address", () => {
  for (const host of [hostname(), '127.0.0.2'].filter((name) => name !== 'localhost')) {
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${host}:4318` };
    assert.deepEqual(taken(env, [{ host: '::', port: 4318 }]), [], host);
    assert.deepEqual(taken(env), OTLP_SIGNALS, host);
  }
  assert.deepEqual(taken({ OTEL_EXPORTER_OTLP_ENDPOINT: 'http://localhost:14318' }), OTLP_SIGNALS);
});

test("the headers and protocol beside an inherited endpoint are Claude Code's, and reach no backend", () => {
  const { destinations, resourceAttributes } = resolve({
    OTEL_EXPORTER_OTLP_ENDPOINT: 'http://localhost:4317',
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Bearer ingest-token',
    OTEL_SERVICE_NAME: 'claude-code',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://backend.example/v1/traces',
  });
  assert.equal(destinations.metrics, undefined);
  assert.deepEqual([destinations.traces.protocol, destinations.traces.headers], ['http/protobuf', {}]);
  assert.equal(resourceAttributes['service.name'], 'claude-vitals');
});

test('an interval that outlasts the lookback of Prometheus gets a warning', () => {
  const log = fakeLog();
  assert.equal(resolve({ ...ENDPOINT, OTEL_METRIC_EXPORT_INTERVAL: '600000' }, OWN, log).intervalMs, 600_000);
  assert.match(log.lines[0].message, /OTEL_METRIC_EXPORT_INTERVAL/);
});

test('a bad value is refused by name, and is never quoted', () => {
  const notPem = join(tempDir(), 'SECRET.der');
  writeFileSync(notPem, 'not a certificate');
  const bad = {
    OTEL_EXPORTER_OTLP_ENDPOINT: ['SECRET:4318', 'ftp://SECRET', 'http://', 'http://SECRET host', '"http://SECRET"'],
    OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: ['http://SECRET:99999'],
    OTEL_EXPORTER_OTLP_PROTOCOL: ['SECRET', 'http'],
    OTEL_EXPORTER_OTLP_HEADERS: [
      'SECRET',
      'Authorization: Basic SECRET==',
      'a=SECRET%0D%0Ab:c',
      'a=SECRET%',
      '=SECRET',
    ],
    OTEL_EXPORTER_OTLP_METRICS_COMPRESSION: ['zstd'],
    OTEL_EXPORTER_OTLP_TIMEOUT: ['10s', '0', '-1', '1e12'],
    OTEL_EXPORTER_OTLP_CERTIFICATE: ['/no/SECRET.pem', notPem],
    OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: ['SECRET'],
    OTEL_METRIC_EXPORT_INTERVAL: ['1m', '0.5'],
    OTEL_TRACES_EXPORTER: ['otlp,SECRET'],
    OTEL_RESOURCE_ATTRIBUTES: ['SECRET'],
    OTEL_SDK_DISABLED: ['SECRET'],
  };
  for (const [name, values] of Object.entries(bad)) {
    for (const value of values) {
      assert.throws(
        () => resolve({ ...ENDPOINT, [name]: value }),
        (error) => error instanceof UserError && error.message.startsWith(name) && !error.message.includes('SECRET'),
        `${name}=${value}`,
      );
    }
  }
});
