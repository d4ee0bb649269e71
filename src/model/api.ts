// The HTTP API. `npm run openapi` makes openapi.json from these types, and their comments are its descriptions.

import type { Ability } from './abilities.js';
import type { Context } from './context.js';
import type { SessionId } from './events.js';
import type { ExportingStatus } from './export-status.js';
import type { JobReason } from './jobs.js';
import type { Labels } from './labels.js';
import type { OtlpSignal } from './outbox.js';
import type { PluginReply, WatchRequest } from './plugin.js';
import type { Sources } from './policy.js';
import type { EntryResult, RelayStatus } from './relay.js';
import type { HistoryView, RunDetailView, RunGrade, RunGroupView } from './runs.js';
import type { Signal, State, StopCause } from './states.js';
import type { NamesView, ReceiptView, SessionDetailView, SessionsView, StreamEvents } from './view.js';
import type { WorkloadView } from './workloads.js';

/** By the name of the client's method. `token` is the kind that the route needs when tokens are set. */
export interface Routes {
  /** Takes an OTLP export request, as JSON or protobuf, plain or gzipped. */
  otlp: { route: `POST /v1/${OtlpSignal}`; token: 'ingest'; otlp: true };
  /** Takes one of Claude Code's hook events. */
  hook: { route: 'POST /v1/hooks'; token: 'ingest'; body: HookRequest; reply: HookReply; receipt: true };
  /** Takes the plugin's report on its process. Only the plugin writes one, and its form changes between releases. */
  report: { route: 'POST /v1/plugin'; token: 'ingest'; body: { session_id: string }; reply: PluginReply };
  /** Held open by the plugin, so that the sidecar sees its process die. A gateway answers 204 at once. */
  watch: { route: 'POST /v1/plugin/watch'; token: 'ingest'; body: WatchRequest; reply: Record<string, never> };
  /** Takes a relay's entries. A run or a check among them passes only with a token that can report those. */
  relay: { route: 'POST /v1/relay'; token: 'ingest'; body: RelayRequest; reply: RelayReply };
  /** Declares a run, and the checks that it must pass. */
  registerRun: { route: 'POST /v1/runs'; token: 'outcome'; body: RunRequest; reply: Acknowledgement; receipt: true };
  /** Reports that a run's process is gone. */
  reportExit: {
    route: 'POST /v1/runs/exit';
    token: 'outcome';
    body: ExitRequest;
    reply: Acknowledgement;
    receipt: true;
  };
  /**
   * Held open while a run is alive, so that a restart of a sidecar with `VITALS_FINAL_ON_EXIT` ends no session. That
   * sidecar ends its reply as it stops. Any other sidecar replies at once, with `held` false.
   */
  attach: { route: 'POST /v1/runs/attach'; token: 'outcome'; reply: { held: boolean } };
  /** Opens a job, renews its lease or ends it. Each request has the job's whole state. */
  reportJob: { route: 'PUT /v1/jobs/{id}'; token: 'outcome'; body: JobRequest; reply: { id: string } };
  /** Reports a check's result. */
  reportOutcome: {
    route: 'POST /v1/outcomes';
    token: 'outcome';
    body: OutcomeRequest;
    reply: Acknowledgement;
    receipt: true;
  };
  /** Exports now, for 5 s at most. */
  flush: { route: 'POST /v1/flush'; token: 'outcome'; reply: { export: ExportingStatus } };
  /** Lists the sessions, with the most urgent state first and then the longest in it. */
  sessions: { route: 'GET /v1/sessions'; token: 'read'; query: SessionsQuery; reply: SessionsView };
  /** One session with its evidence, by its hash or a prefix of it. */
  session: { route: 'GET /v1/sessions/{id}'; token: 'read'; reply: SessionDetailView };
  /** One session with its evidence, by Claude Code's own id, which is thus kept out of URLs. */
  lookup: { route: 'POST /v1/sessions/lookup'; token: 'any'; body: LookupRequest; reply: SessionDetailView };
  /** Takes a session out of `attention` until its verdict changes, and acknowledges its job's trouble. */
  ack: { route: 'POST /v1/sessions/{id}/ack'; token: 'outcome'; reply: { id: SessionId; acknowledged: true } };
  /** Takes an acknowledgement back. */
  undoAck: { route: 'DELETE /v1/sessions/{id}/ack'; token: 'outcome'; reply: { id: SessionId; acknowledged: false } };
  /** Lists the runs, with the one that began last first. */
  history: { route: 'GET /v1/history'; token: 'read'; query: HistoryQuery; reply: HistoryView };
  /** Sums up the runs, in groups. */
  historySummary: {
    route: 'GET /v1/history/summary';
    token: 'read';
    query: SummaryQuery;
    reply: { groups: RunGroupView[] };
  };
  /** Suggests up to 50 values of a label or a field. */
  historyValues: { route: 'GET /v1/history/values'; token: 'read'; query: ValuesQuery; reply: { values: string[] } };
  /** One run with its timeline, by its session's hash and its attempt. It outlives its session. */
  run: {
    route: 'GET /v1/history/{id}/{attempt}';
    token: 'read';
    query: RunQuery;
    reply: RunDetailView;
  };
  /** Lists the workloads, with the most urgent status first. */
  workloads: { route: 'GET /v1/workloads'; token: 'read'; reply: { workloads: WorkloadView[] } };
  /** Declares when a workload should run. */
  declareWorkload: { route: 'PUT /v1/workloads/{name}'; token: 'outcome'; body: ScheduleRequest; reply: WorkloadView };
  /** Forgets a workload's schedule and status. Its runs stay in the history. */
  deleteWorkload: {
    route: 'DELETE /v1/workloads/{name}';
    token: 'outcome';
    query: TenantQuery;
    reply: { name: string };
  };
  /** Acknowledges all of a workload's trouble so far, which ends its incident. */
  ackWorkload: { route: 'POST /v1/workloads/{name}/ack'; token: 'outcome'; query: TenantQuery; reply: WorkloadView };
  /** Ends one incident. Trouble that came after it opened, and after `until`, opens another. */
  ackIncident: { route: 'POST /v1/incidents/{id}/ack'; token: 'outcome'; query: AckQuery; reply: WorkloadView };
  /** Takes an acknowledgement back. If the trouble still stands, it opens a new incident. */
  undoAckIncident: { route: 'DELETE /v1/incidents/{id}/ack'; token: 'outcome'; reply: WorkloadView };
  /** The names of this machine's sessions, for the sidecar's own user on the same machine. */
  names: { route: 'GET /v1/names'; token: 'read'; reply: NamesView };
  /** Reads a receipt back from the database. */
  receipt: { route: 'GET /v1/receipts/{receipt}'; token: 'any'; reply: ReceiptView };
  /** The sidecar's version and settings, and the status of its exports. */
  info: { route: 'GET /v1/info'; token: 'any'; reply: Info };
  /** Server-sent events for each change of a session. `Last-Event-ID` resumes them. */
  stream: { route: 'GET /v1/stream'; token: 'read'; events: StreamEvents };
}

