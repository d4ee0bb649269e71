import assert from 'node:assert/strict';
import { test } from 'node:test';
import { C, D, idOf, idsUpTo, put } from '../steps.js';

const FAILED = { state: 'failed', reason: 'unknown' };

export function capsContract(open) {
  const register = (store, id) => store.sessions.update([id], put({ fields: { run: {} } }), { registers: true });
  const held = async (store) => (await store.sessions.list({ limit: 100 })).sessions.map(({ id }) => id).sort();

  test('at the cap only a run displaces a session at rest, the least urgent first, and none that owes work', async (t) => {
    const store = await open(t, { maxSessions: 5 });
    const [working, awaited, ended, complete, idle, ...runs] = idsUpTo(9);
    const exited = { run: {}, attempts: [{ exit: { at: 1 } }] };
    await store.sessions.update([working], put());
    await store.sessions.update([awaited], put({ state: 'outcome_unknown', reason: 'pending', fields: exited }));
    await store.sessions.update([ended], put({ ...FAILED, fields: exited }));
    await store.sessions.update([complete], put({ state: 'complete', fields: { run: {} } }));
    await store.sessions.update([idle], put({ state: 'idle' }));
    const evicted = [];
    store.sessions.watch((id, session) => session || evicted.push(id));

    for (const run of runs) {
      const [stranger] = await Promise.all([store.sessions.update([idOf(99)], put()), register(store, run)]);
      assert.equal(stranger.size, 0);
    }
    assert.deepEqual(evicted, [idle, complete, ended]);
    assert.deepEqual(await held(store), [working, awaited, ...runs.slice(0, 3)]);
    const { states } = await store.summary(10);
    assert.deepEqual([states.working.unattended, states.idle.unattended, states.failed.unattended], [4, 0, 0]);
  });

  test('when all are at work, runs may pass the cap by a tenth, and every held session goes on', async (t) => {
    const store = await open(t, { maxSessions: 20 });
    await store.sessions.update(idsUpTo(20), put());
    const taken = [];
    for (const number of [21, 22, 23]) taken.push((await register(store, idOf(number))).size);
    assert.deepEqual(taken, [1, 1, 0]);
    assert.deepEqual([...(await store.sessions.update([C, D, idOf(22), idOf(24)], put())).keys()], [C, D, idOf(22)]);
  });
}
