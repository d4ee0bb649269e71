// The outbox is empty one minute and full the next, so the planner's statistics are often wrong. Plans must not be.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ENDED, idOf, linesFrom, NEVER, openTestStore, put } from '../store/steps.js';
import { sql, startPostgres } from '../support/postgres.js';

const ROWS = 50_000;
/** A statement here works on two rows at most. The smallest index of a whole table has over 130 pages. */
const MAX_PAGES = 110;

const postgres = await startPostgres({ autovacuum: 'off', shared_preload_libraries: 'pg_stat_statements' });
after(postgres.close);

const fill = (rows) => `
  INSERT INTO vitals_sessions (id, wake_at, tier, urgency, since, gauge, listed, body)
  SELECT md5(n::text), ${NEVER}, 1, 5, n, '{"state":"working","signals":[]}', 1, '{}' FROM generate_series(1, ${rows}) n;
  INSERT INTO vitals_evidence SELECT id, 1, 1, '' FROM vitals_sessions;
  INSERT INTO vitals_outbox (queue, session, queued_at, bytes, body) SELECT 'spans', id, ${NEVER}, 2, '{}' FROM vitals_sessions`;
const EMPTY = 'DELETE FROM vitals_sessions; DELETE FROM vitals_evidence; DELETE FROM vitals_outbox';
// A busy table cannot be cut short, so it keeps its empty pages. With no session left, only the outbox may be busy.
const VACUUM = 'VACUUM (ANALYZE, TRUNCATE false)';
const VACUUM_IDLE = 'VACUUM ANALYZE vitals_sessions, vitals_evidence';

const HISTORIES = {
  'were never taken': [fill(ROWS)],
  'are right': [fill(ROWS), VACUUM],
  'say that the tables are empty': [fill(ROWS), EMPTY, VACUUM, VACUUM_IDLE, fill(ROWS)],
  'say that the tables are nearly empty': [fill(ROWS), EMPTY, fill(100), VACUUM, EMPTY, fill(ROWS)],
};

for (const [statistics, history] of Object.entries(HISTORIES)) {
  test(`no event, tick or export reads a whole table when the statistics ${statistics}`, async (t) => {
    const url = await postgres.createDatabase();
    await (await openTestStore(t, { postgres: url })).close();
    for (const statement of ['CREATE EXTENSION pg_stat_statements', ...history]) await sql(url, statement);
    const store = await openTestStore(t, { postgres: url }, { maxSessions: ROWS + 2, maxOutboxItems: 2 * ROWS });
    await sql(url, 'SELECT pg_stat_statements_reset()');

    // PostgreSQL may change a prepared statement's plan after five runs.
    for (let round = 1; round <= 8; round++) {
      const id = idOf(round);
      await store.sessions.update([id], put({ evidence: linesFrom(0, 8), spans: ['one'], dueAt: 1 }));
      await store.sessions.updateDue(1, 2, put(ENDED));
      await store.sessions.detail(id);
      for (const queue of ['spans', 'logs']) await store.outbox.drain(queue, 2, async () => 'sent');
      for await (const _slice of store.sessions.updateLagging(1, put));
    }

    const read = await sql(
      url,
      `SELECT query, (shared_blks_hit + shared_blks_read) / calls AS pages FROM pg_stat_statements WHERE query ~ 'vitals_'`,
    );
    assert.ok(read.length > 12);
    assert.deepEqual(
      read.filter(({ pages }) => pages > MAX_PAGES),
      [],
    );
  });
}
