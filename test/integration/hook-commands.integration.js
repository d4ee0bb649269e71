import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { CLI, tempDir } from '../support/cli.js';
import { asRemote, createLaptop, handlersOf, onPath, startHookReceiver } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';

const DENIAL = {
  continue: false,
  stopReason: 'Claude Vitals stopped this session: it is over its budget.',
  hookSpecificOutput: {
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
    permissionDecisionReason: 'Claude Vitals stopped this session: it is over its budget.',
  },
};
const SILENT = { code: 0, stdout: '', stderr: '' };
const AWKWARD = `it's "a" $HOME 100% & <more>`;
const event = (hook_event_name) => ({ session_id: 'one', hook_event_name, tool_name: 'Bash' });
const commandOf = (settings, name) => handlersOf(settings, name)[0].command;

/** The product in a folder of the given name, as a package manager or git would put it there. */
function copyProduct(...place) {
  const root = join(tempDir(), ...place);
  cpSync(join(CLI, '../..'), join(root, 'dist'), { recursive: true });
  cpSync(join(CLI, '../../../package.json'), join(root, 'package.json'));
  symlinkSync(join(CLI, '../../../node_modules'), join(root, 'node_modules'));
  const init = (args, env) =>
    promisify(execFile)(process.execPath, [join(root, 'dist/cli/main.js'), 'init', ...args], { env });
  return { root, init };
}

const MACHINES = [
  ['curl', { curl: onPath('curl') }, ['--print']],
  ['no curl', { node: process.execPath }, ['--print']],
  ['managed settings and only curl', { curl: onPath('curl') }, ['--managed'], 'token'],
  ['managed settings and only node', { node: process.execPath }, ['--managed'], 'token'],
];
for (const [name, programs, args, token] of MACHINES) {
  test(`with ${name}, a command delivers, passes on only the denial, and is silent when the sidecar is down`, async (t) => {
    const receiver = await startHookReceiver(t, DENIAL);
    const laptop = createLaptop({
      programs,
      env: { http_proxy: await deadUrl(), ...(token && { VITALS_TOKEN: token }) },
    });
    const printed = async (url) =>
      JSON.parse((await laptop.attempt([...args, '--transport', 'command', '--url', url])).stdout);

    const settings = await printed(`${receiver.url}/it's;$x`);
    assert.deepEqual(await laptop.runHook(commandOf(settings, 'SessionStart'), event('SessionStart')), SILENT);
    const denied = await laptop.runHook(commandOf(settings, 'PreToolUse'), event('PreToolUse'));
    assert.deepEqual([denied.code, JSON.parse(denied.stdout)], [0, DENIAL]);
    const posts = receiver.requests.filter(({ method }) => method === 'POST');
    assert.deepEqual(
      posts.map(({ path, headers, body }) => [path, headers.authorization, JSON.parse(body).hook_event_name]),
      ['SessionStart', 'PreToolUse'].map((name) => ["/it's;$x/v1/hooks", token && `Bearer ${token}`, name]),
    );

    assert.deepEqual(
      await laptop.runHook(commandOf(await printed(await deadUrl()), 'PreToolUse'), event('PreToolUse')),
      SILENT,
    );
  });
}

for (const [name, ...place] of [
  ["npx's cache", '_npx', '1f', 'node_modules', 'claude-code-vitals'],
  ['a checkout', 'src'],
]) {
  test(`hooks that were written from ${name} work after it is gone, and --remove takes their copy away`, async (t) => {
    const receiver = await startHookReceiver(t);
    const laptop = createLaptop({ env: { XDG_STATE_HOME: join(tempDir(), AWKWARD) } });
    const product = copyProduct(...place);
    await product.init(['--yes', '--url', asRemote(receiver.url), '--managed-dir', laptop.managedDir], laptop.env);
    rmSync(product.root, { recursive: true });

    await laptop.runHook(commandOf(laptop.read(), 'Stop'), event('Stop'));
    assert.equal(JSON.parse(receiver.requests.at(-1).body).hook_event_name, 'Stop');
    const copy = join(laptop.env.XDG_STATE_HOME, 'claude-vitals-client', 'hook');
    assert.ok(existsSync(copy));
    await laptop.init(['--remove']);
    assert.equal(existsSync(copy), false);
  });
}

test('an installed package is run where it is, and its path is quoted in commands and in both kinds of unit', async (t) => {
  const receiver = await startHookReceiver(t, { name: 'claude-vitals', forward: [] });
  const laptop = createLaptop();
  const { root, init } = copyProduct(AWKWARD, 'node_modules', 'claude-code-vitals');
  await init(['--yes', '--url', receiver.url, '--managed-dir', laptop.managedDir], laptop.env);
  assert.match(commandOf(laptop.read(), 'SessionStart'), /node_modules\/claude-code-vitals/);
  await laptop.runHook(commandOf(laptop.read(), 'SessionStart'), event('SessionStart'));
  assert.equal(receiver.requests.at(-1).path, '/v1/hooks');

  const unit = async (kind) => (await init(['--service', kind, '--url', 'http://127.0.0.1:5318'], laptop.env)).stdout;
  const script = (folder) => `${root.replace(AWKWARD, () => folder)}/dist/cli/main.js`;
  assert.ok(
    (await unit('systemd')).includes(
      `"${script(`it's \\"a\\" $$HOME 100%% & <more>`)}" "serve" "--http-addr" "127.0.0.1:5318"\n`,
    ),
  );
  assert.ok((await unit('launchd')).includes(`<string>${script(`it's "a" $HOME 100% &#38; &#60;more&#62;`)}</string>`));
});

test("a unit is refused from npx's cache", async () => {
  const { init } = copyProduct('_npx', '1f', 'node_modules', 'claude-code-vitals');
  await assert.rejects(init(['--service', 'systemd'], createLaptop().env), /npm install -g/);
});

test('managed settings for a gateway name nothing of this machine', async () => {
  const url = asRemote(await deadUrl());
  const { stdout } = await createLaptop({ url }).attempt(['--managed']);
  assert.equal(
    commandOf(JSON.parse(stdout), 'Stop'),
    `claude-vitals hook --url ${url} >/dev/null 2>&1 || true # claude-vitals`,
  );
  assert.doesNotMatch(stdout, /login|main\.js/);
});
