import assert from 'node:assert/strict';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { startServer } from './programs.js';

const USED = ['collector.otlp.grpc', 'collector.otlp.http', 'query.http-server'];
const UNUSED = ['admin.http', 'collector.grpc-server', 'collector.http-server', 'query.grpc-server'];

/** A real Jaeger, on loopback alone. `env` points a sidecar's traces at it, and `traces` searches the sidecar's. */
export async function startJaeger(t) {
  const listeners = [...USED, ...UNUSED];
  const addresses = await Promise.all(listeners.map(async () => `127.0.0.1:${await freePort()}`));
  const [grpc, http, url] = addresses.map((address) => `http://${address}`);
  const flags = listeners.map((name, index) => `--${name}.host-port=${addresses[index]}`);
  // It would send traces of its own queries to OTLP's default port.
  const env = { OTEL_TRACES_SAMPLER: 'always_off', OTEL_EXPORTER_OTLP_ENDPOINT: grpc };
  const output = await startServer(t, 'jaeger', flags, { env });
  await eventually(() => assert.match(output(), /"status":"ready"/));

  return {
    url,
    env: (protocol) => ({
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: protocol === 'grpc' ? grpc : `${http}/v1/traces`,
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: protocol,
    }),
    async traces(search) {
      const reply = await fetch(`${url}/api/traces?${new URLSearchParams({ service: 'claude-vitals', ...search })}`);
      return (await reply.json()).data;
    },
  };
}
