import assert from 'node:assert/strict';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { parse } from 'yaml';
import { loadSettings } from '#dist/config/settings.js';
import { resolveBackend } from '#dist/export/backend.js';
import {
  ALERTS,
  CHART,
  containerOf,
  EXAMPLES,
  envOf,
  objectsIn,
  pathOf,
  podOf,
  RULES_FILE,
  read,
  SECRET,
} from '../deploy/kit.js';
import { tempDir } from '../support/cli.js';
import { startCluster } from '../support/kubernetes.js';
import { attempt, succeed } from '../support/programs.js';
import { yamlFile } from '../support/prometheus.js';

const chart = pathOf(CHART);
const EVERYTHING = ['--values', pathOf('test/deploy/everything.values.yaml')];
const ALERT = 'prometheusRule.enabled=true,prometheusRule.alerts';
const parentChart = tempDir();
cpSync(pathOf('test/deploy/parent-chart'), parentChart, { recursive: true });
cpSync(chart, join(parentChart, 'charts/claude-vitals'), { recursive: true });

// These commands need no cluster, and are given a kubeconfig that names none.
const offline = { env: { KUBECONFIG: yamlFile({ apiVersion: 'v1', kind: 'Config' }) } };
const render = async (...args) => objectsIn(await succeed('helm', ['template', 'claude-vitals', ...args], offline));
const only = (objects, kind) => objects.find((object) => object.kind === kind);

/** Writes the projected volume as the kubelet would, but into another folder. Returns the settings file's place there. */
function mountedFile(path, workload, objects) {
  const { mountPath } = containerOf(workload, 'claude-vitals').volumeMounts.find(({ name }) => name === 'config');
  const dir = tempDir();
  const dataOf = (kind, { name }) => objects.find((one) => one.kind === kind && one.metadata.name === name).data;
  const { sources } = podOf(workload).spec.volumes.find(({ name }) => name === 'config').projected;
  const files = sources.flatMap(({ configMap, secret }) =>
    secret
      ? secret.items.map((item) => [item.path, atob(dataOf('Secret', secret)[item.key])])
      : Object.entries(dataOf('ConfigMap', configMap)),
  );
  for (const [name, text] of files) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text.replaceAll(mountPath, dir));
  }
  return path.replace(mountPath, dir);
}

async function configurationOf(objects, kind) {
  const env = envOf(containerOf(only(objects, kind), 'claude-vitals'), [...objects, SECRET]);
  env.VITALS_CONFIG &&= mountedFile(env.VITALS_CONFIG, only(objects, kind), objects);
  return { settings: await loadSettings(env), backend: resolveBackend(env, [], console) };
}

