// One run from its registration to its verdict.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isLoopback } from '../../config/address.js';
import { OLDEST_VERSION } from '../../model/manifest.js';
import type { SessionDetailView, SessionView } from '../../model/view.js';
import type { Api, Info, RunRequest } from '../api.js';
import { type CheckResult, exitCodeOfSignal } from '../checks/check.js';
import { abortAfter, type Interruption } from '../checks/interruption.js';
import { createReporter, declarationOf, runChecks } from '../checks/reporter.js';
import { carrierFor } from '../init/hook-install.js';
import { readableSettings } from '../init/layers.js';
import { blocksHttpHooks } from '../init/sandbox.js';
import { startAgent } from './agent.js';
import { agentSettings } from './agent-settings.js';
import type { Plan } from './plan.js';

/** The deadline must not wait long for a sidecar that may be the thing that hangs. */
const LAST_LOOK_MS = 2000;

export interface Sidecar {
  api: Api;
  info: Info;
  /** The ingest token, which is the only one that the agent gets. */
  token?: string;
}

export interface RunResult {
  interruption?: Interruption;
  /** What the session was doing when the deadline ended it. */
  atDeadline?: SessionView;
  agentExitCode: number;
  results: CheckResult[];
  /** Absent when the sidecar was lost. */
  session?: SessionDetailView;
  faults: string[];
}

/** The settings go in a private file in `scratchDir`, since they hold a token and any user can read a command line. */
function connectAgent({ command, userSettings, version = OLDEST_VERSION }: Plan, sidecar: Sidecar, scratchDir: string) {
  const { api, info, token } = sidecar;
  const file = join(scratchDir, 'settings.json');
  // Only `claude-vitals hook` strips an event of content before it leaves the machine.
  const local = isLoopback(new URL(api.url).hostname);
  // Claude Code's flags can leave out any of the files, so one that turns the sandbox on is enough.
  const isSandboxed = [...readableSettings(), userSettings].some((settings) => blocksHttpHooks([settings], api.url));
  const transport = local && !isSandboxed ? 'http' : 'command';
  const carrier =
    isSandboxed && carrierFor({ local, url: api.url, token }).kind === 'curl' ? ({ kind: 'curl' } as const) : undefined;
  const cumulative = info.forward.includes('metrics') && info.export.metrics.temporality === 'cumulative';
  const settings = agentSettings(userSettings, { url: api.url, version, transport, carrier, token, cumulative });
  writeFileSync(file, JSON.stringify(settings), { mode: 0o600 });
  return command.argv(file);
}

export async function supervise(
  plan: Plan,
  request: Partial<RunRequest>,
  sidecar: Sidecar,
  { scratchDir, signals }: { scratchDir: string; signals: AbortSignal },
): Promise<RunResult> {
  const { command, workspace, checks, options } = plan;
  const { api } = sidecar;
  const argv = connectAgent(plan, sidecar, scratchDir);
  await api.registerRun({
    ...request,
    ...declarationOf(checks),
    session_id: command.sessionId,
    new_attempt: true,
    attended: false,
    sources: plan.hooks ? undefined : 'telemetry',
  });

  const cancel = options.deadline ? AbortSignal.any([signals, abortAfter(options.deadline, 'deadline')]) : signals;
  const agent = startAgent(argv, workspace.env);
  const aborted = new Promise((resolve) =>
    cancel.aborted ? resolve(true) : cancel.addEventListener('abort', resolve),
  );
  await Promise.race([agent.exited, aborted]);
  let atDeadline: SessionView | undefined;
  if (cancel.reason === 'deadline') {
    const look = api.lookup(command.sessionId).catch(() => undefined);
    atDeadline = await Promise.race([look, sleep(LAST_LOOK_MS, undefined, { ref: false })]);
  }
  const stoppedWith: NodeJS.Signals | undefined = cancel.reason === 'deadline' ? 'SIGTERM' : cancel.reason;
  if (stoppedWith) await agent.stop(stoppedWith);
  const { exitCode: agentExitCode, fault } = await agent.exited;

  const reporter = createReporter(api, command.sessionId);
  // Claude Code exits 0 on SIGINT, which without hooks would read as a finished turn.
  await reporter.exit(stoppedWith && agentExitCode === 0 ? exitCodeOfSignal(stoppedWith) : agentExitCode);
  const results = await runChecks(checks, workspace, cancel, reporter);
  const interruption: Interruption | undefined = cancel.reason;
  const exportFaults = reporter.fault() ? [] : await flush(api);
  const session = await reporter.session();
  const faults = [fault, reporter.fault(), ...exportFaults].filter((text) => text !== undefined);
  return { interruption, atDeadline, agentExitCode, results, session, faults };
}

/** The backend's trouble is told, and leaves the verdict alone. */
async function flush(api: Api): Promise<string[]> {
  try {
    await api.flush();
    const statuses = Object.entries((await api.info()).export);
    return statuses.flatMap(([signal, { failing, last_error }]) =>
      failing ? [`the backend has not taken the ${signal} (${failing}). ${last_error?.advice ?? ''}`] : [],
    );
  } catch (error) {
    return [`the exports were not flushed: ${(error as Error).message}`];
  }
}
