import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { parse } from 'yaml';
import { ALERTS, pathOf, ROUTING, RULES_FILE, read } from '../deploy/kit.js';
import { eventually } from '../support/eventually.js';
import { startTarget } from '../support/notify-target.js';
import { rulesFile, startOnCall } from '../support/on-call.js';
import { succeed } from '../support/programs.js';
import { startAlertmanager, startPrometheus } from '../support/prometheus.js';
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

test("Alertmanager's Slack and PagerDuty receivers say what failed and what to do, and a label stays text", async (t) => {
  const [slack, pagerDuty, sidecar] = await Promise.all([startTarget(t), startTarget(t), startSidecar(t)]);
  const config = parse(read(ROUTING));
  const receiver = (name) => config.receivers.find((each) => each.name === name)[`${name}_configs`][0];
  Object.assign(receiver('slack'), { api_url_file: undefined, api_url: slack.url });
  Object.assign(receiver('pagerduty'), { routing_key_file: undefined, routing_key: 'key', url: pagerDuty.url });
  config.templates = config.templates.map((name) => pathOf(`deploy/prometheus/${name}`));
  const routes = [{ receiver: 'slack', continue: true }, { receiver: 'pagerduty' }];
  config.route = { receiver: 'slack', group_by: ['alertname'], group_wait: '0s', routes };
  const alertmanager = await startAlertmanager(t, config);
  await startPrometheus(t, { targets: [sidecar.opsUrl], ruleFiles: [rulesFile(1)], alertmanager });

  const run = { session_id: 's', labels: { workload: '<!channel>' }, context: { 'k8s.pod.name': 'etl-1' } };
  const { id } = (await sidecar.post('/v1/runs', { ...run, checks: ['tests'], sources: 'hooks' })).body;
  for (const hook_event_name of ['UserPromptSubmit', 'Stop', 'SessionEnd'])
    await sidecar.post('/v1/hooks', { session_id: 's', hook_event_name });
  await sidecar.post('/v1/outcomes', { session_id: 's', check: 'tests', exit_code: 1 });
  await eventually(() => assert.ok(slack.taken.length > 0 && pagerDuty.taken.length > 0), PATIENTLY);

  const { next_action } = (await sidecar.get('/v1/workloads')).body.workloads[0].incident;
  const [{ title, title_link, text }] = slack.taken[0].attachments;
  assert.equal(title, '&lt;!channel&gt; has no outcome (check_failed: tests)');
  assert.equal(title_link, `http://127.0.0.1:4318/#session=${id}`);
  assert.ok(text.startsWith(`It ran in pod etl-1. ${next_action}`), text);
  const { payload, links } = pagerDuty.taken[0];
  assert.deepEqual(
    [payload.summary, payload.severity],
    ['<!channel> has no outcome (check_failed: tests)', 'critical'],
  );
  assert.equal(payload.custom_details.next_action, `It ran in pod etl-1. ${next_action}`);
  const runbook = await sidecar.get(new URL(links[1].href).pathname);
  assert.ok(runbook.text.includes(`id="${new URL(links[1].href).hash.slice(1)}"`));
});
