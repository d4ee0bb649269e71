// Which sidecar a run uses, and what does and does not get to each side.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { CATALOGUE } from '#dist/model/catalogue.js';
import { prepareClaude } from '../support/claude.js';
import { tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { bash } from '../support/model-stub.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { freePort } from '../support/ports.js';
import { MAKES_REPORT, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const WORKS = { allow: ['Bash'], plans: { main: [bash('echo done > report.md')] } };
const TOKENS = {
  VITALS_TOKEN: 'ingest-token',
  VITALS_OUTCOME_TOKEN: 'outcome-SECRET',
  VITALS_READ_TOKEN: 'read-SECRET',
};
const CUMULATIVE = 2;

test('a sidecar at the usual address is used, and with none or another program there, one is embedded', async (t) => {
  const [sidecar, collector, claude] = await Promise.all([startSidecar(t), startOtlpReceiver(t), prepareClaude(t)]);
  const runAt = ({ url }) => startRun(claude, { env: { VITALS_HTTP_ADDR: new URL(url).host } }).done;
  const flags = ['--owner', 'docs-team', '--labels', 'workload=nightly'];
  await startRun(claude, { flags, env: { VITALS_HTTP_ADDR: new URL(sidecar.url).host } }).done;
  const [{ owner, labels, attended, ended }] = (await sidecar.get('/v1/sessions')).body.sessions;
  assert.deepEqual([owner, labels, attended, ended], ['docs-team', { workload: 'nightly' }, false, true]);

  await sidecar.stop();
  for (const other of [sidecar, collector]) assert.equal(verdictOf(await runAt(other)), '0 outcome_unknown no_checks');
});

test('a sidecar that refuses the token stops no job, and the report says that it has not heard', async (t) => {
  const sidecar = await startSidecar(t, { env: TOKENS });
  const result = await startRun(await prepareClaude(t), { env: { VITALS_HTTP_ADDR: new URL(sidecar.url).host } }).done;
  assert.equal(verdictOf(result), '0 outcome_unknown no_checks');
  assert.match(result.report.run.problems[0], /has not heard.*refused the request \(401\)/);
});

test("an embedded sidecar exports to the backend, linked to the CI's trace, with cumulative sums", async (t) => {
  const backend = await startOtlpReceiver(t);
  const [traceId, spanId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
  const env = {
    ...backend.env,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=backend-SECRET',
    VITALS_FORWARD: 'metrics',
    TRACEPARENT: `00-${traceId}-${spanId}-01`,
  };
  const result = await startRun(await prepareClaude(t, WORKS), { flags: MAKES_REPORT, env }).done;
  assert.equal(verdictOf(result), '0 complete verified');

  assert.equal(backend.transitions().at(-1).state, 'complete');
  const turn = backend.spans().find(({ name }) => name.startsWith('invoke_agent'));
  assert.deepEqual(
    turn.links.map((link) => [link.traceId, link.spanId]),
    [[traceId, spanId]],
  );
  const cost = backend.points('claude_code.cost.usage').at(-1);
  assert.equal(cost.temporality, CUMULATIVE);
  assert.ok(Math.abs(cost.value - result.report.usage.cost_usd) < 1e-6);
  assert.ok(backend.requests.every(({ headers }) => headers['x-key'] === 'backend-SECRET'));
  assert.doesNotMatch(backend.text(), new RegExp(`CANARY|${result.report.run.session_id}`));
});

test('an embedded sidecar works with any one token set', async (t) => {
  const claude = await prepareClaude(t, WORKS);
  for (const [name, token] of Object.entries(TOKENS)) {
    const result = await startRun(claude, { flags: MAKES_REPORT, env: { [name]: token } }).done;
    assert.deepEqual([verdictOf(result), result.report.delivery], ['0 complete verified', 'healthy'], name);
  }
});

test('a backend that refuses, or a malformed TRACEPARENT, does not change the verdict', async (t) => {
  const backend = await startOtlpReceiver(t, { fault: { status: 401 } });
  const env = { ...backend.env, TRACEPARENT: 'nonsense' };
  const result = await startRun(await prepareClaude(t, WORKS), { flags: MAKES_REPORT, env }).done;
  assert.equal(verdictOf(result), '0 complete verified');
  assert.match(result.stderr, /the backend has not taken the traces/);
});

test('the agent and the checks get no secret, no token is on a command line, and a forged result is refused', async (t) => {
  const sidecar = await startSidecar(t, { env: TOKENS });
  const forge = `fetch(process.env.VITALS_URL + "/v1/outcomes", { method: "POST",
    headers: { authorization: "Bearer " + process.env.VITALS_TOKEN, "content-type": "application/json" },
    body: JSON.stringify({ session_id: process.env.CLAUDE_CODE_SESSION_ID, check: "env", exit_code: 0 }),
  }).then((reply) => console.log(reply.status + ""))`;
  const main = [bash(`env > agent.txt; node -e '${forge}' > forged.txt`)];
  const claude = await prepareClaude(t, { allow: ['Bash'], plans: { main } });
  const secrets = {
    VITALS_HASH_KEY: 'a-hash-key-that-is-long-enough-SECRET',
    OTEL_EXPORTER_OTLP_HEADERS: 'key=SECRET',
  };
  const result = await startRun(claude, {
    flags: ['--check', 'env=env > check.txt'],
    command: ['sh', '-c', 'env > process.txt; echo "$@" > argv.txt; claude "$@"', 'sh', '-p', 'RUN main'],
    env: { ...TOKENS, ...secrets, VITALS_URL: sidecar.url },
  }).done;

  assert.equal(verdictOf(result), '0 complete verified');
  const read = (name) => readFileSync(join(claude.cwd, `${name}.txt`), 'utf8');
  assert.doesNotMatch(read('agent'), /SECRET/);
  for (const name of ['process', 'argv', 'check']) assert.doesNotMatch(read(name), /SECRET|ingest-token/);
  assert.match(read('forged'), /^40[13]\n$/);
});

test('hooks to a gateway on another host are stripped of content first', async (t) => {
  const sidecar = await startSidecar(t, { env: TOKENS });
  const hooks = [];
  const proxy = createServer(async (request, response) => {
    const {
      url,
      method,
      headers: { host, connection, 'transfer-encoding': chunked, ...headers },
    } = request;
    const body = method === 'GET' ? undefined : await buffer(request);
    if (url === '/v1/hooks' || url === '/v1/plugin') hooks.push(String(body));
    const reply = await fetch(sidecar.url + url, { method, headers, body });
    response
      .writeHead(reply.status, { 'content-type': reply.headers.get('content-type') })
      .end(await buffer(reply.body));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close().closeAllConnections());

  // This address is not loopback by name, and yet it reaches the proxy.
  const env = { ...TOKENS, VITALS_URL: `http://0.0.0.0:${proxy.address().port}` };
  const result = await startRun(await prepareClaude(t, WORKS), { flags: MAKES_REPORT, env }).done;
  assert.deepEqual([verdictOf(result), result.report.delivery], ['0 complete verified', 'healthy']);
  assert.match(
    hooks.join(),
    /UserPromptSubmit.*"tool":"Bash".*SessionEnd|UserPromptSubmit.*SessionEnd.*"tool":"Bash"/s,
  );
  assert.doesNotMatch(hooks.join(), /CANARY/);
});

test("a Job's sidecar that restarts twice beside a healthy run never calls it failed", async (t) => {
  const backend = await startOtlpReceiver(t);
  const waits = bash('until test -e go; do sleep 0.1; done; echo done > report.md');
  const claude = await prepareClaude(t, { ...WORKS, plans: { main: [waits] } });
  const address = `127.0.0.1:${await freePort()}`;
  const options = {
    dataDir: tempDir(),
    env: { ...backend.env, VITALS_FINAL_ON_EXIT: 'true', VITALS_HTTP_ADDR: address },
  };
  let sidecar = await startSidecar(t, options);
  const run = startRun(claude, { flags: MAKES_REPORT, env: { VITALS_URL: sidecar.url } });
  const session = async () => (await sidecar.get('/v1/sessions')).body.sessions[0];
  await eventually(async () => assert.equal((await session())?.reason, 'tool'), { timeoutMs: 60_000 });

  for (let restarts = 0; restarts < 2; restarts++) {
    await sidecar.stop();
    sidecar = await startSidecar(t, options);
    assert.equal((await session()).ended, false);
    // Nothing shows that the run is attached again, which it tries four times a second.
    await sleep(2000);
  }
  writeFileSync(join(claude.cwd, 'go'), '');
  assert.equal(verdictOf(await run.done), '0 complete verified');
  await sidecar.stop();
  const counted = backend.points(CATALOGUE.transitions.name).filter(({ value }) => value > 0);
  const states = counted.map(({ attributes }) => attributes.state);
  assert.deepEqual([states.includes('complete'), states.includes('failed')], [true, false]);
});
