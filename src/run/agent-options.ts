// Connects a Claude Code whose command line we do not control.

import { basename } from 'node:path';
import { baseUrl } from '../client/api.js';
import { isLocal } from '../config/address.js';
import { tokensIn } from '../config/lists.js';
import { WHOLE_MANIFEST_VERSION } from '../model/manifest.js';
import { hookSettings, type Wiring } from '../setup/init/claude-settings.js';
import { agentVariables } from './agent-settings.js';

/** Claude Code loads the plugins in these folders, and a plugin can hold hooks. */
export const PLUGIN_DIRS = 'CLAUDE_CODE_PLUGIN_DIRS';
export const PLUGIN_NAME = 'claude-vitals-hooks';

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
  const wiring = wiringTo(baseUrl(url, 'url'), token, sidecar.claudeVersion);
  // With the run's plugin as well, every hook would run twice.
  const plugins = env[PLUGIN_DIRS]?.split(':').filter((dir) => !basename(dir).startsWith(PLUGIN_NAME));
  const variables = agentVariables(wiring, {}, env);
  return {
    env: { ...env, ...variables, [PLUGIN_DIRS]: plugins?.join(':') },
    // Here the variables outrank the settings files. But the SDK puts settings on a command line, so a token rules this
    // out.
    settings: { hooks: hookSettings(wiring), ...(!token && { env: variables }) },
  };
}
