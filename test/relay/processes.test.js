// A relay and its gateway as real processes.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Libsql from 'libsql';
import { createSeal } from '#dist/relay/seal.js';
import { bearer, hook, logs, rawRequest } from '../server/requests.js';
import { QUEUED_AT, RELAY_KEY } from '../store/formats/relay.js';
import { runCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startProxy } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const ID = 'CANARY-raw-session-id';
const [TOKEN, OUTCOME, READ] = ['ingest', 'outcome', 'read'].map((name) => name.padEnd(16, '-'));
const TOKENS = { VITALS_GATEWAY: 'true', VITALS_TOKEN: TOKEN, VITALS_OUTCOME_TOKEN: OUTCOME, VITALS_READ_TOKEN: READ };

const lookUp = async (sidecar, session_id = ID) =>
  (await sidecar.post('/v1/sessions/lookup', { session_id }, bearer(READ))).body;
const relayOf = async (sidecar) => (await sidecar.get('/v1/info')).body.relay;
const bodiesOf = ({ requests }) => requests.map(({ body }) => `${body}`);
const filesOf = ({ dataDir }) => readdirSync(dataDir).map((name) => readFileSync(join(dataDir, name), 'latin1'));

test('an older gateway, a portal, a refused token and a kill of either side lose nothing, and show', async (t) => {
  let gateway = await startSidecar(t, { env: TOKENS });
  let answer = (response) => response.writeHead(404).end('{"error":"no_route"}');
  const proxy = await startProxy(t, ({ body }, response) => (answer ? answer(response, `${body}`) : gateway.url));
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
  answer = (response, sent) => (sent.includes('"step"') ? response.destroy() : gateway.url);
  const before = proxy.requests.length;
  relay = await startRelay(TOKEN);
  const sent = await eventually(
    () =>
      bodiesOf(proxy)
        .slice(before)
        .find((body) => body.includes('"step"')) ?? assert.fail(),
  );
  assert.equal((await gateway.post('/v1/relay', sent, bearer(TOKEN))).status, 200);
  await gateway.stop('SIGKILL');
  gateway = await startSidecar(t, { env: TOKENS, dataDir: gateway.dataDir });
  answer = undefined;
  await eventually(async () => assert.equal((await relayOf(relay)).queued, 0));

  const remote = await lookUp(gateway);
  assert.notEqual(remote.id, local.id);
  assert.deepEqual([remote.state, remote.usage, remote.attempts.length], [local.state, local.usage, 1]);
  assert.doesNotMatch(bodiesOf(proxy).join(), /CANARY-prompt|\/CANARY/);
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
  const env = { ...TOKENS, VITALS_TOKENS: JSON.stringify(tokens), VITALS_SENDER_MAX_SESSIONS: '4' };
  const gateway = await startSidecar(t, { env });
  // Real entries, from a relay whose gateway never answers.
  const tap = await startProxy(t, (_, response) => response.writeHead(401).end());
  const relay = await startSidecar(t, { env: { VITALS_RELAY_URL: tap.url, VITALS_LABEL_NAMES: 'team,other' } });
  const labelled = (labels) =>
    Object.fromEntries(Object.entries(labels).map(([name, value]) => [`vitals-label-${name}`, value]));
  await relay.post('/v1/hooks', hook(ID, 'PreToolUse', { tool_name: 'Bash' }), labelled({ other: 'CANARY' }));
  await relay.post('/v1/hooks', hook('of-web'), labelled({ team: 'web' }));
  for (const name of ['UserPromptSubmit', 'Stop']) await relay.post('/v1/hooks', hook('checked', name));
  await relay.post('/v1/outcomes', { session_id: 'checked', check: 'tests', exit_code: 0 });
  for (const raw of ['d', 'e', 'f']) await relay.post('/v1/hooks', hook(raw));
  await relay.stop('SIGKILL');
  const { unseal } = createSeal(readFileSync(join(relay.dataDir, 'hash.key'), 'utf8').trim());
  const rows = new Libsql(join(relay.dataDir, 'vitals.db')).prepare('SELECT body FROM vitals_outbox').all();
  const entries = rows.map(({ body }) => JSON.parse(body));
  const of = (raw, change = () => {}) => {
    const entry = structuredClone(entries.findLast(({ sealed }) => unseal(sealed) === raw));
    change(entry);
    return { session_id: raw, stream: 's', moved_ms: 0, entry };
  };
  const send = async (token, ...all) =>
    (await gateway.post('/v1/relay', { protocol: 2, sent_at: Date.now(), entries: all }, bearer(token))).body;

  assert.equal((await send('unknown')).error, 'unauthorized');
  assert.equal((await send(TOKEN, ...Array(129).fill({}))).error, 'bad_input');

  const smuggling = of(ID, ({ state }) => {
    Object.assign(state.sender, { owner: `of ${ID}`, scope: { team: 'CANARY' }, canary: true, prompt: 'CANARY' });
    state.attempts[0].obligations[0].name = 'CANARY text';
  });
  const negative = of('d', ({ state }) => Object.assign(state.timing, { toolMs: -1 }));
  assert.deepEqual((await send('docs-token', smuggling, 'no entry', negative, of('of-web'))).results, [
    'taken',
    'malformed',
    'malformed',
    'forbidden',
  ]);
  const { id, owner, labels, canary, open_tools } = await lookUp(gateway);
  assert.deepEqual([owner, labels, canary, open_tools[0].tool], [`of ${id}`, { team: 'docs' }, undefined, 'other']);
  assert.doesNotMatch(filesOf(gateway).join(), /CANARY/);

  assert.deepEqual((await send(TOKEN, of('checked'))).results, ['no_outcome']);
  assert.equal((await lookUp(gateway, 'checked')).state, 'uncertain');
  assert.deepEqual(
    (
      await send(
        'ci-token',
        of('checked', (entry) => entry.number++),
      )
    ).results,
    ['taken'],
  );
  assert.equal((await lookUp(gateway, 'checked')).state, 'complete');

  assert.deepEqual((await send(TOKEN, of('d'), of('e'), of('f'))).results, ['taken', 'taken', 'again']);
});

