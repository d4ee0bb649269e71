// The options with which `init` and `doctor` find Claude Code, its settings and its sidecar.

import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Connection } from '../client/api.js';
import { sameUrl } from '../config/address.js';
import { tokensIn } from '../config/lists.js';
import * as is from '../config/values.js';
import { MANAGED_DIR, userSettingsPath } from '../setup/init/settings-paths.js';
import { flagValue, urlOption } from './command.js';
import { connectionOf } from './connection.js';

export interface ClaudeOptions {
  url?: string;
  settings: string;
  managedDir: string;
  claudeVersion?: string;
}

export function withClaudeOptions(command: Command): Command {
  const version = flagValue(is.claudeVersion);
  return command
    .addOption(urlOption())
    .option('--settings <file>', "the user's settings", (path) => resolve(path), userSettingsPath())
    .option('--managed-dir <dir>', 'where managed settings are read from', MANAGED_DIR)
    .option('--claude-version <version>', "Claude Code's version (default: what claude --version says)", version);
}

/**
 * The sidecar named by a flag or a variable, else the one in the settings. The settings' token goes only to the latter.
 */
export function sidecarOf(options: ClaudeOptions, configured: { url?: string; token?: unknown }): Connection {
  const named = options.url || process.env.VITALS_URL || process.env.VITALS_HTTP_ADDR;
  const connection = connectionOf(named ? options : { url: configured.url });
  const kept = sameUrl(configured.url, connection.url) && configured.token ? String(configured.token) : undefined;
  // Claude Code can send only one token.
  return { ...connection, token: tokensIn(connection.token)[0] ?? kept };
}
