// The real Claude Code under `run`, a gateway, and a pager: no Prometheus.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { createClient } from '#dist/client/api.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startReplica } from '../support/gateway.js';
import { bash, prompt } from '../support/model-stub.js';
import { startTarget } from '../support/notify-target.js';
import { sql, startPostgres } from '../support/postgres.js';
import { JOB_PLANS, MAKES_REPORT, prepareJob, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const PATIENTLY = { timeoutMs: 60_000 };
const LEADERS = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = 3";
const postgres = await startPostgres();
after(postgres.close);

const plans = { ...JOB_PLANS, delegates: [bash(`claude -p '${prompt('talks')}' </dev/null`)] };
const notifying = ({ url }) => ({ VITALS_NOTIFY: JSON.stringify([{ format: 'webhook', url }]) });
const heard = ({ taken }) => taken.map(({ event, incident }) => `${event} ${incident.workload}`);

async function run(t, { url }, plan, flags, env, workload = 'nightly') {
  const command = ['claude', '-p', prompt(plan)];
  const options = { flags: ['--labels', `workload=${workload}`, ...flags], command, env: { VITALS_URL: url, ...env } };
  return startRun(await prepareJob(t, { plans }), options).done;
}

test("a drill: each incident is told once across the leader's death, and its message leads to the run", async (t) => {
  const [database, pager] = [await postgres.createDatabase(), await startTarget(t)];
  const env = { ...notifying(pager), VITALS_EXPIRE_AFTER: '10s' };
  const leader = await startReplica(t, database, env);
  await eventually(async () => {
    await fetch(`${leader.opsUrl}/metrics`);
    assert.equal((await sql(database, LEADERS)).length, 1);
  });
  const gateway = await startReplica(t, database, env);
  const where = (pod) => ({ OTEL_RESOURCE_ATTRIBUTES: `k8s.pod.name=${pod}`, CI_PIPELINE_URL: 'https://ci.example/7' });
  const job = async (replica, workload, plan) =>
    verdictOf(await run(t, replica, plan, [...MAKES_REPORT, '--context', 'shard=2'], where(`${workload}-1`), workload));

  assert.equal(await job(leader, 'good', 'works'), '0 complete verified');
  assert.equal(await job(leader, 'told', 'delegates'), '10 outcome_missing check_failed');
  await eventually(() => assert.deepEqual(heard(pager), ['opened told']));
  pager.answer = () => ({ status: 503 });
  assert.equal(await job(leader, 'queued', 'delegates'), '10 outcome_missing check_failed');
  await eventually(() => assert.ok(pager.requests.length > 1));
  const client = createClient(gateway);
  await client.declareWorkload('missed', { cron: '*/5 * * * * *', grace: '1s' });
  await leader.stop('SIGKILL');
  pager.answer = () => {};
  const opened = ['opened told', 'opened queued', 'opened missed'];
  await eventually(() => assert.deepEqual(heard(pager), opened), PATIENTLY);

  await eventually(async () => assert.deepEqual((await client.sessions()).sessions, []), PATIENTLY);
  for (const { workload, check, context, url, job: id } of pager.taken.slice(0, 2).map(({ incident }) => incident)) {
    const expected = {
      'k8s.pod.name': `${workload}-1`,
      'cicd.pipeline.run.url.full': 'https://ci.example/7',
      shard: '2',
    };
    assert.deepEqual([check, context], ['report', expected]);
    const kept = await client.session(url.split('#session=')[1]);
    assert.deepEqual([kept.reason, kept.context], ['check_failed', expected]);
    assert.ok(
      kept.evidence.some(({ kind }) => kind.startsWith('tool')),
      "the agent's own session, and not its helper's",
    );
    assert.ok((await client.history({ workload })).runs.some((each) => each.job === id));
  }

  for (const workload of ['told', 'queued']) assert.equal(await job(gateway, workload, 'works'), '0 complete verified');
  await client.deleteWorkload('missed');
  const resolved = opened.map((line) => line.replace('opened', 'resolved'));
  await eventually(() => assert.deepEqual(heard(pager), [...opened, ...resolved]), PATIENTLY);
  assert.equal(new Set(pager.taken.map(({ incident }) => incident.id)).size, 3);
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

test('a program with 900 sessions passes through a default gateway, with a label that only the gateway knows', async (t) => {
  const tokens = { VITALS_TOKEN: 'ingest', VITALS_OUTCOME_TOKEN: 'outcome' };
  const settings = { VITALS_GATEWAY: 'true', VITALS_READ_TOKEN: 'read', VITALS_LABEL_NAMES: 'workload,site' };
  const gateway = await startSidecar(t, { env: { ...tokens, ...settings } });
  const result = await startRun(await prepareJob(t), {
    flags: ['--program', '--labels', 'workload=many,site=north', '--check', 'a=true'],
    command: ['node', fileURLToPath(new URL('../support/many-sessions.js', import.meta.url)), '900'],
    env: { ...tokens, VITALS_URL: gateway.url },
  }).done;
  assert.deepEqual([verdictOf(result), result.report.run.reported], ['0 complete verified', true]);
  const [{ status, last_run }] = (await gateway.get('/v1/workloads', { authorization: 'Bearer read' })).body.workloads;
  assert.deepEqual([status, last_run.labels.site], ['ok', 'north']);
});