test('a gateway tells a relay of an earlier release to upgrade, and answers a body that is too large', async (t) => {
  const gateway = await startSidecar(t, { env: { VITALS_GATEWAY: 'true' } });
  const { status, body } = await gateway.post('/v1/relay', { sent_at: Date.now(), entries: [] });
  assert.deepEqual([status, /upgrade/.test(body.message)], [400, true]);
  await eventually(() => assert.match(gateway.output(), /upgrade the older/));

  const headers = { 'content-type': 'application/json', 'content-length': 5 * 2 ** 20 };
  for (let tries = 0; tries < 20; tries++) {
    const options = { method: 'POST', agent: false, headers, chunks: [Buffer.alloc(5 * 2 ** 20, ' ')] };
    assert.equal((await rawRequest(`${gateway.url}/v1/relay`, options)).status, 413);
  }
});

test('a backlog waits for the gateway that it was made for, under any address, unless it is sent on purpose', async (t) => {
  const [first, second] = await Promise.all([1, 2].map(() => startSidecar(t, { env: { VITALS_GATEWAY: 'true' } })));
  let isUp = true;
  const proxy = await startProxy(t, (_, response) => (isUp ? first.url : response.writeHead(503).end()));
  const dataDir = tempDir();
  async function withRelay(url, work, env) {
    const relay = await startSidecar(t, { dataDir, env: { VITALS_RELAY_URL: url, ...env } });
    await work(relay);
    await relay.post('/v1/flush', {});
    const { queued, held } = await relayOf(relay);
    await relay.stop('SIGKILL');
    return [queued, held];
  }
  const queueFor = (raw) =>
    withRelay(proxy.url, async (relay) => {
      isUp = true;
      await relay.post('/v1/hooks', hook('greeting'));
      await relay.post('/v1/flush', {});
      isUp = false;
      await relay.post('/v1/hooks', hook(raw));
    });
  const has = async (gateway, raw) => (await lookUp(gateway, raw)).state !== undefined;

  assert.deepEqual(await queueFor('for-first'), [1, 0]);
  assert.deepEqual(await withRelay(second.url, (relay) => relay.post('/v1/hooks', hook('for-second'))), [0, 1]);
  assert.deepEqual([await has(second, 'for-first'), await has(second, 'for-second')], [false, true]);

  assert.deepEqual(await withRelay(first.url, () => {}), [0, 0]);
  assert.deepEqual([await has(first, 'for-first'), await has(first, 'for-second')], [true, false]);

  await queueFor('moved');
  assert.deepEqual(await withRelay(second.url, () => {}, { VITALS_RELAY_SEND_HELD: 'true' }), [0, 0]);
  assert.equal(await has(second, 'moved'), true);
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

test('the queue that a relay of format 2 stored is delivered, and a pass with a lost beginning is doubted', async (t) => {
  const dataDir = tempDir();
  const database = new Libsql(join(dataDir, 'vitals.db'));
  database.exec(readFileSync(new URL('../store/formats/2-relay.sqlite.sql', import.meta.url), 'utf8'));
  database.close();
  const clock = `const { now } = Date; Date.now = () => now() + ${QUEUED_AT + 60_000 - Date.now()};`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(clock)}` };
  const gateway = await startSidecar(t, { env: { ...env, VITALS_GATEWAY: 'true' } });
  const relay = await startSidecar(t, {
    dataDir,
    env: { ...env, VITALS_HASH_KEY: RELAY_KEY, VITALS_RELAY_URL: gateway.url },
  });
  await relay.post('/v1/flush', {});

  const { runs } = (await gateway.get('/v1/history')).body;
  assert.deepEqual(runs.map(({ labels, state, usage }) => `${labels.workload} ${state} ${usage.cost_usd}`).sort(), [
    'tail, stored complete 0.25',
    'undefined uncertain 0.25',
    'whole, expired outcome_missing 0.25',
    'whole, stored complete 0.25',
  ]);
  const { evidence } = await lookUp(gateway, 'whole-stored');
  assert.equal(evidence.filter(({ kind }) => kind === 'turn_started').length, 1);
});
