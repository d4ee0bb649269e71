import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { ALERTS, pathOf, ROUTING, RULES_FILE } from '../deploy/kit.js';
import { eventually } from '../support/eventually.js';
import { rulesFile, startOnCall } from '../support/on-call.js';
import { succeed } from '../support/programs.js';
import { startPrometheus } from '../support/prometheus.js';
import { startSidecar } from '../support/sidecar.js';

const PATIENTLY = { timeoutMs: 120_000, intervalMs: 250 };

test('promtool finds no fault in the rules', async () => {
  const files = [RULES_FILE, 'deploy/prometheus/expectations.yaml'].map(pathOf);
  assert.match(await succeed('promtool', ['check', 'rules', '--lint-fatal', ...files]), /SUCCESS/);
});

for (const name of readdirSync(pathOf('test/deploy/rules'))) {
  test(`the rules pass promtool's tests in ${name}`, async () => {
    assert.match(await succeed('promtool', ['test', 'rules', pathOf(`test/deploy/rules/${name}`)]), /SUCCESS/);
  });
}

test("each alert is routed as its notify label says, and an owner's alert with no owner goes to the team", async () => {
  const receiverOf = async (...labels) =>
    (await succeed('amtool', ['config', 'routes', 'test', `--config.file=${pathOf(ROUTING)}`, ...labels])).trim();
  for (const { alert, labels } of ALERTS) {
    assert.equal(await receiverOf(`alertname=${alert}`, `notify=${labels.notify}`, 'owner=dev-1'), labels.notify);
  }
  assert.equal(await receiverOf('notify=owner'), 'team');
});

test("two people's waits reach each of them alone, and a refused token reaches the team", async (t) => {
  const authorization = { authorization: 'Bearer the-right-token' };
  const [sidecar, onCall] = await Promise.all([
    startSidecar(t, { env: { VITALS_TOKEN: 'the-right-token' } }),
    startOnCall(t, ['dev-1', 'dev-2']),
  ]);
  await startPrometheus(t, { targets: [sidecar.opsUrl], ruleFiles: [rulesFile(1)], alertmanager: onCall.url });

  const tool = { tool_name: 'Bash', tool_input: { command: 'make' }, tool_use_id: 'tool-1' };
  const expected = [];
  for (const owner of ['dev-1', 'dev-2']) {
    const run = { session_id: owner, sources: 'hooks', attended: true, wait_deadline: '1s', owner };
    const { body } = await sidecar.post('/v1/runs', run, authorization);
    for (const hook_event_name of ['UserPromptSubmit', 'PreToolUse', 'PermissionRequest']) {
      await sidecar.post('/v1/hooks', { session_id: owner, hook_event_name, ...tool }, authorization);
    }
    expected.push(`${owner} ClaudeSessionWaiting ${body.id}`);
  }
  await sidecar.post('/v1/hooks', {}, { authorization: 'Bearer a-revoked-token' });
  expected.push('team ClaudeTokenRefused unauthorized');

  const said = ({ receiver, labels }) => `${receiver} ${labels.alertname} ${labels.session_id ?? labels.cause}`;
  await eventually(() => assert.deepEqual(onCall.notified('firing').map(said).sort(), expected), PATIENTLY);
});
