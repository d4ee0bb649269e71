import assert from 'node:assert/strict';
import { test } from 'node:test';
import { listViews } from '#dist/server/views.js';
import { A, B, C } from '../store/steps.js';
import { openEngine, PROMPT, STOP } from './rig.js';

async function withDamage(t, fields) {
  const engine = await openEngine(t);
  await engine.send([A, B], PROMPT);
  const damage = (_id, session) => ({
    session: { ...session, ...fields },
    dueAt: 9e12,
    evidence: [],
    outbox: [],
    records: [],
    runs: [],
  });
  await engine.store.sessions.update([A], damage);
  return engine;
}

for (const fields of [{ attempts: [{}] }, { lastSeenAt: undefined }]) {
  test(`a session whose ${Object.keys(fields)} the rules cannot read is dropped and counted, alone`, async (t) => {
    const engine = await withDamage(t, fields);
    await engine.store.sessions.update([A], (_id, session) => ({
      session,
      dueAt: 0,
      evidence: [],
      outbox: [],
      records: [],
      runs: [],
    }));
    await engine.tick();
    assert.deepEqual([await engine.store.sessions.detail(A), engine.store.dropped('damaged_row')], [undefined, 1]);
    assert.equal(await engine.verdictOf(B), 'working/model');
  });
}

test('a session that has no view is left out of the list', async (t) => {
  const { store } = await withDamage(t, { firstSeenAt: 'never' });
  const { sessions } = await listViews(store, { limit: 1 }, store.options.record);
  assert.deepEqual([sessions.map(({ id }) => id), store.dropped('damaged_view')], [[B], 1]);
});

test("an event on which the rules fail costs only its session's part of the batch", async (t) => {
  const engine = await openEngine(t);
  await engine.send([A, B, C], PROMPT);
  const events = new Map([A, B, C].map((id) => [id, [id === B ? { source: 'run', kind: 'unheard of' } : STOP]]));
  const { failed } = await engine.ingest({ events, rejected: 0 });
  assert.deepEqual([[...failed], engine.store.dropped('failed_step')], [[B], 1]);
  assert.deepEqual(await Promise.all([A, B, C].map(engine.verdictOf)), [
    'outcome_unknown/no_checks',
    'working/model',
    'outcome_unknown/no_checks',
  ]);
});
