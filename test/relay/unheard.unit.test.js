// What a gateway says between the entries of a relay.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { workloadKey } from '#dist/model/workloads.js';
import { hook, logs } from '../server/requests.js';
import { drainAll } from '../store/steps.js';
import { HOUR, MINUTE, openRig, posted } from './rig.js';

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
  assert.ok(rig.laptop.store.outbox.sizeOf('relay') < 5, 'heartbeats are not queued');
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
  while ((await rig.laptop.relay.round(new AbortController().signal)) !== 'done') await rig.gateway.engine.tick();
  await rig.wait(10 * MINUTE);
  await rig.assertSame();
});

test('a clock that is put right during an outage moves no later time', async (t) => {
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
    const { state, since } = await rig.gateway.session(ID);
    assert.deepEqual([state, Date.parse(since) - began], ['outcome_unknown', 2 * MINUTE]);
  }
});

test('a full queue drops and counts the entries that a later one replaces, and the verdict still arrives', async (t) => {
  const rig = await start(t, { maxOutboxItems: 3 });
  await rig.hooks('UserPromptSubmit');
  rig.link.isDown = true;
  await rig.post('/v1/hooks', hook('short-and-failed', 'StopFailure', { error: 'rate_limit' }));
  await rig.hooks('Stop');
  for (let call = 0; call < 4; call++) await rig.post('/v1/hooks', hook(ID, 'Notification'));
  assert.equal(rig.laptop.store.total('outboxDropped', { queue: 'relay', cause: 'full' }), 3);
  await rig.reconnect();
  assert.equal((await rig.gateway.session('short-and-failed')).reason, 'rate_limit');
  assert.match(await rig.says(), /^outcome_unknown\/no_checks/);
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
  const straight = (path, json) => rig.gateway.take(posted(path, json));
  await Promise.all([straight('/v1/runs', RUN), rig.direct.take(posted('/v1/runs', RUN))]);
  for (const name of ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop']) {
    const event = hook(ID, name, name === 'SessionStart' ? { source: 'startup' } : { prompt_id: 'p', ...CALL });
    await straight('/v1/hooks', event);
    await rig.post('/v1/hooks', event);
  }
  await rig.wait(5 * MINUTE);
  await rig.assertSame();
});

test('a run that is registered and checked at the gateway is judged with the hooks that its relay passes on', async (t) => {
  const rig = await start(t, { stamp: { mayReportRuns: false } });
  const straight = (path, json) => Promise.all([rig.gateway, rig.direct].map((side) => side.take(posted(path, json))));
  await straight('/v1/runs', RUN);
  await rig.hooks('UserPromptSubmit');
  rig.link.isDown = true;
  await rig.hooks('Stop', 'SessionEnd');
  await straight('/v1/runs/exit', { session_id: ID, exit_code: 0 });
  assert.match(await rig.says(), /^working/);
  await rig.wait(1000);
  await straight('/v1/outcomes', { session_id: ID, check: 'tests', exit_code: 0 });
  await rig.reconnect();
  assert.equal(await rig.says(), 'complete/verified healthy');
  assert.equal((await rig.gateway.session(ID)).exit_code, 0);
});

test('telemetry that a Collector copies to the gateway adds its cost once', async (t) => {
  const rig = await start(t);
  await rig.hooks('UserPromptSubmit');
  await rig.gateway.take(posted('/v1/logs', logs([ID])));
  await rig.hooks('PreToolUse');
  await rig.post('/v1/logs', logs([ID]));
  const { state, usage } = await rig.gateway.session(ID);
  assert.deepEqual([state, usage.cost_usd], ['working', 0.25]);
  assert.equal(rig.gateway.store.total('cost', { model: 'claude-test' }), 0.25);
});

test('a gateway that has expired an unheard session counts its cost once, and ends with its verdict', async (t) => {
  const rig = await start(t);
  await rig.post('/v1/runs', RUN);
  await rig.hooks('UserPromptSubmit');
  await rig.post('/v1/logs', logs([ID]));
  rig.link.isDown = true;
  await rig.hooks('Stop', 'SessionEnd');
  await rig.post('/v1/outcomes', { session_id: ID, check: 'tests', exit_code: 1 });
  await rig.wait(13 * HOUR);
  await rig.reconnect();
  await rig.wait(10 * MINUTE);
  await rig.assertSame();
  assert.equal(rig.gateway.store.total('cost', { workload: 'nightly', model: 'claude-test' }), 0.25);
  assert.equal((await rig.gateway.store.workloads.one(workloadKey('nightly'))).incident.reason, 'check_failed');
});

test('a restored relay is heard, and what it has forgotten is no pass', async (t) => {
  const rig = await start(t, { isDurable: true });
  await rig.hooks('UserPromptSubmit');
  const backup = await rig.laptop.restart();
  await rig.hooks('PreToolUse', 'PostToolUse', 'Notification');
  await rig.laptop.restart(backup);
  await rig.wait(1000);
  await rig.hooks('Stop', 'SessionEnd');
  assert.match(await rig.says(), /^uncertain\/monitor_gap/);
  await rig.hooks('SessionStart');
  await rig.post('/v1/hooks', hook(ID, 'UserPromptSubmit', { prompt_id: 'next' }));
  await rig.post('/v1/hooks', hook(ID, 'Stop', { prompt_id: 'next' }));
  assert.match(await rig.says(), /^outcome_unknown\/no_checks/);
});

test("a gateway's trace has the relay's spans of work, as a direct one has", async (t) => {
  const rig = await start(t, { policy: { exportSpans: true } });
  await rig.hooks('UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop');
  await rig.post('/v1/logs', logs([ID]));
  await rig.wait(MINUTE);
  const shapeOf = async ({ store }) => {
    const spans = (await drainAll(store)).map(({ span }) => span);
    const nameOf = (id) => spans.find(({ spanId }) => spanId === id)?.name;
    assert.equal(new Set(spans.map(({ traceId }) => traceId)).size, 1);
    return spans
      .map(({ name, parentSpanId, attributes }) =>
        [
          name,
          nameOf(parentSpanId),
          attributes['session.id'],
          attributes['gen_ai.conversation.id'],
          Object.keys(attributes).sort(),
        ].join(),
      )
      .sort();
  };
  assert.deepEqual(await shapeOf(rig.gateway), await shapeOf(rig.direct));
});

test('a session that another one started is in that job at the gateway too', async (t) => {
  const rig = await start(t);
  await rig.post('/v1/hooks', hook(ID, 'SessionStart', { source: 'startup', parent_session_id: 'raw-parent-id' }));
  assert.equal((await rig.gateway.session(ID)).attempts[0].job, rig.gateway.hasher.sessionId('raw-parent-id'));
});
