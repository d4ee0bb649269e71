import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { status } from '@grpc/grpc-js';
import { createClient } from '#dist/client/api.js';
import { loadSettings } from '#dist/config/settings.js';
import { createAuthorize, requireToken } from '#dist/server/access.js';
import { tempDir } from '../support/cli.js';
import { encodeRequest } from '../support/encode-request.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';
import { bearer, grpcCall, hook, logs } from './requests.js';

const ALL = ['ingest', 'outcome', 'read'];
const secret = (name) => `SECRET-of-the-token-${name}`;
const entry = (name, more) => ({ name, token: secret(name), can: ALL, ...more });
const TOKENS = [
  entry('docs', { labels: { team: 'docs' } }),
  entry('data', { labels: { team: 'data' } }),
  entry('fleet'),
  entry('sender', { can: ['ingest'] }),
  entry('old', { revoked: true }),
];
const as = (name) => bearer(secret(name));
const teamAttribute = (stringValue) => ({ key: 'team', value: { stringValue } });
const settingsWith = (tokens, env) => loadSettings({ VITALS_TOKENS: JSON.stringify(tokens), ...env });

function logsOf(team, ...ids) {
  const request = logs(ids);
  request.resourceLogs[0].resource.attributes.push(teamAttribute(team));
  return request;
}

async function start(t, env) {
  const sidecar = await startSidecar(t, {
    env: { VITALS_TOKENS: JSON.stringify(TOKENS), VITALS_TOKEN: secret('plain'), ...env },
  });
  const clients = TOKENS.map(({ name, token }) => [name, createClient({ url: sidecar.url, token })]);
  const scrape = (name) => fetch(`${sidecar.opsUrl}/metrics`, { headers: name && as(name) });
  return { sidecar, scrape, ...Object.fromEntries(clients) };
}

test("a team's labels are stamped on whatever it sends, and no later word changes them", async (t) => {
  const { sidecar, docs, fleet } = await start(t);
  await docs.hook(hook('hook'));
  await docs.otlp('logs', logs(['logs']));
  await docs.registerRun({ session_id: 'run', labels: { workload: 'nightly' } });
  await grpcCall(sidecar.grpcAddress, encodeRequest('logs', logs(['grpc'])), { token: secret('docs') });
  await fleet.otlp('logs', logsOf('data', 'hook', 'logs', 'run', 'grpc'));
  await fleet.registerRun({ session_id: 'hook', labels: { team: 'data' } });
  for (const id of ['hook', 'logs', 'grpc']) assert.deepEqual((await docs.lookup(id)).labels, { team: 'docs' });
  assert.deepEqual((await docs.lookup('run')).labels, { workload: 'nightly', team: 'docs' });
});

test("a team's token cannot send as another team, nor for its sessions", async (t) => {
  const backend = await startOtlpReceiver(t);
  const { sidecar, docs, data, fleet } = await start(t, { ...backend.env, VITALS_FORWARD: 'logs' });
  await data.hook(hook('theirs'));
  const before = await data.lookup('theirs');
  const onRecord = logs(['new']);
  onRecord.resourceLogs[0].scopeLogs[0].logRecords[0].attributes.push(teamAttribute('data'));

  for (const [path, body, headers] of [
    ['/v1/logs', logsOf('data', 'new')],
    ['/v1/logs', onRecord],
    ['/v1/runs', { session_id: 'new', labels: { team: 'data' } }],
    ['/v1/hooks', hook('new'), { 'vitals-label-team': 'data' }],
    ['/v1/hooks', hook('theirs', 'Stop')],
    ['/v1/logs', logsOf('docs', 'theirs')],
    ['/v1/runs', { session_id: 'theirs', checks: ['tests'] }],
    ['/v1/runs/exit', { session_id: 'theirs', exit_code: 1 }],
    ['/v1/outcomes', { session_id: 'theirs', check: 'tests', exit_code: 0 }],
  ]) {
    assert.equal((await sidecar.post(path, body, { ...as('docs'), ...headers })).status, 403, JSON.stringify(body));
  }
  for (const request of [logsOf('data', 'new'), logs(['theirs'])]) {
    const { code } = await grpcCall(sidecar.grpcAddress, encodeRequest('logs', request), { token: secret('docs') });
    assert.equal(code, status.PERMISSION_DENIED);
  }
  assert.equal(await fleet.lookup('new'), undefined);
  assert.deepEqual(await data.lookup('theirs'), before);

  await docs.otlp('logs', logsOf('docs', 'ours'));
  await docs.flush();
  const isForwarded = ({ signal, body }) => signal === 'logs' && JSON.stringify(body).includes('com.anthropic');
  assert.equal(backend.requests.filter(isForwarded).length, 1);
});

