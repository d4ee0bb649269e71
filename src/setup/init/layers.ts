// The files that Claude Code reads its settings from, and the environment that they add up to.

import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { UserError } from '../../model/errors.js';
import type { Variables } from './claude-settings.js';
import { type ClaudeSettings, readSettingsFile, type SettingsFile } from './settings-file.js';

export type Scope = 'user' | 'project' | 'managed';
export type Layer = SettingsFile & { scope: Scope };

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

/** Weakest first. Claude Code ignores a file that it cannot read, which `onFault` is told of. */
export function readLayers(
  userPath = userSettingsPath(),
  managedDir = MANAGED_DIR,
  onFault?: (path: string, fault: UserError) => void,
): Layer[] {
  const paths: [Scope, string[]][] = [
    ['user', [userPath]],
    ['project', projectSettingsPaths().filter((path) => path !== userPath)],
    // The last is Claude Code's copy of the policy that it gets from a server.
    ['managed', [...managedSettingsPaths(managedDir), join(dirname(userSettingsPath()), 'remote-settings.json')]],
  ];
  return paths.flatMap(([scope, inScope]) =>
    inScope.flatMap((path) => {
      try {
        return { ...readSettingsFile(path), scope };
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        onFault?.(path, error);
        return [];
      }
    }),
  );
}

export const isSetByPolicy = (layers: Layer[], key: string) =>
  layers.some(({ scope, settings }) => scope === 'managed' && settings[key]);

/** Claude Code's environment by these layers. It ignores a project's telemetry variables. */
export const envOf = (layers: Layer[]) =>
  effectiveEnv(layers.filter(({ scope }) => scope !== 'project').map(({ settings }) => settings));

export function variablesOf({ env = {} }: ClaudeSettings): Variables {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)]));
}

/** A settings file outranks the shell, and there an empty value unsets a variable. */
export function effectiveEnv(weakestFirst: ClaudeSettings[]): Variables {
  const all: Variables = Object.assign({}, process.env, ...weakestFirst.map(variablesOf));
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== ''));
}
