import { accessSync, constants, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { UserError } from '../../model/errors.js';
import type { Check, Workspace } from '../checks/check.js';
import { withoutSecrets } from '../checks/environment.js';
import { loadChecks } from '../checks/load-checks.js';
import { probeClaudeVersion } from '../init/claude-version.js';
import { runsHooks } from './agent-settings.js';
import { type ClaudeCommand, parseClaudeCommand } from './claude-command.js';
import type { GateOptions, RunOptions } from './options.js';
import { readUserSettings, type UserSettings } from './user-settings.js';

export interface GatePlan {
  options: GateOptions & Pick<RunOptions, 'stopOn'>;
  workspace: Workspace;
  checks: Check[];
  /** For all the job's sessions together. */
  budgetUsd?: number;
  /** Absent when the command line is not ours to read. */
  command?: ClaudeCommand;
}

export interface Plan extends GatePlan {
  options: RunOptions;
  words: string[];
  userSettings: UserSettings;
  hooks: boolean;
  /** Claude Code's, if it could be found out. */
  version?: string;
}

export async function planGate(options: GateOptions, env: NodeJS.ProcessEnv, budgetUsd?: number): Promise<GatePlan> {
  const workspace = { dir: process.cwd(), env: withoutSecrets(env) };
  const checks = await loadChecks(options, workspace);
  for (const file of [options.json, options.junit]) if (file) assertWritable(file);
  if (options.json && options.json === options.junit) throw new UserError('--json and --junit name the same file');
  return { options, workspace, checks, budgetUsd };
}

/** Everything that can be read or refused before any money is spent, and before the agent can edit it. */
export async function planRun(
  words: string[],
  options: RunOptions,
  env: NodeJS.ProcessEnv,
  budgetUsd?: number,
): Promise<Plan> {
  const command = options.program ? undefined : parseClaudeCommand(words);
  const plan = await planGate(options, env, budgetUsd);
  if (plan.checks.length > 0 && command?.has('worktree')) {
    throw new UserError(
      'with --worktree the checks would not see the work. Add the worktree first, and start run in it.',
    );
  }
  const userSettings = await readUserSettings(command?.settings);
  const hooks = runsHooks(command, userSettings, env);
  // An unknown wrapper is not asked, since it might ignore --version and do the work twice.
  const [program, ...args] = (hooks && command?.launcher) || [];
  const version = options.claudeVersion ?? (program && (await probeClaudeVersion(program, plan.workspace.env, args)));
  return { ...plan, options, words, command, userSettings, hooks, version };
}

function assertWritable(file: string): void {
  try {
    accessSync(dirname(file), constants.W_OK);
  } catch (error) {
    throw new UserError(`cannot write ${file} (${(error as NodeJS.ErrnoException).code})`);
  }
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new UserError(`cannot write ${file} (EISDIR)`);
}
