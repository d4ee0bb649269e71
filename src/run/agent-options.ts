// Connects a Claude Code whose command line we do not control.

import { basename } from 'node:path';
import { baseUrl } from '../client/api.js';
import { isLocal } from '../config/address.js';
import { tokensIn } from '../config/lists.js';
import { WHOLE_MANIFEST_VERSION } from '../model/manifest.js';
import { hookSettings, type Wiring } from '../setup/init/claude-settings.js';
import {
  forbidsSideloading,
  MANAGED_DIR,
  PLUGIN_DIR,
  PLUGIN_DIRS,
  policyPaths,
  readIfValid,
  userSettingsPath,
} from '../setup/init/settings-paths.js';
import { agentVariables } from './agent-settings.js';
import { goesElsewhere } from './elsewhere.js';

/** The plugin that holds a program's hooks. */
export const HOOKS_PLUGIN = 'claude-vitals-hooks';

function wiringTo(url: string, token?: string, version = WHOLE_MANIFEST_VERSION): Wiring {
  // curl cannot strip content, and its arguments would show a token.
  const isPlain = url.startsWith('http:') && isLocal(url) && !token;
  const carrier = isPlain ? ({ kind: 'curl-or-node' } as const) : undefined;
  return { url, token, version, carrier, protocol: 'http/json' };
}

/** Two of the options of the Agent SDK's `query`. */
export interface AgentOptions {
  env: Record<string, string | undefined>;
  settings: {
    hooks?: Record<string, { hooks: { type: 'command'; command: string }[] }[]>;
    env?: Record<string, string>;
  };
}

/**
 * What to spread into the Agent SDK's options, so that a query sends its hooks and its telemetry to a sidecar.
 * By default that is the one in `VITALS_URL`, which `run --program` sets. With none, the query is left as it is.
 */
export function agentOptions(
  sidecar: { url?: string; token?: string; claudeVersion?: string } = {},
  env: AgentOptions['env'] = process.env,
): AgentOptions {
  const { url = env.VITALS_URL, token = sidecar.url ? undefined : tokensIn(env.VITALS_TOKEN)[0] } = sidecar;
  if (!url) return { env, settings: {} };
  const files = [userSettingsPath(), ...policyPaths(MANAGED_DIR)].map((path) => Object(readIfValid(path)));
  const isTheirs = goesElsewhere(Object.assign({}, env, ...files.map((file) => file.env)), files, url);
  const wiring: Wiring = {
    ...wiringTo(baseUrl(url, 'url'), token, sidecar.claudeVersion),
    takes: isTheirs ? 'nothing' : undefined,
  };
  // With the run's hooks as well, every hook would run twice.
  const others = env[PLUGIN_DIRS]?.split(':').filter((dir) => dir && !basename(dir).startsWith(HOOKS_PLUGIN)) ?? [];
  // Under `run`, the environment already says whether the plugin may load, and where it reports.
  const isInRun = !sidecar.url && env.VITALS_PLUGIN !== undefined;
  const mayLoad = !isInRun && !forbidsSideloading();
  const plugins = [...new Set(mayLoad ? [...others, PLUGIN_DIR] : others)];
  const variables = { ...agentVariables(wiring, {}, env), ...(isInRun && { VITALS_PLUGIN: `${env.VITALS_PLUGIN}` }) };
  return {
    env: { ...env, ...variables, [PLUGIN_DIRS]: plugins.join(':') || undefined },
    // Here the variables outrank the settings files. But the SDK puts settings on a command line, so a token rules this
    // out.
    settings: { hooks: hookSettings(wiring), ...(!token && { env: variables }) },
  };
}
