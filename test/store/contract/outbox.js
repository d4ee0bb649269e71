import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { A, B, drainAll, expire, put } from '../steps.js';

const namesOf = (items) => items.map(({ span }) => span.name);
const forward = (key, json = `{"key":"${key}"}`) => ({ queue: 'logs', key, json });
const exportsOf = async (store, id) => (await store.sessions.detail(id)).exports;

export function outboxContract(open) {
  test('spans leave in order, and a batch to retry stays at the head', async (t) => {
    const store = await open(t);
    await store.sessions.update([A], put({ spans: ['one', 'two', 'three'] }));
    const batches = [];
    for (const result of ['retry', 'refused', 'sent', 'sent']) {
      await store.outbox.drain('spans', 2, async (items) => batches.push(namesOf(items)) && result);
    }
    assert.deepEqual(batches, [['one', 'two'], ['one', 'two'], ['three']]);
    assert.equal(store.total('exported', { queue: 'spans' }), 1);
    assert.equal(store.total('outboxDropped', { queue: 'spans', cause: 'refused' }), 2);
  });

  test('a sender that throws loses nothing, and spans outlive their session', async (t) => {
    const store = await open(t);
    await store.sessions.update([A], put({ spans: ['one'] }));
    await store.sessions.update([A], expire);
    for (let tries = 0; tries < 20; tries++)
      await assert.rejects(store.outbox.drain('spans', 5, async () => assert.fail('a fault')));
    assert.deepEqual(await drainAll(store), [{ queue: 'spans', session: A, span: { name: 'one' } }]);
  });

  test('while a batch is being sent, updates commit and nobody else gets that batch', async (t) => {
    const store = await open(t);
    await store.sessions.update([A], put({ spans: ['one'] }));
    await store.outbox.drain('spans', 5, async () => {
      await store.sessions.update([A], put({ spans: ['two'] }));
      assert.deepEqual(await drainAll(store), []);
      return 'sent';
    });
    assert.deepEqual(namesOf(await drainAll(store)), ['two']);
  });

  test('a session tells what became of its own spans', async (t) => {
    const store = await open(t);
    await store.sessions.update([A, B], put({ spans: ['one', 'two'] }));
    assert.deepEqual(await exportsOf(store, A), { queued: 2, refused: false });
    await store.outbox.drain('spans', 2, async () => 'refused');
    await store.sessions.update([A], put({ state: 'failed' }));
    await drainAll(store);
    assert.deepEqual(await exportsOf(store, A), { queued: 0, refused: true });
    assert.deepEqual(await exportsOf(store, B), { queued: 0, refused: false });
  });

  test('a repeated request is forwarded once, also after it has left', async (t) => {
    const store = await open(t);
    await Promise.all([store.outbox.enqueue(forward('a')), store.outbox.enqueue(forward('a'))]);
    assert.equal((await drainAll(store, 'logs')).length, 1);
    for (const key of ['a', 'b']) await store.outbox.enqueue(forward(key));
    assert.deepEqual(
      (await drainAll(store, 'logs')).map(({ json }) => json),
      [forward('b').json],
    );
  });

  test('a full queue gives up its oldest, and forwarded telemetry pushes out no span', async (t) => {
    const store = await open(t, { maxOutboxItems: 2 });
    await store.sessions.update([A], put({ spans: ['one'] }));
    await store.sessions.update([B], put({ spans: ['two', 'three'] }));
    for (const key of 'abcde') await store.outbox.enqueue(forward(key));
    const { outbox } = await store.summary(0);
    assert.deepEqual([outbox.spans.items, outbox.logs.items], [2, 2]);
    assert.equal(store.total('outboxDropped', { queue: 'logs', cause: 'full' }), 3);
    assert.deepEqual(namesOf(await drainAll(store)), ['two', 'three']);
    assert.deepEqual(await exportsOf(store, A), { queued: 0, refused: true });
  });

  test('a queue holds 128 MiB, and large items leave one at a time', async (t) => {
    const store = await open(t);
    const json = 'x'.repeat(10 * 2 ** 20);
    for (let key = 0; key < 14; key++) await store.outbox.enqueue(forward(String(key), json));
    assert.equal((await store.summary(0)).outbox.logs.items, 12);
    assert.equal(store.total('outboxDropped', { queue: 'logs', cause: 'full' }), 2);
    assert.equal(await store.outbox.drain('logs', 100, async () => 'sent'), 1);
  });

  test('whatever happens at once, enqueued = exported + dropped + queued', async (t) => {
    const store = await open(t, { maxOutboxItems: 8 });
    const action = fc.oneof(fc.integer({ min: 1, max: 12 }), fc.constantFrom('sent', 'refused', 'retry'));
    const run = (what) =>
      typeof what === 'number'
        ? store.sessions.update([A], put({ spans: Array(what).fill('one') }))
        : store.outbox.drain('spans', 3, () =>
            store.sessions.update([B], put({ spans: ['meanwhile'] })).then(() => what),
          );
    const count = (metric, cause) => store.total(metric, { queue: 'spans', ...(cause && { cause }) });
    const balances = fc.asyncProperty(fc.array(action, { maxLength: 5 }), async (actions) => {
      await Promise.all(actions.map(run));
      const queued = (await store.summary(0)).outbox.spans.items;
      const gone = count('exported') + count('outboxDropped', 'full') + count('outboxDropped', 'refused');
      assert.equal(count('enqueued'), gone + queued);
      assert.ok(queued <= 8);
    });
    await fc.assert(balances, { seed: 1, numRuns: 60 });
    assert.equal((await store.summary(0)).outbox.spans.items, (await drainAll(store)).length);
  });
}
