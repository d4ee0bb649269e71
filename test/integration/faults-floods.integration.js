// Every sidecar here has a 256 MiB heap cap and exports to a backend that is down, so that all it makes is kept.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { decodeResponse } from '#dist/otlp/responses.js';
import { scrape } from '../export/helpers.js';
import { acknowledged, assertUnharmed, detailOf, inParallel, startProbed } from '../faults/rig.js';
import { grpcCall, hook, LOGS_METHOD, MIB, openPost, PROTOBUF } from '../server/requests.js';
import { encodeRequest } from '../support/encode-request.js';
import { attributes, logRecord, logs, NANOS, requestOf } from '../support/normalizer.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';

const times = (length, make) => Array.from({ length }, (_, i) => make(i));

async function start(t, env) {
  const backend = await startOtlpReceiver(t);
  backend.down();
  return startProbed(t, { env: { ...backend.env, ...env } });
}

const modelRequest = (session, sequence, more) => ({
  timeUnixNano: NANOS,
  attributes: logRecord('api_request', { 'session.id': session, 'event.sequence': sequence, cost_usd: 1, ...more })
    .attributes,
});
const batchOf = (items) => encodeRequest('logs', requestOf('logs', { items }));

/** Sends a batch, and hooks until it is answered. Resolves to the reply and the number of hooks served meanwhile. */
async function sendBesideHooks(t, sidecar, body) {
  let reply;
  fetch(`${sidecar.url}/v1/logs`, { method: 'POST', headers: PROTOBUF, body })
    .then(async (response) => ({ status: response.status, body: new Uint8Array(await response.arrayBuffer()) }))
    .catch((error) => ({ status: error.message }))
    .then((answer) => {
      reply = answer;
    });
  let slowestMs = 0;
  while (!reply) {
    const startedAt = performance.now();
    await assertUnharmed(sidecar);
    slowestMs = Math.max(slowestMs, performance.now() - startedAt);
    await sleep(20);
  }
  t.diagnostic(`the slowest hook beside it took ${Math.round(slowestMs)} ms`);
  return reply;
}

test('a batch of 240,000 new sessions meets two caps, and what is left out is reported and counted', async (t) => {
  const sidecar = await start(t, { VITALS_MAX_SESSIONS: '15001' });
  await acknowledged(sidecar, 'bystander');
  const { status, body } = await sendBesideHooks(t, sidecar, batchOf(times(240_000, (i) => modelRequest(`s${i}`, 0))));
  assert.equal(status, 200);
  const metrics = await scrape(sidecar);
  assert.equal(metrics.sum('sessions'), 15_001);
  assert.equal(decodeResponse('logs', 'protobuf', body).rejected, 225_000);
  assert.equal(metrics.sum('dropped_total', { what: 'request_sessions' }), 220_000);
  assert.equal(metrics.sum('dropped_total', { what: 'session' }), 5000);
});

test("a batch of one session's 240,000 requests is counted whole, and its spans are queued or counted", async (t) => {
  const sidecar = await start(t);
  const { status } = await sendBesideHooks(t, sidecar, batchOf(times(240_000, (i) => modelRequest('busy', i))));
  assert.equal(status, 200);
  assert.equal((await detailOf(sidecar, 'busy')).usage.cost_usd, 240_000);
  const metrics = await scrape(sidecar);
  assert.ok(metrics.sum('outbox_queued') <= 100_000);
  assert.equal(
    metrics.sum('outbox_queued') + metrics.sum('outbox_dropped_total'),
    metrics.sum('outbox_enqueued_total'),
  );
});

test('many dense batches at once, over HTTP and gRPC and with forwarding, are each taken or told to retry', async (t) => {
  const sidecar = await start(t, { VITALS_FORWARD: 'logs' });
  const bodies = times(16, (n) => batchOf(times(20_000, (i) => modelRequest(`s${n}-${i % 500}`, Math.floor(i / 500)))));
  const taken = await Promise.all(
    [...bodies, ...bodies].map(async (body, n) => {
      const answer =
        n % 2
          ? (await grpcCall(sidecar.grpcAddress, body)).code
          : (await sidecar.post('/v1/logs', body, PROTOBUF)).status;
      assert.ok([200, 503, 0, 14].includes(answer), `${answer}`);
      return answer === 200 || answer === 0;
    }),
  ).finally(() => assertUnharmed(sidecar));
  assert.ok(taken.includes(true));
});

test('a resource with a flood of attributes is refused, and not read again for each of its scopes', async (t) => {
  const sidecar = await start(t, { VITALS_FORWARD: 'logs' });
  const flood = attributes(Object.fromEntries(times(100_000, (i) => [`k${i}`, 1])));
  const scope = { name: 'com.anthropic.claude_code' };
  const scopeLogs = times(50_000, (i) => ({ scope, logRecords: [modelRequest(undefined, i)] }));
  const body = encodeRequest('logs', { resourceLogs: [{ resource: { attributes: flood }, scopeLogs }] });
  assert.equal((await sendBesideHooks(t, sidecar, body)).status, 400);
});