export type Reply<Name extends keyof Routes> = Routes[Name] extends { reply: infer T } ? T : never;

/** The body of every refusal, except on the OTLP routes. */
export interface ErrorReply {
  /** A code such as `not_found`. docs/reference/api.md lists them. */
  error: string;
  message: string;
}

/** As Claude Code writes it. Unknown events and fields are accepted. */
export interface HookRequest {
  session_id: string;
  hook_event_name: string;
}

/** Empty, unless the budget breaker stops the agent. */
export interface HookReply {
  continue?: false;
  stopReason?: string;
  hookSpecificOutput?: { hookEventName: 'PreToolUse'; permissionDecision: 'deny'; permissionDecisionReason: string };
}

/** Only a relay writes it, and its entries change from one release to another. */
export interface RelayRequest {
  protocol: number;
  /** Milliseconds on the relay's clock. */
  sent_at: number;
  entries: unknown[];
}

export interface RelayReply {
  /** The gateway's `instance_id`. */
  gateway: string;
  /** One for each entry, in order. */
  results: EntryResult[];
}

/** Text such as "15m", or a number of seconds. */
export type Duration = string | number;

/** A field that is not listed is refused. */
export interface RunRequest {
  /** Claude Code's own id. */
  session_id: string;
  /** The names of the checks that must pass. */
  checks?: string[];
  owner?: string;
  labels?: Labels;
  attended?: boolean;
  sources?: Sources;
  /** A later registration can lower it. With `new_attempt` it can raise it too: see docs/guides/runs.md. */
  budget_usd?: number;
  /** A W3C trace that the run's turns link to. */
  traceparent?: string;
  /** A process is about to start, so a resumed session's old verdict no longer holds. */
  new_attempt?: boolean;
  /** The id of the job that it joins. Only that job's own verdict then passes its workload. */
  job?: string;
  context?: Context;
  /** For a token of the whole fleet: the team whose token the agent sends with. */
  tenant?: Labels;
  stall_after?: Duration;
  background_stall_after?: Duration;
  wait_deadline?: Duration;
  result_grace?: Duration;
  expire_after?: Duration;
}