describe('the chart', () => {
  test('passes a strict lint by default, with everything on, and inside another chart', async () => {
    for (const args of [[chart], [chart, ...EVERYTHING], [parentChart]]) {
      assert.match(await succeed('helm', ['lint', '--strict', ...args], offline), / 0 chart\(s\) failed/);
    }
  });

  for (const [what, target, values, message] of [
    ['replicas without a database', chart, 'gateway.replicas=2', /needs PostgreSQL/],
    ['two databases', chart, 'gateway.database.url=postgres://a,gateway.database.existingSecret=b', /only one of/],
    ['a misspelt value', chart, 'gateway.replica=2', /'replica' not allowed/],
    ['a misspelt setting', chart, 'gateway.settings.stall_afer=5m', /stall_afer/],
    ['a token in plain text among the settings', chart, 'gateway.settings.token=abc', /'token'/],
    ['a Secret without a hash key', chart, 'secret.values.token=abc', /hash-key/],
    ['a gateway without tokens', chart, 'secret.values.hash-key=a,secret.values.outcome-token=b', /needs token/],
    ['a schedule that is no number', chart, 'prometheusRule.maxAgeHours.nightly=26h', /want number/],
    ['a misspelt alert', chart, `${ALERT}.ClaudeFailed.enabled=false`, /is no alert\. They are ClaudeWorkloadFailed/],
    ['a threshold with nothing to compare', chart, `${ALERT}.ClaudeWorkloadFailed.threshold=2`, /is a time/],
    ['a digest that is a tag', chart, 'image.digest=latest', /digest/],
    ['an Ingress for every host', chart, 'gateway.ingress.enabled=true', /set gateway\.ingress\.hosts/],
    ['a workload with no schedule', chart, 'gateway.workloads.nightly.grace=5m', /cron/],
    ['a named token in plain text', chart, 'gateway.tokens[0].token=abc', /'token' not allowed/],
    ['a Job with nowhere to push', parentChart, 'claude-vitals.otlp.endpoint=', /set otlp\.endpoint/],
    ['a sidecar without its ConfigMap', parentChart, 'claude-vitals.sidecar.enabled=false', /Set sidecar\.enabled/],
  ]) {
    test(`refuses ${what}`, async () => {
      const { code, stderr } = await attempt('helm', ['template', target, '--set', values], offline);
      assert.notEqual(code, 0);
      assert.match(stderr, message);
    });
  }

  test('runs one gateway on a volume, never two at once', async () => {
    const objects = await render(chart);
    assert.deepEqual(objects.map(({ kind }) => kind).sort(), ['Deployment', 'PersistentVolumeClaim', 'Service']);
    assert.equal(only(objects, 'Deployment').spec.strategy.type, 'Recreate');
    const { settings } = await configurationOf(objects, 'Deployment');
    assert.equal(settings.gateway, true);
    assert.equal(new Set([...settings.token, ...settings.outcome_token, ...settings.read_token]).size, 3);
  });

  test('runs replicas on a database with a disruption budget, and keeps secrets in Secrets', async () => {
    const objects = await render(chart, ...EVERYTHING);
    const { settings, backend } = await configurationOf(objects, 'Deployment');
    assert.equal(settings.database_url, 'postgres://vitals:test-password@database/vitals');
    assert.deepEqual([settings.max_sessions, settings.stall_after, settings.trusted_proxies.length], [1e6, 1.2e6, 2]);
    assert.deepEqual([backend.takes('traces'), backend.takes('metrics')], [true, false]);
    assert.deepEqual(only(objects, 'PodDisruptionBudget').spec.selector, only(objects, 'Deployment').spec.selector);
    assert.equal(only(objects, 'PersistentVolumeClaim'), undefined);
    assert.doesNotMatch(JSON.stringify(objects), /test-(password|hash-key|\w+-token)/);
  });

  test('ships the rules file as it is, and expects the gateway by the job that it is scraped and pushed as', async () => {
    const objects = await render(chart, ...EVERYTHING);
    const { spec } = only(objects, 'PrometheusRule');
    await succeed('promtool', ['check', 'rules', yamlFile(spec)]);
    const [expectations, ...groups] = spec.groups;
    const shipped = read(RULES_FILE)
      .replaceAll('http://127.0.0.1:4318/runbook', 'https://docs.example.com/runbook')
      .replaceAll('http://127.0.0.1:4318', 'https://vitals.example.com');
    assert.deepEqual(groups, parse(shipped).groups);

    const job = (await configurationOf(objects, 'Deployment')).backend.resourceAttributes['service.name'];
    assert.equal(only(objects, 'PodMonitor').spec.podMetricsEndpoints[0].relabelings[0].replacement, job);
    assert.deepEqual(
      expectations.rules.map(({ labels, expr }) => [labels, expr]),
      [
        [{ workload: 'issue-triage' }, 'vector(1.5 * 3600)'],
        [{ workload: 'nightly-update' }, 'vector(26 * 3600)'],
        [{ job }, 'vector(1)'],
      ],
    );
  });

  test('gives the gateway its schedules and named tokens, and Prometheus the token that they call for', async () => {
    const objects = await render(chart, ...EVERYTHING);
    const { settings } = await configurationOf(objects, 'Deployment');
    assert.deepEqual(settings.tokens, [
      {
        name: 'docs',
        token: ['test-docs-token'],
        can: ['ingest', 'outcome'],
        labels: { team: 'docs' },
        revoked: false,
      },
    ]);
    assert.deepEqual(settings.workloads.get('nightly-docs'), {
      cron: '*/30 4 * * *',
      timezone: 'Europe/Berlin',
      graceMs: 9e5,
      maxDurationMs: 36e5,
    });
    assert.equal(settings.history, 90 * 86_400_000);
    assert.deepEqual(
      settings.notify.map(({ format, url, routingKey, labels }) => [format, routingKey ?? url, labels]),
      [
        ['slack', 'https://slack.example.com/test-slack-token', { team: 'docs' }],
        ['pagerduty', 'test-pagerduty-token-0123456789a', {}],
        ['webhook', 'https://hooks.example.com/vitals', {}],
      ],
    );
    const behindIngress = await render(chart, ...EVERYTHING, '--set', 'statusPageUrl=,prometheusRule.runbookUrl=');
    assert.match(
      (await configurationOf(behindIngress, 'Deployment')).settings.public_url,
      /^https:\/\/vitals.example.com\/?$/,
    );
    const links = JSON.stringify(only(behindIngress, 'PrometheusRule')).match(/https?:\/\/[^/]+/g);
    assert.deepEqual([...new Set(links)], ['https://vitals.example.com']);
    const { key, name } = only(objects, 'PodMonitor').spec.podMetricsEndpoints[0].authorization.credentials;
    const { data } = objects.find((one) => one.kind === 'Secret' && one.metadata.name === name);
    assert.deepEqual([atob(data[key])], settings.read_token);

    const revoked = await render(chart, ...EVERYTHING, '--set', 'gateway.tokens[0].revoked=true');
    const annotationsOf = (all) => podOf(only(all, 'Deployment')).metadata.annotations;
    assert.notDeepEqual(annotationsOf(revoked), annotationsOf(objects), 'a revocation restarts the pods');
  });

  test('sends each signal to its own backend, with no credential of another', async () => {
    const values = 'podMonitor.enabled=false,secret.values.otlp-headers=authorization=general';
    const { backend } = await configurationOf(await render(chart, ...EVERYTHING, '--set', values), 'Deployment');
    const [metrics, traces] = ['metrics', 'traces'].map((signal) => {
      const { url, protocol, headers } = backend.destinations[signal];
      return [url.href, protocol, headers];
    });
    assert.deepEqual(metrics, [
      'http://otel-collector.monitoring.svc:4318/v1/metrics',
      'http/protobuf',
      { authorization: 'general' },
    ]);
    assert.deepEqual(traces, ['http://tempo.monitoring.svc:4317/', 'grpc', { 'x-key': 'test-traces-token' }]);
  });

  test("takes a platform team's values, none of which can unhook the pods from their Service", async () => {
    const objects = await render(chart, ...EVERYTHING);
    const { metadata, spec } = podOf(only(objects, 'Deployment'));
    const [{ image, securityContext, volumeMounts }] = spec.containers;
    const service = only(objects, 'Service');
    assert.deepEqual(metadata.labels, { ...service.spec.selector, 'cost-centre': '42' });
    assert.match(image, /^registry\.example\.com\/claude-vitals:[\d.]+@sha256:0123/);
    assert.deepEqual(
      [spec.serviceAccountName, spec.priorityClassName, spec.securityContext.fsGroup],
      [only(objects, 'ServiceAccount').metadata.name, 'monitoring', 2000],
    );
    assert.deepEqual(
      [securityContext.runAsUser, securityContext.runAsGroup, securityContext.runAsNonRoot],
      [2000, undefined, true],
    );
    assert.deepEqual([spec.volumes.at(-1).name, volumeMounts.at(-1).name], ['authority', 'authority']);
    const [{ host, http }] = only(objects, 'Ingress').spec.rules;
    assert.deepEqual(
      [host, http.paths[0].backend.service],
      ['vitals.example.com', { name: service.metadata.name, port: { number: service.spec.ports[0].port } }],
    );
  });

  async function rulesWith(values) {
    const file = yamlFile({ prometheusRule: { enabled: true, ...values } });
    const { spec } = only(await render(chart, '--values', file), 'PrometheusRule');
    await succeed('promtool', ['check', 'rules', yamlFile(spec)]);
    return spec.groups.flatMap(({ rules }) => rules).filter(({ alert }) => alert);
  }
  const forEveryAlert = (values) => ({ alerts: Object.fromEntries(ALERTS.map(({ alert }) => [alert, values])) });

  test('switches off any alert, and gives any its own time', async () => {
    assert.deepEqual(await rulesWith(forEveryAlert({ enabled: false })), []);
    assert.deepEqual(
      await rulesWith(forEveryAlert({ for: '1h30m' })),
      ALERTS.map((rule) => ({ ...rule, for: '1h30m' })),
    );
  });

  test("changes one alert's threshold or labels, and nothing else", async () => {
    const alerts = {
      ClaudeFleetRateLimited: { threshold: 10, labels: { severity: 'critical' } },
      ClaudeExportBacklog: { threshold: 1_000_000 },
      ClaudeSessionWaiting: { enabled: false },
    };
    const expected = structuredClone(ALERTS).filter(({ alert }) => alert !== 'ClaudeSessionWaiting');
    const [limited, backlog] = Object.keys(alerts).map((name) => expected.find(({ alert }) => alert === name));
    limited.expr = limited.expr.replace('>= 3\n', '>= 10');
    limited.labels.severity = 'critical';
    backlog.expr = backlog.expr.replace('> 300', '> 1000000');
    assert.deepEqual(await rulesWith({ alerts }), expected);
  });

  test('links alerts and the dashboard to the status page that it is given', async () => {
    const objects = await render(chart, ...EVERYTHING, '--set', 'statusPageUrl=https://vitals.example.com/');
    const dashboard = objects.find(({ metadata }) => metadata.name.endsWith('-dashboard'));
    assert.match(
      JSON.stringify(only(objects, 'PrometheusRule')),
      /"https:\/\/vitals\.example\.com\/\{\{ with \$labels.session_id \}\}#session=/,
    );
    assert.match(dashboard.data['claude-vitals.json'], /"https:\/\/vitals\.example\.com"/);
  });

  test('admits nobody for an empty list of peers', async () => {
    const values = yamlFile({ networkPolicy: { enabled: true, ingestFrom: [], metricsFrom: [] } });
    assert.equal(only(await render(chart, '--values', values), 'NetworkPolicy').spec.ingress, null);
  });

  for (const job of [true, false]) {
    test(`gives another chart a sidecar that ${job ? 'pushes in a Job' : 'is scraped elsewhere'}, never both`, async () => {
      const objects = await render(parentChart, '--set', `job=${job},claude-vitals.podMonitor.enabled=true`);
      const { settings, backend } = await configurationOf(objects, 'Job');
      assert.deepEqual([settings.labels, settings.owner], [{ workload: 'report' }, 'data-team']);
      assert.deepEqual([settings.final_on_exit, backend.takes('metrics')], [job, job]);
      assert.equal(settings.metrics_detail, job ? 'minimal' : 'full');
      assert.equal(settings.http_addr.host, '127.0.0.1');
      const { metadata, spec } = podOf(only(objects, 'Job'));
      const [[label, wanted]] = Object.entries(only(objects, 'PodMonitor').spec.selector.matchLabels);
      assert.equal(metadata.labels[label] === wanted, !job);
      assert.deepEqual(
        spec.volumes.flatMap(({ configMap }) => configMap?.name ?? []),
        [only(objects, 'ConfigMap').metadata.name, 'authority'],
      );
    });
  }
});

