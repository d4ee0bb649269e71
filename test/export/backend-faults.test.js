import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { backoffMs } from '#dist/export/pump.js';
import { runCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { spansOf, startOtlpReceiver } from '../support/otlp-receiver.js';
import { FREE_PORTS, startSidecar } from '../support/sidecar.js';
import { forwardedLog, scrape } from './helpers.js';
import { startRig } from './rig.js';

const ids = (spans) => new Set(spans.map(({ traceId, spanId }) => traceId + spanId));
const attempts = (backend) => backend.requests.filter(({ signal }) => signal === 'traces');

/** Each new session makes one transition, and so one span. */
async function begin(sidecar, name, sessions) {
  for (let n = 0; n < sessions; n++) {
    const reply = await sidecar.post('/v1/hooks', { session_id: `${name}-${n}`, hook_event_name: 'UserPromptSubmit' });
    assert.equal(reply.status, 200);
  }
}

/** Waits for these counts, and holds that they account for every item. */
function settles(sidecar, expected) {
  return eventually(async () => {
    const { sum } = await scrape(sidecar);
    const [queued, exported, dropped] = ['queued', 'exported_total', 'dropped_total'].map((name) =>
      sum(`outbox_${name}`),
    );
    assert.deepEqual({ queued, exported, dropped }, { queued: 0, exported: 0, dropped: 0, ...expected });
    assert.equal(sum('outbox_enqueued_total'), exported + queued + dropped);
  });
}

async function start(t, { env, ...script } = {}) {
  const backend = await startOtlpReceiver(t, script);
  return { backend, sidecar: await startSidecar(t, { env: { ...backend.env, OTEL_LOGS_EXPORTER: 'none', ...env } }) };
}

describe('the real process', { concurrency: 3 }, () => {
  for (const protocol of ['http/protobuf', 'grpc']) {
    test(`stays ready while a ${protocol} backend is down, and sends everything when it returns`, async (t) => {
      const { backend, sidecar } = await start(t, { protocol });
      backend.down();
      await begin(sidecar, 'a', 20);
      await eventually(async () => assert.ok((await sidecar.get('/v1/info')).body.export.traces.failing));
      await settles(sidecar, { queued: 20 });
      assert.equal((await fetch(`${sidecar.opsUrl}/readyz`)).status, 200);
      await backend.up();
      await settles(sidecar, { exported: 20 });
      assert.equal(ids(backend.spans()).size, 20);
    });
  }

  test('answers hooks while exports hang, and repeats a timed-out batch with the same ids', async (t) => {
    const { backend, sidecar } = await start(t, { fault: { hang: true }, env: { OTEL_EXPORTER_OTLP_TIMEOUT: '1500' } });
    await begin(sidecar, 'a', 5);
    await eventually(() => assert.notEqual(attempts(backend).length, 0));
    await begin(sidecar, 'b', 5);
    await settles(sidecar, { queued: 10 });
    backend.fault = undefined;
    await settles(sidecar, { exported: 10 });
    assert.deepEqual(ids(spansOf(backend.requests)), ids(backend.spans()));
    assert.equal(ids(backend.spans()).size, 10);
  });

  test('loses nothing to a backend that flaps', async (t) => {
    const script = [{ status: 503 }, {}, { reset: true }, { delayMs: 200 }, { status: 429 }, {}, { status: 502 }, {}];
    const { backend, sidecar } = await start(t, { fault: ({ signal }) => (signal === 'traces' ? script.shift() : {}) });
    for (const round of [1, 2, 3, 4]) {
      await begin(sidecar, round, 1);
      await settles(sidecar, { exported: round });
    }
    assert.deepEqual([script.length, backend.spans().length], [0, 4]);
  });

  test('drops and counts each span that gets 400 alone, never repeats that, and goes on', async (t) => {
    const { backend, sidecar } = await start(t, { fault: { status: 400 } });
    await begin(sidecar, 'refused', 5);
    await settles(sidecar, { dropped: 5 });
    backend.fault = undefined;
    await begin(sidecar, 'taken', 3);
    await settles(sidecar, { dropped: 5, exported: 3 });
    const alone = attempts(backend).filter((request) => request.status === 400 && spansOf([request]).length === 1);
    assert.deepEqual([alone.length, backend.spans().length], [5, 3]);
  });

  for (const status of [429, 503]) {
    test(`backs off further after each ${status}`, async (t) => {
      const { backend, sidecar } = await start(t, { fault: { status } });
      await begin(sidecar, 'a', 5);
      await eventually(() => assert.ok(attempts(backend).length >= 3));
      await settles(sidecar, { queued: 5 });
      backend.fault = undefined;
      await settles(sidecar, { exported: 5 });
      const [first, second, third, fourth] = attempts(backend).map(({ at }) => at);
      assert.ok(second - first >= 350 && third - second >= 700 && fourth - third >= 1400);
    });
  }

  test('gives up the oldest items of a full outbox, and counts them', async (t) => {
    const { backend, sidecar } = await start(t, { fault: { status: 503 }, env: { VITALS_MAX_OUTBOX_ITEMS: '10' } });
    await begin(sidecar, 'a', 25);
    await settles(sidecar, { queued: 10, dropped: 15 });
    backend.fault = undefined;
    await settles(sidecar, { exported: 10, dropped: 15 });
  });

  test('exits 0 while the backend hangs, and the next process sends what was queued under the same id', async (t) => {
    const { backend, sidecar } = await start(t, {
      fault: { hang: true },
      env: { OTEL_EXPORTER_OTLP_TIMEOUT: '600000' },
    });
    await begin(sidecar, 'a', 3);
    assert.equal(await sidecar.stop(), 0);
    backend.fault = undefined;
    await startSidecar(t, { env: backend.env, dataDir: sidecar.dataDir });
    await eventually(() => assert.equal(backend.transitions().length, 3));
    assert.equal(new Set(spansOf(backend.requests).map(({ resource }) => resource['service.instance.id'])).size, 1);
  });

  test('keeps what is queued for a signal that has lost its exporter, until it is too old', async (t) => {
    const { backend, sidecar } = await start(t, { fault: { status: 404 } });
    await begin(sidecar, 'a', 5);
    await sidecar.stop();
    const env = { ...backend.env, OTEL_TRACES_EXPORTER: 'none' };
    const keeping = await startSidecar(t, { env, dataDir: sidecar.dataDir });
    assert.equal((await scrape(keeping)).sum('outbox_queued'), 5);
    await keeping.stop();
    const args = ['--max-outbox-age=1s', '--confirm-deletion=max_outbox_age=1s'];
    const restarted = await startSidecar(t, { env, args, dataDir: sidecar.dataDir });
    await eventually(async () => {
      const { sum } = await scrape(restarted);
      assert.deepEqual([sum('outbox_queued'), sum('outbox_dropped_total', { cause: 'expired' })], [0, 5]);
    });
  });

  test("pushes a Job's last verdict as it stops", async (t) => {
    const { backend, sidecar } = await start(t, { env: { VITALS_FINAL_ON_EXIT: 'true' } });
    await begin(sidecar, 'job', 1);
    assert.equal(await sidecar.stop(), 0);
    const { attributes, value } = backend.points('claude_code.health.attention').at(-1);
    assert.deepEqual([attributes.state, attributes.reason, value], ['failed', 'ended_mid_turn', 1]);
    assert.equal(backend.transitions().at(-1).reason, 'ended_mid_turn');
  });

  test('does not start with a bad OTEL_ variable', async () => {
    const env = { ...FREE_PORTS, VITALS_DATA_DIR: tempDir(), OTEL_METRIC_EXPORT_INTERVAL: '1m' };
    const { code, stderr } = await runCli(['serve'], { env });
    assert.equal(code, 2);
    assert.match(stderr, /OTEL_METRIC_EXPORT_INTERVAL must be/);
  });
});

test('no back-off exceeds 30 s, whatever the backend asks', () => {
  for (const failures of [7, 100, 10_000]) assert.ok(backoffMs(failures) > 20_000 && backoffMs(failures) <= 30_000);
  assert.equal(backoffMs(1, 3_600_000), 30_000);
});

test('a stop cancels the gRPC exports that hang', async (t) => {
  const backend = await startOtlpReceiver(t, { protocol: 'grpc', fault: { hang: true } });
  const rig = await startRig(t, { env: { ...backend.env, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' } });
  await rig.hook('a', 'UserPromptSubmit');
  await rig.store.outbox.enqueue(forwardedLog('one'));
  await eventually(() => assert.equal(new Set(backend.requests.map(({ signal }) => signal)).size, 3));
  await rig.exporting.stop(0);
  await eventually(() => assert.ok(backend.requests.every(({ isCancelled }) => isCancelled())));
});
