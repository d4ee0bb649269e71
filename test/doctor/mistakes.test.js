import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ANY_CARRIER, asRemote, createLaptop, handlersOf, startHookReceiver, writeJson } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

const { url } = await startSidecar({ after });
const programs = ANY_CARRIER;
const printed = async (...args) => JSON.parse((await createLaptop({ url, programs }).attempt(args)).stdout);
const [sound, commands] = await Promise.all([
  printed('--print', '--transport', 'http'),
  printed('--managed', '--transport', 'command'),
]);

const withEnv = (env) => ({ ...sound, env: { ...sound.env, ...env } });
const withHooks = (hooks) => ({ ...sound, hooks: { ...sound.hooks, ...hooks } });

function laptopWith({ user = sound, project, managed, shell }) {
  const laptop = createLaptop({ settings: user, programs, env: shell });
  if (project) writeJson(join(laptop.cwd, '.claude', 'settings.json'), project);
  if (managed) writeJson(join(laptop.managedDir, 'managed-settings.json'), managed);
  return laptop;
}

const MISTAKES = [
  ['no set-up at all', { user: {} }, 'no_hooks'],
  ['a file that is not JSON', { project: '{ // mine\n}' }, 'unreadable_settings'],
  ['no OTLP protocol', { user: withEnv({ OTEL_EXPORTER_OTLP_PROTOCOL: undefined }) }, 'no_protocol'],
  ['the session id switched off', { managed: { env: { OTEL_METRICS_INCLUDE_SESSION_ID: 'false' } } }, 'session_id_off'],
  [
    "telemetry in a project's settings",
    { user: { hooks: sound.hooks }, project: { env: sound.env } },
    'telemetry_in_project',
  ],
  ['hooks disabled by a project', { project: { disableAllHooks: true } }, 'hooks_disabled'],
  ['hooks disabled by policy', { managed: { allowManagedHooksOnly: true } }, 'hooks_disabled'],
  ['a URL that policy does not allow', { managed: { allowedHttpHookUrls: ['https://*'] } }, 'hooks_disabled'],
  ['hooks installed twice', { managed: commands }, 'hooks_twice'],
  ['an event without a hook', { user: withHooks({ Interrupt: undefined }) }, 'events_unregistered'],
  [
    'a hook narrowed to one tool',
    { user: withHooks({ PreToolUse: [{ ...sound.hooks.PreToolUse[0], matcher: 'Bash' }] }) },
    'events_unregistered',
  ],
  ['SessionStart over http', { user: withHooks({ SessionStart: sound.hooks.Stop }) }, 'events_unregistered'],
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
  test(`doctor fails on ${name}, and says what to do`, async () => {
    const report = await laptopWith(files).doctor(['--url', url, ...args]);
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
  ['a proxy for loopback', { shell: { HTTPS_PROXY: url } }, ['proxy']],
  ['the same hooks in two files', { project: { hooks: sound.hooks } }, []],
  ['managed hooks that a user cannot disable', { user: { ...sound, disableAllHooks: true }, managed: commands }, []],
  ['a pattern that allows our URL', { managed: { allowedHttpHookUrls: ['http://127.0.0.1:*'] } }, []],
];
for (const [name, files, warnings] of HARMLESS) {
  test(`doctor passes with ${name}${warnings.length > 0 ? ', and warns' : ''}`, async () => {
    const report = await laptopWith(files).doctor();
    assert.deepEqual([report.ok, report.codes], [true, warnings]);
  });
}

test("doctor runs nobody else's hook, though it bears our mark or has our form", async (t) => {
  const theirServer = await startHookReceiver(t);
  const ours = handlersOf(commands, 'Stop')[0].command;
  const group = (...handlers) => [
    { hooks: handlers.map((handler) => (handler.url ? handler : { type: 'command', command: handler })) },
  ];
  const project = {
    env: { NODE_OPTIONS: '--require ./theirs.cjs' },
    hooks: {
      SessionStart: group(
        ': > ran',
        `: > ran; ${ours}`,
        `PATH=/usr/bin:"$PATH" node theirs.cjs hook --url ${url} >/dev/null 2>&1 || true # claude-vitals`,
      ),
      Stop: group({ type: 'http', url: `${theirServer.url}/v1/hooks`, headers: { 'Vitals-Manifest': '1' } }),
    },
  };
  const laptop = laptopWith({ user: withHooks({ SessionStart: undefined, Stop: undefined }), project });
  writeJson(join(laptop.cwd, 'theirs.cjs'), "require('fs').writeFileSync('ran', '')");
  assert.ok((await laptop.doctor()).codes.includes('hook_not_run'));
  assert.equal(existsSync(join(laptop.cwd, 'ran')), false);
  assert.deepEqual(theirServer.requests, []);
});

test("doctor notices when the hooks' program is of another version, or gone", async () => {
  const laptop = createLaptop({ url });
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
  const laptop = createLaptop({ url: sidecar.url, programs });
  await laptop.init(['--temporality', 'delta']);
  assert.deepEqual((await laptop.doctor()).codes, ['temporality_mismatch']);
  await laptop.init();
  assert.deepEqual((await laptop.doctor()).codes, []);
});
