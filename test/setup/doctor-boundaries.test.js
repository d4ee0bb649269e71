import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prepareClaude } from '../support/claude.js';
import { asRemote, createLaptop, listen, startProxy } from '../support/laptop.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { deadUrl } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const ALL_OK = {
  configuration: 'ok',
  transport: 'ok',
  storage: 'ok',
  stream: 'ok',
  backend: 'ok',
  coverage: 'ok',
  outcome: 'ok',
};
const NO_BACKEND = { ...ALL_OK, backend: 'skipped' };
/** For a receipt that will never come. */
const BRIEFLY = ['--timeout', '1s'];

async function connected(t, url, args, env) {
  const claude = await prepareClaude(t);
  const laptop = { ...createLaptop({ url, claude }), claude };
  await laptop.init(args, env);
  return laptop;
}

test('every boundary gives its receipt, and the canary reaches no model, gauge, list, history or transition', async (t) => {
  const backend = await startOtlpReceiver(t);
  const sidecar = await startSidecar(t, { env: backend.env });
  const laptop = await connected(t, sidecar.url);
  const report = await laptop.doctor();
  assert.deepEqual(laptop.claude.model.requests, []);
  assert.deepEqual((await sidecar.get('/v1/history')).body.runs, []);
  assert.deepEqual([report.status, report.delivery, report.codes], [ALL_OK, 'healthy', []]);

  assert.ok(backend.spans().length > 0);
  assert.deepEqual(backend.transitions(), []);
  assert.deepEqual((await sidecar.get('/v1/sessions')).body.sessions, []);
  const scrape = await (await fetch(`${sidecar.opsUrl}/metrics`)).text();
  assert.match(scrape, /^claude_code_health_sessions\{.* 0$/m);
  assert.doesNotMatch(scrape, /^claude_code_health_(sessions|attention|transitions|deliver).* [1-9]\S*$/m);
});

test('with no backend, doctor says so on a line of its own and passes', async (t) => {
  const laptop = await connected(t, (await startSidecar(t)).url);
  const { code, stdout } = await laptop.cli('doctor', []);
  assert.equal(code, 0);
  assert.deepEqual(
    stdout.match(/^(ok|skipped|FAILED) +\w+/gm).map((line) => line.split(/ +/).reverse()),
    Object.entries(NO_BACKEND),
  );
  assert.match(stdout, /backend +none is configured/);
  assert.match(stdout, /^Starting Claude Code .* your own start and end hooks will fire/);
});

test('a sidecar that is down, and another program on its port, are told apart', async (t) => {
  const down = await (await connected(t, await deadUrl())).doctor();
  assert.deepEqual([down.codes, down.status.storage], [['unreachable'], 'skipped']);
  assert.match(down.next_action, /claude-vitals serve/);

  const squatter = await startProxy(t, (_, response) => response.writeHead(404).end('404 page not found'));
  assert.deepEqual((await (await connected(t, squatter.url)).doctor()).codes, ['another_program']);
  assert.ok(squatter.requests.every(({ method }) => method === 'GET'));
});

test("through a gateway, a laptop's token proves what it can, the other tokens the rest, and none is shown", async (t) => {
  const tokens = { VITALS_TOKEN: 'SECRET%2F1', VITALS_READ_TOKEN: 'SECRET-2', VITALS_OUTCOME_TOKEN: 'SECRET-3' };
  const sidecar = await startSidecar(t, { env: { ...tokens, ...(await startOtlpReceiver(t)).env } });
  const gateway = await startProxy(t, () => sidecar.url);
  const laptop = await connected(t, asRemote(gateway.url), [], tokens);
  assert.doesNotMatch(laptop.text(), /SECRET-/);

  const alone = await laptop.doctor();
  assert.deepEqual([alone.status, alone.delivery], [{ ...ALL_OK, stream: 'skipped', outcome: 'skipped' }, 'delivered']);
  assert.deepEqual((await laptop.doctor([], tokens)).status, ALL_OK);

  laptop.edit(({ env }) => Object.assign(env, { VITALS_TOKEN: 'SECRET-rotated-out' }));
  assert.deepEqual((await laptop.doctor()).codes, ['token_refused']);
  const hidden = await laptop.doctor([], tokens);
  assert.deepEqual([hidden.delivery, hidden.codes], ['delivery_failed_hidden', ['nothing_arrived', 'plugin_silent']]);
  assert.doesNotMatch(alone.stdout + hidden.stdout, /SECRET/);
});

test('a proxy that holds back the stream, or loses one kind of hook, fails that boundary', async (t) => {
  const sidecar = await startSidecar(t);
  let lose;
  const proxy = await startProxy(t, (request, response) => (lose?.(request) ? response.end('{}') : sidecar.url));
  const laptop = await connected(t, proxy.url);

  lose = ({ path }) => path === '/v1/stream';
  const stale = await laptop.doctor(BRIEFLY);
  assert.deepEqual([stale.status, stale.delivery], [{ ...NO_BACKEND, stream: 'failed' }, 'dashboard_stale']);

  lose = ({ body }) => body.includes('SessionStart');
  const gap = await laptop.doctor();
  assert.deepEqual([gap.status.coverage, gap.delivery], ['failed', 'coverage_gap']);
  assert.match(gap.stdout, /did not arrive: SessionStart/);
});

test('a backend that refuses the credential fails its boundary', async (t) => {
  const backend = await startOtlpReceiver(t, { fault: { status: 401 } });
  const laptop = await connected(t, (await startSidecar(t, { env: backend.env })).url);
  const report = await laptop.doctor(BRIEFLY);
  assert.deepEqual([report.status.backend, report.delivery], ['failed', 'dashboard_stale']);
  assert.match(report.stdout, /has not acknowledged the metrics \(unauthorized\)/);
});

test('log events are tried by their own protocol and endpoint', async (t) => {
  const sidecar = await startSidecar(t);
  const laptop = await connected(t, sidecar.url, ['--no-plugin']);
  const withLogsAt = (endpoint, protocol, args) => {
    laptop.edit(({ env }) =>
      Object.assign(env, { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: protocol }),
    );
    return laptop.doctor(args);
  };
  assert.deepEqual((await withLogsAt(`http://${sidecar.grpcAddress}`, 'grpc')).status, NO_BACKEND);
  assert.deepEqual((await withLogsAt(sidecar.url, 'grpc')).codes, ['telemetry_lost']);
  const elsewhere = await listen(t, (_, response) => response.end('{}'));
  const { codes, next_action } = await withLogsAt(elsewhere, 'http/json', BRIEFLY);
  assert.ok(codes.includes('telemetry_elsewhere'));
  assert.match(next_action, /--redirect .* cuts .* off\. To keep both, .*VITALS_FORWARD/);
});

for (const sources of ['hooks', 'telemetry']) {
  test(`a deployment that declares only ${sources} is sound without the other`, async (t) => {
    const sidecar = await startSidecar(t, { env: { VITALS_SOURCES: sources } });
    const report = await (await connected(t, sidecar.url, ['--sources', sources])).doctor();
    assert.deepEqual(
      [report.status, report.codes],
      [{ ...NO_BACKEND, coverage: sources === 'hooks' ? 'ok' : 'skipped' }, []],
    );
  });
}
