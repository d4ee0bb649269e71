import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { readRecording } from '#dist/cli/recording.js';
import { createForwarding } from '#dist/forward/forwarder.js';
import { forwardedProtobuf } from '#dist/forward/request.js';
import { OTLP_SIGNALS } from '#dist/model/outbox.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { Pace } from '#dist/otlp/pace.js';
import { encodeRequest } from '../support/encode-request.js';
import { pointsOf, startOtlpReceiver } from '../support/otlp-receiver.js';
import { decodeRequest } from '../support/otlp-request.js';
import { startSidecar } from '../support/sidecar.js';
import { flatten, treesOf, turnsOf } from './trace-tree.js';

const FOLDER = fileURLToPath(new URL('../recordings', import.meta.url));
const REQUESTS = (await Promise.all(readdirSync(FOLDER).map((name) => readRecording(join(FOLDER, name))))).flat();
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const inJson = (signal) =>
  REQUESTS.filter(
    ({ path, headers }) =>
      path === `/v1/${signal}` && headers['content-type'].includes('json') && !headers['content-encoding'],
  );

async function start(t, env) {
  const backend = await startOtlpReceiver(t);
  return { backend, sidecar: await startSidecar(t, { env: { ...backend.env, VITALS_FINAL_ON_EXIT: 'true', ...env } }) };
}

async function send(sidecar, { path, body, headers }) {
  const given = Object.fromEntries(Object.entries(headers).filter(([, value]) => value));
  assert.equal((await sidecar.post(path, body, given)).status, 200);
}

async function finish(sidecar) {
  await sidecar.post('/v1/flush', {});
  assert.equal(await sidecar.stop(), 0);
}

test('the traces of all recordings, each request sent twice, are whole trees that the traces page describes', async (t) => {
  const { backend, sidecar } = await start(t);
  for (const request of REQUESTS) for (const _ of [1, 2]) await send(sidecar, request);
  await finish(sidecar);

  assert.ok(turnsOf(backend).length > 20);
  const spans = treesOf(backend).flatMap(flatten);
  const names = spans.flatMap(({ name, attributes, events }) => [
    name.split(' ')[0],
    ...Object.keys(attributes),
    ...events.flatMap((event) => [event.name, ...Object.keys(event.attributes)]),
  ]);
  const page = read('docs/reference/traces.md');
  assert.deepEqual(
    [...new Set(names)].filter((name) => !new RegExp(`\`${name}[\` ]`).test(page)),
    [],
  );
  assert.doesNotMatch(backend.text(), /CANARY/);
});

test('converting a record at a time gives the bytes of converting the whole request', async () => {
  const options = { hasher: createHasher(new Uint8Array(32)), record() {}, labelNames: [] };
  const forwarderFor = createForwarding({ ...options, signals: OTLP_SIGNALS, identity: 'hash', attributes: [] });
  const normalizer = createNormalizer({ ...options, forwarderFor });
  for (const signal of OTLP_SIGNALS) {
    assert.notDeepEqual(inJson(signal), []);
    for (const { body } of inJson(signal)) {
      const [item] = (await normalizer.otlp(signal, 'json', body)).forward;
      assert.deepEqual(await forwardedProtobuf(item, new Pace()), encodeRequest(signal, JSON.parse(item.json)));
    }
  }
});

test("a Collector's batch of many sessions and services is forwarded with its values, and only Claude Code's", async (t) => {
  const { backend, sidecar } = await start(t, { VITALS_FORWARD: 'metrics' });
  const own = inJson('metrics').flatMap(({ body }) => decodeRequest('metrics', 'json', body).resourceMetrics);
  const resource = { attributes: [{ key: 'service.name', value: { stringValue: 'checkout' } }] };
  const orders = { name: 'orders', gauge: { dataPoints: [{ asDouble: 1 }] } };
  const resourceMetrics = [{ resource, scopeMetrics: [{ metrics: [orders] }] }, ...own];
  const headers = { 'content-type': 'application/x-protobuf', 'content-encoding': 'gzip' };
  await send(sidecar, { path: '/v1/metrics', headers, body: gzipSync(encodeRequest('metrics', { resourceMetrics })) });
  const { sessions } = (await sidecar.get('/v1/sessions')).body;
  await finish(sidecar);

  const sent = pointsOf([{ body: { resourceMetrics: own } }]);
  const arrived = backend.points().filter(({ name }) => !name.startsWith('claude_code.health.'));
  const facts = ({ name, unit = '', temporality, timeUnixNano, value }) => [
    name,
    unit,
    temporality,
    timeUnixNano,
    value,
  ];
  assert.deepEqual(arrived.map(facts), sent.map(facts));
  const withCost = arrived.filter(({ name }) => name === 'claude_code.cost.usage');
  const ids = new Set(withCost.map(({ attributes }) => attributes['session.id']));
  assert.ok(ids.size > 5 && [...ids].every((id) => sessions.some((session) => session.id === id)));
});
