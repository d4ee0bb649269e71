import assert from 'node:assert/strict';
import { test } from 'node:test';
import { StoreUnavailable } from '#dist/model/errors.js';
import { DELIVERIES, SIGNALS, STATES } from '#dist/model/states.js';
import { eventually } from '../support/eventually.js';
import { pointsOf, startOtlpReceiver } from '../support/otlp-receiver.js';
import { GENEROUS_MS, parseSamples } from './helpers.js';
import { fail, startRig } from './rig.js';

const ATTENTION = 'claude_code.health.attention';
const SESSIONS = 'claude_code.health.sessions';
const values = (samples) => samples.map(({ value }) => value);
const lastPush = (backend, name) => pointsOf(backend.accepted('metrics').slice(-1), name);

async function startPushing(t, options) {
  const backend = await startOtlpReceiver(t);
  const rig = await startRig(t, { ...options, env: { ...backend.env, OTEL_TRACES_EXPORTER: 'none', ...options?.env } });
  async function push(name = ATTENTION) {
    await rig.flush();
    return lastPush(backend, name);
  }
  return { backend, rig, push };
}

test('every state, signal and delivery verdict is present at zero before any session', async (t) => {
  const samples = await (await startRig(t)).scrape();
  const present = (name, label) => samples.of(name).map(({ labels, value }) => `${labels[label]} ${value}`);
  const zeros = (names) => names.map((name) => `${name} 0`);
  assert.deepEqual(present('sessions', 'state'), zeros(STATES.flatMap((state) => [state, state])));
  assert.deepEqual(present('oldest_age_seconds', 'state'), zeros(STATES));
  assert.deepEqual(present('signals', 'signal'), zeros(SIGNALS));
  assert.deepEqual(present('delivery', 'delivery'), zeros(DELIVERIES));
});

test('attention names the session and whose it is, sends 0 once on clearing, and is then gone', async (t) => {
  const { rig, push } = await startPushing(t);
  await rig.run({ session_id: 'a', owner: 'platform', labels: { workload: 'nightly' } });
  await fail(rig, 'a');
  const [raised] = await push();
  const whose = { attended: 'false', owner: 'platform', workload: 'nightly' };
  assert.deepEqual(raised.attributes, { 'session.id': rig.idOf('a'), state: 'failed', reason: 'rate_limit', ...whose });
  assert.equal(raised.value, 1);

  await rig.hook('a', 'UserPromptSubmit');
  const [cleared] = await push();
  assert.deepEqual([cleared.attributes, cleared.value], [raised.attributes, 0]);
  assert.deepEqual(await push(), []);
});

test('flagged counts the sessions with a signal, and clears in the same way', async (t) => {
  const { rig, push } = await startPushing(t);
  const flags = async () => (await push('claude_code.health.flagged')).map((one) => [one.attributes.flag, one.value]);
  for (const session of ['a', 'b']) {
    await rig.hook(session, 'UserPromptSubmit');
    for (const tool_use_id of ['1', '2', '3']) {
      await rig.hook(session, 'PreToolUse', { tool_name: 'Read', tool_input: {}, tool_use_id });
    }
  }
  assert.deepEqual(await flags(), [['looping', 2]]);
  for (const session of ['a', 'b']) {
    await rig.hook(session, 'Stop');
    await rig.hook(session, 'UserPromptSubmit');
  }
  assert.deepEqual(await flags(), [['looping', 0]]);
  assert.deepEqual(await flags(), []);
});

test('the pusher and the scraper each get their own 0', async (t) => {
  const { rig, push } = await startPushing(t);
  const scrape = async () => values((await rig.scrape()).of('attention'));
  await fail(rig, 'a');
  assert.deepEqual([await scrape(), values(await push())], [[1], [1]]);
  await rig.hook('a', 'UserPromptSubmit');
  assert.deepEqual([await scrape(), await scrape()], [[0], []]);
  assert.deepEqual(values(await push()), [0]);
});

test('a 0 that was lost in a failed export is sent again', async (t) => {
  const { backend, rig, push } = await startPushing(t);
  await fail(rig, 'a');
  await push();
  await rig.hook('a', 'UserPromptSubmit');
  for (const status of [503, 400]) {
    backend.fault = { status };
    await rig.flush();
  }
  backend.fault = undefined;
  await rig.flush();
  await rig.flush();
  assert.deepEqual(values(backend.points(ATTENTION)).slice(-2), [1, 0]);
});

test('a series that the last process left at 1 gets its 0 from the next', async (t) => {
  const { backend, rig, push } = await startPushing(t);
  await fail(rig, 'a');
  await push();
  backend.fault = { status: 503 };
  const restarted = await rig.startReplica({});
  await rig.hook('a', 'UserPromptSubmit');
  backend.fault = undefined;
  await restarted.flush(GENEROUS_MS);
  assert.equal(backend.points(ATTENTION).at(-1).value, 0);
});