test("a team's token reads its own sessions and nothing else", async (t) => {
  const { sidecar, scrape, docs, data, fleet } = await start(t);
  const theirs = await data.registerRun({ session_id: 'theirs' });
  const nobodys = await fleet.registerRun({ session_id: 'nobodys' });
  // More sessions than there are digits, so that a prefix of ours is another team's too.
  await data.otlp('logs', logs(Array.from({ length: 300 }, (_, index) => `theirs-${index}`)));
  const ours = await docs.registerRun({ session_id: 'ours' });

  const page = await docs.sessions({ limit: 1 });
  assert.deepEqual([page.sessions.map(({ id }) => id), page.next_cursor], [[ours.id], undefined]);
  assert.equal((await docs.session(ours.id[0])).id, ours.id);
  assert.equal((await docs.receipt(ours.receipt)).session_id, ours.id);
  for (const [raw, { id, receipt }] of Object.entries({ theirs, nobodys })) {
    const asked = [docs.session(id), docs.session(id.slice(0, 12)), docs.lookup(raw), docs.receipt(receipt)];
    assert.deepEqual(await Promise.all(asked), [undefined, undefined, undefined, undefined]);
    assert.equal((await fleet.session(id)).id, id);
  }
  assert.equal((await sidecar.get('/v1/sessions?team=data', as('docs'))).status, 403);

  const statuses = await Promise.all(
    [undefined, 'docs', 'sender', 'fleet'].map(async (name) => (await scrape(name)).status),
  );
  assert.deepEqual(statuses, [401, 403, 403, 200]);
  assert.equal((await fetch(`${sidecar.opsUrl}/readyz`)).status, 200);
});

async function runOnce(team, session_id, workload, exit_code) {
  const { id } = await team.registerRun({ session_id, labels: { workload }, checks: ['tests'], attended: false });
  for (const event of ['UserPromptSubmit', 'Stop']) await team.hook(hook(session_id, event));
  await team.reportExit({ session_id, exit_code: 0 });
  await team.reportOutcome({ session_id, check: 'tests', exit_code });
  return id;
}

test("a team's history, summary and workloads are its own", async (t) => {
  const { docs, data, fleet } = await start(t);
  const ours = await runOnce(docs, 'ours', 'manual', 0);
  await Promise.all([runOnce(data, 'theirs', 'etl', 1), runOnce(fleet, 'nobodys', 'misc', 1)]);
  await docs.declareWorkload('planned', { cron: '@daily' });

  assert.deepEqual(
    (await docs.history()).runs.map(({ id }) => id),
    [ours],
  );
  assert.deepEqual(
    (await docs.historySummary({ by: 'team' })).groups.map(({ key, runs }) => [key, runs]),
    [['docs', 1]],
  );
  const namesFor = async (team) => (await team.workloads()).workloads.map(({ name }) => name).sort();
  assert.deepEqual(await Promise.all([docs, data, fleet].map(namesFor)), [
    ['manual', 'planned'],
    ['etl'],
    ['etl', 'manual', 'misc', 'planned'],
  ]);
});

test("nothing that a team does ends another team's page", async (t) => {
  const { sidecar, docs, data, fleet } = await start(t);
  const id = await runOnce(data, 'theirs', 'etl', 1);
  const before = await data.workloads();
  assert.equal(before.workloads[0].status, 'failing');

  for (const [method, path, body, expected] of [
    ['POST', `/v1/sessions/${id}/ack`, {}, 404],
    ['POST', `/v1/sessions/${id.slice(0, 8)}/ack`, {}, 404],
    ['POST', '/v1/workloads/etl/ack', {}, 404],
    ['DELETE', '/v1/workloads/etl', {}, 404],
    ['POST', `/v1/incidents/${before.workloads[0].incident.id}/ack`, {}, 404],
    ['POST', '/v1/workloads/etl/ack?tenant=team%3Ddata', {}, 404],
    ['PUT', '/v1/workloads/etl', { cron: '@daily', tenant: { team: 'data' } }, 403],
    ['PUT', `/v1/jobs/${'1'.repeat(32)}`, { labels: { workload: 'etl', team: 'data' }, lease: 60, age_ms: 0 }, 403],
    // These two make a workload of the team's own.
    ['PUT', '/v1/workloads/etl', { cron: '@daily' }, 200],
    ['POST', '/v1/runs', { session_id: 'ours', labels: { workload: 'etl' } }, 200],
  ]) {
    const headers = { ...as('docs'), 'content-type': 'application/json' };
    assert.equal(
      (await fetch(sidecar.url + path, { method, headers, body: JSON.stringify(body) })).status,
      expected,
      path,
    );
  }
  await sidecar.post('/v1/hooks', hook('ours'), { ...as('docs'), 'vitals-label-workload': 'etl' });
  await runOnce(docs, 'ours', undefined, 0);
  const { state, labels } = await docs.lookup('ours');
  assert.deepEqual([state, labels.workload], ['complete', 'etl']);
  const timeless = ({ workloads }) => workloads.map(({ as_of, ...rest }) => rest);
  assert.deepEqual(timeless(await data.workloads()), timeless(before));
  assert.equal((await data.session(id)).acknowledged, false);

  const seen = (await fleet.workloads()).workloads.map(({ name, tenant, status }) => [name, tenant.team, status]);
  assert.deepEqual(seen, [
    ['etl', 'data', 'failing'],
    ['etl', 'docs', 'ok'],
  ]);
  await assert.rejects(fleet.ackWorkload('etl'), /team=data.*team=docs/);

  await data.ack(id);
  assert.equal((await data.workloads()).workloads[0].incident, null);
});

