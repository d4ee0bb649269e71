import assert from 'node:assert/strict';
import { test } from 'node:test';
import { StoreUnavailable, UserError } from '#dist/model/errors.js';
import { workloadKey } from '#dist/model/workloads.js';
import {
  A,
  B,
  C,
  D,
  drainAll,
  ENDED,
  expire,
  idsUpTo,
  linesFrom,
  openTestStore,
  passed,
  put,
  revisionOf,
} from '../steps.js';

export function updatesContract(open) {
  test('updates of one session at the same time each see the one before', async (t) => {
    const store = await open(t);
    const results = await Promise.all(Array.from({ length: 600 }, () => store.sessions.update([A], put())));
    assert.deepEqual(
      results.map((changes) => changes.get(A).session.revision),
      Array.from({ length: 600 }, (_, index) => index + 1),
    );
    assert.equal(await revisionOf(store, A), 600);
  });

  test('a step that throws undoes its own update and no other in the transaction', async (t) => {
    const store = await open(t);
    const faulty = (id, session) => (id === C ? assert.fail('a fault') : put({ spans: ['lost'] })(id, session));
    const results = await Promise.allSettled([
      store.sessions.update([A], put()),
      store.sessions.update([A, B, C], faulty),
      store.sessions.update([D], put()),
    ]);
    assert.deepEqual(
      results.map(({ status }) => status),
      ['fulfilled', 'rejected', 'fulfilled'],
    );
    assert.deepEqual(await Promise.all([A, B, C, D].map((id) => revisionOf(store, id))), [1, undefined, undefined, 1]);
    assert.deepEqual(await drainAll(store), []);
  });

  test('text that databases dislike comes back as it went in', async (t) => {
    const store = await open(t);
    const text = `\0 \ud800 ' " \\ {,} $1 \n é 🙂`;
    const evidence = Array.from({ length: 20 }, () => ({ at: 1, kind: 'check', name: text }));
    const labels = { workload: text };
    await store.sessions.update([A], put({ state: 'failed', labels, evidence, spans: [text], runs: passed(text, 1) }));
    const summary = await store.summary(10);
    assert.deepEqual((await store.sessions.detail(A)).evidence, evidence);
    assert.deepEqual([summary.attention[0].status.labels, ...summary.workloads.keys()], [labels, workloadKey(text)]);
    assert.equal((await drainAll(store))[0].span.name, text);
    assert.equal(await store.sessions.detail(text), undefined);
    assert.deepEqual((await store.sessions.list({ idPrefix: text, limit: 5 })).sessions, []);
  });

  test('a session keeps its newest evidence in order, and the rest is counted', async (t) => {
    const store = await open(t);
    let written = 0;
    for (const count of [1, 15, 16, 7, 1500, 3, 40]) {
      await store.sessions.update([A], put({ evidence: linesFrom(written, count) }));
      written += count;
      const { evidence } = await store.sessions.detail(A);
      assert.deepEqual(evidence, linesFrom(store.dropped('evidence'), written - store.dropped('evidence')));
      assert.ok(evidence.length >= Math.min(written, 512) && evidence.length < 520);
    }
  });

  test('a session that expires and comes back has none of its old evidence', async (t) => {
    const store = await open(t);
    await store.sessions.update([A, B], put({ evidence: linesFrom(0, 70) }));
    await store.sessions.update([A], expire);
    assert.equal(await store.sessions.detail(A), undefined);
    const again = put({ evidence: linesFrom(100, 20) });
    await Promise.all([store.sessions.update([B], expire), store.sessions.update([A, B], again)]);
    for (const id of [A, B]) assert.deepEqual((await store.sessions.detail(id)).evidence, linesFrom(100, 20));
  });

  test('a step that makes no session leaves nothing behind', async (t) => {
    const store = await open(t, { maxSessions: 1 });
    assert.equal((await store.sessions.update([A], expire)).size, 1);
    assert.equal(await store.sessions.detail(A), undefined);
    assert.equal((await store.sessions.update([B], put())).size, 1);
  });

  test('at the cap a new session is refused and counted, and the others go on', async (t) => {
    const store = await open(t, { maxSessions: 2 });
    await store.sessions.update([A, B], put());
    assert.deepEqual([...(await store.sessions.update([C, A], put({ spans: ['one'] }))).keys()], [A]);
    assert.deepEqual(
      [store.dropped('session'), await store.sessions.detail(C), (await drainAll(store)).length],
      [1, undefined, 1],
    );
    await store.sessions.update([B], expire);
    assert.equal((await store.sessions.update([C], put())).size, 1);
  });

  test('at the cap an ended session makes room, and a failed one is the last to go', async (t) => {
    const store = await open(t, { maxSessions: 3 });
    await store.sessions.update([A], put({ ...ENDED, state: 'failed' }));
    await store.sessions.update([B], put({ ...ENDED, state: 'complete', evidence: linesFrom(0, 40) }));
    await store.sessions.update([C], put());
    const told = [];
    store.sessions.watch((id, session) => told.push([id, session?.revision]));
    await store.sessions.update([D], put());
    assert.deepEqual(Object.fromEntries(told), { [B]: undefined, [D]: 1 });
    await store.sessions.update([B], put());
    assert.deepEqual(await Promise.all([A, B, C, D].map((id) => revisionOf(store, id))), [undefined, 1, 1, 1]);
    assert.deepEqual((await store.sessions.detail(B)).evidence, []);
    assert.deepEqual([store.dropped('ended_session'), store.dropped('session')], [2, 0]);
  });

  test('an overloaded store refuses at once, and commits all that it took', async (t) => {
    const store = await open(t);
    const results = await Promise.allSettled(Array.from({ length: 5000 }, () => store.sessions.update([A], put())));
    const refused = results.filter(({ reason }) => reason instanceof StoreUnavailable).length;
    assert.deepEqual([refused, store.dropped('pending_write')], [904, 904]);
    assert.equal(await revisionOf(store, A), 4096);
  });

  test('a watcher hears of commits until it stops, and its fault fails no update', async (t) => {
    const store = await open(t);
    const told = [];
    store.sessions.watch(() => assert.fail('a fault'));
    const stop = store.sessions.watch((_id, session) => told.push(session?.revision));
    for (const step of [put(), put(), expire]) await store.sessions.update([A], step);
    stop();
    await store.sessions.update([A], put());
    assert.deepEqual(told, [1, 2, undefined]);
  });

  test('a restart keeps the instance id, sessions, deadlines, gauges, outbox and caps', async (t) => {
    const before = await open(t);
    await before.sessions.update(
      idsUpTo(3),
      put({ dueAt: 5000, signals: ['looping'], evidence: linesFrom(0, 20), spans: ['one'] }),
    );
    const kept = [before.instanceId, await before.sessions.detail(A), await before.summary(10)];
    await before.close();
    await assert.rejects(before.sessions.update([A], put()), StoreUnavailable);

    const after = await openTestStore(t, before.options.location, { maxSessions: 3 });
    assert.deepEqual([after.instanceId, await after.sessions.detail(A), await after.summary(10)], kept);
    assert.equal((await after.sessions.update([D], put())).size, 0);
    assert.equal((await after.sessions.updateDue(5000, 10, put())).length, 3);
    assert.equal((await drainAll(after)).length, 3);
  });

  test('closing commits the updates that are waiting', async (t) => {
    const before = await open(t);
    await Promise.all([before.sessions.update([A], put()), before.close()]);
    assert.equal(await revisionOf(await openTestStore(t, before.options.location), A), 1);
  });

  test('another hash key is refused, and the data stays', async (t) => {
    const before = await open(t);
    await before.sessions.update([A], put());
    await before.close();
    await assert.rejects(
      openTestStore(t, before.options.location, { keyFingerprint: 'another' }),
      (error) => error instanceof UserError && /different hash key/.test(error.message),
    );
    assert.equal(await revisionOf(await openTestStore(t, before.options.location), A), 1);
  });
}
