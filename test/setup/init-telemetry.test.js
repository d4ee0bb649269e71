import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { createLaptop, writeJson } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { deadUrl } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const [url, backend] = [await deadUrl(), await deadUrl()];
const TEMPORALITY = 'OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE';
const ELSEWHERE = {
  CLAUDE_CODE_ENABLE_TELEMETRY: '1',
  OTEL_METRICS_EXPORTER: 'otlp',
  OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
  OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: backend,
  OTEL_EXPORTER_OTLP_HEADERS: 'x-api-key=SECRET',
};

test('telemetry that goes elsewhere stays there until --redirect, and comes back with --remove', async () => {
  const laptop = createLaptop({ url, settings: { env: ELSEWHERE } });
  const { stderr } = await laptop.init();
  assert.match(stderr, new RegExp(`already goes to ${backend}.*VITALS_FORWARD.*--redirect`, 's'));
  assert.deepEqual(laptop.read().env, ELSEWHERE);
  assert.ok(laptop.read().hooks.Stop);

  const { stdout } = await laptop.init(['--redirect']);
  assert.equal(laptop.read().env.OTEL_EXPORTER_OTLP_ENDPOINT, url);
  assert.doesNotMatch(laptop.text(), new RegExp(`${backend}|SECRET`));
  assert.doesNotMatch(stdout, /SECRET/);
  assert.match((await laptop.init()).stdout, /Nothing to change/);

  await laptop.init(['--remove']);
  assert.deepEqual(laptop.read(), { env: ELSEWHERE });
});

test('telemetry that the user has pointed elsewhere since the last run goes on working', async () => {
  const laptop = createLaptop({ url, env: { OTEL_LOG_USER_PROMPTS: '1' } });
  assert.match((await laptop.init()).stderr, /OTEL_LOG_USER_PROMPTS will send content/);
  laptop.edit(({ env }) => Object.assign(env, { OTEL_EXPORTER_OTLP_ENDPOINT: backend }));
  assert.match((await laptop.init()).stdout, /Nothing to change/);
});

test("the shell's telemetry is not redirected either", async () => {
  const laptop = createLaptop({ url, env: ELSEWHERE });
  assert.match((await laptop.init()).stderr, /already goes to/);
  assert.equal(laptop.read().env, undefined);
});

test('a backend that the shell names for other programs is no obstacle, and its key is kept from the sidecar', async () => {
  const laptop = createLaptop({
    url,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: backend, OTEL_EXPORTER_OTLP_HEADERS: 'x-api-key=SECRET' },
  });
  await laptop.init();
  assert.equal(laptop.read().env.OTEL_EXPORTER_OTLP_ENDPOINT, url);
  assert.equal(laptop.read().env.OTEL_EXPORTER_OTLP_HEADERS, '');
  assert.doesNotMatch(laptop.text(), /OTEL_LOG_/);
});

test('--redirect does not pretend to outrank managed settings', async () => {
  const laptop = createLaptop({ url });
  writeJson(join(laptop.managedDir, 'managed-settings.d', '10-otel.json'), { env: ELSEWHERE });
  assert.match((await laptop.init(['--redirect'])).stderr, /ask their administrator/);
  assert.equal(laptop.read().env, undefined);
});

const SIDECARS = [
  ['cumulative sums where the sidecar forwards metrics', { VITALS_FORWARD: 'metrics' }, 'cumulative'],
  ['no change where the backend takes deltas', { VITALS_FORWARD: 'metrics', [TEMPORALITY]: 'delta' }, undefined],
  ['no change where metrics are not forwarded', { VITALS_FORWARD: 'logs' }, undefined],
];
for (const [name, env, expected] of SIDECARS) {
  test(`init asks for ${name}`, async (t) => {
    const sidecar = await startSidecar(t, { env: { ...(await startOtlpReceiver(t)).env, ...env } });
    const laptop = createLaptop({ url: sidecar.url });
    await laptop.init();
    assert.equal(laptop.read().env[TEMPORALITY], expected);
  });
}
