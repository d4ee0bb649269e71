// How an agent is joined to the sidecar: `claude` through its flags, and any other program through its environment.

import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Info, RunRequest } from '../client/api.js';
import { knowsEvent, type ManifestEvent, OLDEST_VERSION, WHOLE_MANIFEST_VERSION } from '../model/manifest.js';
import { DEFAULT_POLICY } from '../model/policy.js';
import { type Connection, hookSettings, type Variables } from '../setup/init/claude-settings.js';
import { carrierFor, uncopied } from '../setup/init/hook-install.js';
import { envOf } from '../setup/init/layers.js';
import { PLUGIN_DIRS, PLUGIN_NAME } from './agent-options.js';
import { agentSettings, agentVariables } from './agent-settings.js';
import type { Trail } from './checks/check.js';
import { createReporter, declarationOf, type Exit, type Reporter } from './checks/reporter.js';
import type { ClaudeCommand } from './claude-command.js';
import type { Plan } from './plan.js';
import { hasBudget } from './plan.js';
import type { Sidecars } from './sidecars.js';
import { watchStartedSessions } from './started-sessions.js';
import { MAX_SESSIONS, startTap } from './tap.js';

/** The SDK gives its Claude Code a few seconds to exit. A job that is cancelled has less. */
const DRAIN_MS = 10_000;
const HURRIED_DRAIN_MS = 1500;
/** A process that is told to exit has sent its last hook and its last logs within this. */
const QUIET_MS = 500;
/** As long as a job on GitHub may take, and within a session's expiry. */
const LONGEST_PROGRAM_MS = 6 * 3_600_000;
/** The oldest Claude Code that was seen to load the plugin. */
const OLDEST_PLUGIN_VERSION = '2.1.240';

export interface Link {
  argv: string[];
  /** To be added to the agent's environment. */
  variables: Variables;
  /** The sessions so far, by raw id, each with the time on `performance`'s clock up to which it may have changed. */
  heardAt: ReadonlyMap<string, number>;
  /** From now on, each tool call is denied and its agent stopped. */
  denyTools(): void;
  /**
   * Tells the sidecars that the agent has gone. The reporter is for the sessions that count. `unheard` is how many more
   * the job started, where it has a budget.
   */
  close(exit: Exit, isHurried: boolean): Promise<{ reporter: Reporter; trail: Trail; unheard: number }>;
}

const isCumulative = ({ forward, export: { metrics } }: Info) =>
  forward.includes('metrics') && metrics.temporality === 'cumulative';

export async function linkAgent(
  plan: Plan,
  request: Partial<RunRequest>,
  sidecars: Sidecars,
  scratchDir: string,
): Promise<Link> {
  const { command, checks, options, workspace } = plan;
  const { api, own, info, uplink } = sidecars;
  const linkedAt = Date.now();
  // A program's session that finishes early waits for the rest of it, and must neither pass nor page meanwhile.
  const slackMs = (command ? 0 : (options.deadline ?? LONGEST_PROGRAM_MS)) + DEFAULT_POLICY.resultGraceMs;
  const sources = plan.hooks ? info.sources : 'telemetry';
  const declared = { ...request, attended: false, sources, ...declarationOf(checks, slackMs) };

  async function register(session_id: string, isStart: boolean) {
    await own.registerRun({ ...declared, session_id });
    await uplink?.register({ ...declared, session_id }, isStart);
  }
  const socket = join(scratchDir, 'hooks.sock');
  const tap = await startTap(sidecars, socket, register);
  const connection: Connection = {
    url: tap.url,
    version: plan.version ?? (command ? OLDEST_VERSION : WHOLE_MANIFEST_VERSION),
    carrier: uncopied(carrierFor(socket)),
    protocol: 'http/json',
    cumulative: isCumulative(info),
  };
  if (command) {
    await api.registerRun({ ...declared, session_id: command.sessionId, new_attempt: true });
    tap.expect(command.sessionId);
    const refusal = uplink?.refusal();
    if (refusal) throw refusal;
  }
  const startedSessions = hasBudget(plan) ? watchStartedSessions(workspace.env, tap.url) : () => [];

  return {
    ...(command ? byFlags(plan, command, connection, scratchDir) : byEnvironment(plan, connection, scratchDir)),
    heardAt: tap.heardAt,
    denyTools: tap.denyTools,
    async close(exit, isHurried) {
      await tap.drain(isHurried ? HURRIED_DRAIN_MS : DRAIN_MS, command ? 0 : QUIET_MS);
      const unheard = startedSessions().filter((id) => !tap.heardAt.has(id)).length;
      // A program that started nothing gets a session all the same, so that the sidecar can tell of the failure.
      const reporter = createReporter(api, tap.heardAt.size > 0 ? [...tap.heardAt.keys()] : [randomUUID()]);
      if (tap.heardAt.size === 0) await reporter.declare(declared);
      const sessions = await reporter.sessions();
      // A process that was given no prompt, as for a list of models or a warm start, has nothing to prove.
      const working = sessions.filter(({ view }) => view.reason !== 'new');
      if (working.length > 0) reporter.forget(sessions.flatMap((each) => (working.includes(each) ? [] : each.rawId)));
      // The agent's status says nothing of an earlier session that ended by itself.
      const over = working.slice(0, -1).flatMap(({ rawId, view }) => (view.ended ? rawId : []));
      await reporter.exit(exit, over);
      if (tap.overflowed()) reporter.giveUp(`the program had more than ${MAX_SESSIONS} sessions, which is the limit`);
      return { reporter, trail: tap.trailSince(linkedAt), unheard };
    },
  };
}

function byFlags({ userSettings, layers }: Plan, command: ClaudeCommand, connection: Connection, scratchDir: string) {
  const file = join(scratchDir, 'settings.json');
  writeFileSync(file, JSON.stringify(agentSettings(userSettings, connection, envOf(layers))), { mode: 0o600 });
  return { argv: command.argv(file), variables: {} };
}

function byEnvironment({ words, workspace, loadsPlugin, layers }: Plan, connection: Connection, scratchDir: string) {
  const plugins = [workspace.env[PLUGIN_DIRS], ...writePlugins(scratchDir, connection)].filter(Boolean).join(':');
  const variables = agentVariables(connection, {}, envOf(layers));
  return { argv: words, variables: loadsPlugin ? { ...variables, [PLUGIN_DIRS]: plugins } : variables };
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
