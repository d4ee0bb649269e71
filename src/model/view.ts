// The API's JSON. Every field here is public contract.

import type { Context } from './context.js';
import type { SessionId } from './events.js';
import type { Labels } from './labels.js';
import type { PlanLimit } from './plugin.js';
import type { Delivery, Reason, Signal, State } from './states.js';

export interface TokensView {
  input: number;
  output: number;
  cache_read: number;
  cache_creation: number;
}

export interface SessionView {
  id: SessionId;
  state: State;
  reason: Reason;
  since: string;
  next_action: string;
  first_seen_at: string;
  last_seen_at: string;
  ended: boolean;
  attended: boolean;
  /** Its turn has finished, and its person has neither typed nor acknowledged since. It never pages. */
  ready: boolean;
  owner: string | null;
  labels: Labels;
  /** Where it ran, such as its pod or its CI run. */
  context: Context;
  signals: Signal[];
  delivery: Delivery;
  /** Somebody has seen this verdict, so it is out of the `attention` gauge until it changes. */
  acknowledged: boolean;
  usage: {
    cost_usd: number;
    cache_hit_ratio: number | null;
    context_tokens: number;
    /** The size of the model's context. Only the plugin tells it. */
    context_window: number | null;
    tokens: TokensView;
  };
  /** The most used of the account's limits. Only the plugin tells it, and only for a subscription. */
  plan_limit: { window: PlanLimit['window']; percent_used: number; resets_at: string | null } | null;
  /** Present only on a session that `doctor` made. */
  canary?: true;
  /** Present if its plugin is of another version than the sidecar, which then ignores the plugin. */
  plugin_mismatch?: true;
}

export interface CheckView {
  name: string;
  /** `void`: the agent worked after the check began, so the result no longer counts. */
  status: 'passed' | 'failed' | 'void' | 'no_result';
  exit_code: number | null;
  at: string | null;
  digest: string | null;
}

/** Where the time and the money went. Parallel work counts once for each agent, so the times may exceed the clock's. */
export interface BreakdownView {
  time_ms: { model: number; tool: number; human_wait: number };
  /** Each tool's finished calls, with the most time first. */
  tools: { tool: string; calls: number; duration_ms: number }[];
  slowest_tools: { tool: string; duration_ms: number }[];
  models: {
    model: string;
    requests: number;
    duration_ms: number;
    cost_usd: number;
    cache_hit_ratio: number | null;
    tokens: TokensView;
  }[];
}

/** The lines that tell what happened. The others tell what was concluded from it. */
export const EVIDENCE_OF_WORK = [
  'session_started',
  'session_ended',
  'plugin_lost',
  'run_registered',
  'run_exited',
  'turn_started',
  'turn_ended',
  'tool_started',
  'tool_ended',
  'wait_started',
  'wait_ended',
  'subagent_started',
  'subagent_ended',
  'model_request',
  'compaction',
  'check',
] as const;

/** One line of a session's timeline. */
export interface Evidence {
  at: number;
  kind: (typeof EVIDENCE_OF_WORK)[number] | 'transition' | 'signal' | 'delivery' | 'job_ended' | 'acknowledged';
  turn?: number;
  /** A subagent's digest. */
  agent?: string;
  /** The state, signal, delivery verdict, tool, kind of wait, kind of subagent, model or check. */
  name?: string;
  /** The reason for a state, or how something ended. */
  result?: string;
  duration_ms?: number;
  cost_usd?: number;
}

export type EvidenceView = Omit<Evidence, 'at'> & { at: string };

/** Something that the session waits for. */
export interface ObligationView {
  kind: 'start' | 'reply' | 'tool' | 'compaction' | 'answer' | 'task' | 'wake' | 'wake_up' | 'exit' | 'check';
  /** What is owed and who owes it, in words. */
  what: string;
  owed_by: string;
  /** The tool, the kind of wait or of task, or the check. */
  name: string | null;
  /** The subagent that waits for it. Null for the main agent. */
  agent: string | null;
  attempt: number;
  since: string;
  /** When it is overdue. If never, `no_deadline` says why. */
  due_at: string | null;
  no_deadline: string | null;
}

/** One Claude Code process's stay in the session. */
export interface AttemptView {
  attempt: number;
  /** The id of the job that it belongs to. */
  job: string;
  started_at: string;
  ended_at: string | null;
  exit_code: number | null;
  attended: boolean;
  /** A later process has taken over, and this one has not been heard from since. */
  superseded: boolean;
  /** Present if its process exited after its last reply, while a background task still ran. */
  left_tasks?: true;
  /** Whether the plugin inside the process reports for it. If not, its verdict is inferred from hooks and telemetry. */
  plugin: boolean;
  /** Whether any of its hooks has arrived. */
  hooks: boolean;
  /** Whether any of its log events has arrived. */
  telemetry: boolean;
  /** True unless a model request is known to be missing from `usage`. */
  cost_complete: boolean;
  usage: { cost_usd: number; cache_hit_ratio: number | null; tokens: TokensView };
}

export interface SessionDetailView extends SessionView {
  claude_code_version: string | null;
  exit_code: number | null;
  budget_usd: number | null;
  /** Every signal since a run last began, or else since the session did, also those that have cleared. */
  signals_raised: Signal[];
  checks: CheckView[];
  obligations: ObligationView[];
  /** The last eight, oldest first. */
  attempts: AttemptView[];
  open_tools: { tool: string; agent: string | null; since: string }[];
  waits: { reason: Reason; tool: string | null; agent: string | null; since: string }[];
  background: { tasks: number; scheduled: boolean };
  denied_tools: string[];
  /** Named as their tools are: `mcp_tool`, or `mcp__SERVER` with `VITALS_MCP_NAMES`. */
  unavailable_servers: string[];
  /** The manifest's hook events that are known not to be registered. */
  unregistered_hooks: string[];
  breakdown: BreakdownView;
  /** Oldest first. */
  evidence: EvidenceView[];
  /** How many older lines are no longer kept. */
  evidence_dropped: number;
  /** Present if the session has expired. This is what was kept of it, because it had needed attention. */
  expired?: true;
}

/** A session's names on the person's own machine. They are read on request, and never stored. */
export interface LocalName {
  /** The last part of `directory`. */
  project: string;
  directory: string;
  /** Claude Code's name for the session, which `/rename` sets. */
  name: string | null;
  /** Such as `tmux work:1.0` or `pts/3`. */
  terminal: string | null;
  /** A command for a POSIX shell. */
  resume: string;
}

export interface NamesView {
  /** False for another user, on a gateway, and with `VITALS_LOCAL_NAMES=false`. There are then no names. */
  enabled: boolean;
  names: (LocalName & { id: SessionId })[];
}

export interface SessionsView {
  sessions: SessionView[];
  /** Present when there are more: pass it as `cursor`. */
  next_cursor?: string;
}

export interface ReceiptView {
  receipt: string;
  /** The hashed id. */
  session_id: SessionId;
  /** What became of the session's spans. `none`: no backend takes traces. */
  export: 'none' | 'queued' | 'refused' | 'acknowledged';
}

/** The `data` of each server-sent event on `/v1/stream`, by the event's name. */
export interface StreamEvents {
  /** The client has no usable `Last-Event-ID`, and must list the sessions afresh. */
  reset: Record<string, never>;
  session: SessionView;
  expired: { id: SessionId };
  /** Sent on connecting and every few seconds, and only while the store answers. `states` equals the gauge. */
  heartbeat: { now: string; states: Record<State, number> };
}
