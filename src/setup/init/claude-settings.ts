// The settings that connect Claude Code to a sidecar. Only the variables hold the token, so the hooks may be shown or
// passed on a command line.
import { type ManifestEvent, manifestFor, TOOL_EVENTS } from '../../model/manifest.js';
import { type Carrier, hookCommand, THIS_INSTALL } from './hook-commands.js';

export type Variables = Record<string, string>;

export interface Wiring {
  /** The sidecar's base URL, with no trailing slash. */
  url: string;
  /** Claude Code's version. */
  version: string;
  token?: string;
  /** Ask for cumulative sums, for a backend that refuses Claude Code's deltas. */
  cumulative?: boolean;
  /** The program that sends the hooks. By default, this installation's `claude-vitals hook`. */
  carrier?: Carrier;
  protocol?: 'http/protobuf' | 'http/json';
  /** Which of Claude Code's telemetry to take, if not all of it. */
  takes?: 'nothing' | 'logs';
  /** A later step of a job may still send the telemetry elsewhere. */
  givesWay?: boolean;
  /** The plugin reports the tool calls, so their hooks are left out. */
  withoutTools?: boolean;
}

type Handler = { type: 'command'; command: string; timeout: number };
export const TEMPORALITY = 'OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE';
/** The command gives up on the sidecar sooner. The rest of this time is for starting it on a busy machine. */
const COMMAND_TIMEOUT_SECONDS = 5;
/** Only a log event shows that a permission was granted or money spent. The default is 5000. */
const LOG_INTERVAL_MS = 1000;
const PROTOCOL = 'http/protobuf';

function handlerFor(event: ManifestEvent, { url, token, carrier = THIS_INSTALL, withoutTools }: Wiring): Handler {
  // If the plugin fails later, the sidecar must know that silence in a turn proves nothing.
  const saysNoTools = withoutTools && event === 'UserPromptSubmit';
  const command = hookCommand({
    carrier,
    url,
    withToken: Boolean(token),
    mayDeny: event === 'PreToolUse',
    adds: saysNoTools ? 'noTools' : event === 'SessionStart' ? 'parent' : undefined,
  });
  return { type: 'command', command, timeout: COMMAND_TIMEOUT_SECONDS };
}

/** The `hooks` of a settings file. With a token, they need `telemetryEnv` in Claude Code's environment. */
export function hookSettings(wiring: Wiring): Record<string, { hooks: Handler[] }[]> {
  const events = manifestFor(wiring.version).filter((event) => !(wiring.withoutTools && TOOL_EVENTS.includes(event)));
  return Object.fromEntries(events.map((event) => [event, [{ hooks: [handlerFor(event, wiring)] }]]));
}

const authorization = (token: string) => `Authorization=Bearer ${token}`;

/** The `env` of a settings file. No content switch is among them. */
export function telemetryEnv(wiring: Omit<Wiring, 'version'>): Variables {
  const { url, token, cumulative, protocol = PROTOCOL } = wiring;
  return {
    CLAUDE_CODE_ENABLE_TELEMETRY: '1',
    OTEL_LOGS_EXPORTER: 'otlp',
    OTEL_METRICS_EXPORTER: 'otlp',
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_LOGS_EXPORT_INTERVAL: String(LOG_INTERVAL_MS),
    OTEL_METRICS_INCLUDE_SESSION_ID: 'true',
    // This tells a person's editor from a program that uses the SDK.
    OTEL_METRICS_INCLUDE_ENTRYPOINT: 'true',
    ...(cumulative && { [TEMPORALITY]: 'cumulative' }),
    ...(token && { OTEL_EXPORTER_OTLP_HEADERS: authorization(token), VITALS_TOKEN: token }),
  };
}

/** The variables for one signal, which outrank the general ones wherever either is set. */
export function signalEnv({ url, token, protocol = PROTOCOL }: Wiring): Variables {
  const variables: Variables = {};
  for (const signal of ['logs', 'metrics']) {
    const prefix = `OTEL_EXPORTER_OTLP_${signal.toUpperCase()}`;
    variables[`${prefix}_ENDPOINT`] = `${url}/v1/${signal}`;
    variables[`${prefix}_PROTOCOL`] = protocol;
    if (token) variables[`${prefix}_HEADERS`] = authorization(token);
  }
  return variables;
}
