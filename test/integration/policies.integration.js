// The real Claude Code under each managed setting that can restrict hooks, plugins or telemetry.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { prepareClaude, telemetryEnv } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { bash, prompt } from '../support/model-stub.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { withEtc } from '../support/policy.js';
import { startSidecar } from '../support/sidecar.js';

const MANAGED = '/etc/claude-code/managed-settings.json';
const DROP_IN = '/etc/claude-code/managed-settings.d/claude-vitals.json';
const NO_PLUGIN = { withoutPlugin: ['init', 'run', 'program'] };
const NO_HOOKS = { init: 'telemetry', run: 'telemetry', program: 'telemetry', ...NO_PLUGIN };
const ONLY_PLUGINS = { init: 'telemetry', run: 'telemetry', withoutPlugin: ['init', 'run'] };
const NO_TELEMETRY = { init: 'hooks', run: 'hooks', program: 'hooks' };

const command = (text, matcher) => [{ matcher, hooks: [{ type: 'command', command: text }] }];
const VETO_ONCE = `grep -q '"stop_hook_active":true' || exit 2`;

/** Each policy, and what arrives where it is not both sources and the plugin. */
const POLICIES = [
  [{}],
  [{ hooks: { UserPromptSubmit: command('true'), PreToolUse: command('true', 'Bash'), Stop: command(VETO_ONCE) } }],
  [{ hooks: { PreToolUse: command('! grep -q touch || exit 2') } }],
  [{ disableAllHooks: true }, NO_HOOKS],
  [{ allowManagedHooksOnly: true }, NO_HOOKS],
  [{ strictPluginOnlyCustomization: true }, ONLY_PLUGINS],
  [{ strictPluginOnlyCustomization: ['hooks'] }, ONLY_PLUGINS],
  [{ disableSideloadFlags: true }, { program: 'telemetry', withoutPlugin: ['run', 'program'] }],
  [{ strictKnownMarketplaces: [] }, { withoutPlugin: ['init'] }],
  [{ blockedMarketplaces: [{ source: 'directory', path: '/' }] }],
  [{ allowManagedModsOnly: true }],
  [{ disableCommandPluginSources: true }],
  [{ enabledPlugins: {}, prependPlugins: [], appendPlugins: [] }],
  [{ allowedHttpHookUrls: [] }],
  [{ httpHookAllowedEnvVars: [] }],
  [{ allowManagedPermissionRulesOnly: true }],
  [{ sandbox: { enabled: true, enableWeakerNestedSandbox: true } }],
  // A managed helper voids every other endpoint. Alone, it would send this test's logs to the machine's port 4318.
  [{ otelHeadersHelper: `echo '{"x-company":"1"}'`, env: "the company's Collector" }, NO_TELEMETRY],
  [{ env: { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: '1' } }],
  [{ env: { CLAUDE_CODE_ENABLE_TELEMETRY: '0' } }, NO_TELEMETRY],
  [{ env: { OTEL_LOGS_EXPORTER: 'none', OTEL_METRICS_EXPORTER: 'none' } }, NO_TELEMETRY],
  [{ env: { OTEL_METRICS_INCLUDE_SESSION_ID: 'false' } }, NO_TELEMETRY],
  [{ env: "the company's Collector" }, NO_TELEMETRY],
  [
    { allowManagedHooksOnly: true, env: "the company's Collector" },
    { init: 'none', run: 'none', program: 'none', ...NO_PLUGIN },
  ],
];

async function underPolicy(t, given) {
  const [sidecar, collector] = await Promise.all([startSidecar(t), startOtlpReceiver(t)]);
  const hasCollector = typeof given.env === 'string';
  const permissions = { allow: ['Bash'], deny: ['Bash(touch *)'] };
  const policy = {
    ...given,
    permissions,
    ...(hasCollector && { env: telemetryEnv(collector.env.OTEL_EXPORTER_OTLP_ENDPOINT) }),
  };
  const etc = { [MANAGED]: JSON.stringify(policy) };
  const claude = await prepareClaude(t, { plans: { main: [bash('touch denied'), bash('mkdir made')] } });
  const start = (...argv) => claude.start('unshare', withEtc(etc, argv)).done;

  /** The agent works, the policy holds, and the company's Collector hears of it. */
  async function work(...wrapper) {
    collector.requests.length = 0;
    const result = await start(...wrapper, 'claude', '-p', prompt('main'));
    assert.match(result.stdout, /CANARY-REPLY/, result.stderr);
    assert.deepEqual(
      ['denied', 'made'].map((name) => existsSync(join(claude.cwd, name))),
      [false, true],
    );
    assert.equal(
      collector.requests.some(({ signal }) => signal === 'logs'),
      hasCollector,
    );
    rmSync(join(claude.cwd, 'made'), { recursive: true });
    return result;
  }
  const vitals = (...args) => start('node', CLI, ...args, '--url', sidecar.url);
  const doctor = async () => JSON.parse((await vitals('doctor', '--json', '--timeout', '1s')).stdout);

  /** By the sidecar's own account of the only session. */
  async function arrived() {
    const [session] = (await sidecar.get('/v1/sessions')).body.sessions;
    return session ? sourcesOf((await sidecar.get(`/v1/sessions/${session.id}`)).body) : 'none';
  }
  return { claude, etc, work, vitals, doctor, arrived };
}

