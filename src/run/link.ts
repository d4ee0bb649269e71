// Connects an agent to the sidecar: `claude` through its flags, and any other program through its environment.

import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Settings } from '../config/schema.js';
import type { Info, RunRequest } from '../model/api.js';
import { MAX_JOB_SESSIONS } from '../model/jobs.js';
import { knowsEvent, type ManifestEvent, OLDEST_VERSION, WHOLE_MANIFEST_VERSION } from '../model/manifest.js';
import { DEFAULT_POLICY } from '../model/policy.js';
import { hookSettings, type Variables, type Wiring } from '../setup/init/claude-settings.js';
import { carrierFor, uncopied } from '../setup/init/hook-install.js';
import { envOf } from '../setup/init/layers.js';
import { PLUGIN_DIR, PLUGIN_DIRS } from '../setup/init/settings-paths.js';
import { HOOKS_PLUGIN } from './agent-options.js';
import { agentSettings, agentVariables } from './agent-settings.js';
import type { KnownSession } from './checks/reporter.js';
import { createReporter, declarationOf, type Exit } from './checks/reporter.js';
import type { ClaudeCommand } from './claude-command.js';
import { openJob } from './job.js';
import { hasBudget, type RunPlan } from './plan.js';
import type { Sidecars } from './sidecars.js';
import { watchStartedSessions } from './started-sessions.js';
import { startTap } from './tap.js';

/** The SDK gives its Claude Code a few seconds to exit. A cancelled job has less. */
const DRAIN_MS = 10_000;
const HURRIED_DRAIN_MS = 1500;
/** A process that is told to exit sends its last hook and logs within this. */
const QUIET_MS = 500;
/** The longest job on GitHub, which is shorter than a session's expiry. */
const LONGEST_PROGRAM_MS = 6 * 3_600_000;
/** The oldest Claude Code that was seen to load the plugin. */
const OLDEST_PLUGIN_VERSION = '2.1.240';

export type AgentLink = Awaited<ReturnType<typeof linkAgent>>;

export interface LinkedRun {
  plan: RunPlan;
  settings: Settings;
  sidecars: Sidecars;
  link: AgentLink;
}

const isCumulative = ({ forward, export: { metrics } }: Info) =>
  forward.includes('metrics') && metrics.temporality === 'cumulative';

