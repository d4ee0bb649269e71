import assert from 'node:assert/strict';
import { test } from 'node:test';
import { resolveBackend } from '#dist/export/backend.js';
import { createCertificate } from '../support/certificate.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { fakeLog } from './helpers.js';
import { startRig } from './rig.js';

const [server, client] = [createCertificate(), createCertificate()];
const TRUST = { OTEL_EXPORTER_OTLP_CERTIFICATE: server.certFile };
const IDENTITY = {
  OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: client.certFile,
  OTEL_EXPORTER_OTLP_CLIENT_KEY: client.keyFile,
};

for (const protocol of ['http/protobuf', 'grpc']) {
  test(`over ${protocol}, a backend is used only if each side trusts the other's certificate`, async (t) => {
    const backend = await startOtlpReceiver(t, {
      protocol,
      tls: { cert: Buffer.from(server.cert), key: Buffer.from(server.key), ca: Buffer.from(client.cert) },
    });
    async function isAcknowledged(env) {
      const rig = await startRig(t, { env: { ...backend.env, ...env } });
      await rig.flush();
      return 'last_acknowledged_at' in rig.exporting.status().metrics;
    }
    assert.equal(await isAcknowledged(IDENTITY), false);
    assert.equal(await isAcknowledged(TRUST), false);
    assert.equal(await isAcknowledged({ ...TRUST, ...IDENTITY }), true);
  });
}

test("a client key that is missing, or is not the certificate's, stops the start", () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: 'https://backend.example', ...IDENTITY };
  const withKey = (file) => () => resolveBackend({ ...env, OTEL_EXPORTER_OTLP_CLIENT_KEY: file }, [], fakeLog());
  assert.throws(withKey(''), /must be set together/);
  assert.throws(withKey(server.keyFile), /OTEL_EXPORTER_OTLP_CLIENT_KEY must be the unencrypted key/);
});
