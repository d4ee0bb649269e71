import assert from 'node:assert/strict';
import { tempDir } from './cli.js';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { startServer } from './programs.js';

const LATENCY = '5s';

/** A real VictoriaMetrics. `env` points a sidecar's metrics at it, and `query` resolves to [{labels, value}]. */
export async function startVictoriaMetrics(t) {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const flags = [`-httpListenAddr=${address}`, `-storageDataPath=${tempDir()}`, '-opentelemetry.usePrometheusNaming'];
  await startServer(t, 'victoria-metrics', [...flags, '-search.disableCache', `-search.latencyOffset=${LATENCY}`]);
  await eventually(async () => assert.ok((await fetch(`${url}/health`)).ok));

  return {
    url,
    env: { OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${url}/opentelemetry/v1/metrics` },
    async query(query, at) {
      // Otherwise it hides the newest samples, for up to half a minute.
      await fetch(`${url}/internal/force_flush`);
      const search = new URLSearchParams({ query, latency_offset: '1ms', ...(at && { time: at / 1000 }) });
      const response = await fetch(`${url}/api/v1/query?${search}`);
      const { data, error } = await response.json();
      assert.equal(error, undefined);
      return data.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
    },
    /** Every name, label and sample that it holds. */
    dump: async () => (await fetch(`${url}/api/v1/export?match[]={__name__!=""}`)).text(),
  };
}

/** A real vmalert. It lags by a few seconds in place of half a minute, and `lookback` is how long a sample counts. */
export async function startVmalert(t, { victoria, ruleFile, alertmanager, lookback }) {
  const address = `127.0.0.1:${await freePort()}`;
  await startServer(t, 'vmalert', [
    ...[`-httpListenAddr=${address}`, `-rule=${ruleFile}`, `-notifier.url=${alertmanager}`],
    ...[`-datasource.url=${victoria.url}`, `-remoteWrite.url=${victoria.url}`, `-datasource.queryStep=${lookback}`],
    ...['-evaluationInterval=2s', '-rule.resendDelay=10s', `-rule.evalDelay=${LATENCY}`],
  ]);
  await eventually(async () => assert.ok((await fetch(`http://${address}/health`)).ok));
  return { api: async (path) => (await (await fetch(`http://${address}/api/v1/${path}`)).json()).data };
}
