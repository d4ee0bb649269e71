// Everything that may pass the allowlist. No field holds content or a raw identifier.

import type { Context } from './context.js';
import type { JobReport } from './jobs.js';
import type { Labels } from './labels.js';
import type { ManifestEvent } from './manifest.js';
import type { ForwardItem } from './outbox.js';
import type { ProcessState } from './plugin.js';
import type { Limits, Sources } from './policy.js';
import type { ApiErrorClass, StopCause } from './states.js';

/** The first 32 hex digits of HMAC-SHA256(key, raw session id). */
export type SessionId = string;
/** A short keyed digest. Equal inputs give equal digests, whether a hook or telemetry carried them. */
export type Digest = string;
/** On a relay: an encrypted raw session id. */
export type Sealed = string;

/** A raw session id that starts with this belongs to `doctor`, and never reaches a gauge or an alert. */
export const CANARY_PREFIX = 'vitals-canary-';
/** The prefix for the Claude Code that `doctor` starts, which accepts only a UUID as its id. */
export const CANARY_UUID_PREFIX = '00000000-ca9a-4000-8000-';
/** A raw session id that starts with this belongs to `demo`. It can page, but counts in no history or total. */
export const DEMO_PREFIX = 'vitals-demo-';

export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheCreation: number;
}

/** A `shell` may run for ever on purpose. A teammate's task id is not its agent id, and stays listed while it idles. */
export interface Task {
  id: Digest;
  type: 'shell' | 'subagent' | 'teammate' | 'other';
}

interface HookBase {
  source: 'hook';
  /** Absent on the main agent. */
  agent?: Digest;
  prompt?: Digest;
}

export type HookEvent = HookBase &
  /** `carriesWork`: `/clear` has just left another session with work in the background. */
  (
    | {
        kind: 'session_start';
        carriesWork?: boolean;
        /** The session that started this process. */
        parent?: SessionId;
        cause: 'startup' | 'resume' | 'clear' | 'compact' | 'other';
        inTerminal?: boolean;
      }
    /** `left` is false for the reason `other`, and true for every reason that a person chose. */
    | { kind: 'session_end'; left: boolean }
    /** `withoutTools`: the set-up has no tool hooks. */
    | { kind: 'prompt'; withoutTools?: boolean }
    /** `input` digests the tool's full name with its input. `timeoutMs` is the limit that the call declares. */
    | { kind: 'tool_start'; tool: string; call?: Digest; input: Digest; timeoutMs?: number }
    /** `wakesMain`: it sent a teammate's message to its lead. */
    | {
        kind: 'tool_end';
        tool: string;
        call?: Digest;
        result: 'ok' | 'failed' | 'denied';
        durationMs?: number;
        wakesMain?: boolean;
        output?: Digest;
      }
    | { kind: 'batch_end' }
    /** A call of an agent that a hook runs. It is no work of the session's agents. */
    | { kind: 'hook_call' }
    | { kind: 'permission_request'; tool: string; input: Digest }
    /** A `Notification` that asks for a person. */
    | { kind: 'person_needed'; reason: 'permission' | 'elicitation' }
    /** A `Notification` that the terminal waits for a prompt. Every other notification is an `other_hook`. */
    | { kind: 'idle_notice' }
    /** `request` digests the elicitation's id, or its server's name where it has none. */
    | { kind: 'elicitation'; request: Digest }
    | { kind: 'elicitation_result'; request: Digest }
    /** `tasks` is absent when Claude Code did not say. `wakeUp.at` is on the sender's clock. `reply` digests its text. */
    | { kind: 'stop'; tasks?: Task[]; wakeUp?: { at?: number }; afterVeto?: boolean; reply?: Digest }
    | { kind: 'stop_failure'; error: ApiErrorClass; reply?: Digest }
    /** A `client` is a program or another session that drives the process. `system` is a hook or Claude Code itself. */
    | { kind: 'interrupt'; by: 'person' | 'client' | 'system' }
    | { kind: 'subagent_start'; agentType: string }
    /**
     * Also fired when a teammate goes idle. `inBackground`: the subagent is among the session's tasks. `isAwaited`: it is
     * not, and is no teammate either, so a call, a command, a workflow or another subagent takes its result.
     */
    | { kind: 'subagent_stop'; inBackground?: boolean; isAwaited?: boolean }
    | { kind: 'compaction_start' }
    | { kind: 'compaction_end' }
    | { kind: 'other_hook' }
  );

interface LogBase {
  source: 'log';
  sequence?: number;
  /** Milliseconds on the sender's clock, which may be minutes off. */
  sentAt: number;
  prompt?: Digest;
  /** Older versions never send this, so its absence does not prove the main agent. */
  agent?: Digest;
}

export interface ModelCall {
  /** Titles, compaction and other helpers are `auxiliary`. A missing `query_source` is `main`. */
  thread: 'main' | 'subagent' | 'auxiliary';
  /** From the entry point, else from the main thread's `query_source`. */
  attended?: boolean;
  model: string;
  durationMs: number;
}

