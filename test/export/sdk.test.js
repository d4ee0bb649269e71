// The standard variables, in the real process: the SDK and its exporters read the real environment.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { freePort } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';
import { forwardedLog, scrape } from './helpers.js';
import { startRig } from './rig.js';

const SESSIONS = 'claude_code.health.sessions';

/** Resolves when one transition and one push have been exported. */
async function exportOnce(t, { env, args, protocol } = {}) {
  const backend = await startOtlpReceiver(t, { protocol });
  const variables = typeof env === 'function' ? env(backend) : { ...backend.env, ...env };
  const sidecar = await startSidecar(t, { env: variables, args });
  await sidecar.post('/v1/hooks', { session_id: 'a', hook_event_name: 'UserPromptSubmit' });
  await sidecar.post('/v1/flush', {});
  return { backend, sidecar };
}

describe('the real process', { concurrency: 3 }, () => {
  for (const protocol of PROTOCOLS) {
    test(`exports over ${protocol} with the official libraries, and never adds Claude Code's options`, async (t) => {
      const own = `127.0.0.1:${await freePort()}`;
      const env = ({ url }) => ({
        VITALS_HTTP_ADDR: own,
        OTEL_EXPORTER_OTLP_ENDPOINT: `http://${own}`,
        OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Bearer SECRET',
        OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/v1/traces`,
        OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: protocol,
        OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${url}/v1/metrics`,
        OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: protocol,
      });
      const { backend, sidecar } = await exportOnce(t, { env, protocol });
      // An exporter that replaces one that failed must be as clean.
      backend.fault = { status: 503 };
      await sidecar.post('/v1/flush', {});
      backend.fault = undefined;
      await sidecar.post('/v1/flush', {});
      assert.deepEqual(new Set(backend.accepted().map(({ signal }) => signal)), new Set(['metrics', 'traces']));
      for (const { headers } of backend.requests) {
        const library = protocol === 'grpc' ? 'grpc-node-js' : 'OTel-OTLP-Exporter-JavaScript';
        assert.match(headers['user-agent'], new RegExp(`^claude-vitals/\\S+ ${library}/`));
        assert.deepEqual([headers.authorization, headers['content-encoding']], [undefined, undefined]);
      }
    });
  }

  test('says nothing of its process, user or host by default', async (t) => {
    const { backend } = await exportOnce(t, {
      env: { OTEL_RESOURCE_ATTRIBUTES: `query=a=b;c,long=${'x'.repeat(300)}` },
    });
    for (const { resource } of [backend.spans()[0], backend.points(SESSIONS)[0]]) {
      const { 'service.name': name, 'service.version': version, 'service.instance.id': id, ...rest } = resource;
      assert.ok(name && version && id);
      assert.deepEqual(rest, { query: 'a=b;c', long: 'x'.repeat(300) });
    }
  });

  test('runs the detectors that are named, but never exports its arguments', async (t) => {
    const env = {
      OTEL_NODE_RESOURCE_DETECTORS: 'host,os,process,env',
      OTEL_RESOURCE_ATTRIBUTES: 'service.name=claude-code,host.arch=given',
    };
    const { backend, sidecar } = await exportOnce(t, { env, args: ['--hash-key', 'SECRET-of-sixteen-letters'] });
    for (const { resource } of [backend.spans()[0], backend.points(SESSIONS)[0]]) {
      const found = ['host.name', 'os.type', 'process.pid', 'service.name', 'host.arch'].map((name) => resource[name]);
      assert.deepEqual(found, [hostname(), process.platform, sidecar.child.pid, 'claude-vitals', 'given']);
    }
    assert.doesNotMatch(backend.text(), /SECRET/);
  });

  test('prints its metrics for the console exporter, alone or beside a backend', async (t) => {
    const alone = await exportOnce(t, { env: () => ({ OTEL_METRICS_EXPORTER: 'console' }) });
    const beside = await exportOnce(t, { env: { OTEL_METRICS_EXPORTER: 'otlp,console' } });
    for (const { sidecar } of [alone, beside]) {
      await eventually(() => assert.match(sidecar.output(), /state: 'working', attended: 'false' },\s+value: 1/));
    }
    assert.notDeepEqual(beside.backend.points(SESSIONS), []);
  });

  test("shows the SDK's own log only at OTEL_LOG_LEVEL, and no header in it", async (t) => {
    const env = { OTEL_EXPORTER_OTLP_HEADERS: 'authorization=SECRET' };
    assert.doesNotMatch((await exportOnce(t, { env })).sidecar.output(), /OTLPExportDelegate/);
    const { sidecar } = await exportOnce(t, { env: { ...env, OTEL_LOG_LEVEL: 'debug' } });
    await eventually(() => assert.match(sidecar.output(), /OTLPExportDelegate items to be sent/));
    assert.doesNotMatch(sidecar.output(), /SECRET/);
  });

  test('loads the SDK only if something is exported, and can be scraped without it', async (t) => {
    const probe = join(tempDir(), 'probe.cjs');
    writeFileSync(probe, `process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')));`);
    async function loadsSdk(env) {
      const { backend, sidecar } = await exportOnce(t, { env: { NODE_OPTIONS: `--require ${probe}`, ...env } });
      assert.equal((await scrape(sidecar)).sum('sessions'), 1);
      await sidecar.stop();
      return [/sdk-node|otlp-exporter-base/.test(sidecar.output()), backend.requests.length > 0];
    }
    assert.deepEqual(await loadsSdk({}), [true, true]);
    assert.deepEqual(await loadsSdk({ OTEL_EXPORTER_OTLP_ENDPOINT: '' }), [false, false]);
    assert.deepEqual(await loadsSdk({ OTEL_SDK_DISABLED: 'true' }), [false, false]);
  });
});

test('a reply that trickles for ever is given up at the timeout, and its batch is kept', async (t) => {
  const server = createServer((_request, response) => {
    const timer = setInterval(() => response.write(' '), 50);
    response.on('close', () => clearInterval(timer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}/v1/logs`;
  const rig = await startRig(t, {
    env: { OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_TIMEOUT: '500' },
  });
  await rig.store.outbox.enqueue(forwardedLog('a'));
  await rig.flush();
  assert.equal(rig.exporting.status().logs.failing, 'timeout');
  assert.equal((await rig.scrape()).sum('outbox_queued'), 1);
});

test('a reply may take longer than an idle connection is kept, on a new connection and on a used one', async (t) => {
  const backend = await startOtlpReceiver(t, { fault: { delayMs: 4500 } });
  const env = { OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `${backend.url}/v1/logs`, OTEL_EXPORTER_OTLP_TIMEOUT: '30000' };
  const rig = await startRig(t, { env });
  for (const text of ['a', 'b']) {
    await rig.store.outbox.enqueue(forwardedLog(text));
    await rig.flush();
  }
  assert.deepEqual([backend.logs().length, rig.exporting.status().logs.last_error], [2, undefined]);
});
