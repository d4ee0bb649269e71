// The history, workloads and acknowledgements, through a real sidecar and the real commands.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createClient } from 'claude-code-vitals';
import { hook, logs } from '../server/requests.js';
import { runCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';

async function start(t, options) {
  const sidecar = await startSidecar(t, options);
  const api = createClient(sidecar);
  async function play(session_id, exit_code, { cost, ...run }) {
    const { id } = await api.registerRun({ session_id, checks: ['tests'], ...run });
    await api.hook(hook(session_id));
    if (cost) await api.otlp('logs', logs([session_id], cost));
    await api.hook(hook(session_id, 'Stop'));
    await api.reportExit({ session_id, exit_code: 0 });
    await api.reportOutcome({ session_id, check: 'tests', exit_code });
    return id;
  }
  async function gauge(name) {
    const metrics = await (await fetch(`${sidecar.opsUrl}/metrics`)).text();
    return metrics.split('\n').filter((line) => line.startsWith(`claude_code_health_${name}{`) && !line.endsWith(' 0'));
  }
  const cli = (...args) => runCli([...args, '--url', sidecar.url]);
  return { ...sidecar, api, play, gauge, cli };
}

test('history prints runs and sums, never an unknown cost as zero, and no formula', async (t) => {
  const { play, cli } = await start(t);
  await play('a', 0, { labels: { team: 'docs' }, cost: 1.5 });
  await play('b', 1, { labels: { team: 'docs' } });
  await play('c', 0, { labels: { team: '=cmd;x' }, owner: '@all' });

  const table = (await cli('history', '--team', 'docs', '--since', '1h')).stdout.split('\n');
  assert.match(table[1], /outcome_missing +check_failed .* unknown /);
  assert.match(table[2], /complete +verified .* \$1\.50 /);
  assert.match((await cli('history', '--by', 'team')).stdout, /^docs +2 +50% +1 +0 +1 +\$1\.50 \+ 1 unknown /m);
  const [heading, newest] = (await cli('history', '--csv')).stdout.split('\n');
  const cells = Object.fromEntries(heading.split(',').map((name, n) => [name, newest.split(',')[n]]));
  assert.deepEqual([cells.team, cells.owner, cells.cost_usd], [`"'=cmd;x"`, "'@all", '']);
  assert.equal(JSON.parse((await cli('history', '--json', '--state', 'complete')).stdout).runs.length, 2);
});

test('a bad filter, time or schedule gets a 400 that names it', async (t) => {
  const { get, api } = await start(t);
  const named = {
    'sessions?region=eu': 'region',
    'history?region=eu': 'region',
    'history?team=a&team=b': 'team',
    'history?since=yesterday': 'since',
    'history?since=2026': 'since',
    'history?until=2026-02-30': 'until',
    'history?until=2026-02-03T10:00': 'until',
    'history?since=1h&until=2h': 'since',
    'history?state=done': 'state',
    'history/summary?by=colour': 'colour',
  };
  for (const [path, name] of Object.entries(named)) {
    const { status, body } = await get(`/v1/${path}`);
    assert.deepEqual([path, status, body.message.includes(name)], [path, 400, true]);
  }
  assert.equal((await get('/v1/history?since=2026-02-03T10:00+01:00')).status, 200);
  const wrong = {
    cron: ['nightly', '0 0 30 2 *', '2031-01-01T00:00:00', 5],
    timezone: ['Mars/Olympus'],
    grace: ['soon'],
    max_duration: [0],
  };
  for (const [field, values] of Object.entries(wrong)) {
    for (const value of values) {
      await assert.rejects(api.declareWorkload('w', { cron: '@daily', [field]: value }), {
        status: 400,
        message: new RegExp(`: ${field} must`),
      });
    }
  }
});

test('ack takes a session out of the attention gauge and ends its incident, also after it has expired', async (t) => {
  const { api, play, gauge, cli } = await start(t);
  const id = await play('a', 1, { labels: { workload: 'nightly' } });
  assert.deepEqual([(await gauge('attention')).length, (await gauge('workload_incident_seconds')).length], [1, 1]);
  assert.match(
    (await cli('workloads')).stdout,
    new RegExp(`^nightly +failing .*check_failed: tests. ${id.slice(0, 10)}`, 'm'),
  );
  assert.equal((await cli('ack', id.slice(0, 8))).code, 0);
  const { state, acknowledged } = await api.session(id);
  assert.deepEqual([state, acknowledged], ['outcome_missing', true]);
  assert.deepEqual(
    [await gauge('attention'), await gauge('workload_incident_seconds'), await gauge('dropped_total')],
    [[], [], []],
  );

  const gone = await play('b', 1, { labels: { workload: 'nightly' }, expire_after: '2s' });
  await eventually(async () => assert.ok((await api.sessions()).sessions.every(({ id }) => id !== gone)));
  assert.match((await gauge('workload_status'))[0], /status="failing"/);
  await api.ack(gone);
  assert.deepEqual(await gauge('workload_incident_seconds'), []);
  await assert.rejects(api.ack('f'.repeat(32)), { status: 404 });
});

test('schedules come from the settings and from the command line, and outlive a restart that has lost the settings', async (t) => {
  const config = join(tempDir(), 'vitals.yaml');
  writeFileSync(config, 'workloads:\n  often:\n    cron: "* * * * * *"\n    grace: 1s\n');
  const first = await start(t, { args: ['--config', config] });
  assert.match(
    (await first.cli('workloads', 'set', 'a/b é', '--cron', '@yearly', '--timezone', 'Asia/Tokyo')).stdout,
    /-12-31 15:00:00Z/,
  );
  await eventually(async () => assert.match((await first.gauge('workload_status'))[1], /"often".*"missed"/));
  await first.stop();

  const { api, cli, gauge } = await start(t, { dataDir: first.dataDir });
  const schedules = async () => (await api.workloads()).workloads.map(({ name, schedule }) => [name, schedule?.cron]);
  assert.deepEqual(await schedules(), [
    ['often', '* * * * * *'],
    ['a/b é', '@yearly'],
  ]);
  assert.match(String(await gauge('workload_incident_seconds')), /"often".*"missed"/);
  const unconfirmed = await cli('workloads', 'delete', 'often');
  assert.deepEqual([unconfirmed.code, /open incident, missed/.test(unconfirmed.stdout)], [2, true]);
  assert.equal((await cli('workloads', 'delete', 'often', '--yes')).code, 0);
  assert.deepEqual(await schedules(), [['a/b é', '@yearly']]);

  writeFileSync(config, 'workloads:\n  nightly: { cron: "0 25 * * *" }\n');
  assert.match((await runCli(['serve', '--config', config])).stderr, /line 2: workloads: nightly: cron must be/);
});

test('workloads delete asks first when its token cannot see whether there is an incident', async (t) => {
  const env = { VITALS_TOKEN: 'ingest', VITALS_OUTCOME_TOKEN: 'outcome', VITALS_READ_TOKEN: 'read' };
  const { url } = await startSidecar(t, { env });
  const api = createClient({ url, outcomeToken: 'outcome', readToken: 'read' });
  await api.declareWorkload('nightly', { cron: '@yearly' });
  const remove = (...flags) =>
    runCli(['workloads', 'delete', 'nightly', '--url', url, ...flags], { env: { VITALS_OUTCOME_TOKEN: 'outcome' } });

  const unconfirmed = await remove();
  assert.deepEqual([unconfirmed.code, /cannot see whether/.test(unconfirmed.stdout)], [2, true]);
  assert.equal((await api.workloads()).workloads.length, 1);
  assert.equal((await remove('--yes')).code, 0);
  assert.deepEqual((await api.workloads()).workloads, []);
});
