import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { metrics } from '@opentelemetry/api';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { createClient, startSidecar } from 'claude-code-vitals';
import { fakeLog } from '../export/helpers.js';
import { hook } from '../server/requests.js';
import { tempDir } from '../support/cli.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { succeed } from '../support/programs.js';

const PRIVATE = { http_addr: '127.0.0.1:0', grpc_addr: 'off', ops_addr: 'off' };

async function start(t, settings, options) {
  const sidecar = await startSidecar(
    { ...PRIVATE, data_dir: tempDir(), ...settings },
    { env: {}, log: fakeLog(), ...options },
  );
  t.after(sidecar.close);
  return sidecar;
}

/** Resolves to what a program prints, once it has ended by itself. */
function runProgram(source, env) {
  const cwd = fileURLToPath(new URL('.', import.meta.url));
  return succeed(process.execPath, ['--input-type=module', '-e', source], { cwd, env, timeout: 60_000 });
}

test('an import loads no server, database or SDK, and changes nothing in the process', async () => {
  const printed = await runProgram(`
    import { createRequire } from 'node:module';
    const state = () => JSON.stringify([Reflect.ownKeys(globalThis).map(String), process.eventNames().map(String), process.env]);
    const before = state();
    await import('claude-code-vitals');
    console.log(state() === before, Object.keys(createRequire(process.cwd() + '/').cache));`);
  assert.equal(printed, 'true []\n');
});

test('settings are given as values, and win over variables', async (t) => {
  const token = 'a-token-of-sixteen-letters';
  const settings = { token: [token], owner: 'given', labels: { team: 'docs' }, attended: true, max_sessions: 1 };
  const { url } = await start(t, settings, { env: { VITALS_OWNER: 'variable', VITALS_BUDGET_ENFORCE: 'true' } });
  const client = createClient({ url: `${url}/`, token });
  await client.hook(hook('a'));
  const { owner, labels, attended } = await client.lookup('a');
  assert.deepEqual([owner, labels, attended], ['given', { team: 'docs' }, true]);
  assert.equal((await client.info()).budget_enforce, true);
  await assert.rejects(client.hook(hook('b')), { status: 503, code: 'session_cap' });
  await assert.rejects(createClient({ url }).sessions(), { status: 401, code: 'unauthorized' });
});

test('a mistake is refused by name, and a start that fails holds on to nothing', async (t) => {
  await assert.rejects(start(t, { stallAfter: '1m' }), /stallAfter is not a setting. Did you mean stall_after\?/);
  await assert.rejects(start(t, { stall_after: 'soon' }), /^Error: stall_after must be/);
  assert.throws(() => createClient({ url: 'localhost:4318' }), /url must be a URL such as/);
  const [taken, data_dir] = [new URL((await start(t)).url).host, tempDir()];
  await assert.rejects(start(t, { http_addr: taken, data_dir }), /in use/);
  await start(t, { data_dir });
});

test('after a close, which may be repeated, the same process opens the same data again', async (t) => {
  const data_dir = tempDir();
  const first = await start(t, { data_dir });
  await createClient(first).hook(hook('a'));
  await Promise.all([first.close(), first.close()]);
  await assert.rejects(createClient(first).info(), /cannot reach/);
  assert.equal((await createClient(await start(t, { data_dir })).lookup('a')).state, 'working');
});

test("two sidecars export apart, and the program's own OpenTelemetry stays its own, whichever starts first", async (t) => {
  const [log, environment] = [fakeLog(), process.env];
  const theirs = new MeterProvider();
  t.after(() => metrics.disable());
  const sidecars = [];
  for (const sessions of [1, 2]) {
    const backend = await startOtlpReceiver(t);
    sidecars.push(await start(t, {}, { env: backend.env, log }));
    const client = createClient(sidecars.at(-1));
    if (sessions === 1) assert.ok(metrics.setGlobalMeterProvider(theirs));
    assert.equal(metrics.getMeterProvider(), theirs);
    for (let n = 0; n < sessions; n++) await client.hook(hook(`s${n}`));
    await client.flush();
    const accepted = backend.points('claude_code.health.ingest.accepted');
    assert.equal(accepted.findLast(({ attributes }) => attributes.source === 'hooks').value, sessions);
  }
  await Promise.all(sidecars.map(({ close }) => close()));
  assert.equal(process.env, environment);
  assert.deepEqual(log.lines, []);
});

for (const protocol of PROTOCOLS) {
  test(`a program ends by itself after a close, with its last spans exported over ${protocol}`, async (t) => {
    const backend = await startOtlpReceiver(t, { protocol });
    const source = `
      import { createClient, startSidecar } from 'claude-code-vitals';
      const sidecar = await startSidecar(${JSON.stringify(PRIVATE)});
      const client = createClient(sidecar);
      for await (const _ of await client.stream()) break;
      await client.hook(${JSON.stringify(hook('a'))});
      await sidecar.close();`;
    assert.equal(await runProgram(source, backend.env), '');
    assert.equal(backend.transitions().length, 1);
  });
}
