import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertUpgradesMidTurn } from '../store/formats/upgrade.js';
import { sql, startPostgres } from '../support/postgres.js';

test('sessions that format 1 stored in mid-turn go on with their evidence, usage, checks and spans', async (t) => {
  const postgres = await startPostgres();
  try {
    const url = await postgres.createDatabase();
    await sql(url, readFileSync(new URL('../store/formats/1-mid-turn.postgres.sql', import.meta.url), 'utf8'));
    await t.test('upgrade', (inner) => assertUpgradesMidTurn(inner, { postgres: url }));
  } finally {
    await postgres.close();
  }
});
