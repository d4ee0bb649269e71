import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { tempDir } from './cli.js';
import { eventually } from './eventually.js';

const shipped = (name) => `--config=${fileURLToPath(new URL(`../../deploy/collector/${name}`, import.meta.url))}`;

/**
 * A real Collector on deploy/collector/config.yaml. That file fixes the ports, so each gets a loopback address of its own.
 * `start` takes the two URLs, since the sidecar may need the Collector's address first. `more` holds further flags.
 */
export function createCollector(t, { durable = false, files = durable ? ['durable.yaml'] : [], more = [] } = {}) {
  const host = `127.${randomInt(1, 255)}.${randomInt(255)}.${randomInt(1, 255)}`;
  const env = { PATH: process.env.PATH, COLLECTOR_HOST: host, COLLECTOR_DATA_DIR: tempDir() };
  const configs = ['config.yaml', ...files].map(shipped);
  // Its own metrics would take one fixed port.
  const args = [...configs, '--set=service.telemetry.metrics.level=none', ...more];
  const endpoint = (protocol = 'http/protobuf') => `http://${host}:${protocol === 'grpc' ? 4317 : 4318}`;
  let running;

  async function stop(signal = 'SIGTERM') {
    running?.child.kill(signal);
    await running?.closed;
  }
  t.after(() => stop('SIGKILL'));

  return {
    endpoint,
    env: (protocol = 'http/protobuf') => ({
      OTEL_EXPORTER_OTLP_ENDPOINT: endpoint(protocol),
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    }),
    stop,
    async start({ backend, vitals, token }) {
      const child = spawn('otelcol', args, {
        env: { ...env, BACKEND_URL: backend, VITALS_URL: vitals, VITALS_TOKEN: token },
      });
      await once(child, 'spawn');
      running = { child, closed: once(child, 'close') };
      let output = '';
      child.stderr.setEncoding('utf8').on('data', (chunk) => {
        output += chunk;
      });
      await eventually(() => assert.match(output, /Everything is ready/));
    },
    /** Resolves to whether the Collector acknowledged it. */
    async send(signal, request) {
      const options = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(request),
      };
      const reply = await fetch(`${endpoint()}/v1/${signal}`, options).catch(() => undefined);
      await reply?.body?.cancel();
      return reply?.status === 200;
    },
  };
}
