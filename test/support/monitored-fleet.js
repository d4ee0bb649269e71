// Sidecars and gateway replicas that Prometheus scrapes as the chart's PodMonitors would, and that push to VictoriaMetrics.
import assert from 'node:assert/strict';
import { eventually } from './eventually.js';
import { startReplica } from './gateway.js';
import { startProxy } from './laptop.js';
import { startPostgres } from './postgres.js';
import { startSidecar } from './sidecar.js';

export async function startMonitoredFleet(t, { prometheus, victoria }) {
  const postgres = await startPostgres();
  t.after(postgres.close);
  const databaseUrl = await postgres.createDatabase();
  const pushes = (pod) => ({
    ...victoria.env,
    OTEL_METRIC_EXPORT_INTERVAL: '2000',
    OTEL_RESOURCE_ATTRIBUTES: `k8s.pod.name=${pod}`,
  });

  /** Resolves once Prometheus has scraped it. */
  async function watched(sidecar, labels) {
    const forget = prometheus.discover(sidecar.opsUrl, labels);
    sidecar.child.once('close', forget);
    await eventually(async () => {
      const { activeTargets } = await prometheus.api('targets');
      assert.ok(activeTargets.some(({ scrapeUrl, health }) => scrapeUrl.startsWith(sidecar.opsUrl) && health === 'up'));
    });
    return sidecar;
  }

  let pods = 0;
  let replicas = [];
  async function addReplica() {
    const pod = `gateway-${++pods}`;
    const replica = await startReplica(t, databaseUrl, pushes(pod));
    replicas.push(await watched(replica, { instance: 'gateway', pod }));
  }
  async function removeReplica(replica, signal) {
    replicas = replicas.filter((other) => other !== replica);
    await replica.stop(signal);
  }
  await Promise.all([addReplica(), addReplica()]);
  let requests = 0;
  const { url } = await startProxy(t, () => replicas[requests++ % replicas.length].url);

  return {
    /** `url` is its load balancer's, and `any` is a replica. */
    gateway: {
      url,
      any: () => replicas[0],
      replicas: () => replicas,
      removeReplica,
      async rollOut() {
        for (const old of [...replicas]) {
          await addReplica();
          await removeReplica(old);
        }
      },
    },
    async startPod(pod, { env, dataDir } = {}) {
      return watched(await startSidecar(t, { env: { ...pushes(pod), ...env }, dataDir }), { instance: pod, pod });
    },
  };
}
