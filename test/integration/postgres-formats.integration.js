import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { retentionContract } from '../store/contract/retention.js';
import { assertUpgradesMidTurn } from '../store/formats/upgrade.js';
import { assertUpgradesWorkloads } from '../store/formats/workloads.js';
import { eventually } from '../support/eventually.js';
import { hashed, hookOf, startReplica } from '../support/gateway.js';
import { sql, startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
after(postgres.close);

for (const format of [1, 2]) {
  test(`sessions that format ${format} stored in mid-turn go on with their evidence, usage, checks and spans`, async (t) => {
    const url = await postgres.createDatabase();
    await sql(url, readFileSync(new URL(`../store/formats/${format}-mid-turn.postgres.sql`, import.meta.url), 'utf8'));
    await assertUpgradesMidTurn(t, { postgres: url }, format);
  });
}

test('the workloads of format 2 keep their status, schedule and incident, and get their tenant', async (t) => {
  const url = await postgres.createDatabase();
  const dumped = readFileSync(new URL('../store/formats/2-workloads.postgres.sql', import.meta.url), 'utf8');
  await sql(url, dumped);
  await assertUpgradesWorkloads(t, { postgres: url }, dumped);
});

test('a replica whose schema has moved on is unready but alive, and changes nothing', async (t) => {
  const url = await postgres.createDatabase();
  const replica = await startReplica(t, url);
  const send = async (id) => (await replica.post('/v1/hooks', hookOf(id, 'UserPromptSubmit'))).status;
  const probe = async (path) => (await fetch(replica.opsUrl + path)).status;
  assert.deepEqual([await send('newer'), await probe('/readyz')], [200, 200]);

  // A newer replica may store a session before this one has seen the version.
  await sql(url, `UPDATE vitals_sessions SET body = '{"format":99}' WHERE id = $1`, [hashed('newer')]);
  assert.equal(await send('newer'), 503);
  await sql(url, 'UPDATE vitals_meta SET version = version + 1');
  await eventually(async () => assert.equal(await send('other'), 503));
  assert.deepEqual([await probe('/readyz'), await probe('/healthz')], [503, 200]);
  assert.deepEqual(await sql(url, 'SELECT body FROM vitals_sessions WHERE id = $1', [hashed('newer')]), [
    { body: '{"format":99}' },
  ]);
  assert.match(replica.output(), /a newer claude-vitals has upgraded the database/);
});

retentionContract(async () => ({ postgres: await postgres.createDatabase() }));
