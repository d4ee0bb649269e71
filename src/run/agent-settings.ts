// Variables go into the --settings file, because that outranks the user's settings files, which outrank the process's
// environment.

import { listIn } from '../config/lists.js';
import { socketOf } from '../config/socket.js';
import type { PluginTarget } from '../model/plugin.js';
import { hookSettings, signalEnv, telemetryEnv, type Variables, type Wiring } from '../setup/init/claude-settings.js';
import { isOn, prometheusPortOf } from '../setup/init/telemetry-route.js';
import type { ClaudeCommand } from './claude-command.js';
import type { UserSettings } from './user-settings.js';

/** These are emptied. They are meant for another backend, and would send its credentials to us or our token to it. */
const CLEARED = ['HEADERS', 'LOGS_HEADERS', 'METRICS_HEADERS', 'TRACES_HEADERS', 'TRACES_ENDPOINT', 'TRACES_PROTOCOL'];
/** Without hooks, the last batch of logs is the only evidence. Claude Code's default is 2000. */
const SHUTDOWN_TIMEOUT_MS = 10_000;

export function runsHooks(command: ClaudeCommand | undefined, user: UserSettings, env: NodeJS.ProcessEnv): boolean {
  const switches = [env.CLAUDE_CODE_SIMPLE, env.CLAUDE_CODE_SAFE_MODE, String(user.disableAllHooks)];
  return !command?.has('bare') && !command?.has('safe-mode') && !switches.some(isOn);
}

export function agentSettings(user: UserSettings, wiring: Wiring, current: Variables): UserSettings {
  const hooks = { ...user.hooks };
  for (const [event, ours] of Object.entries(hookSettings(wiring))) hooks[event] = [...(hooks[event] ?? []), ...ours];
  return {
    ...user,
    hooks,
    // A helper's headers are meant for another backend.
    ...(!wiring.takes && { otelHeadersHelper: '' }),
    env: agentVariables(wiring, user.env ?? {}, current),
  };
}

/**
 * `own` are the user's variables. Ours outrank those that affect the connection. `current` is Claude Code's
 * environment.
 */
export function agentVariables<T = string>(wiring: Wiring, own: Record<string, T>, current: NodeJS.ProcessEnv) {
  return {
    CLAUDE_CODE_OTEL_SHUTDOWN_TIMEOUT_MS: String(SHUTDOWN_TIMEOUT_MS),
    ...own,
    ...telemetryVariables(wiring, { ...current, ...own } as Variables),
    // For a `claude-vitals verify` among the user's hooks.
    VITALS_URL: wiring.url,
    VITALS_PLUGIN: JSON.stringify(targetOf(wiring)),
  };
}

function telemetryVariables(wiring: Wiring, current: Variables): Variables {
  const { url, token, takes, givesWay, protocol = 'http/protobuf' } = wiring;
  if (takes === 'nothing') return token ? { VITALS_TOKEN: token } : {};
  if (takes === 'logs') {
    const exporters = new Set([...listIn(current.OTEL_LOGS_EXPORTER).filter((kind) => kind !== 'none'), 'otlp']);
    return {
      OTEL_LOGS_EXPORTER: [...exporters].join(),
      OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `${url}/v1/logs`,
      OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: protocol,
      OTEL_LOGS_EXPORT_INTERVAL: telemetryEnv(wiring).OTEL_LOGS_EXPORT_INTERVAL ?? '',
    };
  }
  const outranking = Object.entries(signalEnv(wiring)).filter(([name]) => !givesWay || current[name]);
  return {
    ...Object.fromEntries(CLEARED.map((name) => [`OTEL_EXPORTER_OTLP_${name}`, ''])),
    ...telemetryEnv(wiring),
    ...Object.fromEntries(outranking),
    ...(prometheusPortOf(current) !== undefined && { OTEL_METRICS_EXPORTER: 'prometheus,otlp' }),
  };
}

/** It replaces the options of whichever copy of the plugin loads. The owner and the labels stay that copy's own. */
function targetOf({ url, carrier }: Wiring): Partial<PluginTarget> {
  const own = carrier && 'socket' in carrier ? carrier.socket : undefined;
  return { url, socket: own ?? (socketOf(url) ? 'auto' : ''), spool: '' };
}
