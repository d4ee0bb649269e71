import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { encodeRequest } from '../support/encode-request.js';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';
import { counted, GZIP, hook, logs, MIB, openPost, PROTOBUF, rawRequest } from './requests.js';

test('bad input gets a clear error, changes nothing and is never repeated back', async (t) => {
  const sidecar = await startSidecar(t, { env: { VITALS_LOG_LEVEL: 'debug' } });
  const cases = [
    ['broken JSON', '/v1/hooks', '{"prompt": CANARY', {}, 400, /not valid JSON/],
    ['an empty body', '/v1/hooks', '', {}, 400, /not valid JSON/],
    ['JSON that is no object', '/v1/hooks', '["CANARY"]', {}, 400, /object/],
    ['a hook with no session', '/v1/hooks', { hook_event_name: 'Stop', cwd: 'CANARY' }, {}, 400, /session_id/],
    ['a result with no check', '/v1/outcomes', { session_id: 'CANARY', exit_code: 0 }, {}, 400, /check/],
    ['broken OTLP JSON', '/v1/logs', '{"resourceLogs": [CANARY', {}, 400, /JSON/],
    ['a body that is no gzip', '/v1/logs', 'CANARY', GZIP, 400, /gzip/],
    [
      'gzip that is cut short',
      '/v1/hooks',
      gzipSync(JSON.stringify(hook('CANARY'))).subarray(0, -9),
      GZIP,
      400,
      /gzip/,
    ],
    ['a form', '/v1/hooks', 'CANARY', { 'content-type': 'text/plain; a=CANARY' }, 415, /application\/json/],
    ['a malformed type', '/v1/metrics', '{}', { 'content-type': 'CANARY' }, 415, /x-protobuf/],
    ['a hook in protobuf', '/v1/hooks', 'CANARY', PROTOBUF, 415, /application\/json/],
    ['another compression', '/v1/traces', '{}', { 'content-encoding': 'CANARY' }, 415, /gzip/],
    ['a hook over its limit', '/v1/hooks', Buffer.alloc(32 * MIB + 1), {}, 413, /32 MiB/],
    ['a hook that inflates past it', '/v1/hooks', gzipSync(Buffer.alloc(32 * MIB + 1)), GZIP, 413, /32 MiB/],
    ['a batch that inflates past its own', '/v1/logs', gzipSync(Buffer.alloc(64 * MIB + 1)), GZIP, 413, /64 MiB/],
    ['a run over its limit', '/v1/runs', Buffer.alloc(MIB), {}, 413, /64 KiB/],
    ['an unknown route', '/v1/CANARY?CANARY', 'CANARY', {}, 404, /no such route/],
    ['a URL that cannot be decoded', '/v1/sessions/%CANARY', '{}', {}, 404, /no such route/],
  ];
  for (const [name, path, body, headers, status, message] of cases) {
    await t.test(`${name} gets ${status}`, async () => {
      const reply = await sidecar.post(path, body, headers);
      assert.equal(reply.status, status);
      assert.match(reply.body.message, message);
      assert.doesNotMatch(reply.text, /CANARY/);
      assert.equal(reply.headers.get('vitals-receipt'), null);
    });
  }

  await t.test("an OTLP error is a Status in the request's own encoding", async () => {
    const binary = await sidecar.post('/v1/logs', Buffer.from([0x0a, 0x7f]), PROTOBUF);
    assert.equal(binary.status, 400);
    assert.equal(binary.headers.get('content-type'), 'application/x-protobuf');
    assert.ok(binary.text.startsWith('\x08\x03\x12'), 'code 3, then a message');
    assert.equal((await sidecar.post('/v1/logs', '{')).body.code, 3);
  });

  await t.test('another method gets 404, and its body is not parsed', async () => {
    for (const method of ['PUT', 'DELETE', 'OPTIONS', 'QUERY']) {
      const options = { method, headers: { 'content-type': 'application/json' }, body: '{CANARY' };
      const response = await fetch(`${sidecar.url}/v1/hooks`, options);
      assert.deepEqual([response.status, (await response.json()).error], [404, 'no_route']);
    }
  });

  await t.test('a body that is cut off is counted', async (t) => {
    (await openPost(t, sidecar.url, '/v1/hooks', 1000)).end(JSON.stringify(hook('CANARY')));
    await eventually(async () => assert.equal(await counted(sidecar, 'refused', 'incomplete'), 1));
  });

  assert.deepEqual((await sidecar.get('/v1/sessions')).body, { sessions: [] });
  assert.equal(await counted(sidecar, 'refused', 'too_large'), 4);
  assert.equal(await counted(sidecar, 'accepted', 'hooks'), 0);
  assert.equal(await sidecar.stop(), 0);
  assert.doesNotMatch(sidecar.output(), /CANARY/);
  assert.equal(sidecar.output().match(/"cause":"bad_input"/g).length, 1, 'a repeated cause is logged once');
});

