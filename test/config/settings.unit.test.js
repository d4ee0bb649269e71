import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { SCHEMA, SETTING_NAMES, variableOf } from '#dist/config/schema.js';
import { loadSettings, policyOf } from '#dist/config/settings.js';
import { UserError } from '#dist/model/errors.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { tempDir } from '../support/cli.js';

function fileOf(content) {
  const file = join(tempDir(), 'vitals.yaml');
  writeFileSync(file, content);
  return file;
}
const fromYaml = (content) => loadSettings({ VITALS_CONFIG: fileOf(content) });

async function faultOf(loading) {
  const error = await loading.then(
    () => assert.fail('it was accepted'),
    (thrown) => thrown,
  );
  assert.ok(error instanceof UserError, error);
  assert.doesNotMatch(error.message, /SECRET/);
  return error.message;
}

test('with nothing set, the policy is the default one', async () => {
  const unset = { budgetUsd: undefined, owner: undefined, relays: undefined };
  assert.deepEqual(policyOf(await loadSettings({})), { ...DEFAULT_POLICY, ...unset });
});

test('a flag wins over a variable, and a variable over the file', async () => {
  const config = fileOf('owner: file\nstall_after: 1m\nwait_deadline: 1m\n');
  const env = { VITALS_OWNER: 'variable', VITALS_STALL_AFTER: '2m', VITALS_WAIT_DEADLINE: '' };
  const { owner, stall_after, wait_deadline } = await loadSettings(env, { config, owner: 'flag' });
  assert.deepEqual([owner, stall_after, wait_deadline], ['flag', 120_000, 60_000]);
});

test('YAML and variables say the same thing in their own ways', async () => {
  const yaml = `
grpc_addr: off
ops_addr: "[::1]:0"
token: [0123, 1e3]
labels: { workload: a=b, team: 42 }
forward:
  - logs
  - Metrics
budget_usd: .5
budget_enforce: Yes
stall_after: 90
data_dir: ~/vitals
owner: null
`;
  const settings = await fromYaml(yaml);
  const variables = await loadSettings({
    VITALS_GRPC_ADDR: 'off',
    VITALS_OPS_ADDR: '[::1]:0',
    VITALS_TOKEN: '0123, 1e3,\n',
    VITALS_LABELS: 'workload=a=b, team = 42',
    VITALS_FORWARD: 'logs,metrics,logs',
    VITALS_BUDGET_USD: '0.50',
    VITALS_BUDGET_ENFORCE: 'true',
    VITALS_STALL_AFTER: '1m30s',
    VITALS_DATA_DIR: join(homedir(), 'vitals'),
  });
  assert.deepEqual(settings, variables);
  assert.deepEqual(settings.token, ['0123', '1e3']);
  assert.deepEqual(settings.labels, { workload: 'a=b', team: '42' });
});

test('a file reads the same as Windows saves it, and an empty one sets nothing', async () => {
  const clean = await fromYaml('owner: Zoë\nstall_after: 5m\n');
  assert.deepEqual(await fromYaml('\uFEFF---\r\nowner: Zoë \r\n\r\nstall_after: 5m # why\r\n\r\n'), clean);
  assert.deepEqual(await fromYaml('# why\rowner: Zoë\rstall_after: 5m\r'), clean);
  for (const empty of ['', '# nothing\n', '---\n']) assert.deepEqual(await fromYaml(empty), await loadSettings({}));
  assert.match(await faultOf(fromYaml(Buffer.from('\uFEFFowner: a', 'utf16le'))), /Save it as UTF-8/);
});

test('a bad value is named as it was written, and is never shown', async () => {
  for (const name of SETTING_NAMES) {
    assert.match(await faultOf(fromYaml(`\n${name}: [[SECRET]]`)), new RegExp(`vitals.yaml, line 2: ${name} must be`));
    if (SCHEMA[name].kind.description === 'a path') continue;
    const variable = variableOf(name);
    assert.match(await faultOf(loadSettings({ [variable]: 'SECRET\n?' })), new RegExp(`^${variable} must be`));
  }
  assert.match(await faultOf(loadSettings({}, { stall_after: '0' })), /^--stall-after must be .* above 0/);
});

test('a value that only looks right is refused', async () => {
  for (const flags of [
    { http_addr: '4318' },
    { http_addr: 'off' },
    { http_addr: 'http://localhost:4318' },
    { ops_addr: 'localhost:70000' },
    { budget_usd: '1,50' },
    { budget_usd: '-1' },
    { max_sessions: '1.000' },
    { cache_hit_ratio: '50' },
    { labels: 'workload' },
    { token: ',' },
    { label_names: 'session.id' },
    { trusted_proxies: '10.0.0.0/33' },
  ]) {
    assert.match(await faultOf(loadSettings({}, flags)), /^--[a-z-]+ must be/, JSON.stringify(flags));
  }
});

