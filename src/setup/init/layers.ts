// The files that Claude Code reads its settings from, and the environment that they add up to.

import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { UserError } from '../../model/errors.js';
import type { Variables } from './claude-settings.js';
import { type ClaudeSettings, readSettingsFile, type SettingsFile } from './settings-file.js';

export type SettingsScope = 'user' | 'project' | 'managed';
export type Layer = SettingsFile & { scope: SettingsScope };

type OnFault = (path: string, fault: UserError) => void;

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

/** Weakest first. Claude Code ignores a file that it cannot read. Such a file is reported to `onFault`. */
export function readLayers(userPath = userSettingsPath(), managedDir = MANAGED_DIR, onFault?: OnFault): Layer[] {
  const paths: [SettingsScope, string[]][] = [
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

export function settingsIn(layers: Layer[], scope: SettingsScope): ClaudeSettings[] {
  return layers.filter((layer) => layer.scope === scope).map(({ settings }) => settings);
}

export const isSetByPolicy = (layers: Layer[], key: string) => settingsIn(layers, 'managed').some((each) => each[key]);

/** Claude Code's environment under these layers. It ignores a project's telemetry variables. */
export const envOf = (layers: Layer[]) =>
  effectiveEnv(layers.filter(({ scope }) => scope !== 'project').map(({ settings }) => settings));

export function mergedVariables(weakestFirst: ClaudeSettings[]): Variables {
  const entries = weakestFirst.flatMap(({ env = {} }) => Object.entries(env));
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

/** A settings file outranks the shell, and there an empty value unsets a variable. */
export function effectiveEnv(weakestFirst: ClaudeSettings[]): Variables {
  const all = { ...(process.env as Variables), ...mergedVariables(weakestFirst) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== ''));
}

export const readManaged = (dir: string) => managedSettingsPaths(dir).map((path) => readSettingsFile(path).settings);
