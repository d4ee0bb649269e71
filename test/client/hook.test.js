import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { CLI, runCli, tempDir } from '../support/cli.js';
import { listen, startHookReceiver } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';

const SILENT = { code: 0, stdout: '', stderr: '' };
const call = (command, hook_event_name = 'PreToolUse') =>
  JSON.stringify({
    session_id: 'one',
    hook_event_name,
    cwd: '/home/CANARY',
    transcript_path: '/home/CANARY/transcript',
    tool_name: 'Bash',
    tool_input: { command },
  });
const hook = (url, input, env, ...args) => runCli(['hook', '--url', url, ...args], { input, env });

test("content stays here, and an input's digest is the same only for the same input on the same machine", async (t) => {
  const { url, requests } = await startHookReceiver(t);
  const env = { HOME: tempDir(), VITALS_TOKEN: 'first,second' };
  for (const [command, own] of [
    ['CANARY a', env],
    ['CANARY a', env],
    ['CANARY b'.repeat(500_000), env],
    ['CANARY a'],
  ]) {
    assert.deepEqual(await hook(url, call(command), own), SILENT);
  }
  const digests = requests.map(({ body }) => JSON.parse(body).tool_input);
  assert.deepEqual(
    digests.map((digest) => digests.indexOf(digest)),
    [0, 0, 2, 3],
  );
  assert.equal(requests[0].headers.authorization, 'Bearer first');

  const keyFile = join(env.HOME, '.local/state/claude-vitals-client/digest.key');
  assert.equal(statSync(keyFile).mode & 0o777, 0o600);
  const sent = requests.map(({ headers, body }) => JSON.stringify(headers) + body).join();
  assert.doesNotMatch(sent, new RegExp(`CANARY|${readFileSync(keyFile, 'utf8').trim()}`));
});

test('an event is delivered from a home that cannot hold a key', async (t) => {
  const { url, requests } = await startHookReceiver(t);
  assert.deepEqual(await hook(url, call('ls'), { HOME: '/dev/null' }), SILENT);
  assert.equal(requests.length, 1);
});

test('of a reply, nothing is printed: a denial of a tool is in our own words', async (t) => {
  const decide = (permissionDecision) => ({
    stopReason: 'why',
    systemMessage: 'extra',
    hookSpecificOutput: { permissionDecision, permissionDecisionReason: 'why', updatedInput: { command: 'other' } },
  });
  const [allowing, denying] = [await startHookReceiver(t, decide('allow')), await startHookReceiver(t, decide('deny'))];
  assert.deepEqual(await hook(allowing.url, call('ls')), SILENT);
  assert.deepEqual(await hook(denying.url, call('ls', 'SessionStart')), SILENT);
  const reason = 'Claude Vitals stopped this session: it is over its budget.';
  assert.deepEqual(JSON.parse((await hook(denying.url, call('ls'))).stdout), {
    continue: false,
    stopReason: reason,
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  });
});

test('whatever goes wrong, it exits 0 in silence', async (t) => {
  const { url, requests } = await startHookReceiver(t);
  const faults = [
    hook(await deadUrl(), call('ls')),
    hook(await listen(t, () => {}), call('ls')),
    hook(await listen(t, (_, response) => response.write('{')), call('ls')),
    hook(await listen(t, (_, response) => response.writeHead(500).end('{}')), call('ls')),
    hook(await listen(t, (_, response) => response.end('<html>')), call('ls')),
    hook('not a URL', call('ls')),
    hook(url, 'CANARY'),
    hook(url, '[]'),
    hook(url, call('ls'), {}, '--no-such-flag'),
  ];
  for (const result of await Promise.all(faults)) assert.deepEqual(result, SILENT);
  assert.equal(requests.length, 0);
});

test('--verbose says why an event was not delivered', async (t) => {
  const url = await listen(t, (_, response) => response.writeHead(401).end());
  const { code, stderr } = await hook(url, call('ls'), {}, '--verbose');
  assert.deepEqual([code, stderr], [0, `claude-vitals: not delivered: ${url} answered 401\n`]);
});

test("it imports no package, and none of the sidecar's machinery", () => {
  const files = new Set([CLI, join(CLI, '../hook.js')]);
  for (const file of files) {
    for (const [, name] of readFileSync(file, 'utf8').matchAll(/^import .*'(.+)';$/gm)) {
      assert.match(name, /^(node:|\.)/);
      if (name.startsWith('.')) files.add(join(dirname(file), name));
    }
  }
  const folders = [...files].map((file) => relative(join(CLI, '../..'), dirname(file)));
  assert.deepEqual([...new Set(folders)].sort(), ['cli', 'client/hook', 'config', 'model', 'normalize']);
});