test('a misspelt name stops the start, with the likely one', async () => {
  assert.match(await faultOf(loadSettings({ VITALS_TOKENN: 'SECRET' })), /VITALS_TOKENN .* mean VITALS_TOKEN\?/);
  assert.match(await faultOf(loadSettings({ VITALS_PORT: '4318' })), /VITALS_PORT is not a setting/);
  assert.match(await faultOf(fromYaml('owner: a\nstallAfter: 1m')), /line 2: stallAfter .* mean stall_after\?/);
});

test("the clients' variables and Kubernetes' service links are not misspellings", async () => {
  const env = {
    VITALS_URL: 'http://vitals:4318',
    VITALS_PORT: 'tcp://192.0.2.1:4318',
    VITALS_PORT_4318_TCP_ADDR: '192.0.2.1',
    VITALS_SERVICE_HOST: '192.0.2.1',
    VITALS_GATEWAY_SERVICE_PORT_OTLP_HTTP: '4318',
    VITALS_GATEWAY_PORT: 'tcp://192.0.2.1:4318',
  };
  assert.deepEqual(await loadSettings(env), await loadSettings({}));
});

test('a broken file is reported by line, without its text', async () => {
  for (const [content, message] of [
    ['owner: a\ntoken: "SECRET', /line 2: not valid YAML/],
    ['token: SECRET\ntoken: SECRET', /line 2: not valid YAML \(duplicate key\)/],
    ['token: *SECRET', /line 1: token .* quotes/],
    ['owner: a\ntoken: !SECRET', /line 2: not valid YAML/],
    ['owner: a\ntoken: &SECRET', /line 2: token .* quotes/],
    ['owner: a\ntoken:\u00a0SECRET', /line 2: replace the no-break space/],
    ['token:SECRET: a', /line 1: token /],
    ['VITALS_TOKEN=SECRET', /must hold lines such as/],
  ]) {
    assert.match(await faultOf(fromYaml(content)), message);
  }
  assert.match(await faultOf(loadSettings({ VITALS_CONFIG: 'absent.yaml' })), /cannot read absent.yaml \(ENOENT\)/);
});

test('settings that contradict each other are both named', async () => {
  for (const [env, message] of [
    [{ VITALS_TLS_CERT: 'cert.pem' }, /VITALS_TLS_CERT and VITALS_TLS_KEY/],
    [{ VITALS_LOOP_REPEATS: '6' }, /VITALS_LOOP_REPEATS .* VITALS_LOOP_WINDOW/],
    [{ VITALS_LABELS: 'region=eu' }, /VITALS_LABELS .* VITALS_LABEL_NAMES/],
    [
      { VITALS_FINAL_ON_EXIT: '1', VITALS_DATABASE_URL: 'postgres://a:SECRET@b' },
      /FINAL_ON_EXIT .* VITALS_DATABASE_URL/,
    ],
  ]) {
    assert.match(await faultOf(loadSettings(env)), message);
  }
});

test('a shared database makes a gateway unless told otherwise', async () => {
  const env = { VITALS_DATABASE_URL: 'postgresql://db/vitals' };
  assert.equal(policyOf(await loadSettings(env)).gateway, true);
  assert.equal(policyOf(await loadSettings(env, { gateway: 'false' })).gateway, false);
});

test('a history needs days or hours, since a bare number or minutes would empty it', async () => {
  for (const history of ['7', '90', '6m', '30s', '1d5m'])
    await assert.rejects(loadSettings({}, { history }), /--history must be a number of days or hours/);
  for (const [history, ms] of [
    ['0', 0],
    ['36h', 129_600_000],
    ['90d', 7_776_000_000],
  ])
    assert.equal((await loadSettings({}, { history })).history, ms);
});

test('more schedules than the sidecar keeps are refused, with the limit', async () => {
  const schedules = (count) =>
    JSON.stringify(Object.fromEntries(Array.from({ length: count }, (_, n) => [`w${n}`, { cron: '@daily' }])));
  assert.equal((await loadSettings({}, { workloads: schedules(1000) })).workloads.size, 1000);
  await assert.rejects(
    loadSettings({}, { workloads: schedules(5000) }),
    /--workloads: 5000 schedules are too many: the limit is 1000/,
  );
});

test('a mistake in a named token is given with its own line', async () => {
  const withSecond = (fields) =>
    fromYaml(`tokens:\n  - name: a\n    token: first\n    can: [read]\n  - ${fields.join('\n    ')}`);
  assert.match(await faultOf(withSecond(['name: b', 'token: second', 'can: [fly]'])), /line 7: tokens: entry 2: can/);
  assert.match(
    await faultOf(withSecond(['name: a', 'token: second', 'can: [read]'])),
    /line 5: tokens: entry 2: its name/,
  );
});
