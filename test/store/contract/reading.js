import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { BadInput } from '#dist/model/errors.js';
import { BROKEN_DELIVERIES, DELIVERIES, SIGNALS, STATES, STATES_BY_URGENCY } from '#dist/model/states.js';
import { workloadKey } from '#dist/model/workloads.js';
import { A, B, C, D, ENDED, expire, idOf, idsUpTo, passed, put } from '../steps.js';

const listed = async (store, query) =>
  (await store.sessions.list({ limit: 100, ...query })).sessions.map(({ id }) => id);

export function readingContract(open) {
  test('pages list each session once, by urgency and then age, and no canary', async (t) => {
    const store = await open(t);
    const sessions = idsUpTo(45).map((id, n) => ({ id, state: STATES[n % 10], since: (n * 7) % 3 }));
    await Promise.all(sessions.map(({ id, ...status }) => store.sessions.update([id], put(status))));
    await store.sessions.update(['c'.repeat(32)], put({ inGauges: false, fields: { sender: { canary: true } } }));
    const urgency = ({ state }) => STATES_BY_URGENCY.indexOf(state);
    const expected = sessions.toSorted((a, b) => urgency(a) - urgency(b) || a.since - b.since).map(({ id }) => id);
    for (const limit of [1, 5, 7, 45]) {
      const pages = [await store.sessions.list({ limit })];
      while (pages.at(-1).nextCursor) pages.push(await store.sessions.list({ limit, cursor: pages.at(-1).nextCursor }));
      assert.deepEqual(
        pages.flatMap((page) => page.sessions.map(({ id }) => id)),
        expected,
      );
      assert.equal(pages.length, Math.ceil(45 / limit));
    }
  });

  test('a list has each session once, while sessions change their states', async (t) => {
    const store = await open(t);
    const ids = idsUpTo(120);
    await store.sessions.update(ids, put({ state: 'working' }));
    let isMoving = true;
    async function move(movers) {
      for (let round = 0; isMoving; round++)
        await store.sessions.update(movers, put({ state: round % 2 ? 'idle' : 'failed' }));
    }
    const moving = move(ids.slice(0, 60));
    try {
      for (let round = 0; round < 20; round++) {
        assert.deepEqual((await listed(store, { limit: 1000 })).sort(), ids);
        const { sessions } = await store.sessions.list({ states: ['idle', 'working'], limit: 1000 });
        assert.ok(sessions.length >= 60 && sessions.every(({ status }) => status.state !== 'failed'));
      }
    } finally {
      isMoving = false;
      await moving;
    }
  });

  test('a list is filtered by states and by a prefix, and a bad cursor is bad input', async (t) => {
    const store = await open(t);
    await store.sessions.update(['ab01', 'ac01'], put({ state: 'idle' }));
    await store.sessions.update(['abff'], put({ ...ENDED, state: 'failed' }));
    assert.deepEqual(await listed(store, { states: ['idle', 'stalled'] }), ['ab01', 'ac01']);
    assert.deepEqual(await listed(store, { idPrefix: 'ab' }), ['abff', 'ab01']);
    for (const idPrefix of ['%', 'a_']) assert.deepEqual(await listed(store, { idPrefix }), []);
    for (const cursor of ['', 'next', '1.2.\0'])
      await assert.rejects(store.sessions.list({ limit: 1, cursor }), BadInput);
  });

  test('after any changes, the gauges equal a count of the sessions', async (t) => {
    const store = await open(t);
    const status = fc.record({
      state: fc.constantFrom(...STATES),
      since: fc.nat(1000),
      signals: fc.subarray([...SIGNALS]),
      delivery: fc.constantFrom(...DELIVERIES),
      attended: fc.boolean(),
      inGauges: fc.boolean(),
    });
    const change = fc.tuple(fc.constantFrom(...idsUpTo(12)), fc.option(status));
    const matches = fc.asyncProperty(fc.array(change), async (changes) => {
      await Promise.all(changes.map(([id, next]) => store.sessions.update([id], next ? put(next) : expire)));
      const all = (await store.sessions.list({ limit: 100 })).sessions.map((session) => session.status);
      const where = (holds) => all.filter((one) => one.inGauges && holds(one));
      const { states, signals, deliveries, flagged } = await store.summary(100);
      for (const state of STATES) {
        const found = where((one) => one.state === state);
        const attended = found.filter((one) => one.attended).length;
        const oldest = found.length > 0 && { oldestSince: Math.min(...found.map(({ since }) => since)) };
        assert.deepEqual(states[state], { attended, unattended: found.length - attended, ...oldest });
      }
      for (const [flag, count] of Object.entries({ ...signals, ...deliveries })) {
        assert.equal(count, where((one) => one.delivery === flag || one.signals.includes(flag)).length);
        const inGroups = flagged.reduce((sum, group) => sum + (group.flag === flag ? group.sessions : 0), 0);
        assert.equal(inGroups, [...SIGNALS, ...BROKEN_DELIVERIES].includes(flag) ? count : 0);
      }
    });
    await fc.assert(matches, { seed: 1, numRuns: 60 });
  });

  test('named workloads come first among the sessions that need attention or are flagged', async (t) => {
    const store = await open(t);
    const labels = { workload: 'nightly' };
    await store.sessions.update([A], put({ state: 'failed', signals: ['burn_rate'] }));
    const [change] = (await store.sessions.update([B], put({ state: 'stalled', owner: 'ci', labels }))).values();
    await store.sessions.update([C, D], put({ signals: ['looping'], owner: 'ci', labels }));
    const { attention, flagged } = await store.summary(1);
    assert.deepEqual(attention, [{ id: B, status: change.session.status }]);
    assert.deepEqual(flagged, [{ flag: 'looping', attended: false, owner: 'ci', labels, sessions: 2 }]);
    assert.deepEqual(
      (await store.summary(10)).attention.map(({ id }) => id),
      [B, A],
    );
  });

  test('the last completion of a workload outlives its session, for the 1,000 last heard from', async (t) => {
    let now = 0;
    const store = await open(t, { clock: () => ++now });
    const complete = (workload, at) => store.sessions.update([A], put({ runs: passed(workload, at, idOf(at)) }));
    for (const at of [5000, 9000, 7000]) await complete('nightly', at);
    await store.sessions.update([A], expire);
    assert.deepEqual((await store.summary(0)).workloads.get(workloadKey('nightly')).completedAt, 9000);
    await Promise.all(Array.from({ length: 1002 }, (_, at) => complete(`job-${at}`, at)));
    const { workloads } = await store.summary(0);
    assert.deepEqual(
      [workloads.size, workloads.has(workloadKey('nightly')), store.dropped('workload')],
      [1000, false, 3],
    );
  });
}
