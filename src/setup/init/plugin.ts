// Installs the plugin for a user or a fleet, and finds out whether Claude Code runs it.

import { existsSync, mkdtempSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { SPOOLS, socketOf, spoolOf } from '../../config/socket.js';
import { UserError } from '../../model/errors.js';
import { tryOr } from '../../model/json.js';
import type { PluginTarget } from '../../model/plugin.js';
import { PLUGIN_NAME } from '../../model/plugin.js';
import type { QuietStart } from './quiet-start.js';
import { startQuietly } from './quiet-start.js';
import type { Choices } from './record.js';
import { replaceFile } from './settings-file.js';
import { PLUGIN_DIR, userSettingsPath } from './settings-paths.js';

export const PLUGIN_ID = `${PLUGIN_NAME}@${PLUGIN_NAME}`;

const MANIFEST = join('.claude-plugin', 'plugin.json');

/** Claude Code loads a plugin from the user's skills folder with no question. */
export const userPluginDir = () => join(dirname(userSettingsPath()), 'skills', 'claude-vitals');

export function pluginTarget({ url, owner, labels }: Choices, socket: string | undefined): PluginTarget {
  return {
    url,
    socket: socket ?? '',
    spool: socketOf(url, 0) ? spoolOf(url) : '',
    owner: owner ?? '',
    labels: labels ? JSON.stringify(labels) : '',
  };
}

/** The target becomes the defaults of the plugin's options, so that the settings need no entry. */
function filesFor(target: PluginTarget): Map<string, string> {
  const paths = readdirSync(PLUGIN_DIR, { recursive: true, encoding: 'utf8' });
  const isNeeded = (path: string) => /\.(js|json|ts)$/.test(path) && !/marketplace|tsconfig|types[\\/]/.test(path);
  const files = new Map(paths.filter(isNeeded).map((path) => [path, readFileSync(join(PLUGIN_DIR, path), 'utf8')]));
  const manifest = JSON.parse(files.get(MANIFEST) ?? '');
  for (const [name, value] of Object.entries(target)) manifest.userConfig[name].default = value;
  return files.set(MANIFEST, `${JSON.stringify(manifest, null, 2)}\n`);
}

export function hasUserPlugin(): boolean {
  return tryOr(() => JSON.parse(readFileSync(join(userPluginDir(), MANIFEST), 'utf8')).name) === PLUGIN_NAME;
}

/** Whether the user's plugin is this version's, with this target. */
export function isUserPluginCurrent(target: PluginTarget): boolean {
  const textOf = (path: string) => tryOr(() => readFileSync(join(userPluginDir(), path), 'utf8'));
  return [...filesFor(target)].every(([path, text]) => textOf(path) === text);
}

export function installUserPlugin(target: PluginTarget): void {
  const dir = userPluginDir();
  if (existsSync(dir) && !hasUserPlugin())
    throw new UserError(`${dir} is not our plugin. Move it aside, or give --no-plugin.`);
  // The manifest comes first, so that a copy which fails halfway is still known as ours.
  const files = [...filesFor(target)].sort(([a], [b]) => Number(b === MANIFEST) - Number(a === MANIFEST));
  for (const [path, text] of files) replaceFile(join(dir, path), text);
}

export function removeUserPlugin(): void {
  if (!hasUserPlugin()) return;
  rmSync(userPluginDir(), { recursive: true });
  rmSync(SPOOLS.replace('~', homedir), { recursive: true, force: true });
  // Only an empty skills folder goes.
  tryOr(() => rmdirSync(dirname(userPluginDir())));
}

/** Managed settings that install the plugin from `dir`. Such a plugin outlasts `--bare` and a user's own settings. */
export function managedPlugin(dir: string, target: PluginTarget) {
  return {
    extraKnownMarketplaces: { [PLUGIN_NAME]: { source: { source: 'directory', path: dir } } },
    enabledPlugins: { [PLUGIN_ID]: true },
    pluginConfigs: { [PLUGIN_ID]: { options: target } },
  };
}

/**
 * A trial start must not count as a session in a company's telemetry. A policy outranks every switch that turns that
 * off, but either of these values stops the exporters from being made. Two are given in case the policy sets one.
 */
const NO_TELEMETRY = {
  OTEL_METRIC_EXPORT_INTERVAL: '-1',
  OTEL_TRACES_EXPORTER: 'invalid',
  CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: '1',
};

/** Starts Claude Code with no prompt. The plugin reports nothing then, and only leaves a file if it can work. */
export async function loadsPlugin(start: QuietStart): Promise<boolean> {
  const dir = mkdtempSync(join(tmpdir(), 'claude-vitals-proof-'));
  const proof = join(dir, 'loaded');
  try {
    const env = { ...start.env, VITALS_PLUGIN_PROOF: proof, ...NO_TELEMETRY };
    await startQuietly({ ...start, env, args: [...start.args, '--strict-mcp-config'] });
    return existsSync(proof);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
