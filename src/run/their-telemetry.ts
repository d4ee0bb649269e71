// Claude Code has one endpoint for each signal. Where a company already collects its telemetry, a run leaves it there.

import type { IncomingHttpHeaders } from 'node:http';
import { isLocal } from '../config/address.js';
import type { Destination } from '../export/destination.js';
import { destinationOf } from '../export/destination.js';
import { isTransient } from '../export/failure.js';
import { createSender } from '../export/sender.js';
import { tryOr } from '../model/json.js';
import type { Layer } from '../setup/init/layers.js';
import { envOf } from '../setup/init/layers.js';
import type { ClaudeSettings } from '../setup/init/settings-file.js';
import { managedTelemetry } from '../setup/init/suspects.js';
import { routeOf } from '../setup/init/telemetry-route.js';
import { goesElsewhere } from './elsewhere.js';
import type { UserSettings } from './user-settings.js';

/** `left`: we do without telemetry. `copied`: the logs come to us, and an exact copy goes on to `logs` if they went there. */
export type TheirTelemetry = { how: 'left' } | { how: 'copied'; logs?: Destination };

interface PlanSoFar {
  layers: Layer[];
  userSettings: UserSettings;
  hasPlugin: boolean;
  options: { url?: string; redirect?: boolean };
}

/** Undefined if the telemetry goes nowhere else. */
export function theirTelemetry({ layers, userSettings, hasPlugin, options }: PlanSoFar): TheirTelemetry | undefined {
  const asLayer: Layer = { path: '', scope: 'user', settings: userSettings as ClaudeSettings };
  const env = envOf([
    ...layers.filter(({ scope }) => scope !== 'managed'),
    asLayer,
    ...layers.filter(({ scope }) => scope === 'managed'),
  ]);
  const settings = layers.map((layer) => layer.settings);
  if (options.redirect || !goesElsewhere(env, settings, options.url)) return undefined;
  const route = routeOf(env, 'logs');
  // A policy outranks whatever we would ask for.
  if (hasPlugin || managedTelemetry(layers).length > 0) return { how: 'left' };
  if (!route) return { how: 'copied' };

  const endpoint =
    route.protocol === 'grpc' ? route.base : (env.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT ?? `${route.base}/v1/logs`);
  const logs = tryOr(() =>
    destinationOf(
      {
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: env.CLAUDE_CODE_CLIENT_CERT,
        OTEL_EXPORTER_OTLP_CLIENT_KEY: env.CLAUDE_CODE_CLIENT_KEY,
        ...env,
        OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: endpoint,
      },
      'logs',
    ),
  );
  // Our exporter does not go through a proxy, so its copy might never arrive.
  const isProxied = !isLocal(route.base) && (env.HTTPS_PROXY ?? env.https_proxy ?? env.HTTP_PROXY ?? env.http_proxy);
  return logs && !isProxied ? { how: 'copied', logs } : { how: 'left' };
}

/** These describe the hop to us, and the exporter writes its own. */
const OWN_HEADERS = /^(host|connection|keep-alive|transfer-encoding|content-.*|accept.*|user-agent)$/;

/** Resolves to the status with which to answer Claude Code, which then retries as it would have done. */
export async function passCopyOn(logs: Destination, body: Buffer, sent: IncomingHttpHeaders): Promise<number> {
  const { exporters } = await (logs.protocol === 'grpc'
    ? import('../export/grpc-exporters.js')
    : import('../export/http-exporters.js'));
  // They include those from `otelHeadersHelper`.
  const headers = Object.entries(sent).flatMap(([name, value]) =>
    OWN_HEADERS.test(name) ? [] : [[name, String(value)]],
  );
  const done = new AbortController();
  const send = createSender({ ...logs, headers: Object.fromEntries(headers) }, exporters.bytes, done.signal);
  const outcome = await send(body, done.signal).finally(() => done.abort());
  return 'class' in outcome ? (isTransient(outcome) ? 503 : 400) : 200;
}
