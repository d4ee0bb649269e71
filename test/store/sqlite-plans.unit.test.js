import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import Libsql from 'libsql';
import { connect } from '#dist/store/sqlite/connection.js';
import { tempDir } from '../support/cli.js';
import { A, B, drainAll, ENDED, expire, linesFrom, openTestStore, put } from './steps.js';

test('no event, tick, page or collection of gauges reads or sorts all the sessions', async (t) => {
  const path = join(tempDir(), 'vitals.db');
  const store = await openTestStore(t, { sqlite: path }, { maxSessions: 1 });
  const prepare = t.mock.method(Libsql.prototype, 'prepare');
  await store.sessions.update([A], put({ ...ENDED, evidence: linesFrom(0, 20), spans: ['one'] }));
  for (const step of [put({ dueAt: 1 }), put({ dueAt: 1 })]) await store.sessions.update([B], step);
  await store.outbox.enqueue({ queue: 'logs', key: 'key', json: '{}' });
  await Promise.all([store.summary(10), store.sessions.detail(B), store.heartbeat(1), drainAll(store)]);
  await Promise.all([store.sessions.list({ limit: 10 }), store.sessions.list({ limit: 10, idPrefix: 'a' })]);
  for await (const _slice of store.sessions.updateLagging(1, put));
  await store.sessions.updateDue(1, 10, expire);
  const statements = prepare.mock.calls.map((call) => call.arguments[0]);
  prepare.mock.restore();

  const reader = new Libsql(path);
  t.after(() => reader.close());
  assert.ok(statements.length > 20);
  for (const sql of statements) {
    const steps = reader.prepare(`EXPLAIN QUERY PLAN ${sql}`).all();
    const plan = steps.map(({ detail }) => detail).join('\n');
    assert.doesNotMatch(plan, /SCAN vitals_(sessions|outbox|evidence|forward_keys)/, sql);
    if (/FROM vitals_sessions\s+WHERE (tier|listed = 1 AND \(urgency,)/.test(sql))
      assert.doesNotMatch(plan, /TEMP B-TREE/, sql);
  }
});

test("translating a statement from PostgreSQL's dialect leaves its strings as they are", () => {
  const { text } = connect(':memory:');
  assert.equal(text(`SELECT json_extract('{"a":1}', '$.a')`, []), '1');
  assert.equal(
    text(`SELECT 'it''s $1 = ANY($1) FOR UPDATE ' || $1 WHERE 2 = ANY($2)`, ['x', [2]]),
    "it's $1 = ANY($1) FOR UPDATE x",
  );
});
