// Reads Claude Code's telemetry variables as Claude Code does.
import { listIn } from '../../config/lists.js';
import { OTLP_SIGNALS, type OtlpSignal } from '../../model/outbox.js';
import type { Variables } from './claude-settings.js';

export interface TelemetryRoute {
  signal: OtlpSignal;
  /** Claude Code documents no default. */
  protocol?: string;
  /** Without the signal's path. */
  base: string;
}

const CONTENT_SWITCHES = [
  'OTEL_LOG_USER_PROMPTS',
  'OTEL_LOG_ASSISTANT_RESPONSES',
  'OTEL_LOG_TOOL_DETAILS',
  'OTEL_LOG_TOOL_CONTENT',
  'OTEL_LOG_RAW_API_BODIES',
];

export const isOn = (value = '') => /^(1|true|yes|on)$/i.test(value.trim());

export function contentSwitchesOn(env: Variables): string[] {
  return CONTENT_SWITCHES.filter((name) => isOn(env[name]) || env[name]?.startsWith('file:'));
}

/** Parses the `name=value,…` form of OpenTelemetry's variables. The values are not decoded. */
export function pairsIn(value?: string): Variables {
  const pairs = listIn(value).map((pair) => /^([^=]*?)\s*(?:=\s*(.*))?$/s.exec(pair)?.slice(1) ?? []);
  return Object.fromEntries(pairs.filter(([name, text]) => name && text));
}

export const exporterVariable = (signal: OtlpSignal) => `OTEL_${signal.toUpperCase()}_EXPORTER`;

/** Undefined when Claude Code does not export the signal over OTLP. */
export function routeOf(env: Variables, signal: OtlpSignal): TelemetryRoute | undefined {
  if (!isOn(env.CLAUDE_CODE_ENABLE_TELEMETRY) || !listIn(env[exporterVariable(signal)]).includes('otlp'))
    return undefined;
  const own = (suffix: string) => env[`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${suffix}`];
  const protocol = (own('PROTOCOL') ?? env.OTEL_EXPORTER_OTLP_PROTOCOL)?.trim();
  const general = env.OTEL_EXPORTER_OTLP_ENDPOINT ?? `http://localhost:${protocol === 'grpc' ? 4317 : 4318}`;
  const url = own('ENDPOINT') ?? general.replace(/\/*$/, protocol === 'grpc' ? '' : `/v1/${signal}`);
  return { signal, protocol, base: url.replace(new RegExp(`/v1/${signal}$`), '') };
}

export function routesOf(env: Variables): TelemetryRoute[] {
  return OTLP_SIGNALS.flatMap((signal) => routeOf(env, signal) ?? []);
}

/** Where Claude Code's own Prometheus exporter listens, if it is on. Its default is also the sidecar's. */
export function prometheusPortOf(env: Variables): number | undefined {
  const isServing = isOn(env.CLAUDE_CODE_ENABLE_TELEMETRY) && listIn(env.OTEL_METRICS_EXPORTER).includes('prometheus');
  return isServing ? Number(env.OTEL_EXPORTER_PROMETHEUS_PORT) || 9464 : undefined;
}

/** An endpoint may hold a password or a key in its query. */
export function shownUrl(url: string): string {
  return url.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, '');
}
