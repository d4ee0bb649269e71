import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { parse } from 'yaml';
import { loadSettings } from '#dist/config/settings.js';
import { CATALOGUE, prometheusName } from '#dist/model/catalogue.js';
import { BROKEN_DELIVERIES, CHOSEN_STOPS, REASONS, SIGNALS, STATES } from '#dist/model/states.js';
import { WORKLOAD_STATUSES } from '#dist/model/workloads.js';
import { ALERTS, PANELS, pathOf, RULES, read } from './kit.js';

const { label_names: LABELS } = await loadSettings({});
const attributesOf = ({ attributes, labelled }) => [...attributes, ...(labelled ? LABELS : [])];
const TARGET_LABELS = ['job', 'instance', 'pod', 'namespace', 'cluster', 'service_instance_id'];
const VALUES = {
  state: [...STATES, 'missed'],
  reason: [...Object.values(REASONS).flat(), 'max_duration'],
  status: WORKLOAD_STATUSES,
  flag: [...SIGNALS, ...BROKEN_DELIVERIES],
  attended: ['true', 'false'],
};

/** The labels of each series that a sidecar exports. */
const EXPORTED = new Map(
  Object.values(CATALOGUE).flatMap((spec) => {
    const labels = [...attributesOf(spec).map((name) => name.replaceAll('.', '_')), ...TARGET_LABELS];
    const suffixes = spec.type === 'histogram' ? ['_bucket', '_sum', '_count'] : [''];
    return suffixes.map((suffix) => [prometheusName(spec) + suffix, suffix === '_bucket' ? [...labels, 'le'] : labels]);
  }),
);
const EXPECTATIONS = parse(read('deploy/prometheus/expectations.yaml')).groups[0].rules;
const RECORDED = [...RULES, ...EXPECTATIONS].flatMap(({ record }) => record ?? []);
const ANY_LABEL = [...EXPORTED.values()].flat();

/** Every metric, label and listed value in `query` that no sidecar exports and no rule records. */
function unknownIn(query) {
  const unknown = [];
  const available = [];
  for (const [, metric, matchers = ''] of query.matchAll(/(claude_code[\w:]*)(?:\{([^}]*)\})?/g)) {
    const labels = RECORDED.includes(metric) ? ANY_LABEL : EXPORTED.get(metric);
    if (!labels) return [metric];
    available.push(...labels);
    for (const [, label, values] of matchers.matchAll(/(\w+)[=!~]+"([^"]*)"/g)) {
      if (!labels.includes(label)) unknown.push(label);
      if (VALUES[label]) unknown.push(...values.split('|').filter((value) => !VALUES[label].includes(value)));
    }
  }
  for (const [, ...found] of query.matchAll(/\b(?:by|on|ignoring) \(([^)]*)\)|\$labels\.(\w+)|\{\{(\w+)\}\}/g)) {
    const labels = found.find(Boolean).trim().split(/,\s+/);
    unknown.push(...labels.filter((label) => !available.includes(label)));
  }
  return unknown;
}

test('the check on queries notices a wrong metric, label or value', () => {
  assert.deepEqual(unknownIn('claude_code_health_cost'), ['claude_code_health_cost']);
  assert.deepEqual(unknownIn('sum by (owner) (claude_code_health_sessions{state=~"idle|stuck", workload="a"})'), [
    'stuck',
    'workload',
    'owner',
  ]);
});

test('every rule uses only metrics, labels and values from the catalogue', () => {
  for (const { alert, record, expr, annotations } of RULES) {
    assert.deepEqual(unknownIn(`${expr} ${annotations?.summary ?? ''}`), [], alert ?? record);
  }
});

test('every panel uses only what sidecars export, and has a unit, a description and the chosen data source', () => {
  for (const { title, description, datasource, fieldConfig, targets } of PANELS) {
    for (const { expr, legendFormat = '' } of targets.filter(({ expr }) => !/ALERTS|^vector/.test(expr))) {
      assert.match(expr, /claude_code_health_/, title);
      assert.doesNotMatch(expr, /claude_code_health:/, title);
      assert.deepEqual(unknownIn(`${expr} ${legendFormat}`), [], title);
    }
    assert.ok(description && fieldConfig.defaults.unit, title);
    assert.match(datasource.uid, /^\$\{datasource\}$/, title);
  }
});