/** A field that is not listed is refused. */
export interface JobRequest {
  /** How long ago the job began. */
  age_ms: number;
  /** If no report follows within this, the job is lost. Without it, the job counts only through its sessions. */
  lease?: Duration;
  owner?: string;
  labels?: Labels;
  tenant?: Labels;
  context?: Context;
  /** Claude Code's own ids of the job's sessions. The verdict rests on the first. */
  session_ids?: string[];
  end?: {
    /** How long ago the job ended. */
    ago_ms: number;
    /** @asType integer */
    exit_code: number;
    state: State;
    reason: JobReason;
    /** The check that failed, or did not report. */
    check?: string;
  };
}

export interface LookupRequest {
  /** Claude Code's own id. */
  session_id: string;
  /** Also find what was kept of a session that has expired. */
  expired?: boolean;
}

export interface TenantQuery {
  /** Such as `team=docs`, or empty for the whole fleet's. It is needed only if several tenants use the name. */
  tenant?: string;
}

export interface AckQuery {
  /** An ISO time, such as the `as_of` of the workload that the person saw. */
  until?: string;
}

/** A field that is not listed is refused. */
export interface ExitRequest {
  session_id: string;
  /** @asType integer */
  exit_code: number;
  /** Replaces the reason `ended_mid_turn`, so that a deliberate stop differs from a crash. */
  stopped_by?: StopCause;
}

/** A field that is not listed is refused. */
export interface OutcomeRequest {
  session_id: string;
  check: string;
  /**
   * 0 passes.
   * @asType integer
   */
  exit_code: number;
  /** A hex digest of what was checked. */
  digest?: string;
  /** An ISO time with its zone. */
  observed_at?: string;
  duration_ms?: number;
}

/** A field that is not listed is refused. */
export interface ScheduleRequest {
  /** As in a Kubernetes CronJob, or with a sixth field for the seconds first. */
  cron: string;
  /** An IANA name. UTC by default. */
  timezone?: string;
  /** How late a run may begin. 15m by default. */
  grace?: Duration;
  max_duration?: Duration;
  /** The team whose jobs keep the schedule, by the labels of its token. By default it is the request's own. */
  tenant?: Labels;
}

/** Each label that the sidecar keeps is a filter too. These two are kept by default. */
interface WhoseQuery {
  state?: State[];
  owner?: string;
  workload?: string;
  team?: string;
}

export interface RunsQuery extends WhoseQuery {
  /** Runs that began at or after this: a date, an ISO time with its zone, or a time ago such as 7d. */
  since?: string;
  /** Runs that began before this. */
  until?: string;
  result?: RunGrade;
  reason?: string;
  signal?: Signal;
  repository?: string;
  /** Claude Code's version. */
  version?: string;
  model?: string;
  tool?: string;
  job?: string;
  /** The session's hash. */
  session?: string;
}

export interface RunQuery {
  /** The run's `started_at`. It matters only where a session has expired and begun again. */
  since?: string;
}

export interface HistoryQuery extends RunsQuery, PageQuery {}
export interface SessionsQuery extends WhoseQuery, PageQuery {}

export interface SummaryQuery extends RunsQuery {
  /** A label's name, or a field such as `reason`, `signal`, `tool` or `day` (in UTC). Without it, the one group is the total. */
  by?: string;
}

export interface ValuesQuery extends RunsQuery {
  /** A label's name, `owner`, `repository`, `version`, `model` or `tool`. */
  by: string;
  /** Only values that hold this text, in any case. */
  containing?: string;
}

interface PageQuery {
  /**
   * From 1 to 1000, and 200 by default.
   * @asType integer
   */
  limit?: number;
  /** The last page's `next_cursor`. */
  cursor?: string;
}

export interface Acknowledgement {
  /** The hashed id. */
  id: SessionId;
  receipt: string;
}

export interface Info {
  name: 'claude-vitals';
  version: string;
  manifest_version: number;
  instance_id: string;
  sources: Sources;
  forward: OtlpSignal[];
  budget_enforce: boolean;
  /** True if its senders are other machines. */
  gateway: boolean;
  /** Where it serves /metrics, unless that is off. */
  ops_port?: number;

  /** False on a relay, which does not serve `POST /v1/relay`. */
  takes_relays: boolean;
  /** The sender's resource attributes that it keeps as labels. */
  label_names: string[];
  /** How long a run stays in the history after its session has expired. */
  history_ms: number;
  /** What the request's token may do. */
  can: Ability[];
  /** The labels of the request's token, if it is a team's. */
  tenant?: Labels;
  /** Present on a relay. */
  relay?: RelayStatus;
  export: ExportingStatus;
}

export type StreamEvent = {
  [Name in keyof StreamEvents]: { event: Name; data: StreamEvents[Name]; id?: string };
}[keyof StreamEvents];
