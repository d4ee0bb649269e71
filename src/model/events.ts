// Everything that may pass the allowlist. No field holds content or a raw identifier.

import type { ManifestEvent } from './manifest.js';
import type { ForwardItem } from './outbox.js';
import type { Gap, Limits, Sources } from './policy.js';
import type { ApiError, StopCause } from './states.js';

/** The first 32 hex digits of HMAC-SHA256(key, raw session id). */
export type SessionId = string;
/** A short keyed digest. Equal inputs give equal digests, whether a hook or telemetry carried them. */
export type Digest = string;
/** On a relay: a raw session id, encrypted. */
export type Sealed = string;
export type Labels = Record<string, string>;

/** A raw session id that starts with this belongs to `doctor`, and never reaches a gauge or an alert. */
export const CANARY_PREFIX = 'vitals-canary-';
/** The same for the Claude Code that `doctor` starts, which takes only a UUID. */
export const CANARY_UUID_PREFIX = '00000000-ca9a-4000-8000-';
/** One that starts with this belongs to `demo`. It can page, but counts in no history and no total. */
export const DEMO_PREFIX = 'vitals-demo-';

export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheCreation: number;
}

/** A `shell` may be meant to run for ever. A teammate's id is not its agent's, and it stays listed while it rests. */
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
  (
    | { kind: 'session_start'; cause: 'startup' | 'resume' | 'clear' | 'compact' | 'other'; inTerminal?: boolean }
    /** `left` is false for the reason `other`, and true for every reason that a person chose. */
    | { kind: 'session_end'; left: boolean }
    | { kind: 'prompt' }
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
      }
    | { kind: 'batch_end' }
    | { kind: 'permission_request'; tool: string; input: Digest }
    /** A `Notification` that says a person is needed. */
    | { kind: 'person_needed'; reason: 'permission' | 'elicitation' }
    /** A `Notification` that says the terminal waits for a prompt. Every other one is an `other_hook`. */
    | { kind: 'idle_notice' }
    /** `request` digests the elicitation's id, or its server's name where it has none. */
    | { kind: 'elicitation'; request: Digest }
    | { kind: 'elicitation_result'; request: Digest }
    /** `tasks` is absent when Claude Code did not say. `wakeUp.at` is on the sender's clock. */
    | { kind: 'stop'; tasks?: Task[]; wakeUp?: { at?: number }; afterVeto?: boolean }
    | { kind: 'stop_failure'; error: ApiError }
    /** A `client` is the program that drives a headless process, and `system` is another hook or Claude Code itself. */
    | { kind: 'interrupt'; by: 'person' | 'client' | 'system' }
    | { kind: 'subagent_start'; agentType: string }
    /** Also a teammate's coming to rest. `inBackground` says that it is among the session's tasks. */
    | { kind: 'subagent_stop'; inBackground?: boolean }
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
  /** Older versions never send it, so its absence does not prove the main agent. */
  agent?: Digest;
}

export interface ModelCall {
  /** Titles, compaction and other helpers are `auxiliary`. A missing `query_source` is `main`. */
  thread: 'main' | 'subagent' | 'auxiliary';
  /** What the entry point says, else the main thread's `query_source`. */
  attended?: boolean;
  model: string;
  durationMs: number;
}

export type LogEvent = LogBase &
  (
    | { kind: 'user_prompt'; command: boolean; attended?: boolean }
    /** `cutBy`: the reply was billed, and is not whole. */
    | ({ kind: 'api_request'; costUsd: number; tokens: Tokens; cutBy?: ApiError } & ModelCall)
    /** `tooLong`: Claude Code compacts such a prompt and sends it again. */
    | ({ kind: 'api_error'; error: ApiError; tooLong?: boolean } & ModelCall)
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
    /** It covers all the hooks for that event, ours and other people's. `shared`: there is more than one. */
    | { kind: 'hook_ran'; event: ManifestEvent; vetoed?: boolean; shared?: boolean }
    /** `hook_execution_start` for `UserPromptSubmit`. If a hook refuses the prompt, no `hook_ran` follows. */
    | { kind: 'prompt_hooks_started'; shared?: boolean }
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

export interface Run extends Partial<Limits> {
  owner?: string;
  labels?: Labels;
  attended?: boolean;
  sources?: Sources;
  /** The CI trace that the run's turns link to. */
  link?: { traceId: string; spanId: string };
}

export type RunEvent = {
  source: 'run';
} /** `newAttempt` says that a process is about to start, so a resumed session's old verdict no longer holds. */ & (
  | { kind: 'run_registered'; run: Run; checks: string[]; newAttempt: boolean }
  | { kind: 'run_exit'; exitCode: number; stoppedBy?: StopCause }
  /** `observedAt` is on the sender's clock. `durationMs` tells on our own clock when the check began. */
  | { kind: 'outcome'; check: string; exitCode: number; digest?: string; observedAt?: number; durationMs?: number }
);

export interface Sender {
  version?: string;
  owner?: string;
  labels?: Labels;
  /** The labels of the tokens that have sent for it. Nothing overrides them. */
  scope?: Labels;
  canary?: boolean;
  demo?: boolean;
}

/** Facts about a session that are no evidence of its life. */
export type NoteEvent = { source: 'note' } /** Comes before the events that it describes. */ & (
  | ({ kind: 'sender'; sealed?: Sealed } & Sender)
  /** A relay is to tell its gateway that it has heard nothing more. */
  | { kind: 'tick' }
  /** The backend has left this session's exports waiting or has refused them, or has caught up. */
  | { kind: 'export_lag'; behind: boolean }
  | { kind: 'acknowledged' }
  /** The sidecar dies with its Job, so no more evidence will come. */
  | { kind: 'shutdown' }
  /**
   * A process of this machine, which lived from `startedAt` until some time between `aliveAt` and `goneAt`.
   * `othersStartedAt` is for those that still hold the session.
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

/** One step of a relay, as its gateway gets it. The times are on the relay's clock. */
export interface RelayEntry {
  source: 'relay';
  kind: 'entry';
  /** Names the session's stay on that relay, within which `number` rises by one. */
  stream: Digest;
  number: number;
  at: number;
  sentAt: number;
  /** Those that have ended since the entry before. */
  gaps: Gap[];
  events: Event[];
  /** The budget for which the relay's breaker denied this call. */
  deniedOverUsd?: number;
}

export type Event = HookEvent | LogEvent | UsagePoint | RunEvent | NoteEvent | RelayEntry;
export type EventOf<K extends Event['kind']> = Extract<Event, { kind: K }>;

export type ModelEvent = EventOf<'api_request' | 'api_error'>;

/** One request's events, for each session in the order in which they were sent. */
export type EventsBySession = Map<SessionId, Event[]>;

/** With each relayed entry's events in its place. */
export const unwrapped = (events: Event[]) =>
  events.at(-1)?.source === 'relay' ? events.flatMap((each) => (each.source === 'relay' ? each.events : each)) : events;

/** One request, after the allowlist. */
export interface Batch {
  events: EventsBySession;
  /** The forwarded copy, in parts. */
  forward?: ForwardItem[];
  /** Claude Code's records that could not be used, for OTLP's partial success. */
  rejected: number;
  /** The labels of the token that sent it. */
  scope?: Labels;
  /** Why, if there are any. */
  message?: string;
}

/** The form of Claude Code's own session ids. */
export const RAW_SESSION_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** What `GET /v1/sessions/{id}` takes. */
export const HASH_OR_PREFIX = /^[\da-f]{1,32}$/i;
