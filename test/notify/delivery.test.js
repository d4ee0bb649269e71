import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createClient } from '#dist/client/api.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startTarget } from '../support/notify-target.js';
import { startSidecar } from '../support/sidecar.js';

const FAILED = { ago_ms: 0, exit_code: 12, state: 'outcome_missing', reason: 'check_failed', check: 'tests' };
const PASSED = { ago_ms: 0, exit_code: 0, state: 'complete', reason: 'verified' };
const notifying = (...entries) => ({ VITALS_NOTIFY: JSON.stringify(entries) });
const webhook = ({ url }, more) => ({ format: 'webhook', url, ...more });
const heard = ({ taken }) => taken.map(({ event, incident }) => `${event} ${incident.workload}`);

function endJob({ url }, workload, end) {
  const job = { labels: { workload }, context: { 'k8s.pod.name': 'pod-1' }, lease: 60, age_ms: 0, end };
  return createClient({ url }).reportJob(crypto.randomUUID().replaceAll('-', ''), job);
}

test('a webhook hears once that an incident opened, was acknowledged and was resolved', async (t) => {
  const target = await startTarget(t);
  const env = { ...notifying(webhook(target, { token: 'SECRET-token' })), VITALS_PUBLIC_URL: 'https://page.example' };
  const sidecar = await startSidecar(t, { env });
  await endJob(sidecar, 'etl', FAILED);
  await eventually(() => assert.deepEqual(heard(target), ['opened etl']));
  const [{ headers, body }] = target.requests;
  const { id, check, context, url, next_action } = body.incident;
  assert.deepEqual(
    [check, context, url],
    ['tests', { 'k8s.pod.name': 'pod-1' }, 'https://page.example/history#workload=etl'],
  );
  assert.deepEqual([headers.authorization, headers['idempotency-key']], ['Bearer SECRET-token', `${id}-opened`]);
  assert.match(next_action, /check/);

  assert.equal((await runCli(['ack', '--incident', id], { env: { VITALS_URL: sidecar.url } })).code, 0);
  await endJob(sidecar, 'etl', PASSED);
  await eventually(() => assert.deepEqual(heard(target), ['opened etl', 'acknowledged etl', 'resolved etl']));
  assert.deepEqual(new Set(target.taken.map(({ incident }) => incident.id)), new Set([id]));
});

test('a target that is down or hung delays no other, and gets everything in order after the sidecar is killed', async (t) => {
  const answers = [() => new Promise(() => {}), () => ({ status: 503 }), undefined];
  const [hung, down, up] = await Promise.all(answers.map((answer) => startTarget(t, answer)));
  const env = notifying(webhook(hung), webhook(down), webhook(up));
  const first = await startSidecar(t, { env });
  for (const [workload, end] of [
    ['a', FAILED],
    ['a', FAILED],
    ['b', FAILED],
    ['a', PASSED],
  ])
    await endJob(first, workload, end);
  const all = ['opened a', 'opened b', 'resolved a'];
  await eventually(() => assert.deepEqual(heard(up), all));
  assert.equal(hung.requests.length, 1);
  await eventually(async () => {
    const metrics = await (await fetch(`${first.opsUrl}/metrics`)).text();
    assert.match(metrics, /outbox_exported_total\{queue="notify-webhook-\w+"\} 3/);
    assert.doesNotMatch(metrics + first.output(), /SECRET/);
  });
  await first.stop('SIGKILL');

  hung.answer = down.answer = () => {};
  await startSidecar(t, { env, dataDir: first.dataDir });
  await eventually(() => assert.deepEqual([hung, down, up].map(heard), [all, all, all]));
});

test('Retry-After is kept, and a refused message holds up no later one', async (t) => {
  const answers = [{ status: 429, headers: { 'retry-after': '2' } }, { status: 400 }];
  const target = await startTarget(t, () => answers.shift());
  const sidecar = await startSidecar(t, { env: notifying(webhook(target)) });
  for (const workload of ['refused', 'later']) await endJob(sidecar, workload, FAILED);
  await eventually(() => assert.deepEqual(heard(target), ['opened later']));
  assert.ok(target.requests[1].at - target.requests[0].at >= 1990);
  assert.match(sidecar.output(), /entry 1: it refuses the message/);
});

test('notify --test opens and resolves at each target, and names the one that fails', async (t) => {
  const [pagerDuty, slack] = await Promise.all([startTarget(t), startTarget(t, () => ({ status: 404 }))]);
  const env = notifying(
    { format: 'pagerduty', url: pagerDuty.url, routing_key: 'k'.repeat(32) },
    { format: 'slack', url: slack.url },
  );
  const { code, stdout } = await runCli(['notify', '--test'], { env });
  assert.deepEqual([code, pagerDuty.taken.map(({ event_action }) => event_action)], [1, ['trigger', 'resolve']]);
  assert.match(stdout, /^ok +entry 1, pagerduty .*\nFAILED +entry 2, slack .*\(404\)\n$/);
  assert.doesNotMatch(stdout, /SECRET/);
  assert.match((await runCli(['notify', '--test'])).stderr, /no target is set/);
});
