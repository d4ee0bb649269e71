// Reads Claude Code's settings files, and the environment that they add up to.

import { UserError } from '../../model/errors.js';
import type { Variables } from './claude-settings.js';
import { type ClaudeSettings, readSettingsFile, type SettingsFile } from './settings-file.js';
import {
  MANAGED_DIR,
  managedSettingsPaths,
  policyPaths,
  projectSettingsPaths,
  userSettingsPath,
} from './settings-paths.js';

export type SettingsScope = 'user' | 'project' | 'managed';
export type Layer = SettingsFile & { scope: SettingsScope };

type OnFault = (path: string, fault: UserError) => void;

/** Weakest first. Claude Code ignores a file that it cannot read. Such a file is reported to `onFault`. */
export function readLayers(userPath = userSettingsPath(), managedDir = MANAGED_DIR, onFault?: OnFault): Layer[] {
  const paths: [SettingsScope, string[]][] = [
    ['user', [userPath]],
    ['project', projectSettingsPaths().filter((path) => path !== userPath)],
    ['managed', policyPaths(managedDir)],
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
