// Each situation is made with the real Claude Code, and in each of them every hook succeeds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectClaude } from '../support/connected-claude.js';
import { eventually } from '../support/eventually.js';
import { createLaptop, startProxy } from '../support/laptop.js';
import { bash } from '../support/model-stub.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

const UNTIL_THE_END = 'while [ -d "$HOME" ]; do sleep 0.2; done';
const isHook = ({ path }) => path === '/v1/hooks';
const theirHook = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });

test('delivered after init, false_complete when a check fails, healthy when it passes', async (t) => {
  const rig = await connectClaude(t);
  await rig.run();
  rig.assertEveryHookSucceeded();
  await rig.reaches({
    delivery: 'delivered',
    state: 'outcome_unknown',
    claude_code_version: '2.1.358',
    unregistered_hooks: [],
  });
  assert.equal((await rig.session()).usage.tokens.input, 2000);
  assert.equal(await rig.deliveryAfter(3600), 'delivered');

  await rig.verify('test -f promised');
  await rig.reaches({ delivery: 'false_complete' });
  await rig.verify('test -f made');
  await rig.reaches({ delivery: 'healthy' });
});

test('delivery_failed_hidden when every hook is answered and none arrives', async (t) => {
  const rig = await connectClaude(t, { init: ['--transport', 'command', '--no-plugin'], loses: isHook });
  await rig.run();
  rig.assertEveryHookSucceeded();
  assert.equal(await rig.deliveryAfter(61), 'delivery_failed_hidden');
});

test('persistence_unverified when two replicas behind one address have a store each', async (t) => {
  const replicas = await Promise.all([startSidecar(t), startSidecar(t)]);
  const balancer = await startProxy(t, () => replicas[balancer.requests.length % 2].url);
  const laptop = createLaptop({ url: balancer.url });
  await laptop.init();
  const report = await laptop.doctor();
  assert.deepEqual([report.delivery, report.codes], ['persistence_unverified', ['receipt_unread']]);
});

test('dashboard_stale when the backend refuses what was stored', async (t) => {
  const backend = await startOtlpReceiver(t, { fault: { status: 400 } });
  const rig = await connectClaude(t, { env: backend.env });
  await rig.run();
  rig.assertEveryHookSucceeded();
  await rig.reaches({ delivery: 'dashboard_stale' });
});

test('manifest_drift when Claude Code was upgraded and init was not run again', async (t) => {
  const rig = await connectClaude(t, { init: ['--claude-version', '2.1.118'] });
  await rig.run();
  rig.assertEveryHookSucceeded();
  await rig.reaches({ delivery: 'manifest_drift', unregistered_hooks: ['Interrupt'] });
});

test('manifest_drift under --bare, unless the deployment says that it sends only telemetry', async (t) => {
  const rig = await connectClaude(t);
  await rig.run('--bare');
  assert.equal(await rig.deliveryAfter(61), 'manifest_drift');
  assert.equal(await rig.deliveryAfter(61, '--sources', 'telemetry'), 'delivered');
});

test('coverage_gap when one hook is lost', async (t) => {
  const rig = await connectClaude(t, {
    init: ['--no-plugin'],
    loses: (request) => isHook(request) && request.body.includes('"Stop"'),
  });
  await rig.run();
  rig.assertEveryHookSucceeded();
  assert.equal(await rig.deliveryAfter(61), 'coverage_gap');
});

test('coverage_gap when one batch of log events is lost', async (t) => {
  // The first tool outlasts the export interval, and the second waits for the loss, so the lost batch has neighbours.
  const steps = [bash('sleep 1.5'), bash('until [ -f go ]; do sleep 0.1; done')];
  let batches = 0;
  const loses = ({ path }) => path === '/v1/logs' && ++batches === 2;
  const rig = await connectClaude(t, { init: ['--no-plugin'], steps, loses });
  const { done } = rig.start();
  await eventually(() => assert.ok(batches >= 2));
  await rig.claude.start('touch', ['go']).done;
  await done;
  rig.assertEveryHookSucceeded();
  assert.equal(await rig.deliveryAfter(61), 'coverage_gap');
});

test('stale when a tool has been silent past the stall threshold', async (t) => {
  const rig = await connectClaude(t, { env: { VITALS_STALL_AFTER: '1s' }, steps: [bash(UNTIL_THE_END)] });
  rig.start();
  await rig.reaches({ delivery: 'stale', state: 'stalled', reason: 'tool' });
  await eventually(rig.assertEveryHookSucceeded);
});

test('waiting while an owned request is open, and coverage_gap past its deadline', async (t) => {
  // The user's own hook holds the request open, as one that asks a person by chat would.
  const settings = theirHook('PermissionRequest', UNTIL_THE_END);
  const rig = await connectClaude(t, { init: ['--owner', 'release team'], settings, allow: [] });
  rig.start();
  await rig.reaches({ delivery: 'waiting', state: 'waiting_human', owner: 'release team' });
  await eventually(rig.assertEveryHookSucceeded);
  assert.equal(await rig.deliveryAfter(31 * 60), 'coverage_gap');
});

test("someone else's failing hook raises no alarm", async (t) => {
  const rig = await connectClaude(t, { settings: theirHook('PreToolUse', 'exit 1') });
  await rig.run();
  assert.throws(rig.assertEveryHookSucceeded, /PreToolUse/);
  assert.equal(await rig.deliveryAfter(3600), 'delivered');
});

test('a deployment with hooks alone is not drifting', async (t) => {
  const rig = await connectClaude(t, { init: ['--sources', 'hooks'] });
  await rig.run();
  assert.ok(!rig.relay.requests.some(({ path }) => path === '/v1/logs'));
  assert.equal(await rig.deliveryAfter(3600, '--sources', 'hooks'), 'delivered');
});
