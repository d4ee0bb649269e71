// What the plugin inside Claude Code and the sidecar say to each other. The plugin loads this file, so it imports nothing.

/** The protocol is private. Raise this when a report changes, and a sidecar of another version ignores the reports. */
export const PLUGIN_PROTOCOL = 1;

/** Claude Code reserves the names that start with `claude-`. */
export const PLUGIN_NAME = 'vitals';
export const REPORT_PATH = '/v1/plugin';
/** A held request. It closes when its process dies, and it carries the count for the status line. */
export const WATCH_PATH = '/v1/plugin/watch';

/** The most activities in a report. Past it, the plugin drops the oldest that have ended, and counts them. */
export const MAX_ACTIVITIES = 512;
export const MAX_TASKS = 64;
export const MAX_MODELS = 8;

/** Where the plugin reports. These are its options in Claude Code. An empty text means none. */
export interface PluginTarget {
  url: string;
  /** Used in place of the URL's port. `auto`: the user's own socket if it exists, and else the port. */
  socket: string;
  /** The folder for reports that could not be delivered. It may start with `~/`. */
  spool: string;
  owner: string;
  /** A JSON object. */
  labels: string;
}

/** A moment in a process. `serial` orders the moments and identifies them. `at` is on the sender's clock. */
export interface Mark {
  serial: number;
  at: number;
}

/**
 * `unconfirmed`: the model replied, and a `Stop` hook objected or halted. `halted`: the turn ended before the model's
 * reply. `aborted`: it was cancelled, and nobody said that they stopped it.
 */
export const TURN_RESULTS = [
  'finished',
  'unconfirmed',
  'interrupted',
  'halted',
  'aborted',
  'deferred',
  'max_turns',
  'over_budget',
  'failed',
] as const;
export type TurnResult = (typeof TURN_RESULTS)[number];

export const WAIT_REASONS = ['permission', 'question', 'plan_approval', 'elicitation'] as const;
export const CALL_RESULTS = ['ok', 'failed', 'denied', 'cancelled'] as const;

/** Something that an agent does for a time. `agent` is absent for the main agent. */
export type Activity = { id: string; agent?: string; began: Mark; ended?: Mark } & (
  | {
      kind: 'turn';
      prompt?: string;
      agentType?: string;
      progressed?: Mark;
      result?: TurnResult;
      /** For a failure: Claude Code's class for the error, and the API's status. */
      error?: string;
      status?: number;
    }
  /** `input` and `output` are keyed digests. */
  | {
      kind: 'call';
      tool: string;
      input?: string;
      output?: string;
      timeoutMs?: number;
      result?: (typeof CALL_RESULTS)[number];
    }
  | { kind: 'wait'; reason: (typeof WAIT_REASONS)[number]; tool?: string }
  | { kind: 'compaction' }
);
export type ActivityOf<K extends Activity['kind']> = Extract<Activity, { kind: K }>;

export const USAGE_MEASURES = [
  'costUsd',
  'input',
  'output',
  'cacheRead',
  'cacheCreation',
  'requests',
  'durationMs',
] as const;
export type UsageTotals = Record<(typeof USAGE_MEASURES)[number], number>;

export const noUsage = () => Object.fromEntries(USAGE_MEASURES.map((measure) => [measure, 0])) as UsageTotals;

export function sumOf(parts: readonly UsageTotals[]): UsageTotals {
  const total = noUsage();
  for (const part of parts) for (const measure of USAGE_MEASURES) total[measure] += part[measure];
  return total;
}

/** The work that goes on while no agent has a turn. `wakeUp.at` is on the sender's clock. */
export interface Background {
  tasks: { id: string; type: 'shell' | 'other' }[];
  wakeUp?: { at?: number };
}

export const PLAN_WINDOWS = ['five_hour', 'seven_day', 'spend_limit', 'other'] as const;

/** The most used of the account's limits. `resetsAt` is on the API's clock. */
export interface PlanLimit {
  window: (typeof PLAN_WINDOWS)[number];
  percentUsed: number;
  resetsAt?: number;
}

export const MAX_DOWN_SERVERS = 16;

/** A process's whole open state, with the activities that have ended since the last acknowledged report. */
export interface ProcessState {
  /** Identifies the process's stay in this session. Within a stay, `number` rises with each report. */
  stay: string;
  number: number;
  startedAt: number;
  sentAt: number;
  /** The next report comes within this time. */
  nextInMs: number;
  attended: boolean;
  /** It has one prompt, and exits after its reply. */
  isOneShot: boolean;
  /** When Claude Code last became busy. Absent while it is idle or waits. */
  busy?: Mark;
  activities: Activity[];
  background: Background;
  /** Claude Code shows the plugin its hook events, so `background` and the errors' classes need no hook of ours. */
  seesHooks: boolean;
  /** Running totals, and their sum at the last acknowledgement. */
  usage: (UsageTotals & { model: string })[];
  acknowledgedUsage: UsageTotals;
  contextTokens: number;
  contextWindow?: number;
  planLimit?: PlanLimit;
  /** The MCP servers that are down, named as their tools are. Absent where Claude Code does not tell. */
  downServers?: string[];
  /** How many activities and spooled reports did not fit, in all. */
  dropped: number;
  /** `left`: a person chose to end it. `unloaded`: the process goes on without the plugin. */
  end?: 'left' | 'exited' | 'unloaded';
}

export interface PluginReport extends ProcessState {
  protocol: number;
  session_id: string;
  /** Of the session that started this process. */
  parent_session_id?: string;
  version?: string;
  owner?: string;
  labels?: Record<string, string>;
  /** Only for `run`, whose checks must look in any worktree that the agent may have added. */
  spokeOfWorktree?: boolean;
}

export interface WatchRequest {
  session_id: string;
  stay: string;
  /** The process has a status line, for the number of other sessions that need their person. */
  wants_count: boolean;
}

/** A reply can stop a tool, and can never approve one. */
export interface PluginReply {
  /** The plugin denies each call once its stay has cost more than this. */
  limit_usd?: number;
  /** An MCP server's name may leave the process. */
  names_servers?: boolean;
}

export const UPDATE_PLUGIN =
  'Install one version of claude-vitals everywhere, restart the sidecar, and run: claude-vitals init';

/**
 * For a shell that Claude Code has started. Claude Code names its session to its children, and a child that is itself
 * Claude Code keeps that name only in the environment that it began with.
 */
export const PRINT_PARENT_SESSION = `{ tr '\\0' '\\n' </proc/$PPID/environ || ps eww -p $PPID | tr ' ' '\\n'; } 2>/dev/null | sed -n 's/^CLAUDE_CODE_SESSION_ID=\\([0-9A-Za-z-]*\\)$/\\1/p' | head -n 1`;
