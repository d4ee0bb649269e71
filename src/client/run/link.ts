// How an agent is joined to the sidecar: `claude` through its flags, and any other program through its environment.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isLoopback } from '../../config/address.js';
import { knowsEvent, type ManifestEvent, OLDEST_VERSION } from '../../model/manifest.js';
import { DEFAULT_POLICY } from '../../model/policy.js';
import type { Api, Info, RunRequest } from '../api.js';
import { createReporter, declarationOf, type Exit, type Reporter } from '../checks/reporter.js';
import { type Connection, hookSettings, type Variables } from '../init/claude-settings.js';
import { carrierFor } from '../init/hook-install.js';
import { readableSettings } from '../init/layers.js';
import { blocksHttpHooks } from '../init/sandbox.js';
import { blindConnection, PLUGIN_DIRS, PLUGIN_NAME } from './agent-options.js';
import { agentSettings, agentVariables } from './agent-settings.js';
import type { ClaudeCommand } from './claude-command.js';
import type { Plan } from './plan.js';
import { MAX_SESSIONS, startTap } from './tap.js';

/** The SDK gives its Claude Code a few seconds to exit. A job that is cancelled has less. */
const DRAIN_MS = 10_000;
const HURRIED_DRAIN_MS = 1500;
/** As long as a job on GitHub may take, and within a session's expiry. */
const LONGEST_PROGRAM_MS = 6 * 3_600_000;
/** The oldest Claude Code that was seen to load the plugin. */
const OLDEST_PLUGIN_VERSION = '2.1.240';

export interface Sidecar {
  api: Api;
  info: Info;
  /** The ingest token, which is the only one that the agent gets. */
  token?: string;
}

export interface Link {
  argv: string[];
  /** To be added to the agent's environment. */
  variables: Variables;
  /** The sessions so far, by raw id, each with the time on `performance`'s clock up to which it may have changed. */
  heardAt: ReadonlyMap<string, number>;
  /** Tells the sidecar that the agent has gone. The reporter is for the sessions that count. */
  close(exit: Exit, isHurried: boolean): Promise<Reporter>;
}

export function linkAgent(plan: Plan, request: Partial<RunRequest>, sidecar: Sidecar, scratchDir: string) {
  const run: Partial<RunRequest> = { ...request, attended: false, sources: plan.hooks ? undefined : 'telemetry' };
  return plan.command
    ? linkClaude(plan, plan.command, run, sidecar, scratchDir)
    : linkProgram(plan, run, sidecar, scratchDir);
}

const isCumulative = ({ forward, export: { metrics } }: Info) =>
  forward.includes('metrics') && metrics.temporality === 'cumulative';

async function linkClaude(
  { checks, userSettings, version = OLDEST_VERSION }: Plan,
  command: ClaudeCommand,
  run: Partial<RunRequest>,
  { api, info, token }: Sidecar,
  scratchDir: string,
): Promise<Link> {
  // Only `claude-vitals hook` strips an event of content before it leaves the machine.
  const local = isLoopback(new URL(api.url).hostname);
  // Claude Code's flags can leave out any of the files, so one that turns the sandbox on is enough.
  const isSandboxed = [...readableSettings(), userSettings].some((settings) => blocksHttpHooks([settings], api.url));
  const transport = local && !isSandboxed ? 'http' : 'command';
  const carrier =
    isSandboxed && carrierFor({ local, url: api.url, token }).kind === 'curl' ? ({ kind: 'curl' } as const) : undefined;
  const cumulative = isCumulative(info);
  const settings = agentSettings(userSettings, { url: api.url, version, transport, carrier, token, cumulative });
  // The settings hold a token, and any user can read a command line.
  const file = join(scratchDir, 'settings.json');
  writeFileSync(file, JSON.stringify(settings), { mode: 0o600 });

  await api.registerRun({ ...run, ...declarationOf(checks), session_id: command.sessionId, new_attempt: true });
  return {
    argv: command.argv(file),
    variables: {},
    heardAt: new Map([[command.sessionId, Infinity]]),
    async close(exit) {
      const reporter = createReporter(api, [command.sessionId]);
      await reporter.exit(exit);
      return reporter;
    },
  };
}

async function linkProgram(plan: Plan, run: Partial<RunRequest>, sidecar: Sidecar, scratchDir: string): Promise<Link> {
  const { api } = sidecar;
  // A session that finishes early waits for the rest of the program, and must neither pass nor page meanwhile.
  const slackMs = (plan.options.deadline ?? LONGEST_PROGRAM_MS) + DEFAULT_POLICY.resultGraceMs;
  const declared = { ...run, ...declarationOf(plan.checks, slackMs) };
  async function register(session_id: string, isStart: boolean) {
    const new_attempt = isStart && (await api.lookup(session_id))?.ended;
    return api.registerRun({ ...declared, session_id, new_attempt });
  }
  const tap = await startTap(api.url, sidecar.token, register);
  const connection = { ...blindConnection(tap.url, undefined, plan.version), cumulative: isCumulative(sidecar.info) };
  const plugins = [plan.workspace.env[PLUGIN_DIRS], ...writePlugins(scratchDir, connection)];

  return {
    argv: plan.words,
    variables: { ...agentVariables(connection), [PLUGIN_DIRS]: plugins.filter(Boolean).join(':') },
    heardAt: tap.heardAt,
    async close(exit, isHurried) {
      await tap.drain(isHurried ? HURRIED_DRAIN_MS : DRAIN_MS);
      // A program that started nothing gets a session all the same, so that the sidecar can tell of the failure.
      const reporter = createReporter(api, tap.heardAt.size > 0 ? [...tap.heardAt.keys()] : [randomUUID()]);
      const sessions = await reporter.sessions();
      // A process that was given no prompt, as for a list of models or a warm start, has nothing to prove.
      const working = sessions.filter(({ view }) => view.reason !== 'new');
      if (working.length > 0) reporter.forget(sessions.flatMap((each) => (working.includes(each) ? [] : each.rawId)));
      // Its first registration may have found the sidecar away.
      await reporter.declare(declared);
      // The program's status says nothing of an earlier session that ended by itself.
      const over = working.slice(0, -1).flatMap(({ rawId, view }) => (view.ended ? rawId : []));
      await reporter.exit(exit, over);
      if (tap.overflowed()) reporter.giveUp(`the program had more than ${MAX_SESSIONS} sessions, which is the limit`);
      return reporter;
    },
  };
}

export const pluginDir = (scratchDir: string) => join(scratchDir, PLUGIN_NAME);

/** One event that Claude Code does not know voids all of a plugin's hooks, so the newer events have their own. */
function writePlugins(scratchDir: string, connection: Connection): string[] {
  const all = Object.entries(hookSettings(connection));
  const isOld = ([event]: (typeof all)[number]) => knowsEvent(OLDEST_PLUGIN_VERSION, event as ManifestEvent);
  return [
    writePlugin(pluginDir(scratchDir), all.filter(isOld)),
    writePlugin(
      `${pluginDir(scratchDir)}-newer`,
      all.filter((entry) => !isOld(entry)),
    ),
  ];
}

function writePlugin(dir: string, hooks: [string, object][]): string {
  for (const folder of ['.claude-plugin', 'hooks']) mkdirSync(join(dir, folder), { recursive: true });
  writeFileSync(join(dir, '.claude-plugin', 'plugin.json'), JSON.stringify({ name: basename(dir) }));
  writeFileSync(join(dir, 'hooks', 'hooks.json'), JSON.stringify({ hooks: Object.fromEntries(hooks) }));
  return dir;
}