test('past the cap, named workloads are kept, the totals stay true, and each session left out counts once', async (t) => {
  const rig = await startRig(t, { maxAttentionSeries: 2 });
  await rig.run({ session_id: 'e', labels: { workload: 'nightly' } });
  for (const session of ['a', 'b', 'c', 'd', 'e']) await fail(rig, session);
  await rig.scrape();
  const samples = await rig.scrape();
  assert.equal(samples.of('attention').length, 2);
  assert.equal(samples.sum('attention', { workload: 'nightly' }), 1);
  assert.equal(samples.sum('sessions', { state: 'failed' }), 5);
  assert.equal(samples.sum('dropped_total', { what: 'attention_series' }), 3);
});

test('the zeros owed during an outage are capped and counted', async (t) => {
  const { backend, rig, push } = await startPushing(t, { maxAttentionSeries: 1 });
  backend.fault = { status: 400 };
  for (const session of ['a', 'b', 'c']) {
    await fail(rig, session);
    await rig.flush();
    await rig.hook(session, 'UserPromptSubmit');
  }
  backend.fault = undefined;
  assert.deepEqual(values(await push()), [0]);
  assert.equal((await rig.scrape()).sum('dropped_total', { what: 'clearing_zero' }), 2);
});

test('while the store cannot answer, the gauges are absent rather than zero', async (t) => {
  const rig = await startRig(t, { overrides: { summary: () => Promise.reject(new StoreUnavailable()) } });
  const samples = await rig.scrape();
  assert.deepEqual(samples.of('sessions'), []);
  assert.notDeepEqual(samples.of('transitions_total'), []);
});

test('a stop pushes the last gauges, even past a push that hangs and a backend that then fails once', async (t) => {
  const faults = [{ hang: true }, { status: 503 }];
  const backend = await startOtlpReceiver(t, { fault: () => faults.shift() });
  const env = { ...backend.env, OTEL_TRACES_EXPORTER: 'none', OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
  const rig = await startRig(t, { env });
  await eventually(() => assert.equal(backend.requests.length, 1));
  await fail(rig, 'job');
  await rig.exporting.stop(GENEROUS_MS);
  assert.deepEqual(values(backend.points(ATTENTION)), [1]);
});

test('of two replicas one exports the gauges, which stay the same series after a failover', async (t) => {
  let leader = 'first';
  const leads = (name) => ({ leads: async () => leader === name });
  const env = { OTEL_RESOURCE_ATTRIBUTES: 'k8s.pod.name=first,deployment.environment.name=prod' };
  const { backend, rig } = await startPushing(t, { shared: true, overrides: leads('first'), env });
  const second = await rig.startReplica({ overrides: leads('second') });
  /** A gateway's gauges and counters have a resource each, and so a request each. */
  let before = 0;
  const pushed = (name) => pointsOf(backend.accepted('metrics').slice(before), name);
  const resourceOf = (name) => pushed(name)[0]?.resource;
  const pushAlone = async (exporting, name) => {
    before = backend.accepted('metrics').length;
    await exporting.flush(GENEROUS_MS);
    return pushed(name);
  };
  const pushBy = async (exporting) => {
    await Promise.all([rig.flush(), second.flush(GENEROUS_MS)]);
    await pushAlone(exporting);
    return { gauges: resourceOf(SESSIONS), counters: resourceOf('claude_code.health.transitions') };
  };
  await fail(rig, 'a');
  const [ofLeader, ofFollower] = [await pushBy(rig.exporting), await pushBy(second)];
  assert.deepEqual(ofLeader.gauges, {
    'service.name': 'claude-vitals',
    'service.instance.id': rig.store.instanceId,
    'deployment.environment.name': 'prod',
  });
  assert.equal(ofFollower.gauges, undefined);
  assert.deepEqual(parseSamples(await second.prometheus()).of('sessions'), []);
  const ids = [ofLeader.gauges, ofLeader.counters, ofFollower.counters].map((one) => one['service.instance.id']);
  assert.equal(new Set(ids).size, 3);

  assert.deepEqual(values(await pushAlone(rig.exporting, ATTENTION)), [1]);
  await rig.hook('a', 'UserPromptSubmit');
  leader = 'second';
  assert.deepEqual(values(await pushAlone(second, ATTENTION)), [0], "the old leader's series is cleared");
  assert.deepEqual(resourceOf(SESSIONS), ofLeader.gauges);
  assert.deepEqual(await pushAlone(rig.exporting, SESSIONS), []);
});
