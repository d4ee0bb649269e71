// The OpenAPI file against the types that it is made from, and against what the real routes and the client do.
import assert from 'node:assert/strict';
import { subscribe } from 'node:diagnostics_channel';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import Ajv from 'ajv/dist/2020.js';
import { createClient, startSidecar } from 'claude-code-vitals';
import { parseRecording } from '#dist/cli/recording.js';
import { openApi } from '../../scripts/openapi.js';
import { hook, logs } from '../server/requests.js';
import { tempDir } from '../support/cli.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const FILE = JSON.parse(read('openapi.json'));
const OPERATIONS = Object.entries(FILE.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ ...operation, method: method.toUpperCase(), path })),
);

/** The file lets later releases add fields. Here a field that it does not list is a fault. */
const { components } = JSON.parse(read('openapi.json'), (name, value) =>
  value?.properties && name !== 'HookRequest' ? { additionalProperties: false, ...value } : value,
);
const ajv = new Ajv({ strict: false }).addSchema({ components }, 'file');
function assertFits(schema, value) {
  const fits = schema.$ref ? ajv.getSchema(`file${schema.$ref}`) : ajv.compile({ ...schema, components });
  assert.ok(fits(value), JSON.stringify(fits.errors));
}

async function start(t, env = {}) {
  const off = { grpc_addr: 'off', ops_addr: 'off', log_level: 'silent' };
  const sidecar = await startSidecar({ http_addr: '127.0.0.1:0', data_dir: tempDir(), ...off }, { env });
  t.after(sidecar.close);
  return sidecar;
}

test('the file is up to date: run `npm run openapi` if it is not', () => {
  assert.deepEqual(FILE, JSON.parse(JSON.stringify(openApi())));
});

test('the file, the server and the API page have the same routes and tokens', async (t) => {
  const served = [];
  subscribe('fastify.initialization', ({ fastify }) =>
    fastify.addHook('onRoute', ({ method, url, config }) => {
      if (method === 'HEAD' || !url.startsWith('/v1/')) return;
      served.push(`${method} ${url.replace(/:(\w+)/g, '{$1}')} ${config?.needs ?? 'read'}`);
    }),
  );
  await start(t);
  const listed = OPERATIONS.map((one) => `${one.method} ${one.path} ${one['x-token']}`).sort();
  assert.deepEqual(served.sort(), listed);
  const documented = [...read('docs/reference/api.md').matchAll(/^\| `([A-Z]+) (\/v1\/.*?) \| (\w+) \|/gm)].flatMap(
    ([, method, paths, token]) => paths.match(/\/[^`]+/g).map((path) => `${method} ${path} ${token}`),
  );
  assert.deepEqual(documented.sort(), listed);
});

test('the routes that refuse an unknown field know exactly the fields that the file lists', async (t) => {
  const client = createClient(await start(t));
  for (const [method, name] of Object.entries({ registerRun: 'Run', reportExit: 'Exit', reportOutcome: 'Outcome' })) {
    const { properties, required } = components.schemas[`${name}Request`];
    const complaint = (body) => client[method](body).catch(({ message }) => message);
    const known = (await complaint({ unknown: 1 })).split('the fields are ')[1].split(', ');
    assert.deepEqual(known.sort(), Object.keys(properties).sort());
    assert.deepEqual((await complaint({})).match(/\w+(?= is required)/g), required);
  }
});

