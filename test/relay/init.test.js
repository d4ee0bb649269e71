import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { telemetryEnv } from '#dist/setup/init/claude-settings.js';
import { CLAUDE_VERSION, prepareClaude } from '../support/claude.js';
import { runCli } from '../support/cli.js';
import { asRemote, createLaptop, handlersOf, listen, startProxy } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';
import { filesIn, onLinux, withManager } from '../support/service.js';
import { startSidecar } from '../support/sidecar.js';

const TOKEN = 'the-gateways-token';
const hookOf = (laptop) => handlersOf(laptop.read(), 'Stop')[0];

async function setUp(t, env, claude) {
  const gateway = await startSidecar(t, { env: { VITALS_GATEWAY: 'true', VITALS_TOKEN: TOKEN, ...env } });
  const link = { url: gateway.url };
  const remote = asRemote((await startProxy(t, (_, response) => link.url ?? response.writeHead(401).end())).url);
  const machine = await withManager(t, undefined, claude);
  const shell = { VITALS_TOKEN: TOKEN, VITALS_HTTP_ADDR: new URL(machine.url).host };
  const init = (args = [], more = {}) => machine.laptop.init(['--url', remote, ...args], { ...shell, ...more });
  return { ...machine, link, remote, init };
}

test(
  'init --url moves a direct laptop to a relay that alone has the token, and --remove undoes it',
  onLinux,
  async (t) => {
    const { laptop, url, unit, link, remote, init, service } = await setUp(t, {}, await prepareClaude(t));
    await init(['--direct']);
    await init();
    assert.ok(hookOf(laptop).command.includes(remote) && !existsSync(unit));

    const { stdout } = await init(['--relay'], { VITALS_TOKEN: '' });
    assert.match(hookOf(laptop).command, new RegExp(`curl .*${url}/v1/hooks`));
    assert.equal(laptop.read().env.OTEL_RESOURCE_ATTRIBUTES, 'owner=login');
    const holders = () =>
      filesIn(laptop.home).filter((name) => readFileSync(`${laptop.home}/${name}`, 'utf8').includes(TOKEN));
    assert.deepEqual(
      holders()
        .map((name) => name.replace(/.*\//, ''))
        .sort(),
      ['claude-vitals-client-service.json', 'claude-vitals.service'],
    );
    assert.ok(!stdout.includes(TOKEN));

    // The shell may still name the gateway and its token.
    const shell = { VITALS_URL: remote, VITALS_TOKEN: TOKEN };
    const written = laptop.text();
    await laptop.init([], { VITALS_TOKEN: TOKEN });
    assert.equal((await service('install', shell)).code, 0);
    assert.equal(laptop.text(), written);
    const healthy = await laptop.doctor([], shell);
    assert.deepEqual([healthy.delivery, healthy.status.backend, healthy.codes], ['healthy', 'ok', []]);

    link.url = undefined;
    const cutOff = await laptop.doctor(['--timeout', '1s']);
    assert.deepEqual([cutOff.delivery, cutOff.codes], ['dashboard_stale', ['gateway_silent']]);
    assert.match(cutOff.next_action, /refuses VITALS_RELAY_TOKEN/);

    await laptop.init(['--remove']);
    assert.deepEqual(holders(), []);
    assert.equal(existsSync(unit), false);
  },
);

test('init --url sets up a relay by default, and the direct hook where none would serve', onLinux, async (t) => {
  const { laptop, unit, remote, init } = await setUp(t);
  const isDirect = ({ stderr }, why, machine = laptop) => {
    assert.match(stderr, why);
    assert.ok(hookOf(machine).command.includes('0.0.0.0') && !existsSync(unit));
  };
  const bare = createLaptop({
    url: remote,
    env: { VITALS_TOKEN: TOKEN, VITALS_HTTP_ADDR: new URL(await deadUrl()).host },
  });
  isDirect(await bare.init(), /no service manager/, bare);
  assert.equal((await bare.attempt(['--yes', '--relay'])).code, 2);

  const info = { name: 'claude-vitals', forward: [], takes_relays: false, label_names: [] };
  const other = await listen(t, (_, response) => response.end(JSON.stringify(info)));
  isDirect(await init(['--url', asRemote(other)]), /takes no relays/);
  Object.assign(info, { takes_relays: true, budget_enforce: true });
  isDirect(await init(['--url', asRemote(other)]), /budget breaker/);

  await init();
  assert.match(hookOf(laptop).command, /curl /);
  await init(['--url', asRemote(await deadUrl())], { VITALS_TOKEN: '' });
  assert.ok(!readFileSync(unit, 'utf8').includes(TOKEN));
});

test('init --managed --relay prints a drop-in for loopback, with no token, and says how to start each relay', async (t) => {
  const gateway = await startSidecar(t, { env: { VITALS_GATEWAY: 'true', VITALS_TOKEN: TOKEN } });
  const remote = asRemote((await startProxy(t, () => gateway.url)).url);
  const args = ['init', '--managed', '--relay', '--url', remote, '--claude-version', CLAUDE_VERSION];
  const { code, stdout, stderr } = await runCli(args, { env: { VITALS_TOKEN: TOKEN } });
  assert.equal(code, 0, stderr);
  assert.equal(JSON.parse(stdout).env.OTEL_EXPORTER_OTLP_ENDPOINT, 'http://127.0.0.1:4318');
  assert.ok(![TOKEN, remote].some((text) => stdout.includes(text)));
  assert.match(stderr, /VITALS_RELAY_URL=.* claude-vitals service install/);
});

test("doctor passes when a Collector copies the telemetry to the relay's gateway", onLinux, async (t) => {
  const { laptop, remote, init } = await setUp(t, {}, await prepareClaude(t));
  await init(['--sources', 'hooks', '--no-plugin']);
  const settings = laptop.read();
  // It stands in for the Collector, whose copy bears the gateway's token.
  const env = { ...settings.env, ...telemetryEnv({ url: remote, token: TOKEN }), VITALS_TOKEN: undefined };
  writeFileSync(laptop.path, JSON.stringify({ ...settings, env }));
  const { delivery, codes } = await laptop.doctor([]);
  assert.deepEqual([delivery, codes], ['healthy', []]);
});
