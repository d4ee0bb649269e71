import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { CATALOGUE, prometheusName } from '#dist/model/catalogue.js';
import { REASONS } from '#dist/model/states.js';
import { tempDir } from '../support/cli.js';
import { hookOf, modelCallOf } from '../support/gateway.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';
import { exerciseEveryMetric } from './every-metric.js';
import { scrape } from './helpers.js';
import { fail, startRig } from './rig.js';

const DOCS = readFileSync(new URL('../../docs/reference/metrics.md', import.meta.url), 'utf8');
const DELTA = 1;

test('the counters that alerts use exist at 0 before their first event', async (t) => {
  const samples = await (await startRig(t)).scrape();
  const zeros = (name) => samples.of(name).filter(({ value }) => value === 0).length;
  assert.equal(zeros('transitions_total'), Object.values(REASONS).flat().length);
  assert.deepEqual(
    ['enqueued', 'exported', 'dropped'].map((name) => zeros(`outbox_${name}_total`)),
    [5, 5, 15],
  );
});

// Only a team's workload has a tenant, and only a check's incident has a check.
const OPTIONAL = ['vitals_tenant', 'check'];

test('a scrape has every metric of the catalogue under its Prometheus name, with its attributes', async (t) => {
  const rig = await startRig(t);
  await exerciseEveryMetric(rig);
  const types = [...(await rig.exporting.prometheus()).matchAll(/^# TYPE (.*)$/gm)].map(([, line]) => line);
  const specs = Object.values(CATALOGUE);
  assert.deepEqual(types.sort(), specs.map((spec) => `${prometheusName(spec)} ${spec.type}`).sort());
  const { all } = await rig.scrape();
  for (const spec of specs.filter(({ type }) => type !== 'histogram')) {
    const expected = [...spec.attributes.map((name) => name.replace('.', '_')), ...(spec.labelled ? ['workload'] : [])];
    assert.deepEqual(
      Object.keys(all.find(({ name }) => name === prometheusName(spec)).labels).sort(),
      [...new Set(expected)].filter((name) => !OPTIONAL.includes(name)).sort(),
    );
  }
});

test('a long metric has one header, and an owner with quotes stays one label', async (t) => {
  const rig = await startRig(t, { maxAttentionSeries: 200 });
  const owner = 'a "b" \\ c"} 9';
  await rig.run({ session_id: 's0', owner });
  await Promise.all(Array.from({ length: 150 }, (_, n) => fail(rig, `s${n}`)));
  assert.equal((await rig.exporting.prometheus()).match(/^# TYPE claude_code_health_attention /gm).length, 1);
  const samples = await rig.scrape();
  assert.deepEqual([samples.sum('attention'), samples.sum('attention', { owner })], [150, 1]);
});

test('a flood of model and tool names is folded into "other", and loses no count', async (t) => {
  const rig = await startRig(t);
  for (let n = 0; n < 500; n++) {
    rig.record({ metric: 'cost', value: 2, attributes: { model: `model-${n}` } });
    rig.record({ metric: 'toolCalls', value: 1, attributes: { tool: `tool-${n}`, result: 'ok' } });
  }
  rig.record({ metric: 'cost', value: 5, attributes: { model: 'model-0' } });
  const { of, sum } = await rig.scrape();
  assert.deepEqual(
    [of('cost_total').length, sum('cost_total'), sum('cost_total', { model: 'model-0' })],
    [21, 1005, 7],
  );
  assert.deepEqual([of('tool_calls_total').length, sum('tool_calls_total', { tool: 'other' })], [101, 400]);
  assert.equal(sum('dropped_total', { what: 'model_name' }), 480);
});

test('cost is counted under the kept labels, and past the cap of series under "other"', async (t) => {
  const rig = await startRig(t);
  for (let n = 0; n < 2500; n++) {
    const labels = { workload: `job-${n}`, team: 'docs', no_longer_kept: 'x' };
    rig.record({ metric: 'cost', value: 2, attributes: { ...labels, model: 'm' } });
    rig.record({ metric: 'runDuration', value: 1, attributes: labels });
  }
  const { of, sum } = await rig.scrape();
  assert.deepEqual(of('cost_total')[0].labels, { workload: 'job-0', team: 'docs', model: 'm' });
  assert.deepEqual(of('cost_total').at(-1).labels, { workload: 'other', team: 'other', model: 'm' });
  assert.deepEqual([of('cost_total').length, sum('cost_total')], [1501, 5000]);
  assert.deepEqual([of('run_duration_seconds_count').length, sum('run_duration_seconds_count')], [251, 2500]);
  assert.equal(sum('dropped_total', { what: 'labelled_series' }), 1000 + 2250);
});

test("each later start on a database keeps the totals in series of its own, and the pipeline's counters in the old ones", async (t) => {
  const dataDir = tempDir();
  const boots = [];
  for (const session_id of ['a', 'b', 'c']) {
    const sidecar = await startSidecar(t, { dataDir });
    await sidecar.post('/v1/logs', modelCallOf(session_id, 1));
    const { of } = await scrape(sidecar);
    assert.deepEqual(of('ingest_accepted_total')[0].labels, { source: 'logs' });
    boots.push(of('cost_total')[0].labels.boot);
    await sidecar.stop();
  }
  assert.equal(boots[0], undefined);
  assert.ok(Date.parse(boots[1]) < Date.parse(boots[2]), String(boots));
});

test('a finished run is counted once with its labels, and one with no known cost is not counted as free', async (t) => {
  const sidecar = await startSidecar(t);
  for (const session_id of ['paid', 'unknown']) {
    await sidecar.post('/v1/runs', { session_id, labels: { team: 'docs' } });
    await sidecar.post('/v1/hooks', hookOf(session_id, 'UserPromptSubmit'));
    if (session_id === 'paid') await sidecar.post('/v1/logs', modelCallOf(session_id, 1, '2.1.300'));
    await sidecar.post('/v1/hooks', hookOf(session_id, 'Stop'));
    for (const _ of ['sent', 'sent again']) await sidecar.post('/v1/runs/exit', { session_id, exit_code: 0 });
  }
  const { of, sum } = await scrape(sidecar);
  const names = ['runs_total', 'run_duration_seconds_count', 'run_cost_count', 'run_cost_sum', 'cost_total'];
  assert.deepEqual(
    names.map((name) => sum(name, { team: 'docs' })),
    [2, 2, 1, 1, 1],
  );
  const byVersion = (name) => Object.fromEntries(of(name).map(({ labels, value }) => [labels.version, value]));
  assert.deepEqual(byVersion('version_runs_total'), { '2.1.300': 1, unknown: 1 });
  assert.deepEqual(byVersion('version_cost_total'), { '2.1.300': 1 });
});

test('deltas add up to the total, also across a failed push', async (t) => {
  const backend = await startOtlpReceiver(t);
  const rig = await startRig(t, {
    env: { ...backend.env, OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: 'delta' },
  });
  for (const [value, status] of [
    [1, 200],
    [2, 503],
    [4, 200],
    [8, 200],
  ]) {
    backend.fault = { status };
    rig.record({ metric: 'cost', value, attributes: { model: 'm' } });
    rig.record({ metric: 'toolDuration', value });
    await rig.flush();
  }
  const total = (points, field) => points.reduce((sum, point) => sum + point[field], 0);
  const [costs, durations] = [CATALOGUE.cost, CATALOGUE.toolDuration].map(({ name }) => backend.points(name));
  assert.deepEqual([total(costs, 'value'), total(durations, 'sum'), total(durations, 'value')], [15, 15, 4]);
  assert.ok(costs.every(({ temporality }) => temporality === DELTA));
  assert.equal(costs[1].startTimeUnixNano, costs[0].timeUnixNano);
});

test('the metrics page and the catalogue list the same metrics, types and attributes', () => {
  const rows = [...DOCS.matchAll(/^\| `(claude_code\.\S+)` \| `(\S+)` \| (\w+) \| (.*?) ?\|/gm)].map((row) =>
    row.slice(1),
  );
  const attributesOf = (spec) => [
    ...spec.attributes.map((name) => `\`${name}\``),
    ...(spec.labelled ? ['labels'] : []),
  ];
  assert.deepEqual(
    rows,
    Object.values(CATALOGUE).map((spec) => [spec.name, prometheusName(spec), spec.type, attributesOf(spec).join(', ')]),
  );
});

for (const detail of ['full', 'minimal']) {
  test(`the metrics page states the metrics and the number of series of ${detail} detail`, async (t) => {
    const rig = await startRig(t, { detail });
    const atStart = (await rig.scrape()).all.length;
    await exerciseEveryMetric(rig);
    const text = await rig.exporting.prometheus();
    const row = `| \`${detail}\` | ${atStart} | ${(await rig.scrape()).all.length} |`;
    assert.ok(DOCS.includes(row), row);
    const rows = DOCS.split('\n').filter((line) => line.startsWith('| `claude_code.'));
    for (const row of rows) {
      const exported = text.includes(`# TYPE ${row.split('`')[3]} `);
      assert.equal(exported, detail === 'full' || row.includes('| yes |'), row);
    }
  });
}
