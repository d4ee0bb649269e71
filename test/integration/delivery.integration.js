import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prepareClaude } from '../support/claude.js';
import { connectClaude } from '../support/connected-claude.js';
import { asRemote, createLaptop, startProxy } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startPostgres } from '../support/postgres.js';
import { startSidecar } from '../support/sidecar.js';

test('dashboard_stale after the backend has been away for two minutes, until it is back', async (t) => {
  const backend = await startOtlpReceiver(t, { fault: { status: 503 } });
  const rig = await connectClaude(t, { env: backend.env });
  await rig.run();
  rig.assertEveryHookSucceeded();
  await rig.reaches({ delivery: 'delivered' });
  await rig.reaches({ delivery: 'dashboard_stale' }, { timeoutMs: 240_000, intervalMs: 1000 });
  backend.fault = undefined;
  await rig.reaches({ delivery: 'delivered' }, { timeoutMs: 120_000, intervalMs: 1000 });
});

test('doctor passes when each of its requests reaches another replica of a gateway', async (t) => {
  const postgres = await startPostgres();
  const tokens = { VITALS_TOKEN: 'ingest', VITALS_READ_TOKEN: 'read', VITALS_OUTCOME_TOKEN: 'outcome' };
  const shared = { VITALS_DATABASE_URL: await postgres.createDatabase(), VITALS_HASH_KEY: 'k'.repeat(64) };
  const env = { ...shared, ...tokens, ...(await startOtlpReceiver(t)).env };
  const replicas = await Promise.all([1, 2, 3].map(() => startSidecar(t, { env }))).finally(() =>
    t.after(postgres.close),
  );
  const balancer = await startProxy(t, () => replicas[balancer.requests.length % replicas.length].url);

  const laptop = createLaptop({ url: asRemote(balancer.url), claude: await prepareClaude(t) });
  await laptop.init([], tokens);
  for (const _ of replicas) {
    const { status, delivery } = await laptop.doctor([], tokens);
    assert.deepEqual([new Set(Object.values(status)), delivery], [new Set(['ok']), 'healthy']);
  }
  assert.equal((await laptop.doctor()).delivery, 'delivered');
});

test('doctor with the ingest token alone is refused nothing, so no alert fires', async (t) => {
  const gateway = await startSidecar(t, {
    env: { VITALS_GATEWAY: 'true', VITALS_TOKEN: 'ingest', VITALS_READ_TOKEN: 'read' },
  });
  const proxy = await startProxy(t, () => gateway.url);
  const laptop = createLaptop({ url: asRemote(proxy.url), claude: await prepareClaude(t) });
  await laptop.init([], { VITALS_TOKEN: 'ingest' });
  assert.equal((await laptop.doctor()).delivery, 'delivered');
  const metrics = await (
    await fetch(`${gateway.opsUrl}/metrics`, { headers: { authorization: 'Bearer read' } })
  ).text();
  assert.match(metrics, /ingest_accepted_total.* [1-9]/);
  assert.doesNotMatch(metrics, /ingest_refused_total.*(unauthorized|forbidden).* [1-9]/);
});