test('a large input at the bottom of deep nesting does not cost its hook', async (t) => {
  const sidecar = await start(t);
  let tool_input = `€${'x'.repeat(30 * MIB)}`;
  for (let depth = 0; depth < 190; depth++) tool_input = depth % 2 ? [0, tool_input] : { inner: tool_input };
  const startedAt = performance.now();
  await acknowledged(sidecar, 'deep', 'PreToolUse', { tool_name: 'Write', tool_input }).finally(() =>
    assertUnharmed(sidecar),
  );
  t.diagnostic(`it took ${Math.round(performance.now() - startedAt)} ms`);
});

test('floods of distinct tools, agents, models, owners and workloads are counted, and leave a scrape small', async (t) => {
  const sidecar = await start(t);
  await inParallel(1200, async (i) => {
    const call = { tool_name: `Tool${i}`, tool_use_id: `call-${i}` };
    await acknowledged(sidecar, 'hoarder', 'SubagentStart', { agent_id: `agent-${i}` });
    await acknowledged(sidecar, 'hoarder', 'PreToolUse', { ...call, agent_id: `agent-${i}` });
    await acknowledged(sidecar, 'hoarder', 'PermissionRequest', { ...call, agent_id: `agent-${i}` });
    await sidecar.post('/v1/logs', logs(modelRequest('hoarder', 2 * i, { model: `model-${i}` })));
    const session_id = `labelled-${i}`;
    await sidecar.post('/v1/logs', logs(modelRequest(session_id, 0, { model: `model-${i}` })));
    await sidecar.post('/v1/runs', { session_id, owner: `owner-${i}`, labels: { workload: `w${i}`, team: `t${i}` } });
    await acknowledged(sidecar, session_id);
    await acknowledged(sidecar, session_id, 'Stop');
    await sidecar.post('/v1/outcomes', { session_id, check: 'tests', exit_code: 0 });
    // Another session waits, because a workload with an open job is never forgotten.
    await sidecar.post('/v1/runs', { session_id: `waiting-${i}`, owner: `owner-${i}`, labels: { team: `t${i}` } });
    await acknowledged(sidecar, `waiting-${i}`, 'PermissionRequest', call);
  });
  const metrics = await scrape(sidecar);
  const capped = [
    'tool_call',
    'wait',
    'subagent',
    'model',
    'log_range',
    'tool_name',
    'model_name',
    'workload',
    'attention_series',
  ];
  assert.deepEqual(
    capped.filter((what) => metrics.sum('dropped_total', { what }) === 0),
    [],
  );
  // Seven for each of the 1,000 workloads that are kept.
  assert.ok(metrics.all.length < 7000 + 1200, `${metrics.all.length} series`);
  assert.equal(metrics.sum('cost_total'), 2400);
  await assertUnharmed(sidecar);
});

test('a burst of hooks on one connection, sent without waiting, is each committed or told to retry', async (t) => {
  const HOOKS = 30_000;
  const sidecar = await start(t);
  const bodyOf = (i) => JSON.stringify(hook(`burst-${String(i).padStart(5, '0')}`));
  const { length } = bodyOf(0);
  const socket = await openPost(t, sidecar.url, '/v1/hooks', length);
  const head = `POST /v1/hooks HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n`;
  socket.write(
    times(
      HOOKS,
      (i) => (i === 0 ? '' : `${head}${i === HOOKS - 1 ? 'Connection: close\r\n' : ''}\r\n`) + bodyOf(i),
    ).join(''),
  );
  const statuses = (await socket.toArray()).join('').match(/(?<=HTTP\/1.1 )\d+/g);
  const count = (status) => statuses.filter((each) => each === status).length;
  const metrics = await scrape(sidecar);
  assert.equal(count('200') + count('503'), HOOKS);
  assert.deepEqual([metrics.sum('sessions'), metrics.sum('ingest_refused_total')], [count('200'), count('503')]);
  t.diagnostic(`${count('503')} were refused`);
  await assertUnharmed(sidecar);
});

test('senders that trickle are cut off, and hold up no hook meanwhile', async (t) => {
  const sidecar = await start(t);
  const sockets = await Promise.all(times(300, (i) => openPost(t, sidecar.url, i % 2 ? '/v1/hooks' : '/v1/logs', MIB)));
  const connection = connect(`http://${sidecar.grpcAddress}`).on('error', () => {});
  t.after(() => connection.destroy());
  const calls = times(50, () =>
    connection.request({ ':method': 'POST', ':path': LOGS_METHOD, 'content-type': 'application/grpc' }),
  );
  for (const call of calls) call.on('error', () => {}).write(Buffer.of(0, 0, 1, 0, 0));
  await once(connection, 'remoteSettings');

  const open = () => [...sockets, ...calls].filter(({ destroyed }) => !destroyed);
  for (let seconds = 0; open().length > 0; seconds++) {
    assert.ok(seconds < 60, `${open().length} are still open`);
    for (const sender of open()) sender.resume().write(' ');
    await assertUnharmed(sidecar);
    await sleep(1000);
  }
});