/** Stands in for one of the Prometheus Operator's definitions. It makes the kind known, and checks only its metadata. */
function definitionOf(kind) {
  const [group, plural] = ['monitoring.coreos.com', `${kind.toLowerCase()}s`];
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: 'Namespaced', versions },
  };
}

/** Pod Security refuses only pods. For a workload's template it merely warns, so each is also tried as a pod. */
const asPod = (workload) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: workload.metadata,
  spec: podOf(workload).spec,
});

test('a real API server under the restricted Pod Security level', async (t) => {
  const cluster = await startCluster(t);
  await cluster.apply(['PodMonitor', 'PrometheusRule'].map(definitionOf));
  await cluster.kubectl('wait', '--for=condition=Established', 'crd', '--all', '--timeout=120s');
  // A pod is admitted only if these exist.
  await cluster.kubectl('create', 'priorityclass', 'monitoring', '--value=1000');
  await cluster.apply([only(await render(chart, ...EVERYTHING), 'ServiceAccount')]);
  const dryRun = (objects) => cluster.apply(objects, '--dry-run=server');

  for (const [name, objects] of Object.entries({
    'the examples': EXAMPLES,
    'the default chart': await render(chart),
    'the chart with everything on': await render(chart, ...EVERYTHING),
    'a chart that includes the sidecar': await render(parentChart),
  })) {
    await t.test(`admits ${name}, and their pods, without a warning`, async () => {
      const all = [...objects, ...objects.filter(podOf).map(asPod)];
      assert.ok(all.length > objects.length);
      const { code, stdout, stderr } = await dryRun(all);
      assert.deepEqual({ code, stderr }, { code: 0, stderr: '' });
      assert.equal(stdout.match(/(created|unchanged) \(server dry run\)/g).length, all.length);
    });
  }

  await t.test('warns of a template whose sidecar may gain privileges, and refuses its pod', async () => {
    const workload = structuredClone(only(EXAMPLES, 'CronJob'));
    containerOf(workload, 'claude-vitals').securityContext.allowPrivilegeEscalation = true;
    const [template, pod] = [await dryRun([workload]), await dryRun([asPod(workload)])];
    assert.match(template.stdout, /created/);
    assert.match(template.stderr, /Warning: would violate PodSecurity "restricted/);
    assert.match(pod.stderr, /forbidden: violates PodSecurity "restricted/);
    assert.ok(template.code !== 0 && pod.code !== 0);
  });

  await t.test('refuses a misspelt field', async () => {
    const workload = structuredClone(only(EXAMPLES, 'Deployment'));
    containerOf(workload, 'claude-vitals').startUpProbe = {};
    assert.match((await dryRun([workload])).stderr, /unknown field .*startUpProbe/);
  });

  await t.test('takes an install of one gateway, and its upgrade to three replicas', async () => {
    await succeed('helm', ['install', 'claude-vitals', chart], cluster);
    await succeed('helm', ['upgrade', 'claude-vitals', chart, ...EVERYTHING, '--take-ownership'], cluster);
    const { spec } = JSON.parse(await cluster.kubectl('get', 'deployment/claude-vitals-gateway', '--output=json'));
    assert.deepEqual([spec.replicas, spec.strategy.type], [3, 'RollingUpdate']);
  });
});
