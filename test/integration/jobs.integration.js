// The real Claude Code under `run`, a gateway, and a pager: no Prometheus.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startReplicas } from '../support/gateway.js';
import { bash, prompt } from '../support/model-stub.js';
import { startTarget } from '../support/notify-target.js';
import { startPostgres } from '../support/postgres.js';
import { JOB_PLANS, MAKES_REPORT, prepareJob, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const plans = { ...JOB_PLANS, delegates: [bash(`claude -p '${prompt('talks')}' </dev/null`)] };
const notifying = ({ url }) => ({ VITALS_NOTIFY: JSON.stringify([{ format: 'webhook', url }]) });
const heard = ({ taken }) => taken.map(({ event, incident }) => `${event} ${incident.reason}`);

async function run(t, { url }, plan, flags, env) {
  const command = ['claude', '-p', prompt(plan)];
  const options = { flags: ['--labels', 'workload=nightly', ...flags], command, env: { VITALS_URL: url, ...env } };
  return startRun(await prepareJob(t, { plans }), options).done;
}

test('a failed check pages with its name, pod and CI run, and the link outlives the session', async (t) => {
  const pager = await startTarget(t);
  const sidecar = await startSidecar(t, { env: { ...notifying(pager), VITALS_EXPIRE_AFTER: '5s' } });
  const where = { OTEL_RESOURCE_ATTRIBUTES: 'k8s.pod.name=nightly-1', CI_PIPELINE_URL: 'https://ci.example/7' };
  const failed = await run(t, sidecar, 'delegates', [...MAKES_REPORT, '--context', 'shard=2'], where);
  assert.equal(verdictOf(failed), '10 outcome_missing check_failed');
  await eventually(() => assert.deepEqual(heard(pager), ['opened check_failed']));
  const { check, context, url, job } = pager.taken[0].incident;
  const expected = { 'k8s.pod.name': 'nightly-1', 'cicd.pipeline.run.url.full': 'https://ci.example/7', shard: '2' };
  assert.deepEqual([check, context], ['report', expected]);

  const listed = async () => (await sidecar.get('/v1/sessions')).body.sessions;
  await eventually(async () => assert.deepEqual(await listed(), []), { timeoutMs: 30_000 });
  const { body: kept } = await sidecar.get(`/v1/sessions/${url.split('#session=')[1]}`);
  assert.deepEqual([kept.reason, kept.context], ['check_failed', expected]);
  assert.ok(
    kept.evidence.some(({ kind }) => kind.startsWith('tool')),
    "the agent's own session, and not its helper's",
  );
  const { runs } = (await sidecar.get('/v1/history')).body;
  assert.ok(runs.some((each) => each.job === job));

  assert.equal(verdictOf(await run(t, sidecar, 'works', MAKES_REPORT)), '0 complete verified');
  await eventually(() => assert.deepEqual(heard(pager), ['opened check_failed', 'resolved check_failed']));
});

test("each way in which run fails a job is its workload's incident, with run's exit code", async (t) => {
  for (const [plan, flags, reason] of [
    ['loops', ['--fail-on', 'looping'], 'looping'],
    ['hangs', ['--deadline', '5s'], 'deadline'],
    ['refused', [], 'authentication_failed'],
  ]) {
    const sidecar = await startSidecar(t);
    const { code } = await run(t, sidecar, plan, flags);
    const [{ status, incident, last_job }] = (await sidecar.get('/v1/workloads')).body.workloads;
    assert.deepEqual([status, incident.reason, last_job.exit_code], ['failing', reason, code]);
    assert.ok(code > 0);
  }
});

test('a bad context is refused by its key, before anything runs', async () => {
  const flags = ['--embedded', '--context', 'cicd.pipeline.run.url.full=javascript:alert(1)'];
  const { code, stderr } = await runCli(['run', ...flags, '--', 'claude', '-p', 'x']);
  assert.match(`${code} ${stderr}`, /^2 .*cicd.pipeline.run.url.full must be an http or https URL/);
});

test('when the replica that sends is killed, another sends what is left, once', async (t) => {
  const postgres = await startPostgres();
  t.after(postgres.close);
  const pager = await startTarget(t, () => ({ status: 503 }));
  const [first, second] = await startReplicas(t, await postgres.createDatabase(), notifying(pager));
  assert.equal((await run(t, first, 'talks', MAKES_REPORT)).code, 10);
  await eventually(() => assert.ok(pager.requests.length > 0));
  await first.stop('SIGKILL');
  pager.answer = () => {};
  assert.equal((await run(t, second, 'works', MAKES_REPORT)).code, 0);
  await eventually(() => assert.deepEqual(heard(pager), ['opened check_failed', 'resolved check_failed']), {
    timeoutMs: 60_000,
  });
});
