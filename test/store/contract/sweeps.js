import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../../support/eventually.js';
import { A, B, C, drainAll, idsUpTo, openTestStore, put, revisionOf } from '../steps.js';

const idsOf = (changes) => changes.map(({ session }) => session.id).sort();

async function collect(slices) {
  const changes = [];
  for await (const slice of slices) changes.push(...slice);
  return changes;
}

/** Resolves to the sessions that were stepped. */
async function noteLag(store, queuedBefore) {
  const stepFor = (exportBehind) => put({ fields: { exportBehind } });
  const changes = await collect(store.sessions.updateLagging(queuedBefore, stepFor));
  return Object.fromEntries(changes.map(({ session }) => [session.id, session.exportBehind]));
}

export function sweepsContract(open) {
  test('sessions are stepped when due, the longest overdue first', async (t) => {
    const store = await open(t);
    await Promise.all([300, 100, 200].map((dueAt, index) => store.sessions.update([[A, B, C][index]], put({ dueAt }))));
    assert.deepEqual(idsOf(await store.sessions.updateDue(99, 10, put())), []);
    assert.deepEqual(idsOf(await store.sessions.updateDue(300, 2, put())), [B, C]);
    assert.deepEqual(idsOf(await store.sessions.updateDue(300, 2, put())), [A]);
    assert.deepEqual(idsOf(await store.sessions.updateDue(1e6, 2, put())), []);
  });

  test('a deadline that moves, either way, is never missed', async (t) => {
    const store = await open(t);
    for (const dueAt of [500, 100, 900]) await store.sessions.update([A], put({ dueAt }));
    await store.sessions.updateDue(100, 10, put({ dueAt: 900 }));
    assert.deepEqual(idsOf(await store.sessions.updateDue(899, 10, put())), []);
    await store.sessions.update([A], put({ dueAt: 800 }));
    assert.deepEqual(idsOf(await store.sessions.updateDue(800, 10, put({ dueAt: 800 }))), [A]);
    assert.deepEqual(idsOf(await store.sessions.updateDue(800, 10, put())), [], 'a deadline in the past made a loop');
  });

  test('a timer whose step throws holds up no other, and is tried again later', async (t) => {
    const store = await open(t);
    await store.sessions.update([A, B], put({ dueAt: 100 }));
    const faulty = (id, session) => (id === A ? assert.fail('a fault') : put()(id, session));
    assert.deepEqual(idsOf(await store.sessions.updateDue(100, 10, faulty)), [B]);
    assert.deepEqual([store.dropped('failed_step'), store.logged[0].session], [1, A]);
    assert.deepEqual(idsOf(await store.sessions.updateDue(101, 10, put())), []);
    assert.deepEqual(idsOf(await store.sessions.updateDue(60_000, 10, put())), [A]);
  });

  test('updateAll steps every session once', async (t) => {
    const store = await open(t);
    await store.sessions.update(idsUpTo(50), put());
    assert.deepEqual(idsOf(await collect(store.sessions.updateAll(put()))), idsUpTo(50));
    assert.equal(await revisionOf(store, A), 2);
  });

  test('a sweep of an edition is skipped only after one has finished', async (t) => {
    const store = await open(t);
    await store.sessions.update(idsUpTo(50), put());
    for await (const _slice of store.sessions.updateAll(put(), 'first')) break;
    const stepped = [];
    for (const edition of ['first', 'first', 'second'])
      stepped.push((await collect(store.sessions.updateAll(put(), edition))).length);
    assert.deepEqual(stepped, [50, 0, 50]);
  });

  test('a session lags while a span of it waits too long, and not once that is sent', async (t) => {
    let now = 1000;
    const store = await open(t, { clock: () => now });
    for (const round of [1, 2]) {
      await store.sessions.update([A], put({ spans: ['old', 'old'] }));
      now += 1000;
      await store.sessions.update([B], put({ spans: ['new'] }));
      assert.deepEqual(await noteLag(store, now - 1000), {});
      assert.deepEqual(await noteLag(store, now), { [A]: true }, `round ${round}`);
      assert.deepEqual(await noteLag(store, now), {});
      await drainAll(store);
      assert.deepEqual(await noteLag(store, now), { [A]: false });
    }
  });

  test('a session lags from a refused batch until one is taken', async (t) => {
    const store = await open(t);
    await store.sessions.update([A], put({ spans: ['one'] }));
    await drainAll(store, 'spans', 'refused');
    assert.deepEqual(await noteLag(store, 0), { [A]: true });
    await store.sessions.update([A], put({ spans: ['two'] }));
    assert.deepEqual(await noteLag(store, 0), {});
    await drainAll(store);
    assert.deepEqual(await noteLag(store, 0), { [A]: false });
  });

  test('repeated calls reach every lagging session of a long list', async (t) => {
    const store = await open(t, { clock: () => 1 });
    await store.sessions.update(idsUpTo(600), put({ spans: ['old'] }));
    for (const behind of [true, false]) {
      const noted = {};
      for (let call = 0; call < 4; call++) Object.assign(noted, await noteLag(store, 2));
      assert.deepEqual(noted, Object.fromEntries(idsUpTo(600).map((id) => [id, behind])));
      await drainAll(store);
    }
  });

  test('a new database has no gap, and a leap of the clock either way is one', async (t) => {
    const store = await open(t);
    const now = Date.now();
    assert.deepEqual(await store.heartbeat(now), []);
    assert.deepEqual(await store.heartbeat(now + 3_600_000), [{ from: now, to: now + 3_600_000 }]);
    const earlier = now - 3_600_000;
    assert.deepEqual(await store.heartbeat(earlier), [{ from: earlier, to: earlier }]);
  });

  test('events that were turned away make a gap, however regular the beats', async (t) => {
    const store = await open(t);
    await store.heartbeat(Date.now());
    const now = Date.now();
    assert.equal((await store.heartbeat(now, true)).at(-1).to, now);
  });

  test('after the clock is set back, every session is swept again', async (t) => {
    const store = await open(t);
    const [now, ahead] = [Date.now(), Date.now() + 86_400_000];
    await store.heartbeat(ahead);
    await store.sessions.update([A], put());
    await collect(store.sessions.updateAll(put(), 'edition'));
    await store.heartbeat(now);
    assert.equal((await collect(store.sessions.updateAll(put(), 'edition'))).length, 1);
  });

  test('a restart is a gap, however quick', async (t) => {
    const before = await open(t);
    await before.heartbeat(Date.now());
    await before.close();
    await eventually(async () => {
      const after = await openTestStore(t, before.options.location);
      const now = Date.now();
      const gaps = await after.heartbeat(now);
      await after.close();
      assert.equal(gaps.at(-1)?.to, now);
    });
  });

  test('a lone store leads', async (t) => {
    const store = await open(t);
    assert.deepEqual([await store.leads(), await store.leads()], [true, true]);
  });
}
