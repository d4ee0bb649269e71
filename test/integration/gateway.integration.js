// Real replica processes on a real PostgreSQL.
import assert from 'node:assert/strict';
import { get } from 'node:http';
import { after, test } from 'node:test';
import { prepareClaude } from '../support/claude.js';
import { eventually } from '../support/eventually.js';
import { hashed, hookOf, modelCallOf, startReplica, startReplicas, sumOver } from '../support/gateway.js';
import { createLaptop } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { PASSWORD, startPostgres } from '../support/postgres.js';

const SESSIONS_GAUGE = /^claude_code_health_sessions\{/;
const namesUpTo = (count) => Array.from({ length: count }, (_, index) => `session-${index}`);
const detailOf = async (replica, name) => (await replica.get(`/v1/sessions/${hashed(name)}`)).body;
const verdictOf = (replica, name) => detailOf(replica, name).then(({ state, reason }) => `${state}/${reason}`);
const prompt = (replica, name) => replica.post('/v1/hooks', hookOf(name, 'UserPromptSubmit'));

const postgres = await startPostgres();
after(postgres.close);

test('killing a replica under load loses nothing acknowledged and doubles no count', async (t) => {
  const [sessions, calls] = [namesUpTo(40), 10];
  const backend = await startOtlpReceiver(t);
  const replicas = await startReplicas(t, await postgres.createDatabase(), backend.env);
  const leads = await Promise.all(replicas.map(async ({ opsUrl }) => (await fetch(`${opsUrl}/metrics`)).text()));
  const victim = replicas[leads.findIndex((page) => page.includes('claude_code_health_sessions{'))];
  const survivors = replicas.filter((replica) => replica !== victim);
  const receipts = [];
  let turn = 0;
  let retries = 0;

  /** As a sender behind a balancer does: the next replica each time, and again after a failure. */
  async function send(path, body) {
    if (turn === 500) victim.stop('SIGKILL');
    const reply = await replicas[turn++ % 3].post(path, body).catch(() => undefined);
    if (reply?.status === 200) return path === '/v1/hooks' && receipts.push(reply.headers.get('vitals-receipt'));
    assert.ok(++retries < 10_000 && (!reply || reply.status === 503), reply?.text);
    return send(path, body);
  }
  async function play(name) {
    await send('/v1/hooks', hookOf(name, 'UserPromptSubmit'));
    for (let call = 0; call < calls; call++) {
      const tool = { tool_name: 'Bash', tool_use_id: `call-${call}`, tool_input: { call } };
      await Promise.all([
        send('/v1/logs', modelCallOf(name, call)),
        send('/v1/hooks', hookOf(name, 'PreToolUse', tool)),
      ]);
      await send('/v1/hooks', hookOf(name, 'PostToolUse', tool));
    }
    await send('/v1/hooks', hookOf(name, 'Stop'));
  }
  await Promise.all(sessions.map(play));
  assert.ok(retries > 0);

  for (const receipt of receipts) assert.equal((await survivors[0].get(`/v1/receipts/${receipt}`)).status, 200);
  for (const name of sessions) {
    const { state, usage, evidence } = await detailOf(survivors[1], name);
    const counts = ['turn_started', 'tool_started', 'tool_ended'].map(
      (kind) => evidence.filter((line) => line.kind === kind).length,
    );
    assert.deepEqual([state, usage.tokens.input, counts], ['outcome_unknown', calls * 1000, [1, calls, calls]]);
  }
  await eventually(async () => {
    // A batch that the victim had sent but not yet removed goes again, with the same ids.
    const spans = new Map(backend.spans().map((span) => [span.spanId, span]));
    const states = [...spans.values()].flatMap(({ events }) =>
      events.flatMap(({ attributes }) => attributes.state ?? []),
    );
    assert.deepEqual(states.sort(), sessions.flatMap(() => ['working', 'outcome_unknown']).sort());
    assert.equal(await sumOver(survivors, SESSIONS_GAUGE), sessions.length);
  });
});

test('the gauges come from one replica, and stay the same series after a failover', async (t) => {
  const backend = await startOtlpReceiver(t);
  let replicas = await startReplicas(t, await postgres.createDatabase(), {
    ...backend.env,
    OTEL_METRIC_EXPORT_INTERVAL: '1000',
  });
  const working = () =>
    backend
      .points('claude_code.health.sessions')
      .filter(({ attributes, value }) => attributes.state === 'working' && value > 0);
  for (const [index, name] of namesUpTo(3).entries()) {
    await prompt(replicas[0], name);
    await eventually(() => assert.equal(working().at(-1)?.value, index + 1));
    const sums = await Promise.all(replicas.map((replica) => sumOver([replica], SESSIONS_GAUGE)));
    assert.deepEqual(sums.filter(Boolean), [index + 1]);
    await replicas[sums.findIndex(Boolean)].stop(index === 0 ? 'SIGKILL' : 'SIGTERM');
    replicas = replicas.filter((_, place) => !sums[place]);
  }
  assert.equal(new Set(working().map(({ resource }) => JSON.stringify(resource))).size, 1);
});

test('each stall happens once, and the restart of one replica casts no doubt on it', async (t) => {
  const backend = await startOtlpReceiver(t);
  const url = await postgres.createDatabase();
  const env = { ...backend.env, VITALS_STALL_AFTER: '8s' };
  const [first, ...others] = await startReplicas(t, url, env);
  await Promise.all(namesUpTo(60).map((name) => prompt(first, name)));
  assert.equal(await first.stop(), 0);
  const replicas = [...others, await startReplica(t, url, env)];
  await eventually(async () => {
    assert.equal(await sumOver(replicas, /transitions_total\{.*state="stalled"/), 60);
    assert.equal(backend.transitions().filter(({ state }) => state === 'stalled').length, 60);
  });
});

for (const [how, signal] of Object.entries({ restart: 'SIGINT', crash: 'SIGQUIT' })) {
  test(`a database ${how} gives 503s, then recovery, and counts as a gap`, async (t) => {
    const replicas = await startReplicas(t, await postgres.createDatabase(), { VITALS_STALL_AFTER: '5s' });
    const statusOf = async ({ opsUrl }, path) => (await fetch(opsUrl + path)).status;
    const receipt = (await prompt(replicas[0], 'before')).headers.get('vitals-receipt');
    await postgres.stop(signal);
    try {
      for (const replica of replicas) {
        const { status, headers } = await prompt(replica, 'during');
        assert.deepEqual([status, headers.has('retry-after')], [503, true]);
        assert.deepEqual([await statusOf(replica, '/readyz'), await statusOf(replica, '/healthz')], [503, 200]);
      }
    } finally {
      await postgres.start();
    }
    for (const replica of replicas) {
      await eventually(async () => assert.equal((await prompt(replica, 'after')).status, 200));
      assert.equal((await replica.get(`/v1/receipts/${receipt}`)).status, 200);
      assert.match(replica.output(), /PostgreSQL is unavailable/);
      assert.ok(!replica.output().includes(PASSWORD));
    }
    await eventually(async () => assert.equal(await verdictOf(replicas[1], 'before'), 'uncertain/monitor_gap'));
    assert.equal(await sumOver(replicas, SESSIONS_GAUGE), 2);
  });
}

test('the stream, the breaker and doctor work through any replica', async (t) => {
  const env = { VITALS_BUDGET_USD: '1.5', VITALS_BUDGET_ENFORCE: 'true' };
  const [one, two, three] = await startReplicas(t, await postgres.createDatabase(), env);
  let streamed = '';
  const stream = get(`${three.url}/v1/stream`, (response) => {
    response.on('error', () => {});
    response.on('data', (chunk) => {
      streamed += chunk;
    });
  });
  t.after(() => stream.destroy());
  await eventually(() => assert.match(streamed, /event: heartbeat/));

  await prompt(one, 'costly');
  for (const [sequence, replica] of [one, two].entries())
    await replica.post('/v1/logs', modelCallOf('costly', sequence));
  const { body } = await one.post('/v1/hooks', hookOf('costly', 'PreToolUse', { tool_name: 'Bash', tool_input: {} }));
  assert.equal(body.hookSpecificOutput.permissionDecision, 'deny');
  await eventually(() => assert.match(streamed, new RegExp(`${hashed('costly')}.*budget_exceeded`)));

  const laptop = createLaptop({ url: two.url, claude: await prepareClaude(t) });
  await laptop.init();
  const { ok, stdout } = await laptop.doctor();
  assert.ok(ok, stdout);
});

test('a replica with another hash key or a wrong password is refused, and shows no password', async (t) => {
  const url = await postgres.createDatabase();
  await startReplica(t, url);
  const refused =
    (pattern) =>
    ({ message }) =>
      /exited with 2/.test(message) && pattern.test(message) && !message.includes('CANARY');
  await assert.rejects(startReplica(t, url.replace(PASSWORD, 'CANARY/slash')), refused(/Percent-encode/));
  await assert.rejects(startReplica(t, url, { VITALS_HASH_KEY: 'f'.repeat(64) }), refused(/different hash key/));
  await assert.rejects(
    startReplica(t, url.replace(PASSWORD, 'CANARY-wrong')),
    refused(/password authentication failed/),
  );
});
