// What a company has before it has us: a managed policy, its Collector, and a logs backend behind that.
import assert from 'node:assert/strict';
import { telemetryEnv } from './claude.js';
import { tempDir } from './cli.js';
import { createCollector } from './collector.js';
import { eventually } from './eventually.js';
import { startOtlpReceiver } from './otlp-receiver.js';
import { freePort } from './ports.js';
import { startServer } from './programs.js';

/** `copy` gets what the Collector would pass to a sidecar: Claude Code's own logs and metrics, as they arrived. */
export async function startCompany(t) {
  const address = `127.0.0.1:${await freePort()}`;
  const logsUrl = `http://${address}`;
  await startServer(t, 'victoria-logs', [`-httpListenAddr=${address}`, `-storageDataPath=${tempDir()}`]);
  await eventually(async () => assert.ok((await fetch(`${logsUrl}/health`)).ok));

  const [copy, others] = [await startOtlpReceiver(t), await startOtlpReceiver(t)];
  const toLogs = `--set=exporters::otlp_http/backend::logs_endpoint=${logsUrl}/insert/opentelemetry/v1/logs`;
  const collector = createCollector(t, { files: ['join-key.yaml'], more: [toLogs] });
  await collector.start({ backend: others.url, vitals: copy.url });

  async function ask(query) {
    const response = await fetch(`${logsUrl}/select/logsql/query`, {
      method: 'POST',
      body: new URLSearchParams({ query }),
    });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
  return { collector, copy, logsUrl, ask, policy: { env: telemetryEnv(collector.endpoint()) } };
}
