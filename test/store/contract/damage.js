import assert from 'node:assert/strict';
import { test } from 'node:test';
import { workloadKey } from '#dist/model/workloads.js';
import { newWorkload } from '#dist/workloads/commands.js';
import { A, B, linesFrom, openTestStore, put, revisionOf } from '../steps.js';

const FAILED = { state: 'failed', reason: 'unknown' };
const BODIES = {
  'is cut short': 'substr(body, 1, 20)',
  'is null': `'null'`,
  'is an empty object': `'{}'`,
  'has an unknown state': `replace(body, '"failed"', '"fbiled"')`,
  'has lost its signals': `replace(body, '"signals"', '"sagnals"')`,
};

/** `edit(location, sql)` changes a database that no store has open. */
export function damageContract(open, edit) {
  async function damaged(t, sql) {
    const before = await open(t);
    await before.sessions.update([A, B], put({ ...FAILED, evidence: linesFrom(0, 10) }));
    for (const name of ['v', 'w']) await before.workloads.update([workloadKey(name), () => {}]);
    await before.close();
    await edit(before.options.location, sql);
    return openTestStore(t, before.options.location);
  }
  const idsIn = (list) => list.map(({ id }) => id);
  const failedIn = async (store) => (await store.summary(10)).states.failed.unattended;

  for (const [name, body] of Object.entries(BODIES)) {
    test(`a session that ${name} is left out of reads, then dropped and counted once`, async (t) => {
      const store = await damaged(t, `UPDATE vitals_sessions SET body = ${body} WHERE id = '${A}'`);
      assert.deepEqual(idsIn((await store.sessions.list({ limit: 10 })).sessions), [B]);
      assert.equal(await store.sessions.detail(A), undefined);
      await store.sessions.updateDue(1, 10, (id, session) => ({ ...put()(id, session), session }));
      assert.deepEqual([store.dropped('damaged_row'), await failedIn(store)], [1, 1]);
    });
  }

  test("a damaged session's next event begins it anew, and its neighbour's is stored", async (t) => {
    const store = await damaged(t, `UPDATE vitals_sessions SET body = '{', gauge = '{' WHERE id = '${A}'`);
    await store.sessions.update([A, B], put());
    assert.deepEqual([await revisionOf(store, A), await revisionOf(store, B)], [1, 2]);
    assert.deepEqual([(await store.sessions.detail(A)).evidence, store.dropped('damaged_row')], [[], 1]);
  });

  test('a damaged gauge is left out of the summary, and mended by the next tick', async (t) => {
    const store = await damaged(t, `UPDATE vitals_sessions SET gauge = '{"state":"x"}' WHERE id = '${A}'`);
    assert.deepEqual(idsIn((await store.summary(10)).attention), [B]);
    await store.sessions.updateDue(1, 10, put());
    assert.deepEqual([idsIn((await store.summary(10)).attention), await failedIn(store)], [[A, B], 2]);
  });

  test('a damaged line of evidence costs that line', async (t) => {
    const store = await damaged(t, `UPDATE vitals_evidence SET lines = replace(lines, '"at":0', '"at:0')`);
    assert.deepEqual(
      [(await store.sessions.detail(A)).evidence, store.dropped('damaged_evidence')],
      [linesFrom(1, 9), 1],
    );
  });

  test('a damaged workload is left out or begins anew, and a damaged list of gaps makes all the past a gap', async (t) => {
    const store = await damaged(
      t,
      `
      UPDATE vitals_workloads SET name = '"w' WHERE name = '"w"'; UPDATE vitals_workloads SET body = '{"format":3,"jobs":1}';
      UPDATE vitals_pulse SET gaps = '[{'`,
    );
    assert.deepEqual(
      [...(await store.summary(10)).workloads],
      [[workloadKey('v'), { ...newWorkload(), completedAt: undefined }]],
    );
    assert.deepEqual(await store.heartbeat(5000), [{ from: 0, to: 5000 }]);
  });
}
