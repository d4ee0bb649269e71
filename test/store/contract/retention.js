import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openEngine, PROMPT, START, STOP } from '../../engine/rig.js';
import { A, B, openTestStore, RETENTION } from '../steps.js';

const DAY = 86_400_000;

/** `locate` gives a new database that outlives a store. */
export function retentionContract(locate) {
  /** One run of ten days ago, and one session of two hours ago with its spans. Resolves to what opens the store anew. */
  async function withData(t) {
    const location = await locate();
    const engine = await openEngine(t, { location, policy: { exportSpans: true } });
    await engine.send(A, PROMPT, STOP);
    engine.time.now = START + 10 * DAY;
    await engine.tick();
    await engine.send(B, PROMPT, STOP);
    await engine.store.close();

    return async (lowered, confirmedDeletions = []) => {
      const options = {
        retention: { ...RETENTION, max_outbox_age: 20 * DAY, ...lowered },
        confirmedDeletions,
        clock: () => START + 10 * DAY + 7_200_000,
      };
      const store = await openTestStore(t, location, options);
      await store.close();
      return { ...store.retention, said: store.logged.map(({ message }) => message).join() };
    };
  }

  for (const [limit, value, written, lost] of [
    ['history', 7 * DAY, '7d', '1 stored runs'],
    ['history', 0, '0', '2 stored runs'],
    ['expire_after', 12_000, '12s', '1 stored sessions'],
    ['max_outbox_age', 3000, '3s', '\\d+ stored unsent exports'],
    ['max_outbox_items', 1, '1', '\\d+ stored unsent exports'],
  ]) {
    test(`${limit}=${written} says what it would delete, and waits until that very value is confirmed`, async (t) => {
      const reopen = await withData(t);
      const earlier = (await reopen({}))[limit];
      for (const confirmed of [[], [`${limit}=2`]]) {
        const held = await reopen({ [limit]: value }, confirmed);
        assert.equal(held[limit], earlier);
        assert.match(held.said, new RegExp(`would delete ${lost}.*VITALS_CONFIRM_DELETION=${limit}=${written}`));
      }
      assert.equal((await reopen({ [limit]: value }, [`${limit}=${written}`]))[limit], value);
      assert.equal((await reopen({ [limit]: value })).said, '');
    });
  }

  test('a lower limit that deletes nothing needs no confirming', async (t) => {
    const { history, said } = await (await withData(t))({ history: 20 * DAY });
    assert.deepEqual([history, said], [20 * DAY, '']);
  });
}
