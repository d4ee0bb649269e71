import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import { SETTING_NAMES } from '#dist/config/schema.js';
import { loadSettings } from '#dist/config/settings.js';
import { runCli } from '../support/cli.js';
import { CHART, containerOf, EXAMPLES, envOf, IMAGE_ENV, podOf, read, SECRET } from './kit.js';

const PACKAGE = JSON.parse(read('package.json'));
const VALUES = parse(read(`${CHART}/values.yaml`));

for (const kind of ['CronJob', 'Deployment']) {
  test(`the ${kind}'s sidecar has valid settings, ingest on loopback, and a probe and a volume that match them`, async () => {
    const workload = EXAMPLES.find((object) => object.kind === kind);
    const sidecar = containerOf(workload, 'claude-vitals');
    const objects = [...EXAMPLES, SECRET];
    const settings = await loadSettings(envOf(sidecar, objects));
    const agent = envOf(containerOf(workload, 'agent'), objects);

    assert.ok(podOf(workload).spec.initContainers.includes(sidecar) && sidecar.restartPolicy === 'Always');
    assert.equal(settings.http_addr.host, '127.0.0.1');
    assert.equal(agent.VITALS_URL, `http://127.0.0.1:${settings.http_addr.port}`);
    const probed = sidecar.ports.find(({ name }) => name === sidecar.startupProbe.httpGet.port);
    assert.deepEqual(settings.ops_addr, { host: '0.0.0.0', port: probed.containerPort });
    assert.ok(settings.data_dir.startsWith(`${sidecar.volumeMounts[0].mountPath}/`));
    assert.deepEqual(settings.labels, { workload: workload.metadata.name });
    assert.deepEqual(settings.outcome_token, [agent.VITALS_OUTCOME_TOKEN]);
    assert.equal(settings.final_on_exit, kind === 'CronJob');
    assert.equal(settings.metrics_detail, kind === 'CronJob' ? 'minimal' : 'full');
    assert.deepEqual(sidecar.resources, VALUES.sidecar.resources);
    assert.equal(sidecar.image, `claude-vitals:${PACKAGE.version}`);
  });
}

test("the managed settings in the examples and the chart are what init prints for the agent's Claude Code", async () => {
  const [, version] = /claude-code@(\S+)/.exec(read('deploy/kubernetes/agent.Dockerfile'));
  assert.equal(version, PACKAGE.devDependencies['@anthropic-ai/claude-code']);
  const print = async (sources) =>
    JSON.parse(
      (
        await runCli([
          'init',
          '--managed',
          '--sources',
          sources,
          '--claude-version',
          version,
          '--plugin-dir',
          '/opt/claude-vitals/dist/plugin',
        ])
      ).stdout,
    );
  const [printed, { env }] = [await print('hooks'), await print('telemetry')];
  assert.deepEqual(EXAMPLES.find(({ metadata }) => metadata.name === 'claude-telemetry').data, env);
  assert.deepEqual(
    parse(read(`${CHART}/templates/managed-settings.yaml`).split('\ndata:').at(-1).replace('{{- end }}', '')),
    env,
  );
  const { data } = EXAMPLES.find(({ metadata }) => metadata.name === 'claude-managed-settings');
  assert.deepEqual(JSON.parse(data['managed-settings.json']), printed);
  assert.deepEqual(JSON.parse(read(`${CHART}/files/managed-settings.json`)), printed);
});

test("the chart has the package's version, and takes every setting but those that it sets itself", () => {
  assert.equal(parse(read(`${CHART}/Chart.yaml`)).appVersion, PACKAGE.version);
  const itsOwn =
    /_addr$|tokens?$|^tls_|^relay_|^(data_dir|database_url|hash_key|gateway|workloads|notify|public_url|final_on_exit|allow_unauthenticated|local_names)$/;
  const { settings } = JSON.parse(read(`${CHART}/values.schema.json`)).definitions;
  assert.deepEqual(settings.propertyNames.enum.toSorted(), SETTING_NAMES.filter((name) => !itsOwn.test(name)).sort());
});

test('the Compose file pins its images, publishes on loopback only, and scrapes the port that the sidecar opens', async () => {
  const { services } = parse(read('deploy/compose/compose.yaml'));
  for (const { image, ports } of Object.values(services)) {
    if (image) assert.match(image, /:v?\d+\.\d+\.\d+$/);
    for (const port of ports) assert.match(port, /^127\.0\.0\.1:/);
  }
  const { ops_addr } = await loadSettings({ ...IMAGE_ENV, ...services.vitals.environment });
  const [{ static_configs }] = parse(read('deploy/compose/prometheus.yaml')).scrape_configs;
  assert.deepEqual(static_configs, [{ targets: [`vitals:${ops_addr.port}`] }]);
});
