// `status`, `explain` and `watch` on a machine with named sessions.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCli, spawnCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { listen, writeJson } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';
import { listProcess } from '../support/processes.js';
import { startSidecar } from '../support/sidecar.js';

async function start(t, settings, token) {
  const dir = tempDir();
  const sidecar = await startSidecar(t, { env: { CLAUDE_CONFIG_DIR: dir, VITALS_ATTENDED: 'true', ...settings } });
  const env = { CLAUDE_CONFIG_DIR: dir, VITALS_URL: sidecar.url, ...(token && { VITALS_TOKEN: token }) };
  const hook = ({ sessionId }, hook_event_name, fields) =>
    sidecar.post(
      '/v1/hooks',
      { session_id: sessionId, hook_event_name, ...fields },
      token && { authorization: `Bearer ${token}` },
    );
  async function open(cwd, name) {
    const one = listProcess(t, dir, { cwd, name });
    await hook(one, 'UserPromptSubmit');
    return one;
  }
  const ask = (one) => hook(one, 'PermissionRequest', { tool_name: 'Bash' });
  return { dir, sidecar, env, hook, open, ask, cli: (...args) => runCli(args, { env }) };
}

test('status and explain show and find names, and give the command that resumes an ended session', async (t) => {
  const { dir, sidecar, hook, open, ask, cli } = await start(t);
  const [shop] = [await open('/src/shop', 'fix \x1b[2J cart'), await open('/src/blog', 'draft')];
  await ask(shop);
  const ended = { sessionId: randomUUID() };
  writeJson(join(dir, 'projects', 'p', `${ended.sessionId}.jsonl`), `{}\n${JSON.stringify({ cwd: "/src/it's" })}\n`);
  await hook(ended, 'UserPromptSubmit');
  await hook(ended, 'SessionEnd', { reason: 'prompt_input_exit' });

  const { stdout } = await cli('status');
  assert.match(stdout, /shop +fix .*cart .*waiting_human.*\n.*\n.*blog +draft .*working +\w+ +\w+ +unknown/);
  assert.match(stdout, /Cost of runs begun .*unknown/);
  assert.ok(!stdout.includes('\x1b'));
  assert.ok(stdout.includes(`cd '/src/it'\\''s' && claude --resume ${ended.sessionId}`));
  for (const word of ['CART', shop.sessionId]) assert.match((await cli('status', word)).stdout, /shop.*1 of 1/s);
  assert.match((await cli('explain', 'blog')).stdout, /Project +\/src\/blog\nName +draft/);
  assert.match((await cli('explain', 't')).stderr, /several sessions have that name/);
  assert.doesNotMatch((await cli('status', '--json')).stdout, /shop/);
  assert.ok((await sidecar.get('/v1/names')).body.names.some(({ project }) => project === 'shop'));
  const proxied = await sidecar.get('/v1/names', { 'x-forwarded-for': '192.0.2.1' });
  assert.deepEqual(proxied.body, { enabled: false, names: [] });
});

test('a sidecar that others can reach, or a gateway, refuses to give names', async () => {
  for (const env of [{ VITALS_GATEWAY: 'true' }, { VITALS_HTTP_ADDR: '0.0.0.0:0', VITALS_TOKEN: 'secret' }]) {
    const { code, stderr } = await runCli(['serve', '--local-names'], { env });
    assert.deepEqual([code, /--local-names is only for/.test(stderr)], [2, true]);
  }
});

test('status --short is one line that a prompt cannot run, and is empty when the sidecar is down or hangs', async (t) => {
  const { open, ask, cli } = await start(t);
  // On a busy machine it gives up, and prints nothing.
  await eventually(async () => assert.equal((await cli('status', '--short')).stdout, 'all quiet\n'));
  await ask(await open('/src/#(id)$x%n'));
  await open('/src/blog');
  await eventually(async () =>
    assert.equal((await cli('status', '--short')).stdout, '1 waiting: __id__x_n · 1 working\n'),
  );
  for (const url of [await deadUrl(), await listen(t, () => {})])
    assert.deepEqual(await cli('status', '--short', '--url', url), { code: 0, stdout: '', stderr: '' });
});

test("watch runs a command for this machine's sessions on a gateway, with a sender's token", async (t) => {
  const tokens = { VITALS_GATEWAY: 'true', VITALS_TOKEN: 'laptop', VITALS_READ_TOKEN: 'platform' };
  const { env, open, ask, hook } = await start(t, tokens, 'laptop');
  const file = join(tempDir(), 'notices');
  const watch = spawnCli(['watch', '--exec', `cat >> ${file}`], { env });
  t.after(() => watch.kill());
  await ask({ sessionId: randomUUID() });
  // What its first look finds is not told, so a new session asks until one is.
  const notice = await eventually(
    async () => {
      await ask(await open('/src/shop', '$(cart)'));
      await hook({ sessionId: randomUUID() }, 'StopFailure', { error: 'rate_limit' });
      return JSON.parse(readFileSync(file, 'utf8').split('\n')[0]);
    },
    { intervalMs: 2000, timeoutMs: 60_000 },
  );
  assert.deepEqual(
    [notice.event, notice.title, notice.local.name, notice.session.reason],
    ['waiting_human', 'shop needs permission', '$(cart)', 'permission'],
  );
  assert.doesNotMatch(readFileSync(file, 'utf8'), /rate_limit/);
  assert.equal((await runCli(['watch'], { env: { ...env, VITALS_TOKEN: 'wrong' } })).code, 2);
});

test("each tool's time is added up", async (t) => {
  const { hook, open, cli } = await start(t);
  const one = await open('/src/shop');
  for (const [index, tool_name] of ['Bash', 'Read', 'Bash'].entries()) {
    await hook(one, 'PreToolUse', { tool_name, tool_use_id: `${index}` });
    await hook(one, 'PostToolUse', { tool_name, tool_use_id: `${index}`, duration_ms: 2000 });
  }
  const { tools, time_ms } = JSON.parse((await cli('explain', 'shop', '--json')).stdout).breakdown;
  assert.deepEqual(Object.fromEntries(tools.map(({ tool, calls }) => [tool, calls])), { Bash: 2, Read: 1 });
  assert.equal(tools[0].duration_ms + tools[1].duration_ms, time_ms.tool);
  assert.match((await cli('explain', 'shop')).stdout, /Time by tool\n.*\bBash +2 /s);
});
