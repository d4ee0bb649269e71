// The shipped configuration in a real Collector, in front of the sidecar and behind it, with the real Claude Code.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { readRecording } from '#dist/cli/recording.js';
import { connectedClaude, EVERY_CONTENT_SWITCH } from '../export/connected-claude.js';
import { scrape } from '../export/helpers.js';
import { outline, turnsOf } from '../export/trace-tree.js';
import { telemetryEnv } from '../support/claude.js';
import { createCollector } from '../support/collector.js';
import { eventually } from '../support/eventually.js';
import { startProxy } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { decodeRequest } from '../support/otlp-request.js';
import { startSidecar } from '../support/sidecar.js';

const PATIENT = { timeoutMs: 90_000, intervalMs: 200 };
const PLANS = { passes: [bash('true'), bash('exit 3')], refused: [{ status: 400, error: 'invalid_request_error' }] };
/** With --bare there are no hooks, so those verdicts rest on what the Collector passes on. */
const RUNS = [
  { plan: 'passes', requests: 3 },
  { plan: 'passes', requests: 3, args: ['--bare'], env: { OTEL_SERVICE_NAME: 'my-agent' } },
  { plan: 'refused', requests: 0, args: ['--bare'] },
];
const SHOP = { attributes: [{ key: 'service.name', value: { stringValue: 'shop' } }] };
const ORDER = { body: { stringValue: 'order' }, attributes: [{ key: 'session.id', value: { stringValue: 'a-cart' } }] };
const OTHER_SERVICE = { resource: SHOP, scopeLogs: [{ logRecords: [ORDER] }] };

const verdictOf = ({ state, reason, ended, delivery, signals, usage }) => ({
  ...{ state, reason, ended, delivery, signals },
  ...{ tokens: usage.tokens, cost: usage.cost_usd.toFixed(6) },
});
const sessionsOf = async (sidecar) => (await sidecar.get('/v1/sessions?limit=1000')).body.sessions;
const accepted = async (sidecar, source) => (await scrape(sidecar)).sum('ingest_accepted_total', { source });

/** Plays every run side by side, and resolves to a function that reads their verdicts. */
async function play(t, sidecar, telemetry) {
  const ids = await Promise.all(
    RUNS.map(async ({ plan, args = [], env }) => {
      const options = { plans: PLANS, allow: ['Bash'], env: { ...telemetry, ...EVERY_CONTENT_SWITCH, ...env } };
      const claude = await connectedClaude(t, sidecar, options);
      const id = randomUUID();
      await claude.print(prompt(plan), '--session-id', id, ...args).done;
      return id;
    }),
  );
  const lookUp = async (session_id) => verdictOf((await sidecar.post('/v1/sessions/lookup', { session_id })).body);
  return () => Promise.all(ids.map(lookUp));
}

/** On a busy machine Claude Code can exit before its last batch is answered. */
let direct;
async function directVerdicts(t) {
  if (direct) return direct;
  const verdicts = await play(t, await startSidecar(t), {});
  return eventually(async () => {
    const all = await verdicts();
    assert.deepEqual(
      all.map(({ tokens }) => tokens.input / 1000),
      RUNS.map(({ requests }) => requests),
    );
    assert.equal(all.at(-1).state, 'failed');
    direct = all;
    return all;
  });
}

/** Pushes the sidecar's own telemetry round the loop, and holds that none of it, nor any copy, comes back. */
async function assertNothingLoops(sidecar, backend) {
  const counts = () => Promise.all(['logs', 'metrics', 'traces'].map((source) => accepted(sidecar, source)));
  await sleep(1000);
  const before = await counts();
  const pushes = () => backend.points('claude_code.health.sessions').length;
  for (const pushed = pushes(); pushes() < pushed + 60; await sleep(500)) await sidecar.post('/v1/flush', {});
  assert.deepEqual(await counts(), before);
  assert.equal((await sessionsOf(sidecar)).length, RUNS.length);
}

