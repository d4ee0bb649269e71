// The options with which `init` and `doctor` find Claude Code, its settings and its sidecar.

import { resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import type { Connection } from '../client/api.js';
import { MANAGED_DIR, userSettingsPath } from '../setup/init/layers.js';
import { sameUrl } from '../setup/init/our-hooks.js';
import { tokensIn } from '../config/token-list.js';
import { type Kind, matching } from '../config/values.js';
import { connectionOf, urlOption } from './command.js';

export interface ClaudeOptions {
  url?: string;
  settings: string;
  managedDir: string;
  claudeVersion?: string;
}

export function parserOf<T>(kind: Kind<T>): (text: string) => T {
  return (text) => {
    const value = kind.parse(text);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${kind.hint}.`);
    return value;
  };
}

export function withClaudeOptions(command: Command): Command {
  const version = parserOf(matching(/^\d+\.\d+\.\d+$/, 'a version such as 2.1.358'));
  return command
    .addOption(urlOption())
    .option('--settings <file>', "the user's settings", (path) => resolve(path), userSettingsPath())
    .option('--managed-dir <dir>', 'where managed settings are read from', MANAGED_DIR)
    .option('--claude-version <version>', "Claude Code's version (default: what claude --version says)", version);
}

/** The sidecar that is named now, else the one in the settings. Their token goes to no other. */
export function sidecarOf(options: ClaudeOptions, configured: { url?: string; token?: unknown }): Connection {
  const named = options.url || process.env.VITALS_URL || process.env.VITALS_HTTP_ADDR;
  const connection = connectionOf(named ? options : { url: configured.url });
  const kept = sameUrl(configured.url, connection.url) && configured.token ? String(configured.token) : undefined;
  // Claude Code can send only one token.
  return { ...connection, token: tokensIn(connection.token)[0] ?? kept };
}
