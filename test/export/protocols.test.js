import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { forwardedLog, GENEROUS_MS } from './helpers.js';
import { fail, startRig } from './rig.js';

const CUMULATIVE = 2;
const TRACES_ONLY = { OTEL_METRICS_EXPORTER: 'none', OTEL_LOGS_EXPORTER: 'none' };

for (const protocol of PROTOCOLS) {
  describe(protocol, { concurrency: true }, () => {
    async function start(t, env, fault) {
      const backend = await startOtlpReceiver(t, { protocol, fault });
      const rig = await startRig(t, { env: { ...backend.env, ...env } });
      const outbox = async (queue = 'spans') => {
        const { sum } = await rig.scrape();
        const names = { queued: 'queued', exported: 'exported_total', dropped: 'dropped_total' };
        return Object.fromEntries(Object.entries(names).map(([key, name]) => [key, sum(`outbox_${name}`, { queue })]));
      };
      return { backend, rig, outbox };
    }
    const begin = (rig, sessions) =>
      Promise.all(Array.from({ length: sessions }, (_, n) => rig.hook(`s${n}`, 'UserPromptSubmit')));
    const bodies = (backend) => backend.logs().map(({ body }) => body.stringValue);

    test('spans, metrics and forwarded logs arrive, compressed, with the headers and the resource', async (t) => {
      const { backend, rig } = await start(t, {
        OTEL_EXPORTER_OTLP_HEADERS: 'X-Key=a%20b;c=d,X-Empty=',
        OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
        OTEL_SERVICE_NAME: 'agents',
        OTEL_RESOURCE_ATTRIBUTES: 'region=eu%2C1',
      });
      await fail(rig, 'a');
      await Promise.all(['one', 't[w]o', 'thrée'].map((text) => rig.store.outbox.enqueue(forwardedLog(text))));
      await rig.flush();

      const { state, previous_state, reason, 'session.id': id } = backend.transitions().at(-1);
      assert.deepEqual([state, previous_state, reason, id], ['failed', 'working', 'rate_limit', rig.idOf('a')]);
      const failed = backend
        .points('claude_code.health.transitions')
        .findLast((one) => one.attributes.reason === reason);
      assert.deepEqual([failed.value, failed.temporality], [1, CUMULATIVE]);
      assert.deepEqual(bodies(backend), ['one', 't[w]o', 'thrée']);
      for (const { resource } of [failed, backend.spans()[0]]) {
        assert.deepEqual([resource['service.name'], resource.region], ['agents', 'eu,1']);
        assert.equal(resource['service.instance.id'], rig.store.instanceId);
      }
      for (const { headers, encoding } of backend.requests) {
        assert.deepEqual([headers['x-key'], encoding], ['a b;c=d', protocol === 'http/json' ? 'json' : 'protobuf']);
        if (protocol !== 'grpc') assert.equal(headers['content-encoding'], 'gzip');
      }
    });

    test('a transition goes out by itself, and a backend that takes only traces is sent nothing else', async (t) => {
      const { backend, rig } = await start(t, TRACES_ONLY);
      await begin(rig, 1);
      await eventually(() => assert.equal(backend.transitions().length, 1));
      await rig.exporting.stop(GENEROUS_MS);
      assert.deepEqual(
        backend.requests.map(({ signal }) => signal),
        ['traces'],
      );
      assert.equal(rig.exporting.status().metrics.configured, false);
    });

    test('a flush empties a backlog of many batches', async (t) => {
      const { backend, rig, outbox } = await start(t, TRACES_ONLY);
      await begin(rig, 600);
      await rig.flush();
      assert.equal(new Set(backend.spans().map(({ spanId }) => spanId)).size, 600);
      assert.deepEqual(await outbox(), { queued: 0, exported: 600, dropped: 0 });
    });

    test('a wrong key or path loses nothing, and no credential is logged or shown', async (t) => {
      const env = { ...TRACES_ONLY, OTEL_EXPORTER_OTLP_HEADERS: 'authorization=SECRET' };
      const backend = await startOtlpReceiver(t, { protocol });
      env.OTEL_EXPORTER_OTLP_ENDPOINT = `${backend.url.replace('//', '//user:SECRET@')}/SECRET?key=SECRET`;
      const rig = await startRig(t, { env: { ...backend.env, ...env } });
      for (const [status, failing] of [
        [401, 'unauthorized'],
        [403, 'unauthorized'],
        [404, 'wrong_endpoint'],
      ]) {
        backend.fault = { status, message: 'the key SECRET is wrong' };
        await begin(rig, 1);
        await rig.flush();
        assert.equal(rig.exporting.status().traces.failing, failing);
      }
      assert.equal(rig.log.lines.filter(({ level }) => level === 'warn').length, 2, 'one warning for each class');
      backend.fault = undefined;
      await rig.flush();
      assert.equal(backend.transitions().length, 1);
      const { failing, last_acknowledged_at, last_error } = rig.exporting.status().traces;
      assert.ok(failing === undefined && last_acknowledged_at >= last_error.at);
      assert.doesNotMatch(JSON.stringify([rig.log.lines, rig.exporting.status()]), /SECRET/);
    });

    test('a retry waits as long as the backend asks', async (t) => {
      const faults = [{ status: 429, retryAfter: 1 }];
      const { backend, rig } = await start(t, TRACES_ONLY, () => faults.shift());
      await begin(rig, 1);
      await eventually(() => assert.equal(backend.spans().length, 1));
      assert.ok(backend.requests[1].at - backend.requests[0].at >= 950);
    });

    test('a batch that is too large is split, and only an item that is too large alone is dropped', async (t) => {
      const limit = ({ bytes }) => (bytes.length > 4000 ? { status: 413 } : {});
      const { backend, rig, outbox } = await start(t, { OTEL_METRICS_EXPORTER: 'none' }, limit);
      await begin(rig, 40);
      await Promise.all(['a', 'b'.repeat(5000), 'c'].map((text) => rig.store.outbox.enqueue(forwardedLog(text))));
      await rig.flush();
      assert.deepEqual(await outbox(), { queued: 0, exported: 40, dropped: 0 });
      assert.deepEqual(await outbox('logs'), { queued: 0, exported: 2, dropped: 1 });
      assert.deepEqual(bodies(backend), ['a', 'c']);
    });

    test("one sender's refused request does not sink those that were joined to it", async (t) => {
      const refusal = { status: 400, message: 'invalid temporality and type combination' };
      const picky = ({ bytes }) => (Buffer.from(bytes).includes('poison') ? refusal : {});
      const { backend, rig, outbox } = await start(t, { OTEL_METRICS_EXPORTER: 'none' }, picky);
      await Promise.all(['a', 'b', 'poison', 'c', 'd'].map((text) => rig.store.outbox.enqueue(forwardedLog(text))));
      await rig.flush();
      assert.deepEqual(bodies(backend), ['a', 'b', 'c', 'd']);
      assert.deepEqual(await outbox('logs'), { queued: 0, exported: 4, dropped: 1 });
      assert.equal(rig.exporting.status().logs.last_error.class, 'deltas_refused');
    });

    if (protocol !== 'http/json') {
      test('an item that cannot be encoded is dropped alone', async (t) => {
        const { backend, rig, outbox } = await start(t, { OTEL_METRICS_EXPORTER: 'none' });
        const damaged = { queue: 'logs', key: 'damaged', json: '{"resourceLogs":[{' };
        await Promise.all([forwardedLog('a'), damaged, forwardedLog('b')].map(rig.store.outbox.enqueue));
        await rig.flush();
        assert.deepEqual(bodies(backend), ['a', 'b']);
        assert.deepEqual(await outbox('logs'), { queued: 0, exported: 2, dropped: 1 });
      });
    }

    test('a batch that always gets a 500 is given up after five attempts', async (t) => {
      const { backend, rig, outbox } = await start(t, TRACES_ONLY, { status: 500 });
      await begin(rig, 1);
      for (let attempt = 0; attempt < 6; attempt++) await rig.flush();
      assert.equal(backend.requests.length, 5);
      assert.deepEqual(await outbox(), { queued: 0, exported: 0, dropped: 1 });
    });

    test('a partial success is not sent again, and is counted', async (t) => {
      const { backend, rig } = await start(t, { OTEL_METRICS_EXPORTER: 'none' }, { rejected: 1, message: 'too old' });
      await begin(rig, 1);
      await rig.store.outbox.enqueue(forwardedLog('a'));
      await rig.flush();
      await rig.flush();
      assert.equal(backend.requests.length, 2);
      const { sum } = await rig.scrape();
      const refused = ['traces', 'logs'].map((signal) =>
        sum('dropped_total', { what: `${signal}_refused_by_backend` }),
      );
      assert.deepEqual(refused, [1, 1]);
    });

    test('a wait that is longer than the timeout is kept to, and shows in the status', async (t) => {
      const faults = [{ status: 429, retryAfter: 2 }];
      const { backend, rig } = await start(t, { ...TRACES_ONLY, OTEL_EXPORTER_OTLP_TIMEOUT: '1500' }, () =>
        faults.shift(),
      );
      await begin(rig, 1);
      await eventually(() => assert.equal(backend.spans().length, 1));
      assert.ok(backend.requests[1].at - backend.requests[0].at >= 1950);
      assert.equal(rig.exporting.status().traces.last_error.class, 'throttled');
    });

    test("the outbox alone retries: nothing more is sent after a stop, at the exporter's own time", async (t) => {
      const { backend, rig } = await start(t, TRACES_ONLY, { status: 503, retryAfter: 1 });
      await begin(rig, 1);
      await eventually(() => assert.equal(rig.exporting.status().traces.failing, 'unavailable'));
      await rig.exporting.stop(0);
      await sleep(500);
      const sent = backend.requests.length;
      await sleep(1500);
      assert.equal(backend.requests.length, sent);
    });

    test('exhaustion with no time to retry is final over gRPC alone, as the specification says', async (t) => {
      const { rig, outbox } = await start(t, TRACES_ONLY, { status: 429 });
      await begin(rig, 1);
      await rig.flush();
      const dropped = Number(protocol === 'grpc');
      assert.deepEqual(await outbox(), { queued: 1 - dropped, exported: 0, dropped });
    });

    test("an acknowledgement counts even if its body is not OTLP's", async (t) => {
      const { rig, outbox } = await start(t, TRACES_ONLY, { body: Buffer.from('<html>OK</html>') });
      await begin(rig, 1);
      await rig.flush();
      assert.deepEqual(await outbox(), { queued: 0, exported: 1, dropped: 0 });
    });

    test('a flush and a stop end at their deadline while the backend hangs, and keep what is queued', async (t) => {
      const { rig, outbox } = await start(t, { OTEL_EXPORTER_OTLP_TIMEOUT: '600000' }, { hang: true });
      await begin(rig, 1);
      await rig.exporting.flush(100);
      await rig.exporting.stop(100);
      assert.deepEqual(await outbox(), { queued: 1, exported: 0, dropped: 0 });
    });
  });
}
