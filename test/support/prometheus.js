// A real Prometheus and Alertmanager on loopback, each until the test ends.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { tempDir } from './cli.js';
import { eventually } from './eventually.js';
import { startServer } from './programs.js';

export function yamlFile(value) {
  const path = join(tempDir(), 'file.yaml');
  writeFileSync(path, stringify(value));
  return path;
}

async function startListening(t, program, config, args) {
  const common = [`--config.file=${yamlFile(config)}`, '--web.listen-address=127.0.0.1:0'];
  const output = await startServer(t, program, [...common, ...args]);
  return eventually(
    async () => {
      const [, address] = /"Listening on" .*?address=(\S+)/.exec(output()) ?? assert.fail(output());
      assert.equal((await fetch(`http://${address}/-/ready`)).status, 200);
      return `http://${address}`;
    },
    { timeoutMs: 60_000 },
  );
}

const targetsOf = (urls) => [{ targets: urls.map((url) => new URL(url).host) }];

/**
 * Scrapes `targets` (base URLs) and evaluates `ruleFiles` every second. `query` resolves to `{ labels, value }`s.
 * `discover` adds a target later, and returns a function that removes it.
 */
export async function startPrometheus(t, { targets = [], ruleFiles = [], alertmanager, flags = [] } = {}) {
  const discovered = tempDir();
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ruleFiles,
    scrape_configs: [
      {
        job_name: 'claude-vitals',
        static_configs: targetsOf(targets),
        file_sd_configs: [{ files: [`${discovered}/*.yaml`], refresh_interval: '1s' }],
      },
    ],
    ...(alertmanager && { alerting: { alertmanagers: [{ static_configs: targetsOf([alertmanager]) }] } }),
  };
  // An alert expires after four of these delays, which a busy machine must not exceed.
  const args = [`--storage.tsdb.path=${tempDir()}`, '--rules.alert.resend-delay=10s', ...flags];
  const url = await startListening(t, 'prometheus', config, args);

  function discover(target, labels) {
    const file = join(discovered, `${randomUUID()}.yaml`);
    renameSync(yamlFile([{ ...targetsOf([target])[0], labels }]), file);
    return () => rmSync(file);
  }
  async function api(path, parameters) {
    const reply = await (await fetch(`${url}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    assert.equal(reply.status, 'success', reply.error);
    return reply.data;
  }
  async function query(expression, at) {
    const { result } = await api('query', { query: expression, ...(at && { time: at / 1000 }) });
    return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
  }
  return { url, api, query, discover };
}

/** Resolves to its URL. */
export function startAlertmanager(t, config) {
  const args = [`--storage.path=${tempDir()}`, '--cluster.listen-address='];
  return startListening(t, 'prometheus-alertmanager', config, args);
}