export async function linkAgent(
  plan: RunPlan,
  request: Partial<RunRequest>,
  sidecars: Sidecars,
  scratchDir: string,
  silenceMs: number,
) {
  const { command, checks, options, workspace } = plan;
  const { api, own, info, uplink } = sidecars;
  const linkedAt = Date.now();
  // A session that finishes early waits for the rest of its program, and must neither pass nor page meanwhile.
  const slackMs = (command ? 0 : (options.deadline ?? LONGEST_PROGRAM_MS)) + DEFAULT_POLICY.resultGraceMs;
  const { theirs } = plan;
  const sources = !plan.hooks ? 'telemetry' : theirs?.how === 'left' ? 'hooks' : info.sources;
  const copyTo = theirs?.how === 'copied' ? theirs.logs : undefined;
  const { owner, labels } = request;
  const { context } = plan;
  const job = await openJob(
    sidecars,
    { owner, labels, context, session_ids: command && [command.sessionId] },
    silenceMs,
  );
  const declared = { ...request, job: job.id, context, attended: false, sources, ...declarationOf(checks, slackMs) };

  async function register(session_id: string, isStart: boolean) {
    await own.registerRun({ ...declared, session_id });
    await uplink?.register({ ...declared, session_id }, isStart);
  }
  const socket = join(scratchDir, 'hooks.sock');
  const tap = await startTap(sidecars, socket, register, plan.budgetUsd, copyTo);
  const wiring: Wiring = {
    url: tap.url,
    version: plan.version ?? (command ? OLDEST_VERSION : WHOLE_MANIFEST_VERSION),
    carrier: uncopied(carrierFor(socket)),
    protocol: copyTo?.encoding === 'protobuf' ? 'http/protobuf' : 'http/json',
    takes: theirs && (theirs.how === 'left' ? 'nothing' : 'logs'),
    givesWay: !command && plan.sideloads && !options.redirect,
    cumulative: isCumulative(info),
    withoutTools: plan.hasPlugin,
  };
  if (command) {
    await api.registerRun({ ...declared, session_id: command.sessionId, new_attempt: true });
    tap.expect(command.sessionId);
  }
  const refusal = uplink?.refusal();
  if (refusal) throw refusal;
  const countUnheard = hasBudget(plan) ? watchStartedSessions(workspace.env, tap.url) : async () => 0;

  return {
    ...(command ? byFlags(plan, command, wiring, scratchDir) : byEnvironment(plan, wiring, scratchDir)),
    job,
    /** When each session was last heard from, by raw id, on `performance`'s clock. */
    heardAt: tap.heardAt,
    /** From now on, each tool call is denied and its agent stopped. */
    denyTools: tap.denyTools,
    /** Tells the sidecars that the agent has gone. Under a budget, `unheard` counts sessions that sent nothing. */
    async close(exit: Exit, isHurried: boolean) {
      await tap.drain(isHurried ? HURRIED_DRAIN_MS : DRAIN_MS, command ? 0 : QUIET_MS);
      const unheard = await countUnheard([...tap.heardAt.keys()]);
      // A program that started nothing still gets a session, so that the sidecar can report the failure.
      const reporter = createReporter(api, tap.heardAt.size > 0 ? [...tap.heardAt.keys()] : [randomUUID()]);
      if (tap.heardAt.size === 0) await reporter.declare(declared);
      const sessions = await reporter.sessions();
      // A process with no prompt, as for a list of models or a warm start, has nothing to prove.
      const working = sessions.filter(({ view }) => view.reason !== 'new');
      if (working.length > 0) reporter.forget(sessions.flatMap((each) => (working.includes(each) ? [] : each.rawId)));
      // The agent's exit status says nothing about an earlier session that ended by itself.
      const heardAt = ({ rawId }: KnownSession) => tap.heardAt.get(rawId) ?? 0;
      const earlier = working.toSorted((a, b) => heardAt(a) - heardAt(b)).slice(0, -1);
      const over = earlier.flatMap(({ rawId, view }) => (view.ended ? rawId : []));
      await reporter.exit(exit, over);
      if (tap.overflowed())
        reporter.giveUp(`the program had more than ${MAX_JOB_SESSIONS} sessions, which is the limit`);
      return { reporter, trail: tap.trailSince(linkedAt), unheard };
    },
  };
}

function withPlugins({ workspace, sideloads }: RunPlan, ...more: string[]): Variables {
  const dirs = [workspace.env[PLUGIN_DIRS], ...more, PLUGIN_DIR];
  return sideloads ? { [PLUGIN_DIRS]: dirs.filter(Boolean).join(':') } : {};
}

function byFlags(plan: RunPlan, command: ClaudeCommand, wiring: Wiring, scratchDir: string) {
  const { userSettings, layers } = plan;
  const file = join(scratchDir, 'settings.json');
  writeFileSync(file, JSON.stringify(agentSettings(userSettings, wiring, envOf(layers))), { mode: 0o600 });
  return { argv: command.argv(file), variables: withPlugins(plan) };
}

function byEnvironment(plan: RunPlan, wiring: Wiring, scratchDir: string) {
  const variables = agentVariables(wiring, {}, envOf(plan.layers));
  return { argv: plan.words, variables: { ...variables, ...withPlugins(plan, ...writePlugins(scratchDir, wiring)) } };
}

export const pluginDir = (scratchDir: string) => join(scratchDir, HOOKS_PLUGIN);

/** One unknown event voids all of a plugin's hooks, so the newer events are in a second plugin. */
function writePlugins(scratchDir: string, wiring: Wiring): string[] {
  const all = Object.entries(hookSettings(wiring));
  const isOld = ([event]: (typeof all)[number]) => knowsEvent(OLDEST_PLUGIN_VERSION, event as ManifestEvent);
  const [old, newer] = [all.filter(isOld), all.filter((entry) => !isOld(entry))];
  return [writePlugin(pluginDir(scratchDir), old), writePlugin(`${pluginDir(scratchDir)}-newer`, newer)];
}

function writePlugin(dir: string, hooks: [string, object][]): string {
  for (const folder of ['.claude-plugin', 'hooks']) mkdirSync(join(dir, folder), { recursive: true });
  writeFileSync(join(dir, '.claude-plugin', 'plugin.json'), JSON.stringify({ name: basename(dir) }));
  writeFileSync(join(dir, 'hooks', 'hooks.json'), JSON.stringify({ hooks: Object.fromEntries(hooks) }));
  return dir;
}
