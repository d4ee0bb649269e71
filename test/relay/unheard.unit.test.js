// What a gateway says between the entries of a relay.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { workloadKey } from '#dist/model/workloads.js';
import { hook, logs } from '../server/requests.js';
import { HOUR, MINUTE, openRig } from './rig.js';

const ID = 'raw-session-id';
const CALL = { tool_name: 'Bash', tool_use_id: 'call', tool_input: { command: 'make' } };
const RUN = { session_id: ID, checks: ['tests'], labels: { workload: 'nightly' } };

async function start(t, options) {
  const rig = await openRig(t, { now: Date.now(), ...options });
  return {
    ...rig,
    async hooks(...names) {
      for (const name of names) await rig.post('/v1/hooks', hook(ID, name, { prompt_id: 'p', ...CALL }));
    },
    wait: (ms) => rig.passTo(rig.time.now + ms, Math.max(15_000, ms / 20)),
    async says() {
      const { state, reason, delivery } = await rig.gateway.session(ID);
      return `${state}/${reason} ${delivery}`;
    },
    async reconnect() {
      rig.link.isDown = false;
      await rig.tick();
    },
  };
}

test('unheard work is stale and then uncertain, and a stall that the relay saw gets its own time', async (t) => {
  const rig = await start(t, { policy: { attended: true } });
  await rig.hooks('UserPromptSubmit', 'PreToolUse');
  await rig.wait(2 * MINUTE);
  assert.equal(await rig.says(), 'working/tool delivered');
  rig.link.isDown = true;
  await rig.wait(2 * MINUTE);
  assert.equal(await rig.says(), 'working/tool stale');
  await rig.wait(20 * MINUTE);
  assert.equal(await rig.says(), 'uncertain/monitor_gap stale');
  assert.equal((await rig.laptop.store.summary(0)).outbox.relay.items, 1);
  await rig.reconnect();
  await rig.assertSame();
});

test('a wait that is answered offline is doubted meanwhile, and is never overdue', async (t) => {
  const rig = await start(t);
  await rig.hooks('UserPromptSubmit', 'PreToolUse', 'PermissionRequest');
  assert.match(await rig.says(), /^waiting_human/);
  rig.link.isDown = true;
  await rig.hooks('PostToolUse', 'Stop');
  await rig.wait(HOUR);
  assert.equal(await rig.says(), 'uncertain/monitor_gap stale');
  assert.ok(!(await rig.gateway.session(ID)).signals.includes('wait_overdue'));
  await rig.reconnect();
  assert.equal(await rig.says(), 'outcome_unknown/no_checks delivered');
  await rig.assertSame();
});

test('a result that waits in the queue pages nobody, and an unheard pass is not healthy', async (t) => {
  const rig = await start(t);
  await rig.post('/v1/runs', RUN);
  await rig.hooks('UserPromptSubmit', 'Stop');
  rig.link.isDown = true;
  await rig.post('/v1/outcomes', { session_id: ID, check: 'tests', exit_code: 0 });
  await rig.wait(10 * MINUTE);
  assert.equal(await rig.says(), 'uncertain/monitor_gap stale');
  assert.equal((await rig.gateway.store.workloads.all()).get(workloadKey('nightly')).incident, undefined);
  await rig.reconnect();
  assert.equal(await rig.says(), 'complete/verified healthy');
  await rig.assertSame();
  rig.link.isDown = true;
  await rig.wait(2 * MINUTE);
  assert.equal(await rig.says(), 'complete/verified stale');
});

test('a laptop that never comes back leaves an uncertain run, and its workload fails', async (t) => {
  const rig = await start(t);
  await rig.post('/v1/runs', RUN);
  await rig.hooks('UserPromptSubmit');
  rig.link.isDown = true;
  await rig.wait(13 * HOUR);
  assert.equal(await rig.gateway.session(ID), undefined);
  const { incident, lastRun } = (await rig.gateway.store.workloads.all()).get(workloadKey('nightly'));
  assert.deepEqual([incident.state, lastRun.reason], ['uncertain', 'monitor_gap']);
});

test('a backlog that is days old and takes several requests is one run', async (t) => {
  const rig = await start(t);
  rig.link.isDown = true;
  await rig.hooks('UserPromptSubmit');
  for (let call = 0; call < 200; call++)
    await rig.post('/v1/hooks', hook(ID, 'Notification', { prompt_id: `${call}` }));
  await rig.hooks('Stop', 'SessionEnd');
  await rig.wait(48 * HOUR);
  rig.link.isDown = false;
  while ((await rig.relay.round(new AbortController().signal)) !== 'done') await rig.gateway.engine.tick();
  await rig.wait(10 * MINUTE);
  await rig.assertSame();
});

test('a clock that is put right during an outage moves no time', async (t) => {
  for (const skewMs of [-3 * HOUR, 3 * HOUR]) {
    const rig = await start(t);
    rig.time.skewMs = skewMs;
    const began = rig.time.now;
    await rig.hooks('UserPromptSubmit');
    rig.link.isDown = true;
    await rig.wait(MINUTE);
    await rig.hooks('PreToolUse');
    rig.time.skewMs = 0;
    rig.laptop.gaps.push({ from: rig.time.now + Math.min(skewMs, 0), to: rig.time.now });
    await rig.wait(MINUTE);
    await rig.hooks('PostToolUse', 'Stop');
    await rig.wait(MINUTE);
    await rig.reconnect();
    const { state, since, breakdown } = await rig.gateway.session(ID);
    assert.deepEqual(
      [state, Date.parse(since) - began, breakdown.time_ms.tool],
      ['outcome_unknown', 2 * MINUTE, MINUTE],
    );
  }
});

test('a full queue drops its oldest entries and counts them, and the gateway takes that time for a gap', async (t) => {
  const rig = await start(t, { maxOutboxItems: 3 });
  await rig.hooks('UserPromptSubmit');
  rig.link.isDown = true;
  await rig.hooks('Stop');
  await rig.wait(20 * MINUTE);
  for (let call = 0; call < 4; call++) await rig.post('/v1/hooks', hook(ID, 'Notification'));
  await rig.reconnect();
  assert.equal(rig.laptop.store.total('outboxDropped', { queue: 'relay', cause: 'full' }), 2);
  assert.match(await rig.says(), /^uncertain\/monitor_gap/);
});

test("only the relay's breaker stops an agent, and the gateway then says so", async (t) => {
  const breaker = { budgetEnforce: true, budgetUsd: 0.1 };
  for (const [options, state] of [
    [{ relayPolicy: breaker }, /^failed\/budget_exceeded/],
    [{ policy: breaker, relayPolicy: { budgetEnforce: false } }, /^working\/tool/],
  ]) {
    const rig = await start(t, options);
    await rig.hooks('UserPromptSubmit');
    await rig.post('/v1/logs', logs([ID]));
    await rig.hooks('PreToolUse');
    assert.match(await rig.says(), state);
  }
});

test("a run that reports straight to the gateway is not doubled by its user's relay", async (t) => {
  const rig = await start(t);
  const straight = (path, json) =>
    rig.gateway.take({
      path,
      headers: { 'content-type': 'application/json' },
      body: Buffer.from(JSON.stringify(json)),
    });
  await Promise.all([straight('/v1/runs', RUN), rig.post('/v1/runs', RUN)]);
  for (const name of ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop']) {
    const event = hook(ID, name, name === 'SessionStart' ? { source: 'startup' } : { prompt_id: 'p', ...CALL });
    await rig.post('/v1/hooks', event);
    await straight('/v1/hooks', event);
  }
  await rig.wait(5 * MINUTE);
  await rig.assertSame();
});
