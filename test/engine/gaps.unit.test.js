import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { workloadKey } from '#dist/model/workloads.js';
import { declare } from '#dist/workloads/commands.js';
import { statusOf } from '#dist/workloads/settle.js';
import { A, B, C, idsUpTo } from '../store/steps.js';
import { tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { MINUTE, NOTICE, openEngine, PROMPT, STOP } from './rig.js';

const OPTIONS = { monitorGaps: true, policy: { stallAfterMs: MINUTE } };

test('silence while we were listening is a stall', async (t) => {
  const engine = await openEngine(t, OPTIONS);
  await engine.send(A, PROMPT);
  await engine.live(MINUTE);
  assert.equal(await engine.verdictOf(A), 'stalled/model');
});

const FIRST_AFTER_WAKING = { timer: (engine) => engine.tick(), request: (engine) => engine.send(idsUpTo(50), NOTICE) };
for (const [first, wake] of Object.entries(FIRST_AFTER_WAKING)) {
  test(`after a suspension no session stalls, when a ${first} comes first`, async (t) => {
    const engine = await openEngine(t, OPTIONS);
    await engine.send(idsUpTo(50), PROMPT);
    engine.time.now += 60 * MINUTE;
    await wake(engine);
    const entered = (state, reason) => engine.store.total('transitions', { state, reason });
    assert.deepEqual([entered('uncertain', 'monitor_gap'), entered('stalled', 'model')], [50, 0]);
  });
}

test('a heartbeat from just before a suspension does not hide it', async (t) => {
  const engine = await openEngine(t, OPTIONS);
  await engine.send(A, PROMPT);
  engine.time.now += 3000;
  const beating = engine.send(B, NOTICE);
  engine.time.now += 60 * MINUTE;
  await Promise.all([beating, engine.send(A, NOTICE)]);
  assert.equal(await engine.verdictOf(A), 'uncertain/monitor_gap');
});

test('a clock set back stalls nothing early, and later silence is still a stall', async (t) => {
  const engine = await openEngine(t, OPTIONS);
  await engine.send(A, PROMPT);
  engine.time.now -= 60 * MINUTE;
  await engine.live(5000);
  await engine.send(B, PROMPT);
  await engine.live(MINUTE);
  assert.deepEqual([await engine.verdictOf(A), await engine.verdictOf(B)], ['working/model', 'stalled/model']);
});

test('a quick restart casts doubt on the silence across it, and on no later one', async (t) => {
  const location = { sqlite: join(tempDir(), 'vitals.db') };
  const before = await openEngine(t, { ...OPTIONS, location });
  await before.send(A, PROMPT);
  await before.stop();
  await before.store.close();
  const after = await openEngine(t, { ...OPTIONS, location, time: { now: before.time.now + 200 } });
  await after.send(B, PROMPT);
  await after.live(MINUTE);
  assert.deepEqual([await after.verdictOf(A), await after.verdictOf(B)], ['uncertain/monitor_gap', 'stalled/model']);
});

test('a silence in which we turned events away is no stall', async (t) => {
  const engine = await openEngine(t, OPTIONS);
  await engine.send(A, PROMPT);
  await engine.live(10_000);
  engine.noteMissed();
  await engine.live(5000);
  await engine.send(B, PROMPT);
  await engine.live(MINUTE);
  assert.deepEqual([await engine.verdictOf(A), await engine.verdictOf(B)], ['uncertain/monitor_gap', 'stalled/model']);
});

test('a gap puts every open wait and call in doubt at once, with no event and no deadline', async (t) => {
  const engine = await openEngine(t, { monitorGaps: true, policy: { owner: 'docs' } });
  await engine.start();
  const [calling, ...waiting] = idsUpTo(20);
  const call = { source: 'hook', kind: 'tool_start', prompt: 'p1', tool: 'Bash', call: 'c1', input: 'i1' };
  await engine.send(calling, PROMPT, call);
  await engine.send(waiting, PROMPT, call, { ...call, kind: 'permission_request' });
  assert.equal(await engine.verdictOf(B), 'waiting_human/permission');
  engine.time.now += 30_000;
  await eventually(async () => {
    for (const id of waiting) assert.equal(await engine.verdictOf(id), 'uncertain/monitor_gap');
    assert.equal((await engine.statusOf(calling)).delivery, 'coverage_gap');
  });
});

test('after the clock is set back a day, a failed check is believed and deadlines come in their time', async (t) => {
  const engine = await openEngine(t, OPTIONS);
  await engine.start();
  const result = (exitCode) => ({ source: 'run', kind: 'outcome', check: 'tests', exitCode });
  await engine.send([A, B, C], PROMPT);
  await engine.send(A, STOP, result(0));
  assert.equal(await engine.verdictOf(A), 'complete/verified');
  engine.time.now -= 24 * 60 * MINUTE;
  await engine.send(A, result(1));
  assert.equal(await engine.verdictOf(A), 'outcome_missing/check_failed');
  await eventually(async () => assert.ok((await engine.statusOf(C)).since <= engine.time.now));
  await engine.live(MINUTE);
  assert.equal(await engine.verdictOf(B), 'uncertain/monitor_gap');
});

test('after the clock is set back a day, no pass or due time from the future keeps a workload green', async (t) => {
  const engine = await openEngine(t, { ...OPTIONS, policy: { labels: { workload: 'nightly' } } });
  await engine.start();
  const { store, time } = engine;
  const run = (id, exitCode) => engine.send(id, PROMPT, STOP, { source: 'run', kind: 'outcome', check: 'c', exitCode });
  await store.workloads.update([
    workloadKey('hourly'),
    declare({ cron: '0 * * * *', timezone: 'UTC', graceMs: MINUTE }),
  ]);
  await run(A, 0);
  time.now -= 24 * 60 * MINUTE;
  await eventually(async () => {
    const [hourly, nightly] = (await store.workloads.all()).values();
    assert.deepEqual([hourly.dueAt, nightly.completedAt], [time.now + 60 * MINUTE, time.now]);
  });
  time.now += 1000;
  await run(B, 1);
  assert.equal(statusOf((await store.workloads.all()).get(workloadKey('nightly')), time.now), 'failing');
});
