import assert from 'node:assert/strict';
import { test } from 'node:test';
import { status } from '@grpc/grpc-js';
import { loadSettings } from '#dist/config/settings.js';
import { createAuthorize, createOriginCheck, requireToken } from '#dist/server/access.js';
import { readTls } from '#dist/server/listen.js';
import { createCertificate } from '../support/certificate.js';
import { runCli } from '../support/cli.js';
import { startSidecar } from '../support/sidecar.js';
import { bearer, counted, grpcCall, hook, rawRequest } from './requests.js';

const TOKENS = { ingest: 'SECRET-ingest', rotated: 'SECRET-rotated', outcome: 'SECRET-outcome', read: 'SECRET-read' };
const INGEST = ['ingest', 'rotated'];
const ANY = Object.keys(TOKENS);

test('each token opens its own routes and no others', async (t) => {
  const sidecar = await startSidecar(t, {
    env: {
      VITALS_TOKEN: `${TOKENS.ingest}, ${TOKENS.rotated}`,
      VITALS_OUTCOME_TOKEN: TOKENS.outcome,
      VITALS_READ_TOKEN: TOKENS.read,
      VITALS_LOG_LEVEL: 'debug',
    },
  });
  const { id, receipt } = (await sidecar.post('/v1/runs', { session_id: 's' }, bearer(TOKENS.outcome))).body;
  const offers = { ...TOKENS, none: undefined, wrong: 'SECRET-wrong', prefix: 'SECRET-inges' };

  for (const [path, body, allowed] of [
    ['/v1/hooks', hook('s'), INGEST],
    ['/v1/logs', {}, INGEST],
    ['/v1/metrics', {}, INGEST],
    ['/v1/traces', {}, INGEST],
    ['/v1/runs', { session_id: 's' }, ['outcome']],
    ['/v1/runs/exit', { session_id: 's', exit_code: 0 }, ['outcome']],
    ['/v1/outcomes', { session_id: 's', check: 'tests', exit_code: 0 }, ['outcome']],
    ['/v1/%6futcomes', { session_id: 's', check: 'tests', exit_code: 0 }, ['outcome']],
    ['/v1/runs/attach', {}, ['outcome']],
    ['/v1/flush', {}, ['outcome']],
    ['/v1/sessions', undefined, ['read']],
    [`/v1/sessions/${id}`, undefined, ['read']],
    ['/v1/stream', undefined, ['read']],
    ['/v1/sessions/lookup', { session_id: 's' }, ANY],
    [`/v1/receipts/${receipt}`, undefined, ANY],
    ['/v1/info', undefined, ANY],
    ['/', undefined, Object.keys(offers)],
  ]) {
    for (const [name, token] of Object.entries(offers)) {
      const headers = { 'content-type': 'application/json', ...bearer(token) };
      const response = await fetch(sidecar.url + path, {
        method: body ? 'POST' : 'GET',
        headers,
        body: JSON.stringify(body),
      });
      await response.body.cancel();
      assert.equal(response.status, allowed.includes(name) ? 200 : 401, `${path} with ${name}`);
    }
  }

  for (const [name, token] of Object.entries(offers)) {
    const { code } = await grpcCall(sidecar.grpcAddress, Buffer.alloc(0), { token });
    assert.equal(code, INGEST.includes(name) ? status.OK : status.UNAUTHENTICATED, `gRPC with ${name}`);
  }

  assert.match((await sidecar.post('/v1/outcomes', {}, bearer(TOKENS.ingest))).body.message, /VITALS_OUTCOME_TOKEN/);
  assert.ok((await counted(sidecar, 'refused', 'unauthorized')) > 0, 'the ops port needs no token');
  await sidecar.stop();
  assert.doesNotMatch(sidecar.output(), /SECRET/);
});

test('with only an ingest token, results and reads need that token', async () => {
  const authorize = createAuthorize(await loadSettings({ VITALS_TOKEN: 'a' }));
  for (const scope of ['ingest', 'outcome', 'read', 'any']) {
    authorize(scope, 'bearer a');
    assert.throws(() => authorize(scope, undefined), /VITALS_TOKEN/);
    assert.throws(() => authorize(scope, 'Bearer '), /VITALS_TOKEN/);
  }
});

