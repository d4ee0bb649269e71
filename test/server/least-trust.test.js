import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadSettings } from '#dist/config/settings.js';
import { createAuthorize } from '#dist/server/access.js';
import { runCli } from '../support/cli.js';
import { logRecord, requestOf } from '../support/normalizer.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

const bearer = (token) => ({ authorization: `Bearer ${token}` });

test('on a gateway the ingest token only sends, whatever other tokens there are', async () => {
  const named = JSON.stringify([{ name: 'oncall', token: 'named', can: ['read', 'outcome'] }]);
  for (const gateway of [{ gateway: 'true' }, { http_addr: '0.0.0.0:4318' }, { grpc_addr: '[::]:4317' }]) {
    for (const others of [{}, { read_token: 'read' }, { outcome_token: 'outcome' }, { tokens: named }]) {
      const authorize = createAuthorize(await loadSettings({}, { token: 'ingest', ...gateway, ...others }));
      authorize('ingest', 'Bearer ingest');
      assert.throws(() => authorize('outcome', 'Bearer ingest'), /needs a token from VITALS_OUTCOME_TOKEN/);
      assert.throws(() => authorize('read', 'Bearer ingest'), /needs a token from VITALS_READ_TOKEN/);
    }
  }
});

test('what listens beyond loopback is a gateway, and its /metrics needs the read token', async (t) => {
  const env = {
    VITALS_HTTP_ADDR: '0.0.0.0:0',
    VITALS_OPS_ADDR: '0.0.0.0:0',
    VITALS_TOKEN: 'ingest',
    VITALS_READ_TOKEN: 'read',
  };
  const gateway = await startSidecar(t, { env });
  assert.equal((await gateway.get('/v1/info', bearer('ingest'))).body.gateway, true);
  assert.match(gateway.output(), /only sends.*set VITALS_OUTCOME_TOKEN/);

  const status = async (path, token) => (await fetch(gateway.opsUrl + path, { headers: bearer(token) })).status;
  const statuses = [
    status('/metrics', ''),
    status('/metrics', 'ingest'),
    status('/metrics', 'read'),
    status('/readyz', ''),
  ];
  assert.deepEqual(await Promise.all(statuses), [401, 401, 200, 200]);
  assert.match((await runCli(['serve', '--gateway=false'], { env })).stderr, /makes a gateway. Unset --gateway/);
});

test('a raw session id reaches no store, reply or export by a header, a setting, a model or a version', async (t) => {
  const ids = [1, 2, 3, 4, 5].map((n) => `13e88688-22f0-4011-9f4d-c7f762236c5${n}`);
  const backend = await startOtlpReceiver(t, { protocol: 'http/json' });
  const sidecar = await startSidecar(t, { env: backend.env });
  // A pod that is named after its one session.
  const env = { ...backend.env, VITALS_LABELS: `team=pod-${ids[2]}`, VITALS_OWNER: `of-${ids[2]}` };
  const pod = await startSidecar(t, { env });
  const fail = (to, session_id, headers) =>
    to.post('/v1/hooks', { session_id, hook_event_name: 'StopFailure' }, headers);
  const log = (id, resource, more, headers) =>
    sidecar.post(
      '/v1/logs',
      requestOf('logs', { resource, items: [logRecord('api_request', { 'session.id': id, cost_usd: 1, ...more })] }),
      headers,
    );

  await fail(sidecar, ids[0], { 'vitals-label-workload': `job-${ids[0]}`, 'vitals-label-team': 'a' });
  await log(
    ids[1],
    { owner: 'b' },
    {},
    { 'vitals-label-workload': `job-${ids[1].toUpperCase()}`, 'vitals-label-team': 'b' },
  );
  await fail(pod, ids[2]);
  await log(ids[3], { 'service.version': `2.1.1-${ids[3]}` }, { model: ids[3] });
  await sidecar.post('/v1/runs', { session_id: ids[4] }, { 'vitals-label-workload': ids[4] });

  const sessions = [];
  const kept = [];
  for (const one of [sidecar, pod]) {
    await one.post('/v1/flush', {});
    sessions.push(...(await one.get('/v1/sessions')).body.sessions);
    kept.push(...readdirSync(one.dataDir).map((name) => readFileSync(join(one.dataDir, name), 'latin1')));
    kept.push(await (await fetch(`${one.opsUrl}/metrics`)).text());
  }
  assert.equal(
    sessions.filter(({ id, labels }) => Object.values(labels).some((value) => value.includes(id))).length,
    4,
  );
  const everything = JSON.stringify([kept, sessions, backend.spans()]).toLowerCase();
  assert.deepEqual(
    ids.filter((id) => everything.includes(id)),
    [],
  );
});
