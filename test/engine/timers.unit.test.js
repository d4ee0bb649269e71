import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { StoreUnavailable } from '#dist/model/errors.js';
import { workloadKey } from '#dist/model/workloads.js';
import { A, B, drainAll, idsUpTo, revisionOf } from '../store/steps.js';
import { tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { MINUTE, NOTICE, openEngine, PROMPT, START, STOP } from './rig.js';

const stalls = ({ store }) => store.total('transitions', { state: 'stalled', reason: 'model' });
const newFile = () => ({ sqlite: join(tempDir(), 'vitals.db') });

test('one tick crosses every deadline that is due, each once and at its own time', async (t) => {
  const engine = await openEngine(t);
  await engine.send(idsUpTo(100), PROMPT);
  engine.time.now += 20 * MINUTE;
  await Promise.all([engine.tick(), engine.tick()]);
  assert.equal(stalls(engine), 100);
  assert.equal((await engine.statusOf(A)).since, START + 15 * MINUTE);
  engine.time.now += 12 * 60 * MINUTE;
  await engine.tick();
  assert.deepEqual((await engine.store.sessions.list({ limit: 1 })).sessions, []);
});

test('a started engine crosses deadlines by itself', async (t) => {
  const engine = await openEngine(t);
  await engine.start();
  await engine.send(A, PROMPT);
  engine.time.now += 15 * MINUTE;
  await eventually(() => assert.equal(stalls(engine), 1));
});

test('a step that commits after a later one does not undo and repeat its transition', async (t) => {
  const engine = await openEngine(t);
  await engine.send(A, PROMPT);
  for (const offsetMs of [0, -2000, 1]) {
    engine.time.now = START + 15 * MINUTE + offsetMs;
    await engine.send(A, NOTICE);
    assert.equal(await engine.verdictOf(A), 'stalled/model');
  }
  assert.equal(stalls(engine), 1);
});

test('a hook is committed between the parts of a large batch', async (t) => {
  const engine = await openEngine(t, { maxSessions: 151 });
  const order = [];
  const large = engine.send(idsUpTo(200), PROMPT).finally(() => order.push('large'));
  await engine.send('hook', PROMPT).finally(() => order.push('hook'));
  const { refused } = await large;
  assert.deepEqual([order, refused.size], [['hook', 'large'], 50]);
});

test('nothing is counted for a request that was not committed', async (t) => {
  const engine = await openEngine(t);
  await engine.send(A, PROMPT);
  await engine.store.close();
  await assert.rejects(engine.send(B, PROMPT), StoreUnavailable);
  assert.equal(engine.store.total('transitions', { state: 'working', reason: 'model' }), 1);
});

test('a restart with a shorter limit applies it to stored sessions, and one with the same steps none', async (t) => {
  const location = newFile();
  const time = { now: START };
  async function run(policy, work) {
    const engine = await openEngine(t, { location, time, policy });
    await engine.start();
    const result = await work(engine);
    await engine.stop();
    await engine.store.close();
    return result;
  }
  await run({}, (engine) => engine.send(A, PROMPT));
  time.now += 2 * MINUTE;
  const shorter = { stallAfterMs: MINUTE };
  await run(shorter, (engine) => eventually(() => assert.equal(stalls(engine), 1)));
  const revisionAfter = (engine) => engine.send(B, NOTICE).then(() => revisionOf(engine.store, A));
  assert.equal(await run(shorter, revisionAfter), await run(shorter, revisionAfter));
});

test('stopping settles what is due and leaves open turns open', async (t) => {
  const engine = await openEngine(t);
  await engine.send(A, PROMPT);
  engine.time.now += 15 * MINUTE;
  await engine.send(B, PROMPT);
  await engine.stop();
  assert.deepEqual([await engine.verdictOf(A), await engine.verdictOf(B)], ['stalled/model', 'working/model']);
});

test('a final stop ends every session', async (t) => {
  const engine = await openEngine(t);
  await engine.send(idsUpTo(40), PROMPT);
  await engine.send(A, { source: 'run', kind: 'run_registered', run: {}, checks: ['tests'], newAttempt: false }, STOP);
  await engine.stop(true);
  assert.equal(await engine.verdictOf(A), 'outcome_missing/no_result');
  assert.equal(engine.store.total('transitions', { state: 'failed', reason: 'ended_mid_turn' }), 39);
});

test('delivery is dashboard_stale after two minutes in the outbox or a refusal, until the backend catches up', async (t) => {
  const engine = await openEngine(t, { policy: { exportSpans: true } });
  const deliveryAfter = async (ms) => {
    engine.time.now += ms;
    await engine.tick();
    return (await engine.statusOf(A)).delivery;
  };
  await engine.send(A, PROMPT);
  assert.deepEqual([await deliveryAfter(2 * MINUTE), await deliveryAfter(1)], ['delivered', 'dashboard_stale']);
  await drainAll(engine.store);
  assert.equal(await deliveryAfter(1), 'delivered');
  await engine.send(A, STOP);
  await drainAll(engine.store, 'spans', 'refused');
  assert.equal(await deliveryAfter(1), 'dashboard_stale');
});

test("a demo's incident ends with its session, and a demo's id touches no other workload", async (t) => {
  const { store, time, tick, send } = await openEngine(t);
  const fails = (id, workload) =>
    send(id, { source: 'note', kind: 'sender', demo: true, labels: { workload } }, PROMPT, {
      source: 'hook',
      kind: 'stop_failure',
      error: 'rate_limit',
    });
  const open = async () => [...(await store.workloads.all())].flatMap(([name, { incident }]) => (incident ? name : []));
  await fails(A, 'demo-nightly');
  await fails(B, 'nightly');
  assert.deepEqual(await open(), [workloadKey('demo-nightly')]);

  time.now += 24 * 60 * MINUTE;
  await tick();
  assert.deepEqual([await open(), (await store.history.list({ limit: 10 })).runs], [[], []]);
});
