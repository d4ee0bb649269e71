import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { serviceUnit } from '#dist/setup/service/units.js';
import { prepareClaude } from '../support/claude.js';
import { runCli } from '../support/cli.js';
import { createLaptop } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { deadUrl, freePort } from '../support/ports.js';
import { filesIn, onLinux, withManager } from '../support/service.js';
import { startSidecar } from '../support/sidecar.js';

test(
  "init --start runs a service with the shell's backend and then doctor, and --remove leaves only the history",
  onLinux,
  async (t) => {
    const backend = await startOtlpReceiver(t);
    const { url, laptop, service, unit } = await withManager(t, undefined, await prepareClaude(t));
    const { stdout } = await laptop.init(['--start'], { ...backend.env, OTEL_EXPORTER_OTLP_HEADERS: 'key=s3cret%25' });
    assert.match(stdout, /The service runs.*ok +backend.*Delivery: healthy/s);
    assert.doesNotMatch(stdout, /s3cret/);
    assert.equal(statSync(unit).mode & 0o777, 0o600);
    assert.equal((await (await fetch(`${url}/v1/names`)).json()).enabled, true);
    assert.equal((await service('status')).code, 0);

    assert.match((await laptop.init(['--remove'])).stdout, /history stay in/);
    const ours = filesIn(laptop.home).filter((name) => name.includes('claude-vitals'));
    assert.deepEqual([...new Set(ours.map(dirname))], ['.local/state/claude-vitals']);
    assert.ok(ours.some((name) => name.endsWith('vitals.db')));
    await assert.rejects(fetch(url));
    const status = await service('status');
    assert.deepEqual([status.code, /No service is installed/.test(status.stdout)], [1, true]);
  },
);

test(
  "a later install keeps the settings, but never one backend's key for another, and uninstall keeps the data",
  onLinux,
  async (t) => {
    const { laptop, service, unit } = await withManager(t);
    const installed = async (env) => {
      const { code, stderr } = await service('install', env);
      assert.equal(code, 0, stderr);
      return readFileSync(unit, 'utf8');
    };
    await installed({ OTEL_EXPORTER_OTLP_ENDPOINT: await deadUrl(), OTEL_EXPORTER_OTLP_HEADERS: 'key=old' });
    assert.match(await installed({ VITALS_OWNER: 'me' }), /key=old.*VITALS_OWNER=me/s);
    assert.doesNotMatch(
      await installed({ OTEL_EXPORTER_OTLP_ENDPOINT: await deadUrl(), VITALS_OWNER: '' }),
      /key=old|OWNER/,
    );
    assert.match((await service('install', { VITALS_STALL_AFTER: 'soon' })).stderr, /VITALS_STALL_AFTER must be/);

    assert.match((await service('uninstall')).stdout, /history stay in/);
    await installed();
    await laptop.init(['--remove']);
    assert.ok(
      filesIn(laptop.home).some((name) => name.endsWith('vitals.db')),
      'data from before this service',
    );
    assert.equal(existsSync(unit), false);
  },
);

test('init --yes installs no service, and install refuses to fight a sidecar that runs', onLinux, async (t) => {
  const { laptop, service, unit } = await withManager(t, (await startSidecar(t)).url);
  await laptop.init();
  assert.match((await service('install')).stderr, /not the service runs at/);
  assert.equal(existsSync(unit), false);
});

test('with no service manager it says what to do', async () => {
  const { env } = createLaptop();
  const { code, stderr } = await runCli(['service', 'install', '--url', await deadUrl()], { env });
  assert.deepEqual([code, /no service manager.*claude-vitals serve/s.test(stderr)], [2, true]);
});

test("launchd's unit holds the variables, and a unit that is only printed warns that it lacks them", async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: 'https://example.com/?a&b' };
  assert.match(serviceUnit('launchd', 'http://127.0.0.1:4318', env), /ENDPOINT<\/key><string>https:.*a&#38;b</);
  const { stdout, stderr } = await runCli(['init', '--service', 'launchd'], { env });
  assert.doesNotMatch(stdout, /example\.com/);
  assert.match(stderr, /lacks OTEL_EXPORTER_OTLP_ENDPOINT/);
});

test(
  "init moves the service off the port of Claude Code's own Prometheus exporter, and doctor names a clash",
  onLinux,
  async (t) => {
    const { laptop, service, unit } = await withManager(t, undefined, await prepareClaude(t));
    // The port after it is taken, and the one after that is free.
    const port = await freePort();
    await service('install', { VITALS_OPS_ADDR: `127.0.0.1:${port}` });
    await laptop.init([], { VITALS_OPS_ADDR: undefined });
    laptop.edit(({ env }) =>
      Object.assign(env, { OTEL_METRICS_EXPORTER: 'prometheus', OTEL_EXPORTER_PROMETHEUS_PORT: `${port}` }),
    );
    assert.deepEqual((await laptop.doctor()).codes, ['port_clash']);

    await laptop.init([], { VITALS_OPS_ADDR: undefined });
    assert.ok(readFileSync(unit, 'utf8').includes(`VITALS_OPS_ADDR=127.0.0.1:${port + 2}`));
    assert.equal(laptop.read().env.OTEL_METRICS_EXPORTER, 'prometheus,otlp');
    assert.deepEqual((await laptop.doctor()).codes, []);

    // The service itself now has that port, which is no reason to move again.
    await service('install', { VITALS_OPS_ADDR: `127.0.0.1:${port}` });
    assert.ok(readFileSync(unit, 'utf8').includes(`VITALS_OPS_ADDR=127.0.0.1:${port + 2}`));
  },
);
