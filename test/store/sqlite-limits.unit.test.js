import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Libsql from 'libsql';
import { tempDir } from '../support/cli.js';
import { drainAll, expire, idOf, idsUpTo, linesFrom, openTestStore, put } from './steps.js';

const IN_MEMORY = { sqlite: ':memory:' };

test('the database and its log level off as sessions come and go', async (t) => {
  const path = join(tempDir(), 'vitals.db');
  const store = await openTestStore(t, { sqlite: path });
  const reader = new Libsql(path);
  t.after(() => reader.close());
  const pages = [];
  for (let round = 0; round < 30; round++) {
    const ids = Array.from({ length: 200 }, (_, index) => idOf(round * 200 + index));
    await store.sessions.update(ids, put({ dueAt: round, evidence: linesFrom(0, 40), spans: ['one'] }));
    await drainAll(store);
    await store.sessions.updateDue(round, 200, expire);
    pages.push(reader.prepare('PRAGMA page_count').get().page_count);
  }
  assert.ok(pages.at(-1) <= pages[2] * 1.1, `pages: ${pages}`);
  assert.ok(statSync(`${path}-wal`).size < 70 * 2 ** 20);
});

test('a beat that is a little late is no gap, and the newest 32 gaps are kept', async (t) => {
  const store = await openTestStore(t, IN_MEMORY);
  for (const now of [0, 4000, 3000]) assert.deepEqual(await store.heartbeat(now), []);
  let gaps;
  for (let minute = 1; minute <= 40; minute++) {
    await store.heartbeat(minute * 60_000);
    gaps = await store.heartbeat(minute * 60_000 + 1000);
  }
  assert.deepEqual([gaps.length, store.dropped('gap')], [32, 8]);
  assert.deepEqual(gaps.at(-1), { from: 39 * 60_000 + 1000, to: 40 * 60_000 });
});

test('forwarding remembers 20,000 requests, and counts those that it forgets while they may still be repeated', async (t) => {
  let now = 0;
  const store = await openTestStore(t, IN_MEMORY, { clock: () => now, maxOutboxItems: 30_000 });
  const enqueue = (key) => store.outbox.enqueue({ queue: 'logs', key: String(key), json: '{}' });
  for (let key = 0; key < 20_002; key++) await enqueue(key);
  for (const key of [2, 0]) await enqueue(key);
  assert.deepEqual([store.total('enqueued', { queue: 'logs' }), store.dropped('forward_key')], [20_003, 3]);
  now = 3_600_000;
  await enqueue('later');
  assert.equal(store.dropped('forward_key'), 3);
});

test('more owners than the tallies keep leave the counts right, also after a restart and as they go', async (t) => {
  const location = { sqlite: join(tempDir(), 'vitals.db') };
  const before = await openTestStore(t, location);
  const ids = idsUpTo(4100);
  await before.sessions.update(ids, (id, session) => put({ signals: ['looping'], owner: id })(id, session));
  async function countsOf(store) {
    const { states, signals, flagged } = await store.summary(5000);
    return [states.working.unattended, signals.looping, flagged.length];
  }
  assert.deepEqual(await countsOf(before), [4100, 4100, 4000]);
  await before.close();
  const after = await openTestStore(t, location);
  assert.deepEqual(await countsOf(after), [4100, 4100, 4000]);
  await after.sessions.update(ids, put({ signals: [] }));
  assert.deepEqual(await countsOf(after), [4100, 0, 0]);
});