test('each graph sets its least interval on its queries, where Grafana reads it for the rate interval', () => {
  for (const { title, targets } of PANELS.filter(({ type }) => type === 'timeseries')) {
    for (const { interval } of targets) assert.equal(interval, '1m', title);
  }
});

test('every total for the range is of a counter that tells one start from the next, and has the one tested form', () => {
  const totalled = Object.values(CATALOGUE).flatMap((spec) => (spec.totalled ? prometheusName(spec) : []));
  for (const { title, targets } of PANELS.filter(({ type }) => type !== 'table')) {
    let { expr } = targets[0];
    for (const [, series, name] of expr.matchAll(/increase\(((\w+)\{.*?\})/g)) {
      assert.ok(totalled.includes(name.replace(/_(bucket|sum|count)$/, '')), name);
      const [range, before] = [`(${series}[$__range])`, `(${series}[30d] offset $__range)`];
      const whole = `increase${range} and resets${range} > 0 or last_over_time${range} - last_over_time${before} >= 0`;
      expr = expr.replace(`${whole} or last_over_time${range}`, '');
    }
    assert.doesNotMatch(expr, /\$__range/, title);
  }
});

test('the rules know every chosen stop', () => {
  const lists = RULES.flatMap(({ expr }) => expr.match(/cancelled[\w|]*/g) ?? []);
  assert.deepEqual(new Set(lists.map((list) => list.replace('|max_duration', ''))), new Set([CHOSEN_STOPS.join('|')]));
});

test('every broken delivery has an alert', () => {
  const { expr } = ALERTS.find(({ alert }) => alert === 'ClaudeDeliveryBroken');
  for (const delivery of BROKEN_DELIVERIES) assert.ok(expr.includes(delivery), delivery);
});

test('every alert has a severity, a runbook section, a row in the docs and a promtool test in which it fires', () => {
  const fired = readdirSync(pathOf('test/deploy/rules'))
    .flatMap((name) => parse(read(`test/deploy/rules/${name}`)).tests)
    .flatMap((one) => one.alert_rule_test ?? [])
    .flatMap(({ alertname, exp_alerts }) => (exp_alerts ? alertname : []));
  for (const { alert, labels, annotations } of ALERTS) {
    assert.equal(labels.severity === 'critical', /^ClaudeWorkload(?!Stopped)/.test(alert), alert);
    assert.equal(annotations.runbook_url, `http://127.0.0.1:4318/runbook#${alert.toLowerCase()}`);
    assert.match(
      read('docs/guides/alerts.md'),
      new RegExp(`^\\| \`${alert}\` \\| ${labels.severity} \\| ${labels.notify} `, 'm'),
    );
    assert.ok(fired.includes(alert), alert);
  }
  const names = ALERTS.map(({ alert }) => alert);
  assert.deepEqual(read('docs/guides/runbook.md').match(/(?<=^## )Claude\w+$/gm), names);
});

test('every alert has a Honeycomb trigger that keeps to the catalogue and to the limits of a trigger', () => {
  const datasets = JSON.parse(read('deploy/honeycomb/triggers.json'));
  const triggers = Object.values(datasets).flat();
  assert.deepEqual(triggers.map(({ name }) => name).sort(), ALERTS.map(({ alert }) => alert).sort());
  for (const { name, frequency, query } of triggers) {
    assert.ok(frequency % 60 === 0 && query.time_range <= Math.min(4 * frequency, 86_400), name);
    for (const { column, value = [] } of query.filters.filter((filter) => VALUES[filter.column])) {
      for (const one of [value].flat()) assert.ok(VALUES[column].includes(one), `${name}: ${one}`);
    }
  }
  for (const { name, query } of datasets.metrics) {
    const spec = Object.values(CATALOGUE).find((one) => one.name === query.calculations[0].column);
    const columns = [...attributesOf(spec), 'service.name', 'service.instance.id'];
    const used = [...query.breakdowns, ...query.filters.map(({ column }) => column)];
    for (const column of used) assert.ok(columns.includes(column), `${name}: ${column}`);
  }
});
