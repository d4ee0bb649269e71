// The real outbox and drainer against a scripted backend, with no waits between the rounds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { drainRound } from '#dist/export/drainer.js';
import { A, openTestStore, put } from '../store/steps.js';
import { itemsOf } from '../support/normalizer.js';

const HOUR_MS = 3_600_000;
const namesUpTo = (length, prefix = 'n') => Array.from({ length }, (_, i) => `${prefix}${i}`);
const namesIn = ({ span, json }) => (span ? [span.name] : itemsOf('logs', JSON.parse(json)).map(({ name }) => name));

const FAILURES = {
  'a refusal': { class: 'refused', code: '400' },
  'a 413': { class: 'too_large', code: '413' },
  'a 500': { class: 'server_error', code: '500' },
  'a timeout': { class: 'timeout' },
  'a reset': { class: 'unreachable', code: 'ECONNRESET' },
};
const PATIENT = { 'a 429': { class: 'throttled', code: '429' }, 'a 504': { class: 'unavailable', code: '504' } };

/** `answer` gets the names of a request's spans or records, and returns a failure or nothing. */
async function openDrainer(t, queue, answer) {
  const time = { now: 0 };
  const store = await openTestStore(t, { sqlite: ':memory:' }, { clock: () => time.now });
  const taken = [];
  let requests = 0;
  async function send(items) {
    const names = items.flatMap(namesIn);
    const failure = answer(names);
    requests++;
    if (!failure) taken.push(...names);
    return failure;
  }
  const round = drainRound({ store, queue, send, record: store.options.record, maxAgeMs: HOUR_MS });
  const queued = async () => (await store.summary(0)).outbox[queue].items;
  return {
    store,
    time,
    taken,
    queued,
    requests: () => requests,
    add(names) {
      if (queue === 'spans') return store.sessions.update([A], put({ spans: names }));
      const scopeLogs = [{ logRecords: names.map((name) => ({ name })) }];
      return store.outbox.enqueue({
        queue,
        key: names.join(),
        json: JSON.stringify({ resourceLogs: [{ scopeLogs }] }),
      });
    },
    async drain(rounds = 2000) {
      for (let left = rounds; left > 0 && (await queued()) > 0; left--) await round(new AbortController().signal);
      const gone = ['refused', 'expired'].map((cause) => store.total('outboxDropped', { queue, cause }));
      const exported = store.total('exported', { queue });
      assert.equal(store.total('enqueued', { queue }), exported + gone[0] + gone[1] + (await queued()));
    },
  };
}

for (const queue of ['spans', 'logs']) {
  for (const [name, failure] of Object.entries({ ...FAILURES, ...PATIENT })) {
    test(`all ${queue} reach a backend that meets more than 7 with ${name}, once and in order`, async (t) => {
      const drainer = await openDrainer(t, queue, (names) => (names.length > 7 ? failure : undefined));
      const batches = ['a', 'b', 'c'].map((prefix) => namesUpTo(100, prefix));
      for (const names of batches) await drainer.add(names);
      await drainer.drain();
      assert.deepEqual(drainer.taken, batches.flat());
      assert.ok(drainer.requests() < 120, `${drainer.requests()} requests`);
    });
  }

  for (const [name, failure] of Object.entries(FAILURES)) {
    test(`of ${queue}, those that always get ${name} cost only themselves, and are counted`, async (t) => {
      const costsItself = fc.asyncProperty(fc.subarray(namesUpTo(40), { maxLength: 3 }), async (bad) => {
        const drainer = await openDrainer(t, queue, (names) =>
          names.some((n) => bad.includes(n)) ? failure : undefined,
        );
        const all = [namesUpTo(40), ...namesUpTo(8, 'later').map((each) => [each])];
        for (const names of all) await drainer.add(names);
        await drainer.drain();
        const good = all.flat().filter((each) => !bad.includes(each));
        assert.deepEqual(drainer.taken.toSorted(), good.toSorted());
        const { total, dropped } = drainer.store;
        const counted =
          queue === 'spans' ? total('outboxDropped', { queue, cause: 'refused' }) : dropped('logs_refused_by_backend');
        assert.deepEqual([counted, await drainer.queued()], [bad.length, 0]);
      });
      await fc.assert(costsItself, { seed: 1, numRuns: 10 });
    });
  }

  for (const [name, failure] of Object.entries({
    hangs: FAILURES['a timeout'],
    'hangs up': FAILURES['a reset'],
    'has moved': { class: 'wrong_endpoint', code: '404' },
  })) {
    test(`${queue} wait for a backend that ${name} until their age limit, and are then counted`, async (t) => {
      const drainer = await openDrainer(t, queue, () => failure);
      await drainer.add(['old']);
      drainer.time.now = HOUR_MS;
      await drainer.add(['new']);
      await drainer.drain(50);
      assert.equal(await drainer.queued(), 2);
      drainer.time.now++;
      await drainer.drain(50);
      assert.deepEqual(
        [await drainer.queued(), drainer.store.total('outboxDropped', { queue, cause: 'expired' })],
        [1, 1],
      );
    });
  }
}

test('an old item is still sent to a backend that works, as after a long sleep', async (t) => {
  const drainer = await openDrainer(t, 'spans', () => undefined);
  await drainer.add(['old']);
  drainer.time.now = 10 * HOUR_MS;
  await drainer.drain();
  assert.deepEqual(drainer.taken, ['old']);
});

test('a backend that refuses everything is not sent each forwarded record alone', async (t) => {
  const drainer = await openDrainer(t, 'logs', () => FAILURES['a refusal']);
  for (const prefix of namesUpTo(20)) await drainer.add(namesUpTo(200, `${prefix}.`));
  await drainer.drain();
  assert.equal(drainer.store.total('outboxDropped', { queue: 'logs', cause: 'refused' }), 20);
  assert.ok(drainer.requests() < 60, `${drainer.requests()} requests`);
});
