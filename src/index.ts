// The package's whole public interface. Heavy modules are loaded at the first call, so an import has no effect.

import type { GivenSettings, JudgingName } from './config/schema.js';
import { UserError } from './model/errors.js';
import type { Logger } from './model/logger.js';
import { parseIsoTime } from './model/time.js';
import type { SessionView } from './model/view.js';

export { type Api as Client, type Connection, createClient } from './client/api.js';
export type {
  Acknowledgement,
  ExitRequest,
  HookReply,
  Info,
  OutcomeRequest,
  RunRequest,
  SessionsQuery,
  StreamEvent,
} from './model/api.js';
export type { RunGroupView as RunGroup, RunView as Run } from './model/runs.js';
export type { Reason, Signal, State } from './model/states.js';
export type { SessionDetailView as SessionDetail, SessionView as Session } from './model/view.js';
export type { IncidentView as Incident, WorkloadView as Workload } from './model/workloads.js';
export { type AgentOptions, agentOptions } from './run/agent-options.js';
export type { GivenSettings as Settings };

export interface Sidecar {
  /** Where it takes OTLP over HTTP and hooks, and serves the API and the page. */
  url: string;
  /** Stops listening, exports for 5 s at most, and closes the database. */
  close(): Promise<void>;
}

export interface SidecarOptions {
  /** The `VITALS_*` and `OTEL_*` variables. The process's own by default. */
  env?: Record<string, string | undefined>;
  /** Such as a pino logger. JSON lines on standard error by default. */
  log?: Logger;
}

/** Runs `claude-vitals serve` in this process. Settings are named as in the YAML file, and win over variables. */
export async function startSidecar(
  settings: GivenSettings = {},
  { env = process.env, log }: SidecarOptions = {},
): Promise<Sidecar> {
  const { loadGivenSettings } = await import('./config/settings.js');
  const wiring = await import('./cli/sidecar.js');
  // The SDK's log is global, so it is the program's to configure.
  const variables = { ...env, OTEL_LOG_LEVEL: undefined };
  const { httpUrl, stop } = await wiring.startSidecar(await loadGivenSettings(env, settings), variables, log);
  let closing: Promise<void> | undefined;
  return { url: httpUrl, close: () => (closing ??= stop()) };
}

export interface JudgeOptions {
  /** The time as of which to judge: a date, an ISO time or milliseconds since 1970. The last request's by default. */
  at?: Date | string | number;
  settings?: Pick<GivenSettings, JudgingName>;
  /** Called for each request that a sidecar would have refused. `process.emitWarning` by default. */
  warn?(message: string): void;
}

/** `claude-vitals replay` as a function. It takes a recording's text or its lines, and reads no variable. */
export async function judge(
  recording: string | Iterable<string | object>,
  { at, settings = {}, warn = process.emitWarning }: JudgeOptions = {},
): Promise<SessionView[]> {
  const { loadGivenSettings } = await import('./config/settings.js');
  const { parseRecording, TIME_HINT } = await import('./cli/recording.js');
  const { judgeRequests } = await import('./cli/judge.js');
  const until = typeof at === 'string' ? parseIsoTime(at) : at?.valueOf();
  if (at !== undefined && !Number.isFinite(until)) throw new UserError(`at must be a date, or ${TIME_HINT}`);
  const requests = parseRecording(recording, 'the recording');
  return (await judgeRequests(requests, { until, settings: await loadGivenSettings({}, settings), warn })).sessions;
}
