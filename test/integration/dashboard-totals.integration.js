import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { queryOf } from '../deploy/kit.js';
import { eventually } from '../support/eventually.js';
import { hookOf, modelCallOf, sumOver } from '../support/gateway.js';
import { startMonitoredFleet } from '../support/monitored-fleet.js';
import { succeed } from '../support/programs.js';
import { startPrometheus, yamlFile } from '../support/prometheus.js';
import { startVictoriaMetrics } from '../support/victoria-metrics.js';

const PATIENTLY = { timeoutMs: 90_000, intervalMs: 500 };
const WAITED = 'wait_duration_seconds_sum';
const FAILED = 'transitions_total{state="failed", reason="rate_limit"}';

// One sample a minute, and a range of the last five. A sidecar of version 0.1 restarts within one series.
for (const [title, series, values, minute, value] of [
  ['Cost in this range', 'cost_total', '0 4 8 0 2 2', 5, 10],
  ['Cost in this range', 'cost_total', '500 _x1500 501', 1501, 1],
  ['Cost in this range', 'cost_total', '_x8 7', 10, 7],
  ['Cost in this range', 'cost_total', '0+1x10', 10, 5],
  ['Time spent waiting', WAITED, '0 2 4 0 1 1', 5, 5],
  ['Verdicts in this range', FAILED, '0 2 4 0 1 1', 5, 5],
  ['Failures by reason', FAILED, '0 2 4 0 1 1', 5, 5],
]) {
  test(`"${title}" makes ${value} of ${values}`, async () => {
    const expr = `sum(${queryOf(title, { __range: '5m' })})`;
    const one = {
      interval: '1m',
      input_series: [{ series: `claude_code_health_${series}`, values }],
      promql_expr_test: [{ expr, eval_time: `${minute}m`, exp_samples: [{ value }] }],
    };
    await succeed('promtool', ['test', 'rules', yamlFile({ tests: [one] })]);
  });
}

/** A run that costs `dollars`, in as many requests. */
async function play(sidecar, labels, dollars, ending = 'Stop') {
  const id = randomUUID();
  await sidecar.post('/v1/runs', { session_id: id, labels });
  await sidecar.post('/v1/hooks', hookOf(id, 'UserPromptSubmit'));
  for (let n = 1; n <= dollars; n++) await sidecar.post('/v1/logs', modelCallOf(id, n, '2.1.300'));
  await sidecar.post('/v1/hooks', hookOf(id, ending, { error: 'overloaded' }));
  await sidecar.post('/v1/runs/exit', { session_id: id, exit_code: ending === 'Stop' ? 0 : 1 });
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const costOf = (runs) => sum(runs.map(({ usage }) => usage.cost_usd));
const rateOf = (runs) => runs.filter(({ state }) => state !== 'failed').length / runs.length;
const secondsOf = (runs) => sum(runs.map((run) => Date.parse(run.ended_at) - Date.parse(run.started_at))) / 1000;
/** Each panel's label, the same in a row of the history, and what the panel should make of those rows. */
const TOTALS = {
  'Cost in this range': [undefined, () => undefined, costOf],
  'Cost by team': ['team', ({ labels }) => labels.team, costOf],
  'Cost by workload': ['workload', ({ labels }) => labels.workload, costOf],
  'Cost by version': ['version', (run) => run.claude_code_version, costOf],
  'Finished runs': ['state', ({ state }) => state, (runs) => runs.length],
  'Success rate': [undefined, () => undefined, rateOf],
  'Success rate by workload': ['workload', ({ labels }) => labels.workload, rateOf],
  'Success rate by version': ['version', (run) => run.claude_code_version, rateOf],
  'Error budget left': ['workload', ({ labels }) => labels.workload, (runs) => 1 - (1 - rateOf(runs)) / 0.05],
  'Mean run duration': ['workload', ({ labels }) => labels.workload, (runs) => secondsOf(runs) / runs.length],
};

test('the totals agree with the history through restarts, one-shot pods and a failover', async (t) => {
  const [prometheus, victoria] = await Promise.all([startPrometheus(t), startVictoriaMetrics(t)]);
  const { gateway, startPod } = await startMonitoredFleet(t, { prometheus, victoria });
  const history = new Map();

  async function assertAgreement(runs, chosen, titles = Object.keys(TOTALS)) {
    for (const [name, backend] of Object.entries({ prometheus, victoria })) {
      for (const title of titles) {
        const [label, keyOf, total] = TOTALS[title];
        // Left to itself, VictoriaMetrics rounds the time down to a second, and the range would begin too early.
        const now = Date.now();
        const shown = await backend.query(queryOf(title, chosen(now)), now);
        const said = `${name}, ${title}: ${JSON.stringify(shown)}`;
        assert.deepEqual(shown.map(({ labels }) => labels[label]).sort(), [...new Set(runs.map(keyOf))].sort(), said);
        for (const { labels, value } of shown) {
          const expected = total(runs.filter((run) => keyOf(run) === labels[label]));
          assert.ok(Math.abs(value - expected) <= Math.abs(expected) / 100 + 1e-9, `${said}, not ${expected}`);
        }
      }
    }
  }
  /** What no scrape or push has seen dies with its process, so each one is seen before it goes. */
  async function seen(sidecar, count) {
    await eventually(async () => {
      for (const run of (await sidecar.get('/v1/history')).body.runs) history.set(run.id, run);
      assert.equal(history.size, count);
      await assertAgreement([...history.values()], () => ({ __range: '1h' }));
    }, PATIENTLY);
  }

  const nightly = { team: 'docs', workload: 'nightly' };
  const review = { team: 'web', workload: 'review' };
  const first = await startPod('worker');
  await play(first, nightly, 2);
  for (const replica of gateway.replicas()) await play(replica, review, 3);
  await eventually(async () => assert.equal(await sumOver([first], /_runs_total.*workload/), 1));
  for (const run of (await first.get('/v1/history')).body.runs) history.set(run.id, run);
  await seen(gateway.any(), 3);
  const [earlier, rangeStart] = [new Set(history.keys()), Date.now()];

  // It comes back with the same count of runs and a higher cost, so no counter is seen to fall.
  await first.stop();
  const second = await startPod('worker', { dataDir: first.dataDir });
  await play(second, nightly, 5);
  await seen(second, 4);

  for (const [n, ending] of ['StopFailure', 'Stop'].entries()) {
    const pod = await startPod(`job-${n}`, { env: { OTEL_METRIC_EXPORT_INTERVAL: '1000' } });
    await play(pod, { team: 'docs', workload: 'one-shot' }, 7, ending);
    await seen(pod, 5 + n);
    await pod.stop();
  }

  const leads = await Promise.all(gateway.replicas().map((replica) => sumOver([replica], /_sessions\{/)));
  await gateway.removeReplica(gateway.replicas()[leads.findIndex(Boolean)], 'SIGKILL');
  await play(gateway.any(), review, 11, 'StopFailure');
  await play(gateway.any(), review, 1);
  await seen(gateway.any(), 8);

  await t.test('in a range that begins between two runs', () =>
    assertAgreement(
      [...history.values()].filter(({ id }) => !earlier.has(id)),
      (now) => ({ __range: `${now - rangeStart}ms` }),
    ),
  );
  await t.test("for one team's runs", () =>
    assertAgreement(
      [...history.values()].filter(({ labels }) => labels.team === 'docs'),
      () => ({ __range: '1h', team: 'docs' }),
      Object.keys(TOTALS).filter((title) => !title.endsWith('version')),
    ),
  );
});
