// A relay and its gateway as real processes.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer, hook, logs } from '../server/requests.js';
import { runCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { deadUrl, startProxy } from '../support/laptop.js';
import { startSidecar } from '../support/sidecar.js';

const ID = 'CANARY-raw-session-id';
const [TOKEN, OUTCOME, READ] = ['ingest', 'outcome', 'read'].map((name) => name.padEnd(16, '-'));
const TOKENS = { VITALS_GATEWAY: 'true', VITALS_TOKEN: TOKEN, VITALS_OUTCOME_TOKEN: OUTCOME, VITALS_READ_TOKEN: READ };

const lookUp = async (sidecar, session_id = ID) =>
  (await sidecar.post('/v1/sessions/lookup', { session_id }, bearer(READ))).body;
const relayOf = async (sidecar) => (await sidecar.get('/v1/info')).body.relay;
const filesOf = ({ dataDir }) => readdirSync(dataDir).map((name) => readFileSync(join(dataDir, name), 'latin1'));

test('an older gateway, a portal, a refused token and a kill of either side lose nothing, and show', async (t) => {
  let gateway = await startSidecar(t, { env: TOKENS });
  let answer = (response) => response.writeHead(404).end('{"error":"no_route"}');
  const proxy = await startProxy(t, (_, response) => (answer ? answer(response) : gateway.url));
  const dataDir = tempDir();
  const startRelay = (token) =>
    startSidecar(t, { dataDir, env: { VITALS_RELAY_URL: proxy.url, VITALS_RELAY_TOKEN: token } });
  let relay = await startRelay('refused');
  const fails = (failing, code) =>
    eventually(async () => {
      const status = await relayOf(relay);
      assert.deepEqual([status.failing, status.last_error?.code, status.queued > 0], [failing, code, true]);
    });

  await relay.post('/v1/hooks', hook(ID, 'UserPromptSubmit', { prompt: 'CANARY-prompt', cwd: '/CANARY' }));
  await relay.post('/v1/logs', logs([ID]));
  await fails('wrong_endpoint', '404');
  answer = (response) => response.end('<html>Sign in</html>');
  await fails('wrong_endpoint', undefined);
  answer = undefined;
  await fails('unauthorized', '401');
  assert.match((await runCli(['status', '--url', relay.url])).stdout, /Not reaching .* refuses VITALS_RELAY_TOKEN/);
  await relay.post('/v1/hooks', hook(ID, 'Stop'));
  const local = await lookUp(relay);
  await relay.stop('SIGKILL');
  assert.doesNotMatch([...filesOf(relay), relay.output()].join(), /CANARY/);

  // The gateway takes the backlog, and dies before the relay hears of it.
  answer = (response) => response.destroy();
  const before = proxy.requests.length;
  relay = await startRelay(TOKEN);
  const { body } = await eventually(() => proxy.requests[before] ?? assert.fail());
  assert.equal((await gateway.post('/v1/relay', body, bearer(TOKEN))).status, 200);
  await gateway.stop('SIGKILL');
  gateway = await startSidecar(t, { env: TOKENS, dataDir: gateway.dataDir });
  answer = undefined;
  await eventually(async () => assert.equal((await relayOf(relay)).queued, 0));

  const remote = await lookUp(gateway);
  assert.notEqual(remote.id, local.id);
  assert.deepEqual([remote.state, remote.usage, remote.attempts.length], [local.state, local.usage, 1]);
  assert.doesNotMatch(proxy.requests.map(({ body }) => body).join(), /CANARY-prompt|\/CANARY/);
});

test('a relay tells the gateway of the time in which it was down', async (t) => {
  const gateway = await startSidecar(t, { env: TOKENS });
  const options = { dataDir: tempDir(), env: { VITALS_RELAY_URL: gateway.url, VITALS_RELAY_TOKEN: TOKEN } };
  const relay = await startSidecar(t, options);
  await relay.post('/v1/hooks', hook(ID, 'PermissionRequest', { tool_name: 'Bash' }));
  await relay.stop();
  assert.equal((await lookUp(gateway)).state, 'waiting_human');
  await startSidecar(t, options);
  await eventually(async () => assert.equal((await lookUp(gateway)).reason, 'monitor_gap'));
});

test("the gateway holds a relay to the allowlist, its limits and the token's scope", async (t) => {
  const tokens = [
    { name: 'docs', token: 'docs-token', can: ['ingest'], labels: { team: 'docs' } },
    { name: 'ci', token: 'ci-token', can: ['ingest', 'outcome'] },
  ];
  const env = { ...TOKENS, VITALS_TOKENS: JSON.stringify(tokens), VITALS_SENDER_MAX_SESSIONS: '5' };
  const gateway = await startSidecar(t, { env });
  let number = 0;
  const entry = (session_id, events) => ({
    session_id,
    stream: 's',
    number: ++number,
    at: Date.now(),
    gaps: [],
    events,
  });
  const send = async (token, ...entries) =>
    (await gateway.post('/v1/relay', { sent_at: Date.now(), entries }, bearer(token))).body;
  const prompt = { source: 'hook', kind: 'prompt' };
  const sender = (fields) => ({ source: 'note', kind: 'sender', ...fields });

  assert.equal((await send('unknown')).error, 'unauthorized');
  assert.equal((await send(TOKEN, ...Array(129).fill({}))).error, 'bad_input');
  const events = [
    sender({ owner: `of ${ID}`, labels: { other: 'CANARY' }, scope: { team: 'CANARY' }, canary: true }),
    {
      source: 'hook',
      kind: 'tool_start',
      tool: 'CANARY text',
      input: 'CANARY',
      agent: 'CANARY',
      prompt_text: 'CANARY',
    },
    { source: 'note', kind: 'acknowledged' },
    { source: 'log', kind: 'compaction', sentAt: 0, failed: false, durationMs: -1 },
  ];
  assert.deepEqual(await send('docs-token', entry(ID, events), 'no entry'), { rejected: 3, cause: 'malformed' });
  const { id, owner, labels, canary, open_tools } = await lookUp(gateway);
  assert.deepEqual([owner, labels, canary, open_tools[0].tool], [`of ${id}`, { team: 'docs' }, undefined, 'other']);
  assert.doesNotMatch(filesOf(gateway).join(), /CANARY/);

  const pass = { source: 'run', kind: 'outcome', check: 'tests', exitCode: 0 };
  assert.deepEqual(await send(TOKEN, entry('a', [prompt, pass])), { rejected: 1, cause: 'no_outcome' });
  assert.deepEqual((await lookUp(gateway, 'a')).checks, []);
  assert.deepEqual(await send('ci-token', entry('a', [sender({ labels: { team: 'web' } }), pass])), { rejected: 0 });
  assert.equal((await lookUp(gateway, 'a')).checks[0].status, 'passed');

  const foreign = [
    entry('a', [{ ...prompt, kind: 'stop' }]),
    entry('b', [sender({ labels: { team: 'web' } }), prompt]),
  ];
  assert.deepEqual(await send('docs-token', ...foreign, entry('c', [prompt])), { rejected: 2, cause: 'forbidden' });
  const states = await Promise.all(['a', 'b', 'c'].map(async (raw) => (await lookUp(gateway, raw)).state));
  assert.deepEqual(states, ['working', undefined, 'working']);
  const more = ['d', 'e', 'f'].map((raw) => entry(raw, [prompt]));
  assert.deepEqual(await send(TOKEN, ...more), { rejected: 1, cause: 'not_kept' });
});

test('a relay refuses to be its own gateway, under any name, or to be a gateway too', async (t) => {
  const url = await deadUrl();
  const serve = (env) => runCli(['serve'], { env: { VITALS_HTTP_ADDR: new URL(url).host, ...env } });
  assert.match(
    (await serve({ VITALS_RELAY_URL: url.replace('127.0.0.1', 'localhost') })).stderr,
    /this sidecar itself/,
  );
  assert.match(
    (await serve({ VITALS_RELAY_URL: await deadUrl(), VITALS_GATEWAY: 'true' })).stderr,
    /not for a gateway/,
  );

  const proxy = await startProxy(t, () => relay.url);
  const relay = await startSidecar(t, { env: { VITALS_RELAY_URL: proxy.url } });
  await relay.post('/v1/hooks', hook(ID));
  await eventually(async () => assert.equal((await relayOf(relay)).failing, 'wrong_endpoint'));
});