test('a token that is revoked or cannot do this is refused alone, and under its name', async (t) => {
  const { sidecar, scrape } = await start(t);
  const send = async (name) => (await sidecar.post('/v1/hooks', hook(name), as(name))).status;
  assert.deepEqual(await Promise.all(['old', 'unknown', 'sender', 'plain'].map(send)), [401, 401, 200, 200]);
  assert.equal(
    (await grpcCall(sidecar.grpcAddress, Buffer.alloc(0), { token: secret('old') })).code,
    status.UNAUTHENTICATED,
  );
  assert.equal((await sidecar.get('/v1/info', as('old'))).status, 401);
  assert.equal((await sidecar.get('/v1/sessions', as('sender'))).status, 403);
  assert.equal((await sidecar.get('/v1/sessions', as('plain'))).status, 200);
  await sidecar.post('/v1/logs', logsOf('data', 's'), as('docs'));
  await grpcCall(sidecar.grpcAddress, encodeRequest('logs', logsOf('data', 's')), { token: secret('docs') });

  const metrics = await (await scrape('fleet')).text();
  const counts = [
    ...metrics.matchAll(/^claude_code_health_ingest_refused_total\{cause="(\w+)"(?:,token="(\w+)")?.* ([1-9])$/gm),
  ];
  assert.deepEqual(counts.map(([, ...parts]) => parts.join(' ')).sort(), [
    'forbidden docs 2',
    'forbidden sender 1',
    'unauthorized  1',
    'unauthorized old 3',
  ]);
  await sidecar.stop();
  assert.deepEqual(sidecar.output().match(/(?<="token":")\w+/g), ['old', 'sender', 'docs']);
  assert.doesNotMatch(sidecar.output() + metrics, /SECRET/);
});

test('revoking the only token opens nothing', async () => {
  const settings = await settingsWith([entry('old', { can: ['ingest'], revoked: true })], {
    VITALS_HTTP_ADDR: '0.0.0.0:1',
  });
  requireToken(settings);
  for (const scope of [...ALL, 'any'])
    assert.throws(() => createAuthorize(settings)(scope, undefined), /needs a token/);
});

test('the file takes a token as it is typed, or from a file as it is saved', async () => {
  const [config, file] = [join(tempDir(), 'vitals.yaml'), join(tempDir(), 'token')];
  writeFileSync(file, 'new,old\r\n');
  writeFileSync(
    config,
    `tokens:\n- {name: a, token: 0123, can: ingest, revoked: yes}\n- {name: b, token_file: ${file}, can: [read], labels: team=docs}`,
  );
  assert.deepEqual((await loadSettings({}, { config })).tokens, [
    { name: 'a', token: ['0123'], can: ['ingest'], labels: undefined, revoked: true },
    { name: 'b', token: ['new', 'old'], can: ['read'], labels: { team: 'docs' }, revoked: false },
  ]);
});

test('a bad entry stops the start, with its place and never its secret', async () => {
  for (const [more, message] of [
    [{ label: { team: 'docs' } }, /the only fields are/],
    ...[{}, '', null, { team: '' }].map((labels) => [{ labels }, /labels must be/]),
    [{ labels: { squad: 'docs' } }, /label_names/],
    [{ can: ['write'] }, /can must be/],
    [{ can: undefined }, /can is required/],
    [{ token: undefined }, /it needs either token or token_file/],
    [{ revoked: 'maybe' }, /revoked must be/],
    [{ token: 'SECRET with a space' }, /token must be/],
    [{ token: undefined, token_file: 'SECRET' }, /token_file must be/],
    [{ name: 'a' }, /its name/],
    [{ token: secret('a') }, /its token/],
    [{ token: secret('plain') }, /its token/],
  ]) {
    const error = await settingsWith([entry('a'), entry('b', more)], { VITALS_READ_TOKEN: secret('plain') }).catch(
      (fault) => fault,
    );
    assert.match(error.message, /^VITALS_TOKENS: entry 2: /);
    assert.match(error.message, message);
    assert.doesNotMatch(error.message, /SECRET/);
  }
});