test("the client calls every route but the plugin's, and each request and reply, the recordings' too, fits the file", async (t) => {
  const backend = await startOtlpReceiver(t, { fault: ({ signal }) => (signal === 'metrics' ? { status: 401 } : {}) });
  const { url } = await start(t, { ...backend.env, VITALS_BUDGET_ENFORCE: 'true' });
  const called = new Set();
  const realFetch = fetch;
  t.mock.method(globalThis, 'fetch', async (address, { method, body, ...rest }) => {
    const response = await realFetch(address, { method, body, ...rest });
    const { pathname, searchParams } = new URL(address);
    const matches = (one) => one.method === method && pathname.match(`^${one.path.replace(/\{\w+\}/g, '[^/]+')}$`);
    const { operationId, requestBody, parameters = [], responses } = OPERATIONS.find(matches);
    const { content, headers = {} } = responses[response.status] ?? responses.default;
    if (response.ok) called.add(operationId);
    if (response.ok && requestBody) assertFits(requestBody.content['application/json'].schema, JSON.parse(body));
    for (const name of searchParams.keys()) assert.ok(parameters.some((parameter) => parameter.name === name));
    assert.equal(response.headers.has('vitals-receipt'), 'Vitals-Receipt' in headers);
    const [type] = response.headers.get('content-type').split(';');
    if (type === 'application/json') assertFits(content[type].schema, await response.clone().json());
    else assert.ok(type in content);
    return response;
  });

  const client = createClient({ url });
  const session_id = 'a';
  const { receipt } = await client.registerRun({
    ...{
      session_id,
      checks: ['tests', 'lint'],
      owner: 'docs',
      labels: { team: 'docs' },
      attended: false,
      sources: 'both',
    },
    ...{ budget_usd: 0.1, traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`, new_attempt: true },
    ...{ stall_after: '15m', background_stall_after: 60, wait_deadline: 60, result_grace: 0, expire_after: '1h' },
  });
  assert.deepEqual(await client.attach(), { held: false });
  await client.hook(hook(session_id));
  assert.deepEqual((await client.relay({ protocol: 2, sent_at: Date.now(), entries: [] })).results, []);
  await client.otlp('logs', logs([session_id]));
  const { reply } = await client.hook(hook(session_id, 'PreToolUse', { tool_name: 'Bash', tool_use_id: '1' }));
  assert.equal(reply.continue, false);
  await client.reportExit({ session_id, exit_code: 1 });
  const observed = { digest: 'ab', observed_at: new Date().toISOString(), duration_ms: 5 };
  await client.reportOutcome({ session_id, check: 'tests', exit_code: 0, ...observed });
  await Promise.all([client.flush(), client.receipt(receipt), client.lookup(session_id), client.lookup('nobody')]);
  assert.deepEqual(await client.names(), { enabled: false, names: [] });
  assert.ok((await client.info()).export.metrics.last_error);

  await client.declareWorkload('nightly docs', {
    cron: '0 2 * * *',
    timezone: 'Asia/Tokyo',
    grace: 60,
    max_duration: '1h',
  });
  const { id } = await client.registerRun({ session_id: 'b', labels: { workload: 'nightly docs' } });
  await client.reportExit({ session_id: 'b', exit_code: 143, stopped_by: 'cancelled' });
  const end = { ago_ms: 0, exit_code: 19, state: 'failed', reason: 'looping' };
  const job = { labels: { workload: 'nightly docs' }, context: { shard: '1' }, lease: 60, age_ms: 0 };
  await client.reportJob('1'.repeat(32), { ...job, session_ids: ['b'], end });
  const [{ incident, as_of }] = (await client.workloads()).workloads;
  await client.ackIncident(incident.id, { until: as_of });
  await client.undoAckIncident(incident.id);
  await Promise.all([client.ack(id), client.ackWorkload('nightly docs')]);
  await client.undoAck(id);
  await client.run(id, 1);
  await client.deleteWorkload('nightly docs');

  const events = await client.stream();
  for (const name of readdirSync(new URL('../recordings', import.meta.url))) {
    for (const { path, headers, body } of parseRecording(read(`test/recordings/${name}`), name)) {
      if (path === '/v1/hooks') await client.session((await client.hook(JSON.parse(body))).receipt.split('.')[0]);
      else if (/logs|metrics|traces/.test(path) && /json/.test(headers['content-type']) && !headers['content-encoding'])
        await client.otlp(path.slice(4), JSON.parse(body));
    }
  }
  const { next_cursor } = await client.sessions({ limit: 1 });
  await client.sessions({ cursor: next_cursor, state: ['failed', 'working', 'outcome_unknown'] });
  await client.history({ limit: 100, since: '1d' });
  await client.historySummary({ by: 'model' });
  await client.historyValues({ by: 'team', containing: 'Do' });
  const unseen = new Set(['reset', 'session', 'heartbeat']);
  for await (const { event, data } of events) {
    assertFits(components.schemas.StreamEvents.properties[event], data);
    if (unseen.delete(event) && unseen.size === 0) break;
  }
  const ofClient = OPERATIONS.filter(({ path }) => !path.startsWith('/v1/plugin'));
  assert.deepEqual([...called].sort(), ofClient.map(({ operationId }) => operationId).sort());
});
