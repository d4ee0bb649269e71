// Starts the installed Claude Code with the user's real settings, and gives it no prompt. So it calls no model
// and runs no tool, and still sends its start and end hooks and its first log events.

import { randomBytes } from 'node:crypto';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { abortAfter } from '../../client/waiting.js';
import { runInGroup } from '../../local/process-group.js';
import { fieldsIn } from '../../local/processes.js';
import { CANARY_UUID_PREFIX } from '../../model/events.js';
import { shellEnv } from '../init/claude-version.js';
import { userSettingsPath } from '../init/layers.js';
import type { Configured } from './configured.js';

/** The user's own start hooks may be slow. */
const LIMIT_MS = 60_000;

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
  const id = CANARY_UUID_PREFIX + randomBytes(6).toString('hex');
  const loadsProject = await isTrusted(process.cwd());
  const named = layers.find(({ scope, path, text }) => scope === 'user' && text && path !== userSettingsPath());
  const args = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
  args.push('--session-id', id, '--no-session-persistence');
  if (!loadsProject) args.push('--setting-sources', 'user');
  if (named) args.push('--settings', named.path);

  let errors = '';
  const onOutput = (text: string, stream: string) => {
    if (stream === 'stderr') errors = (errors + text).slice(-1000);
  };
  const options = { dir: process.cwd(), env: shellEnv(), signal: abortAfter(LIMIT_MS, 'timeout'), onOutput };
  const fault = await runInGroup('claude', args, options).then(
    (code) => (code === 0 ? undefined : `Claude Code exited with ${code} ${errors.trim().split('\n').at(-1)}`.trim()),
    ({ code }: NodeJS.ErrnoException) => `claude could not be started (${code})`,
  );
  return { id, fault, skippedProject: !loadsProject && layers.some(({ scope, text }) => scope === 'project' && text) };
}