for (const protocol of PROTOCOLS) {
  test(`in front, over ${protocol}: the verdicts are the direct ones, and the backend has everything`, async (t) => {
    const expected = await directVerdicts(t);
    const [backend, collector] = [await startOtlpReceiver(t), createCollector(t)];
    const sidecar = await startSidecar(t, { env: collector.env(protocol) });
    await collector.start({ backend: backend.url, vitals: sidecar.url });
    assert.ok(await collector.send('logs', { resourceLogs: [OTHER_SERVICE] }));
    const verdicts = await play(t, sidecar, telemetryEnv(collector.endpoint(protocol), protocol));

    await eventually(async () => assert.deepEqual(await verdicts(), expected), PATIENT);
    await eventually(() => {
      const services = (items) => [...new Set(items.map(({ resource }) => resource['service.name']))].sort();
      assert.deepEqual(services(backend.logs()), ['claude-code', 'my-agent', 'shop']);
      assert.deepEqual(services(backend.spans()), ['claude-code', 'claude-vitals', 'my-agent']);
    }, PATIENT);
    await assertNothingLoops(sidecar, backend);
  });

  test(`behind, over ${protocol}: our telemetry and the forwarded arrive with no content, once`, async (t) => {
    const expected = await directVerdicts(t);
    const [backend, collector] = [await startOtlpReceiver(t), createCollector(t)];
    const sidecar = await startSidecar(t, {
      env: {
        ...collector.env(protocol),
        OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
        VITALS_FORWARD: 'logs,metrics,traces',
        VITALS_FINAL_ON_EXIT: 'true',
      },
    });
    await collector.start({ backend: backend.url, vitals: sidecar.url });
    const endpoint = protocol === 'grpc' ? `http://${sidecar.grpcAddress}` : sidecar.url;
    const verdicts = await play(t, sidecar, telemetryEnv(endpoint, protocol));

    await assertNothingLoops(sidecar, backend);
    assert.deepEqual(await verdicts(), expected);
    assert.equal(await sidecar.stop(), 0);
    await eventually(() => {
      const requests = backend.logs().filter(({ attributes }) => attributes['event.name'] === 'api_request');
      assert.equal(requests.filter(({ attributes }) => attributes.input_tokens > 0).length, 6);
      const cost = backend.points('claude_code.cost.usage').reduce((sum, { value }) => sum + value, 0);
      assert.equal(cost.toFixed(4), expected.reduce((sum, verdict) => sum + Number(verdict.cost), 0).toFixed(4));
      assert.ok(backend.spans().some(({ name }) => name === 'claude_code.llm_request'));
      const outlines = turnsOf(backend).map((turn) => outline(turn).join());
      assert.ok(outlines.includes('chat,chat,chat,execute_tool Bash,execute_tool Bash'), outlines.join('\n'));
    }, PATIENT);
    assert.doesNotMatch(backend.text(), /CANARY/);
  });
}

for (const exporter of ['otlp_http', 'otlp_grpc']) {
  test(`batches that mix every recording with another service give the direct verdicts, by ${exporter}`, async (t) => {
    const folder = fileURLToPath(new URL('../recordings', import.meta.url));
    const recorded = (await Promise.all(readdirSync(folder).map((name) => readRecording(join(folder, name))))).flat();
    const requests = recorded.filter(
      ({ path, headers }) => /logs|metrics/.test(path) && /json/.test(headers['content-type']),
    );
    const env = { VITALS_SOURCES: 'telemetry', VITALS_HASH_KEY: 'the same key for both sidecars' };
    const token = 'a-token-that-is-long-enough';
    const reference = await startSidecar(t, { env });
    const sidecar = await startSidecar(t, { env: { ...env, VITALS_TOKEN: token } });
    const authorization = `Bearer ${token}`;
    const relay = await startProxy(t, () => sidecar.url);
    const grpc = { endpoint: sidecar.grpcAddress, tls: { insecure: true }, headers: { authorization } };
    const overGrpc = {
      exporters: { 'otlp_grpc/vitals': { ...grpc, sending_queue: { num_consumers: 1 } } },
      service: {
        pipelines: Object.fromEntries(
          ['logs/vitals', 'metrics/vitals'].map((name) => [name, { exporters: ['otlp_grpc/vitals'] }]),
        ),
      },
    };
    const collector = createCollector(t, {
      more: exporter === 'otlp_grpc' ? [`--config=yaml:${JSON.stringify(overGrpc)}`] : [],
    });
    const backend = await startOtlpReceiver(t);
    await collector.start({ backend: backend.url, vitals: relay.url, token });

    for (const signal of ['logs', 'metrics']) {
      const list = signal === 'logs' ? 'resourceLogs' : 'resourceMetrics';
      const bodies = requests
        .filter(({ path }) => path === `/v1/${signal}`)
        .map(({ headers, body }) => JSON.parse(headers['content-encoding'] ? gunzipSync(body) : body));
      for (const body of bodies) assert.equal((await reference.post(`/v1/${signal}`, body)).status, 200);
      const mixed = bodies.flatMap((body) => [...body[list], ...(signal === 'logs' ? [OTHER_SERVICE] : [])]);
      assert.ok(await collector.send(signal, { [list]: mixed }));
      const byId = (sessions) => Object.fromEntries(sessions.map((session) => [session.id, verdictOf(session)]));
      await eventually(async () => {
        const { sessions } = (await sidecar.get('/v1/sessions?limit=1000', { authorization })).body;
        assert.deepEqual(byId(sessions), byId(await sessionsOf(reference)));
      });
    }
    assert.ok((await sessionsOf(reference)).length > 15);
    if (exporter === 'otlp_grpc') return assert.deepEqual(relay.requests, []);
    const first = JSON.stringify(decodeRequest('logs', 'protobuf', gunzipSync(relay.requests[0].body)));
    assert.ok(new Set(first.match(/"session.id","value":[^}]+/g)).size > 5, 'a batch held several sessions');
    assert.doesNotMatch(first, /a-cart/);
  });
}