export type LogEvent = LogBase &
  (
    | { kind: 'user_prompt'; command: boolean; attended?: boolean }
    /** `cutBy`: the reply was billed but is incomplete. */
    | ({ kind: 'api_request'; costUsd: number; tokens: Tokens; cutBy?: ApiErrorClass } & ModelCall)
    /** `tooLong`: Claude Code compacts such a prompt and sends it again. */
    | ({ kind: 'api_error'; error: ApiErrorClass; tooLong?: boolean } & ModelCall)
    /** The refused request and its reply are logged after this, like any other. */
    | { kind: 'api_refusal'; thread: ModelCall['thread'] }
    | { kind: 'assistant_response'; thread: ModelCall['thread'] }
    | { kind: 'subagent_completed' }
    /** `byPerson` is true for the sources that start with `user_`. */
    | { kind: 'tool_decision'; tool: string; call?: Digest; accepted: boolean; byPerson: boolean }
    | { kind: 'tool_result'; tool: string; call?: Digest; failed: boolean; durationMs?: number }
    | { kind: 'compaction'; failed: boolean; durationMs: number }
    /** A record about a hook event outside the manifest is an `other_log`. */
    | { kind: 'hook_registered'; event: ManifestEvent; managed?: boolean }
    /** One record covers all hooks for the event, ours and others'. `shared`: there is more than one hook. */
    | { kind: 'hook_ran'; event: ManifestEvent; vetoed?: boolean; shared?: boolean }
    /** `hook_execution_start` for `UserPromptSubmit`. If a hook refuses the prompt, no `hook_ran` follows. */
    | { kind: 'prompt_hooks_started'; shared?: boolean }
    /** The same for `Stop`, where another hook runs beside ours. */
    | { kind: 'stop_hooks_started' }
    | { kind: 'skill_activated' }
    | { kind: 'mcp_failed' }
    /** Kept only for its place in the sequence. */
    | { kind: 'other_log' }
  );

export interface UsagePoint {
  source: 'metric';
  kind: 'usage_point';
  /** Digests the metric's name with all of the point's attributes. */
  series: Digest;
  measure: 'costUsd' | keyof Tokens;
  model: string;
  value: number;
  cumulative: boolean;
  startedAt: number;
  sentAt: number;
}

/** The plugin's report, with every id digested. */
export interface ReportEvent extends ProcessState {
  source: 'plugin';
  kind: 'report';
  /** When the report was made. A report from the spool has a later `sentAt`. */
  madeAt: number;

  /** The session that started its process. */
  parent?: SessionId;
}

export interface Run extends Partial<Limits> {
  owner?: string;
  labels?: Labels;
  attended?: boolean;
  sources?: Sources;
  /** The CI trace that the run's turns link to. */
  link?: { traceId: string; spanId: string };
  /** Its job, until that has ended. */
  job?: string;
  context?: Context;
  /** The tenant of the token with which its agent sends. */
  tenant?: Labels;
}

/** `newAttempt`: a process is about to start, so a resumed session's old verdict no longer holds. */
export type RunEvent = { source: 'run' } & (
  | { kind: 'run_registered'; run: Run; checks: string[]; newAttempt: boolean }
  | { kind: 'run_exit'; exitCode: number; stoppedBy?: StopCause }
  /** `decides`: the job's verdict rests on this session. */
  | { kind: 'job_ended'; report: JobReport; decides: boolean }
  /** `observedAt` is on the sender's clock. `durationMs` gives the check's start on our own clock. */
  | { kind: 'outcome'; check: string; exitCode: number; digest?: string; observedAt?: number; durationMs?: number }
);

export interface Sender {
  version?: string;
  owner?: string;
  labels?: Labels;
  /** The labels of the tokens that sent the session's events. Nothing overrides them. */
  scope?: Labels;
  /** The plain SHA-256 of the raw id, where that was asked for. */
  joinKey?: string;
  canary?: boolean;
  demo?: boolean;
  /** Its plugin speaks another protocol than ours, so the reports are ignored. */
  hasOtherPlugin?: boolean;
}

/** Events that are no evidence that the session is alive. A `sender` note comes before the events that it describes. */
export type NoteEvent = { source: 'note' } & (
  | ({ kind: 'sender'; sealed?: Sealed; sealedParent?: Sealed } & Sender)

  /** `behind`: the session's exports are late or were refused. False once the backend has caught up. */
  | { kind: 'export_lag'; behind: boolean }
  | { kind: 'acknowledged'; isUndone?: boolean }
  /** The plugin's held request closed this long ago. `isAlive`: this machine still lists the process. */
  | { kind: 'watch_closed'; stay: Digest; agoMs: number; isAlive: boolean }
  /** The sidecar stops with its Job, so no more evidence will come. */
  | { kind: 'shutdown' }
  /**
   * A local process has ended, between `aliveAt` and `goneAt`. `othersStartedAt` lists the start times of the processes
   * that still hold the session.
   */
  | {
      kind: 'process_gone';
      startedAt: number;
      aliveAt: number;
      goneAt: number;
      killedAtWork: boolean;
      othersStartedAt: number[];
    }
);

/** A session's whole state on a relay. Only `relay/` reads `entry`. */
export interface RelayEvent {
  source: 'relay';
  kind: 'entry';
  entry: object;
  /** The labels that it gives the session. */
  labels: Labels;
  isRun: boolean;
}

export type Event = HookEvent | LogEvent | UsagePoint | ReportEvent | RunEvent | NoteEvent | RelayEvent;
export type EventOf<K extends Event['kind']> = Extract<Event, { kind: K }>;

export type ModelEvent = EventOf<'api_request' | 'api_error'>;

/** One request's events, for each session in the order in which they were sent. */
export type EventsBySession = Map<SessionId, Event[]>;

/** One request's events, after the allowlist. */
export interface Batch {
  events: EventsBySession;
  /** The copy to forward, in parts. */
  forward?: ForwardItem[];
  /** How many of Claude Code's records could not be used, for OTLP's partial success. */
  rejected: number;
  /** The labels of the token that sent it. */
  scope?: Labels;
  message?: string;
}

export const RAW_SESSION_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const HASH_OR_PREFIX = /^[\da-f]{1,32}$/i;
