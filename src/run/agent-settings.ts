// Variables go into the --settings file, because that outranks the user's settings files, which outrank the process's
// environment.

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
    otelHeadersHelper: '',
    env: agentVariables(wiring, user.env ?? {}, current),
  };
}

/**
 * `own` are the user's variables. Ours outrank those that affect the connection. `current` is Claude Code's
 * environment.
 */
export function agentVariables<T = string>(wiring: Wiring, own: Record<string, T>, current: NodeJS.ProcessEnv) {
  const servesPrometheus = prometheusPortOf({ ...current, ...own } as Variables) !== undefined;
  return {
    CLAUDE_CODE_OTEL_SHUTDOWN_TIMEOUT_MS: String(SHUTDOWN_TIMEOUT_MS),
    ...own,
    ...Object.fromEntries(CLEARED.map((name) => [`OTEL_EXPORTER_OTLP_${name}`, ''])),
    ...telemetryEnv(wiring),
    ...signalEnv(wiring),
    ...(servesPrometheus && { OTEL_METRICS_EXPORTER: 'prometheus,otlp' }),
    // For a `claude-vitals verify` among the user's hooks.
    VITALS_URL: wiring.url,
    VITALS_PLUGIN: JSON.stringify(targetOf(wiring)),
  };
}

/** It replaces the options of whichever copy of the plugin loads. The owner and the labels stay that copy's own. */
function targetOf({ url, carrier }: Wiring): Partial<PluginTarget> {
  const own = carrier && 'socket' in carrier ? carrier.socket : undefined;
  return { url, socket: own ?? (socketOf(url) ? 'auto' : ''), spool: '' };
}