test('odd but valid input is accepted', async (t) => {
  const sidecar = await startSidecar(t);
  const costOf = async (session_id) => (await sidecar.post('/v1/sessions/lookup', { session_id })).body.usage.cost_usd;

  await t.test('a __proto__ key, an unknown event, a BOM and a 4 MB file', async () => {
    for (const body of [
      '{"session_id":"a","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"__proto__":{"x":1}}}',
      hook('a', 'EventOfTheFuture', { new_field: 1 }),
      `\uFEFF${JSON.stringify(hook('a'))}\r\n`,
      hook('a', 'PreToolUse', { tool_name: 'Write', tool_input: { content: '[{,"\\'.repeat(MIB) } }),
    ]) {
      const reply = await sidecar.post('/v1/hooks', body, { 'content-type': 'Application/JSON; charset=utf-8' });
      assert.deepEqual([reply.status, reply.text], [200, '{}']);
    }
  });

  await t.test('gzipped protobuf in chunks of one byte', async () => {
    const chunks = [...gzipSync(encodeRequest('logs', logs(['b'])))].map((byte) => Buffer.of(byte));
    const reply = await rawRequest(`${sidecar.url}/v1/logs`, {
      method: 'POST',
      headers: { ...PROTOBUF, ...GZIP },
      chunks,
    });
    assert.deepEqual(reply, { status: 200, text: '' });
    assert.equal(await costOf('b'), 0.25);
  });

  await t.test('an empty export', async () => {
    assert.equal((await sidecar.post('/v1/traces', '', PROTOBUF)).status, 200);
    assert.equal((await sidecar.post('/v1/metrics', {})).text, '{}');
  });

  await t.test('a batch with one bad record, as a partial success', async () => {
    const { status, body } = await sidecar.post('/v1/logs', logs(['c', undefined]));
    assert.deepEqual([status, body.partialSuccess.rejectedLogRecords], [200, '1']);
    assert.equal(await costOf('c'), 0.25);
  });

  assert.equal(await counted(sidecar, 'accepted', 'hooks'), 4);
  assert.equal(await counted(sidecar, 'accepted', 'logs'), 2);
});

test('what the session cap keeps out is not acknowledged', async (t) => {
  const sidecar = await startSidecar(t, { env: { VITALS_MAX_SESSIONS: '1' } });
  assert.equal((await sidecar.post('/v1/hooks', hook('kept'))).status, 200);

  for (const [path, body] of [
    ['/v1/hooks', hook('extra')],
    ['/v1/runs', { session_id: 'extra' }],
    ['/v1/logs', logs(['extra'])],
  ]) {
    const { status, headers, text } = await sidecar.post(path, body);
    assert.deepEqual([status, headers.get('retry-after'), headers.get('vitals-receipt')], [503, '1', null]);
    assert.match(text, /VITALS_MAX_SESSIONS/);
  }
  const { partialSuccess } = (await sidecar.post('/v1/logs', logs(['kept', 'extra', 'another']))).body;
  assert.equal(partialSuccess.rejectedLogRecords, '2');
  assert.match(partialSuccess.errorMessage, /VITALS_MAX_SESSIONS/);
  assert.equal(await counted(sidecar, 'refused', 'session_cap'), 3);
});
