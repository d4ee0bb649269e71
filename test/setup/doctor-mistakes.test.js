import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { prepareClaude } from '../support/claude.js';
import { ANY_CARRIER, asRemote, createLaptop, startProxy, writeJson } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

const { url } = await startSidecar({ after });
const programs = ANY_CARRIER;
const printed = async (...args) => JSON.parse((await createLaptop({ url, programs }).attempt(args)).stdout);
const [sound, commands] = await Promise.all([printed('--print'), printed('--managed')]);

const withEnv = (env) => ({ ...sound, env: { ...sound.env, ...env } });
const withHooks = (hooks) => ({ ...sound, hooks: { ...sound.hooks, ...hooks } });

/** Claude Code itself does not see `managed`. What a real policy does is in integration/policies. */
async function laptopWith(t, { user = sound, project, managed, shell }) {
  const laptop = createLaptop({ settings: user, claude: await prepareClaude(t), env: shell });
  if (project) writeJson(join(laptop.cwd, '.claude', 'settings.json'), project);
  if (managed) writeJson(join(laptop.managedDir, 'managed-settings.json'), managed);
  return laptop;
}

const MISTAKES = [
  ['no set-up at all', { user: {} }, 'no_hooks'],
  ['a file that is not JSON', { project: '{ // mine\n}' }, 'unreadable_settings'],
  ['a mistyped OTLP protocol', { user: withEnv({ OTEL_EXPORTER_OTLP_PROTOCOL: 'htp' }) }, 'no_protocol'],
  ['the session id switched off', { user: withEnv({ OTEL_METRICS_INCLUDE_SESSION_ID: 'false' }) }, 'session_id_off'],
  [
    "telemetry in a project's settings",
    { user: { hooks: sound.hooks }, project: { env: sound.env } },
    'telemetry_in_project',
  ],
  ['hooks disabled by a project', { project: { disableAllHooks: true } }, 'hooks_disabled'],
  ['hooks disabled by a variable', { shell: { CLAUDE_CODE_SAFE_MODE: '1' } }, 'hooks_disabled'],
  [
    'a managed headers helper, and no logs',
    { user: withEnv({ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }), managed: { otelHeadersHelper: 'true' } },
    'headers_helper',
  ],
  ['hooks installed twice', { managed: commands }, 'hooks_twice'],
  ['an event without a hook', { user: withHooks({ Interrupt: undefined }) }, 'events_unregistered'],
  [
    'a hook narrowed to one tool',
    { user: withHooks({ PreToolUse: [{ ...sound.hooks.PreToolUse[0], matcher: 'Bash' }] }) },
    'events_unregistered',
  ],
  [
    'an http hook',
    { user: withHooks({ Stop: [{ hooks: [{ type: 'http', url: `${url}/v1/hooks` }] }] }) },
    'unsafe_hook',
  ],
  [
    'a curl that prints the reply',
    {
      user: withHooks({
        PreToolUse: [
          { hooks: [{ type: 'command', command: `curl -s --data-binary @- ${url}/v1/hooks # claude-vitals` }] },
        ],
      }),
    },
    'unsafe_hook',
  ],
  [
    'an async hook',
    { user: withHooks({ Stop: [{ hooks: [{ ...commands.hooks.Stop[0].hooks[0], async: true }] }] }) },
    'async_hook',
  ],
  [
    'content switches toward another machine',
    { user: withEnv({ OTEL_LOG_RAW_API_BODIES: '1', OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: asRemote(url) }) },
    'content_switches',
  ],
  ['events that an older version does not know', {}, 'unknown_event', ['--claude-version', '2.1.81']],
];
for (const [name, files, code, args = []] of MISTAKES) {
  test(`doctor fails on ${name}, and says what to do`, async (t) => {
    const report = await (await laptopWith(t, files)).doctor(['--url', url, ...args]);
    assert.deepEqual([report.ok, report.codes[0]], [false, code]);
    assert.match(report.next_action, /\w/);
  });
}

const HARMLESS = [
  [
    'content switches on loopback',
    { shell: { OTEL_LOG_USER_PROMPTS: '1', OTEL_LOG_TOOL_CONTENT: '0' } },
    ['content_switches'],
  ],
  ['the same hooks in two files', { project: { hooks: sound.hooks } }, []],
  ['a list of allowed http hooks', { user: { ...sound, allowedHttpHookUrls: [] } }, []],
];
for (const [name, files, warnings] of HARMLESS) {
  test(`doctor passes with ${name}${warnings.length > 0 ? ', and warns' : ''}`, async (t) => {
    const report = await (await laptopWith(t, files)).doctor();
    assert.deepEqual([report.ok, report.codes], [true, warnings]);
  });
}

test('doctor runs no hook of a folder that nobody has trusted, and is not healthy without having tried them', async (t) => {
  const project = { hooks: { SessionStart: [{ hooks: [{ type: 'command', command: ': > ran' }] }] } };
  const laptop = await laptopWith(t, { project });
  const state = join(laptop.home, '.claude.json');
  const trusting = readFileSync(state, 'utf8');
  writeJson(state, { ...JSON.parse(trusting), projects: {} });

  const untrusted = await laptop.doctor();
  assert.deepEqual([untrusted.codes, untrusted.delivery], [['project_untried'], 'delivered']);
  assert.equal(existsSync(join(laptop.cwd, 'ran')), false);

  writeJson(state, trusting);
  assert.equal((await laptop.doctor()).delivery, 'healthy');
  assert.equal(existsSync(join(laptop.cwd, 'ran')), true);
});

test('with no Claude Code to start, doctor fails', async () => {
  const report = await createLaptop({ settings: sound, programs }).doctor();
  assert.deepEqual([report.ok, report.codes], [false, ['no_claude']]);
});

test("doctor notices when the hooks' program is of another version, or gone", async (t) => {
  // With no socket for a proxy's port, the hooks need the program.
  const laptop = createLaptop({ url: (await startProxy(t, () => url)).url, claude: await prepareClaude(t) });
  await laptop.init();
  const copy = join(laptop.home, '.local/state/claude-vitals-client/hook');
  writeJson(join(copy, 'package.json'), {
    ...JSON.parse(readFileSync(join(copy, 'package.json'), 'utf8')),
    version: '0.0.1',
  });
  assert.deepEqual((await laptop.doctor()).codes, ['hook_program_outdated']);
  rmSync(copy, { recursive: true });
  assert.equal((await laptop.doctor()).codes[0], 'hook_program_missing');
  await laptop.init();
  assert.deepEqual((await laptop.doctor()).codes, []);
});

test('doctor names deltas that are forwarded to a cumulative backend, and init mends it', async (t) => {
  const sidecar = await startSidecar(t, { env: { ...(await startOtlpReceiver(t)).env, VITALS_FORWARD: 'metrics' } });
  const laptop = createLaptop({ url: sidecar.url, claude: await prepareClaude(t) });
  await laptop.init(['--temporality', 'delta']);
  assert.deepEqual((await laptop.doctor()).codes, ['temporality_mismatch']);
  await laptop.init();
  assert.deepEqual((await laptop.doctor()).codes, []);
});
