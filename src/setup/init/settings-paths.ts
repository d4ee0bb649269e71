// Where Claude Code's settings files and our plugin are. The library loads this file, so it loads no package.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tryOr } from '../../model/json.js';

const MANAGED_DIRS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

export const MANAGED_DIR = MANAGED_DIRS[process.platform] ?? '/etc/claude-code';

export function userSettingsPath(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'settings.json');
}

export function projectSettingsPaths(): string[] {
  return ['settings.json', 'settings.local.json'].map((name) => resolve('.claude', name));
}

/** Weakest first. */
export function managedSettingsPaths(dir: string): string[] {
  const dropIns = resolve(dir, 'managed-settings.d');
  const names = existsSync(dropIns) ? readdirSync(dropIns).filter((name) => /^[^.].*\.json$/.test(name)) : [];
  return [resolve(dir, 'managed-settings.json'), ...names.sort().map((name) => join(dropIns, name))];
}

/** The last is Claude Code's copy of the policy that it gets from a server. */
export const policyPaths = (dir: string) => [
  ...managedSettingsPaths(dir),
  join(dirname(userSettingsPath()), 'remote-settings.json'),
];

/** For the library, which loads no parser of its own. Claude Code also ignores a file that it cannot read. */
export const readIfValid = (path: string) => tryOr(() => JSON.parse(readFileSync(path, 'utf8').trim()));

/** Under this policy, Claude Code refuses to start if it is given a plugin by its folder. */
export const forbidsSideloading = () =>
  policyPaths(MANAGED_DIR).some((path) => readIfValid(path)?.disableSideloadFlags);

/** The plugin of this installation. The folder is also a marketplace that lists it. */
export const PLUGIN_DIR = fileURLToPath(new URL('../../plugin', import.meta.url));

/** Claude Code loads the plugins in these folders. They replace an installed plugin of the same name. */
export const PLUGIN_DIRS = 'CLAUDE_CODE_PLUGIN_DIRS';
