// Starts the installed Claude Code with the user's real settings.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { fieldsIn } from '../../local/processes.js';
import { shellEnv } from '../init/claude-version.js';
import { startQuietly } from '../init/quiet-start.js';
import { userSettingsPath } from '../init/settings-paths.js';
import type { Configured } from './configured.js';

export const START_NOTICE =
  'Starting Claude Code with no prompt. It calls no model, but your own start and end hooks will fire.';

export interface Start {
  /** The raw session id. The sidecar keeps this session out of every list, gauge and history. */
  id: string;
  fault?: string;
  /** The folder's settings were left out, because the folder is not trusted. */
  skippedProject: boolean;
}

/** Headless, Claude Code would run a cloned project's hooks without asking. */
async function isTrusted(dir: string): Promise<boolean> {
  const { projects } = await fieldsIn(join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json'));
  const trusted = Object.entries(Object(projects)).filter(([, project]) => Object(project).hasTrustDialogAccepted);
  return trusted.some(([path]) => `${dir}/`.startsWith(`${path}/`));
}

export async function startClaude({ layers }: Configured): Promise<Start> {
  const loadsProject = await isTrusted(process.cwd());
  const named = layers.find(({ scope, path, text }) => scope === 'user' && text && path !== userSettingsPath());
  const args = loadsProject ? [] : ['--setting-sources', 'user'];
  if (named) args.push('--settings', named.path);

  const { id, fault } = await startQuietly({ args, env: shellEnv() });
  return { id, fault, skippedProject: !loadsProject && layers.some(({ scope, text }) => scope === 'project' && text) };
}