function sourcesOf({ attempts: [{ hooks, telemetry }] }) {
  return (hooks && telemetry && 'both') || (hooks && 'hooks') || (telemetry && 'telemetry') || 'none';
}

const missingOf = (sources) => ['hooks', 'telemetry'].filter((source) => sources !== 'both' && sources !== source);

for (const [policy, expected = {}] of POLICIES) {
  test(`under ${JSON.stringify(policy)} the agent works, and what we say of delivery is true`, async (t) => {
    const { claude, work, vitals, doctor, arrived } = await underPolicy(t, policy);
    const file = join(claude.home, 'report.json');

    for (const [mode, flags] of Object.entries({ run: [], program: ['--program'] })) {
      const sources = expected[mode] ?? 'both';
      const { code, stderr } = await work(
        'node',
        CLI,
        'run',
        '--embedded',
        ...flags,
        '--json',
        file,
        '--budget-usd=1',
        '--check',
        'made=test -d made',
        '--',
      );
      const report = JSON.parse(readFileSync(file, 'utf8'));
      assert.equal(sourcesOf(report), sources, `${mode}: ${stderr}`);
      const { plugin } = report.attempts[0];
      assert.equal(plugin, !(expected.withoutPlugin ?? []).includes(mode), `${mode}: ${stderr}`);
      // The plugin tells all that the verdict and the budget need.
      const needed = plugin ? 'both' : sources;
      assert.deepEqual(
        report.run.problems.map((problem) => /^no (\w+) arrived/.exec(problem)?.[1]),
        missingOf(needed),
      );
      assert.equal(code, { both: 0, telemetry: 0, hooks: 22, none: 13 }[needed], `${mode}: ${stderr}`);
      assert.equal(report.delivery === 'healthy', needed === 'both', `${mode}: ${stderr}`);
    }

    assert.equal((await vitals('init', '--yes')).code, 0);
    const report = await doctor();
    await work();
    const sources = expected.init ?? 'both';
    assert.equal(await arrived(), sources);
    const said = report.boundaries.flatMap(({ findings }) => findings.map(({ message }) => message)).join('\n');
    const hasPlugin = /plugin's reports/.test(report.boundaries[1].detail);
    assert.equal(hasPlugin, !(expected.withoutPlugin ?? []).includes('init'), said);
    assert.deepEqual(
      [report.ok, report.delivery === 'healthy'],
      [hasPlugin || sources === 'both', sources === 'both'],
      said,
    );
    assert.deepEqual(
      [/no hook arrived: \w+ is set in the managed/.test(said), /no log event arrived: /.test(said)],
      ['hooks', 'telemetry'].map((source) => missingOf(sources).includes(source)),
      said,
    );
  });
}

for (const [policy, sources] of [
  [{ allowManagedHooksOnly: true, strictPluginOnlyCustomization: true, allowedHttpHookUrls: [] }, 'both'],
  [{ allowManagedHooksOnly: true, env: "the company's Collector" }, 'hooks'],
]) {
  test(`our drop-in beside ${JSON.stringify(policy)} brings ${sources}, and the policy holds`, async (t) => {
    const { etc, work, vitals, doctor, arrived } = await underPolicy(t, policy);
    const { stdout, stderr } = await vitals('init', '--managed');
    assert.ok(stderr.includes(DROP_IN));
    etc[DROP_IN] = stdout;
    await work();
    assert.deepEqual([await arrived(), (await doctor()).ok], [sources, true]);
  });
}

test("doctor names a drop-in, printed elsewhere, that overrides the policy's telemetry", async (t) => {
  const { etc, vitals, doctor } = await underPolicy(t, { env: "the company's Collector" });
  etc[DROP_IN] = (await vitals('init', '--managed', '--managed-dir', '/absent')).stdout;
  assert.equal((await doctor()).boundaries[0].findings[0].code, 'policy_overridden');
});

test('a program starts under disableSideloadFlags that is in no file of ours to read', async (t) => {
  const { claude, etc, work } = await underPolicy(t, {});
  const helper = join(claude.home, 'policy-helper');
  writeFileSync(
    helper,
    `#!/bin/sh\necho '${JSON.stringify({ managedSettings: { ...JSON.parse(etc[MANAGED]), disableSideloadFlags: true } })}'`,
    { mode: 0o755 },
  );
  etc[MANAGED] = JSON.stringify({ policyHelper: { path: helper } });
  assert.match(
    (await work('node', CLI, 'run', '--embedded', '--program', '--')).stderr,
    /no hooks arrived.*disableSideloadFlags/,
  );
});
