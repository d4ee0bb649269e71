import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { test } from 'node:test';
import { compressionAlgorithms, status } from '@grpc/grpc-js';
import { decodeResponse } from '#dist/otlp/responses.js';
import { encodeRequest } from '../support/encode-request.js';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';
import { counted, grpcCall, LOGS_METHOD, logs, MIB } from './requests.js';

const GZIPPED = { options: { 'grpc.default_compression_algorithm': compressionAlgorithms.gzip } };
const CALL_HEADERS = { ':method': 'POST', ':path': LOGS_METHOD, 'content-type': 'application/grpc' };
const batch = (...ids) => encodeRequest('logs', logs(ids));

function frame(message, length = message.length) {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(length, 1);
  return Buffer.concat([prefix, message]);
}

test('OTLP over gRPC', async (t) => {
  const sidecar = await startSidecar(t);
  const call = (message, options) => grpcCall(sidecar.grpcAddress, message, options);
  const lookup = (session_id) => sidecar.post('/v1/sessions/lookup', { session_id });
  const session = connect(`http://${sidecar.grpcAddress}`).on('error', () => {});
  t.after(() => session.destroy());
  const openCall = () => session.request(CALL_HEADERS);

  await t.test('feeds the same sessions, plain, gzipped, or over the 4 MiB of most servers', async () => {
    const large = logs(['large']);
    large.resourceLogs[0].scopeLogs[0].logRecords[0].attributes.push({
      key: 'x',
      value: { stringValue: 'x'.repeat(5 * MIB) },
    });
    for (const [id, message, options] of [
      ['plain', batch('plain')],
      ['gzipped', batch('gzipped'), GZIPPED],
      ['large', encodeRequest('logs', large)],
    ]) {
      assert.deepEqual(await call(message, options), { code: status.OK, details: undefined, reply: Buffer.alloc(0) });
      assert.equal((await lookup(id)).body.usage.cost_usd, 0.25);
    }
  });

  await t.test('takes metrics and traces, even empty ones', async () => {
    for (const [signal, service] of [
      ['metrics', 'metrics.v1.MetricsService'],
      ['traces', 'trace.v1.TraceService'],
    ]) {
      const method = `/opentelemetry.proto.collector.${service}/Export`;
      assert.equal((await call(Buffer.alloc(0), { method })).code, status.OK);
      assert.equal(await counted(sidecar, 'accepted', signal), 1);
    }
  });

  await t.test('reports a partial success', async () => {
    const { reply } = await call(batch('partial', undefined));
    assert.equal(decodeResponse('logs', 'protobuf', reply).rejected, 1);
  });

  await t.test('refuses with the codes that tell a sender not to retry', async () => {
    assert.equal((await call(Buffer.from([0x0a, 0x7f]))).code, status.INVALID_ARGUMENT);
    assert.equal((await call(batch('x'), { method: '/other.Service/Export' })).code, status.UNIMPLEMENTED);
    const deflated = { options: { 'grpc.default_compression_algorithm': compressionAlgorithms.deflate } };
    assert.equal((await call(batch('x'), deflated)).code, status.UNIMPLEMENTED);
    for (const options of [undefined, GZIPPED]) {
      const { code, details } = await call(Buffer.alloc(64 * MIB + 1), options);
      assert.equal(code, status.RESOURCE_EXHAUSTED);
      assert.match(details, /64 MiB/);
    }
  });

  await t.test('refuses a message that does not match its prefix', async () => {
    const message = batch('x');
    for (const body of [
      '',
      'abc',
      frame(message, message.length + 1),
      Buffer.concat([frame(message), frame(message)]),
    ]) {
      const [headers] = await once(openCall().end(body), 'response');
      assert.equal(Number(headers['grpc-status']), status.INVALID_ARGUMENT);
    }
  });

  await t.test('keeps nothing of a call that is cancelled half way', async () => {
    const before = await counted(sidecar, 'refused', 'incomplete');
    const stream = openCall().on('error', () => {});
    await new Promise((resolve) => stream.write(frame(batch('x'), MIB), resolve));
    stream.destroy(new Error('cancelled'));
    await eventually(async () => assert.equal(await counted(sidecar, 'refused', 'incomplete'), before + 1));
    assert.equal((await lookup('x')).status, 404);
  });
});

test('calls that never send a message cannot pile up without end', async (t) => {
  const sidecar = await startSidecar(t);
  const sessions = Array.from({ length: 42 }, () => connect(`http://${sidecar.grpcAddress}`).on('error', () => {}));
  const hangUp = () => sessions.map((session) => session.destroy());
  t.after(hangUp);
  for (const session of sessions) {
    for (let i = 0; i < 100; i++) session.request(CALL_HEADERS).on('error', () => {});
  }
  await eventually(async () => assert.equal(await counted(sidecar, 'refused', 'overloaded'), 4200 - 4096));
  hangUp();
  await eventually(async () => assert.equal((await grpcCall(sidecar.grpcAddress, batch('s'))).code, status.OK));
});
