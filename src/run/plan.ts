import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CONTEXT } from '../config/context.js';
import { describeIssue } from '../config/fields.js';
import { type Settings, variableOf } from '../config/schema.js';
import type { Flags } from '../config/sources.js';
import type { RunRequest } from '../model/api.js';
import type { Context } from '../model/context.js';
import { codeOf, UserError } from '../model/errors.js';
import { FIRST_PLUGIN_VERSION, isAtLeast, OLDEST_VERSION } from '../model/manifest.js';
import type { Signal } from '../model/states.js';
import { probeClaudeVersion } from '../setup/init/claude-version.js';
import { type Layer, readLayers } from '../setup/init/layers.js';
import { loadsPlugin } from '../setup/init/plugin.js';
import { forbidsSideloading, PLUGIN_DIR, PLUGIN_DIRS } from '../setup/init/settings-paths.js';
import { suspectsForHooks } from '../setup/init/suspects.js';
import { HOOKS_PLUGIN } from './agent-options.js';
import { runsHooks } from './agent-settings.js';
import { type Check, type Workspace, withoutSecrets } from './checks/check.js';
import { type CheckOptions, loadChecks, withBaselines } from './checks/load-checks.js';
import { findContext } from './ci-context.js';
import { type ClaudeCommand, parseClaudeCommand } from './claude-command.js';
import type { StopTrigger } from './exit-codes.js';
import type { TheirTelemetry } from './their-telemetry.js';
import { theirTelemetry } from './their-telemetry.js';
import { readUserSettings, type UserSettings } from './user-settings.js';

export interface GatePlan {
  options: GateOptions & Pick<RunOptions, 'stopOn'>;
  workspace: Workspace;
  checks: Check[];
  context: Context;
  /** For all the job's sessions together. */
  budgetUsd?: number;
  /** Absent under `--program` and in `gate`. */
  command?: ClaudeCommand;
}

export interface RunPlan extends GatePlan {
  options: RunOptions;
  words: string[];
  userSettings: UserSettings;
  hooks: boolean;
  layers: Layer[];
  /** Whether Claude Code may be given our plugins by their folders. */
  sideloads: boolean;
  /** A real start has shown that the plugin loads. */
  hasPlugin: boolean;
  version?: string;
  theirs?: TheirTelemetry;
}

/** Whether the job's cost affects its exit code, by its own budget or by the sidecar's. */
export const hasBudget = ({ budgetUsd, options }: GatePlan) => !!budgetUsd || causesIn(options).includes('over_budget');

export async function planGate(options: GateOptions, budgetUsd?: number): Promise<GatePlan> {
  const workspace = { dir: process.cwd(), env: withoutSecrets(process.env) };
  const checks = await loadChecks(options, workspace);
  for (const file of [options.json, options.junit]) if (file) assertWritable(file);
  if (options.json && options.json === options.junit) throw new UserError('--json and --junit name the same file');
  const { data: context, error } = CONTEXT.safeParse({ ...findContext(process.env), ...options.context });
  if (!context) throw new UserError(error.issues.map((issue) => describeIssue(issue, '--context')).join('\n'));
  return { options, workspace, checks, context, budgetUsd };
}

/** Reads and checks everything before any money is spent, and before the agent can edit it. */
export async function planRun(words: string[], options: RunOptions, budgetUsd?: number): Promise<RunPlan> {
  const command = options.program ? undefined : parseClaudeCommand(words);
  const plan = await planGate(options, budgetUsd);
  if (plan.checks.length > 0 && command?.has('worktree')) {
    const advice = 'Add the worktree first, and start run in it.';
    throw new UserError(`with --worktree the checks would not see the work. ${advice}`);
  }
  const userSettings = await readUserSettings(command?.settings);
  const hooks = runsHooks(command, userSettings, process.env);
  // An unknown wrapper is not asked, because it might ignore --version and do the work twice.
  const [program, ...args] = (hooks && command?.launcher) || [];
  const version = options.claudeVersion ?? (program && (await probeClaudeVersion(program, plan.workspace.env, args)));
  const layers = readLayers();
  const mayLoad = hooks && !forbidsSideloading();
  const launcher = command?.launcher;
  const isTried = mayLoad && launcher && isAtLeast(version || OLDEST_VERSION, FIRST_PLUGIN_VERSION);
  const hasPlugin = !!isTried && suspectsForHooks(layers).length === 0 && (await triesPlugin(launcher, plan.workspace));
  const sideloads = launcher ? hasPlugin : mayLoad && (await allowsPlugins(plan.workspace));
  const checks = await withBaselines(plan.checks, plan.workspace);
  const planned = {
    ...plan,
    checks,
    options,
    words,
    command,
    userSettings,
    hooks,
    layers,
    sideloads,
    hasPlugin,
    version,
  };
  return { ...planned, theirs: theirTelemetry(planned) };
}

/** The user's and the project's settings are left out, so that their own hooks do not fire twice. */
function triesPlugin(launcher: string[], { env }: Workspace): Promise<boolean> {
  const target = JSON.stringify({ socket: join(tmpdir(), 'unused.sock') });
  return loadsPlugin({
    launcher,
    args: ['--setting-sources', ''],
    env: { ...env, [PLUGIN_DIRS]: PLUGIN_DIR, VITALS_PLUGIN: target },
  });
}

/** Under `disableSideloadFlags` Claude Code would refuse to start. That policy may be in no file, so ask Claude Code. */
async function allowsPlugins({ env }: Workspace): Promise<boolean> {
  const options = { env: { ...env, [PLUGIN_DIRS]: join(tmpdir(), HOOKS_PLUGIN) }, timeout: 10_000 };
  return promisify(execFile)('claude', ['plugin', 'marketplace', 'list'], options).then(
    () => true,
    ({ stdout, stderr }) => !`${stdout}${stderr}`.includes('disableSideloadFlags'),
  );
}

function assertWritable(file: string): void {
  try {
    accessSync(dirname(file), constants.W_OK);
  } catch (error) {
    throw new UserError(`cannot write ${file} (${codeOf(error)})`);
  }
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new UserError(`cannot write ${file} (EISDIR)`);
}

export const OWN_DURATIONS = ['stall_after', 'background_stall_after', 'wait_deadline'] as const;
const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

/** The options that `run`, `gate` and the Action share. */
export interface GateOptions extends CheckOptions {
  requireChecks?: boolean;
  context?: Context;
  failOn?: Signal[];
  json?: string;
  junit?: string;
  url?: string;
}

export interface RunOptions extends GateOptions {
  program?: boolean;
  deadline?: number;
  stopOn?: StopTrigger[];
  embedded?: boolean;
  redirect?: boolean;
  claudeVersion?: string;
}

export const causesIn = ({ failOn = [], stopOn = [] }: Pick<RunOptions, 'failOn' | 'stopOn'>) => [...failOn, ...stopOn];

/** A limit that nobody gave is left out, so that a shared sidecar's own limit applies. */
export function requestOf(settings: Settings, flags: Flags, env: NodeJS.ProcessEnv): Partial<RunRequest> {
  const { owner, labels, budget_usd } = settings;
  const given = OWN_DURATIONS.filter((name) => flags[name] || env[variableOf(name)]);
  return {
    owner,
    labels,
    budget_usd,
    ...Object.fromEntries(given.map((name) => [name, settings[name] / 1000])),
    // As W3C Trace Context asks, a malformed one is ignored.
    traceparent: env.TRACEPARENT?.trim().match(TRACEPARENT)?.[0],
  };
}
