import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createCertificate } from '../support/certificate.js';
import { startReplica } from '../support/gateway.js';
import { sql, startPostgres } from '../support/postgres.js';

test('a private issuer under sslmode=require gets advice, and each way in it gives an encrypted connection', async (t) => {
  const certificate = createCertificate();
  const postgres = await startPostgres({ ssl: 'on' }, certificate);
  t.after(postgres.close);
  const url = await postgres.createDatabase();
  await assert.rejects(
    startReplica(t, `${url}?sslmode=require`),
    /exited with 2.*sslrootcert=FILE.*sslmode=no-verify/s,
  );

  await assert.rejects(startReplica(t, `${url}?sslrootcert=system`), /exited with 2.*sslrootcert=FILE/s);
  await assert.rejects(startReplica(t, `${url}?channel_binding=require`), /exited with 2.*channel_binding=prefer/s);
  await assert.rejects(startReplica(t, url.replace('@', '@127.0.0.1:1,')), /exited with 2.*several hosts/s);

  for (const query of [
    `sslmode=require&sslrootcert=${certificate.certFile}`,
    'sslmode=no-verify&channel_binding=prefer',
    'sslrootcert=system',
  ]) {
    const replica = await startReplica(t, `${url}?${query}`, {
      NODE_EXTRA_CA_CERTS: query.endsWith('system') ? certificate.certFile : undefined,
    });
    const encrypted = `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'claude-vitals'`;
    assert.deepEqual(await sql(url, encrypted), [{ ssl: true }]);
    await replica.stop();
  }
});
