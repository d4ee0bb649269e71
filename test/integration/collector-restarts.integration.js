// Each side of a real Collector is restarted under a bounded load, and what was acknowledged is counted at the far end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createCollector } from '../support/collector.js';
import { eventually } from '../support/eventually.js';
import { hookOf, modelCallOf } from '../support/gateway.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { freePort } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const SENDERS = 10;
const STEPS = 200;
const PATIENT = { timeoutMs: 120_000, intervalMs: 500 };

/** Each sender repeats a step until it is acknowledged, as an exporter does. A restart falls at each third of the way. */
async function underLoad(step, restarts) {
  let done = 0;
  const senders = Array.from({ length: SENDERS }, async (_, sender) => {
    for (let n = 0; n < STEPS; n++, done++) {
      const attempt = step(sender, n);
      await eventually(async () => assert.ok(await attempt()));
      await sleep(25);
    }
  });
  async function restartInTurn() {
    for (const [index, restart] of restarts.entries()) {
      await eventually(() => assert.ok(done > ((index + 1) * SENDERS * STEPS) / 3), PATIENT);
      await restart();
    }
  }
  await Promise.all([...senders, restartInTurn()]);
}

/** The shipped file keeps its queue in memory, and so is given time to stop. With durable.yaml it is given none. */
async function start(t, { durable, protocol, env }) {
  const [backend, collector] = [await startOtlpReceiver(t), createCollector(t, { durable })];
  const own = { ...collector.env(protocol), VITALS_HTTP_ADDR: `127.0.0.1:${await freePort()}`, ...env };
  let sidecar = await startSidecar(t, { env: own });
  const urls = { backend: backend.url, vitals: sidecar.url };
  await collector.start(urls);
  async function restartCollector() {
    await collector.stop(durable ? 'SIGKILL' : 'SIGTERM');
    await collector.start(urls);
  }
  async function restartSidecar() {
    await sidecar.stop('SIGKILL');
    sidecar = await startSidecar(t, { env: own, dataDir: sidecar.dataDir });
  }
  return { backend, collector, sidecar, restarts: [restartCollector, restartSidecar] };
}

for (const [durable, protocol] of [
  [false, 'http/protobuf'],
  [true, 'grpc'],
]) {
  const how = durable ? 'a killed Collector with durable.yaml' : 'a Collector that is restarted';

  test(`in front, ${how} and a killed sidecar count every model call once`, async (t) => {
    const { backend, collector, sidecar, restarts } = await start(t, { durable, protocol });
    await underLoad((sender, n) => {
      const request = modelCallOf(`session-${sender}`, n);
      return () => collector.send('logs', request);
    }, restarts);

    await eventually(async () => {
      const { sessions } = (await sidecar.get('/v1/sessions')).body;
      assert.deepEqual(
        sessions.map(({ usage }) => usage.cost_usd),
        Array(SENDERS).fill(STEPS),
      );
      const calls = backend.logs().map(({ attributes }) => attributes['session.id'] + attributes['event.sequence']);
      assert.equal(new Set(calls).size, SENDERS * STEPS);
    }, PATIENT);
    t.diagnostic(`${SENDERS * STEPS} calls sent, ${backend.logs().length} at the backend`);
  });

  test(`behind, ${how} and a killed sidecar lose no span and no forwarded record`, async (t) => {
    const { backend, sidecar, restarts } = await start(t, { durable, protocol, env: { VITALS_FORWARD: 'logs' } });
    const post = async (...args) => (await sidecar.post(...args).catch(() => undefined))?.status === 200;
    await underLoad((sender, n) => {
      const session = `session-${sender}-${n}`;
      const call = modelCallOf(session, 0);
      return async () => (await post('/v1/hooks', hookOf(session, 'UserPromptSubmit'))) && post('/v1/logs', call);
    }, restarts);

    const sessionsIn = (items) => new Set(items.map(({ attributes }) => attributes['session.id'])).size;
    const chats = () => backend.spans().filter(({ name }) => name.startsWith('chat'));
    await eventually(() => {
      const begun = backend.spans().filter(({ name }) => name === 'transition working');
      assert.deepEqual([begun, chats(), backend.logs()].map(sessionsIn), Array(3).fill(SENDERS * STEPS));
    }, PATIENT);
    assert.equal(new Set(chats().map(({ spanId }) => spanId)).size, SENDERS * STEPS, 'a copy has the same id');
    t.diagnostic(
      `${SENDERS * STEPS} sent; ${chats().length} spans and ${backend.logs().length} records at the backend`,
    );
  });
}