test('with only an outcome token, hooks stay open and results do not', async () => {
  const authorize = createAuthorize(await loadSettings({ VITALS_OUTCOME_TOKEN: 'a' }));
  authorize('ingest', undefined);
  assert.throws(() => authorize('outcome', undefined), /VITALS_OUTCOME_TOKEN/);
});

test('an ingest listener beyond loopback needs a token or the opt-out', async () => {
  const check = async (env) => requireToken(await loadSettings(env));
  for (const variable of ['VITALS_HTTP_ADDR', 'VITALS_GRPC_ADDR']) {
    for (const address of ['0.0.0.0:1', '[::]:1', '192.0.2.1:1', '127.0.0.1.example.com:1']) {
      await assert.rejects(
        check({ [variable]: address, VITALS_READ_TOKEN: 'a' }),
        new RegExp(`${variable}.*VITALS_TOKEN`),
      );
      await check({ [variable]: address, VITALS_TOKEN: 'a' });
      await check({ [variable]: address, VITALS_ALLOW_UNAUTHENTICATED: 'true' });
    }
  }
  await check({ VITALS_HTTP_ADDR: 'localhost:1', VITALS_GRPC_ADDR: '[::1]:1', VITALS_OPS_ADDR: '0.0.0.0:1' });
  const { code, stderr } = await runCli(['serve', '--http-addr=0.0.0.0:0', '--grpc-addr=off', '--ops-addr=off']);
  assert.equal(code, 2);
  assert.match(stderr, /needs VITALS_TOKEN/);
});

test('a foreign Origin, or a foreign Host on loopback, gets 403', async (t) => {
  const sidecar = await startSidecar(t);
  const { port } = new URL(sidecar.url);
  const foreign = [
    { origin: 'https://example.com' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { host: `example.com:${port}` },
    { host: `localhost.example.com:${port}`, origin: `http://localhost.example.com:${port}` },
  ];
  for (const url of [`${sidecar.url}/`, `${sidecar.url}/v1/sessions`, `${sidecar.opsUrl}/metrics`]) {
    for (const headers of foreign)
      assert.equal((await rawRequest(url, { headers })).status, 403, JSON.stringify(headers));
  }
  for (const headers of [{ origin: sidecar.url }, { host: `LOCALHOST:${port}` }, { host: '[::1]:8080' }]) {
    assert.equal((await rawRequest(`${sidecar.url}/v1/sessions`, { headers })).status, 200);
  }
  assert.equal((await sidecar.post('/v1/hooks', hook('s'), foreign[0])).status, 403);
  assert.deepEqual((await sidecar.get('/v1/sessions')).body.sessions, []);
});

test('a listener beyond loopback answers to any Host, but to no foreign Origin', () => {
  const check = createOriginCheck({ host: '0.0.0.0', port: 1 });
  check('vitals.example.com', 'https://vitals.example.com');
  assert.throws(() => check('vitals.example.com', 'https://example.com'), /another origin/);
});

test('TLS covers HTTP and gRPC', async (t) => {
  const { cert, certFile, keyFile } = createCertificate();
  const sidecar = await startSidecar(t, { env: { VITALS_TLS_CERT: certFile, VITALS_TLS_KEY: keyFile } });
  assert.match(sidecar.url, /^https:/);

  const trusting = await runCli(['status', '--json'], {
    env: { VITALS_URL: sidecar.url, NODE_EXTRA_CA_CERTS: certFile },
  });
  assert.deepEqual(JSON.parse(trusting.stdout), { sessions: [] });
  assert.match((await runCli(['status', '--url', sidecar.url])).stderr, /NODE_EXTRA_CA_CERTS/);
  const options = { 'grpc.ssl_target_name_override': 'localhost' };
  assert.equal((await grpcCall(sidecar.grpcAddress, Buffer.alloc(0), { ca: cert, options })).code, status.OK);
  assert.equal((await grpcCall(sidecar.grpcAddress, Buffer.alloc(0))).code, status.UNAVAILABLE);
});

test('a key that is missing, pasted in or not the certificate’s is named and not shown', async () => {
  const { certFile, key } = createCertificate();
  for (const tlsKey of ['missing.pem', key, createCertificate().keyFile]) {
    const settings = await loadSettings({ VITALS_TLS_CERT: certFile, VITALS_TLS_KEY: tlsKey });
    assert.throws(
      () => readTls(settings),
      ({ message }) => message.includes('VITALS_TLS_KEY') && !message.includes('BEGIN'),
    );
  }
});
