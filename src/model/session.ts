// A session as it is stored: plain JSON in which every list has a cap. Times are milliseconds on our own clock.
import type { Digest, Labels, Run, Sealed, Sender, SessionId, Task, Tokens } from './events.js';
import type { ManifestEvent } from './manifest.js';
import type { Gap } from './policy.js';
import type { Bearing } from './runs.js';
import type { ApiError, Delivery, Reason, Signal, State, StopCause } from './states.js';
import type { CheckView } from './view.js';

/** Raise it, with a migration in the store, when a stored session can no longer be read as it is. */
export const SESSION_FORMAT = 2;

/** Milliseconds on our own clock. Any number can be assigned to it: the tag only lets `correlate/rewind.ts` find it. */
export type Time = number & { clock?: 'ours' };

/** The conclusions about a session: all that lists and gauges need. */
export interface Status {
  state: State;
  reason: Reason;
  since: Time;
  signals: Signal[];
  delivery: Delivery;
  attended: boolean;
  owner?: string;
  labels: Labels;
  /** False for a canary, and for a session that ended long enough ago for alerts to have seen it. */
  inGauges: boolean;
  /** Somebody has seen this verdict, so it is out of the `attention` gauge. */
  acknowledged?: boolean;
}

/** The conclusions about one attempt, as the history last heard them. */
export interface RunStatus extends Pick<Status, 'state' | 'reason' | 'attended' | 'owner' | 'labels'> {
  /** Part of its row's key, so it stays as it is when our clock is set back. */
  began: number;
  /** Since when it has been waiting or uncertain. */
  unresolvedSince?: Time;
  endedAt?: Time;
  exitCode?: number;
  version?: string;
  checks: CheckView[];
  /** Changes whenever the usage does. */
  spent: number;
  bearing: Bearing;
}

export interface Session {
  format: typeof SESSION_FORMAT;
  id: SessionId;
  /** Rises by one with each step. */
  revision: number;
  status: Status;
  firstSeenAt: Time;
  lastSeenAt: Time;
  /** Deadlines up to this time have been crossed. */
  steppedAt: Time;
  /** The last turn start or tool call: a check that began before it proves nothing. */
  workAt?: Time;
  /** No check's result can come any more. */
  final?: boolean;
  exportBehind?: boolean;
  /** The labels that have been counted as dropped. */
  labelCollisions?: number;
  sender: Sender;
  run?: Run;
  /** Every signal that has held since a run last began, cleared or not. */
  raised?: Signal[];
  /** In the order in which we learnt of them. */
  attempts: Attempt[];
  turnCount: number;
  checks: Check[];
  /** What the attempts that are no longer kept have used. */
  earlierUsage: ModelUsage[];
  /** Recent spending, in buckets, for the burn rate. */
  spending: { at: Time; costUsd: number }[];
  timing: Timing;
  /** Each agent's last hook, by which a repeat is known. */
  lastHooks: { agent?: Digest; key: string; at: Time }[];
  /** On a relay: the last entry that was queued for the gateway, and the end of the last gap then known. */
  outbound?: { sealed: Sealed; number: number; gapEnd: number };
  relayed?: Relayed;
}

/** On a gateway: how far a session's relay has been heard. */
export interface Relayed {
  stream: Digest;
  number: number;
  arrivedAt: Time;
  /** What is added to the relay's times, and to those inside its events. */
  offsetMs: number;
  shiftMs: number;
  gaps: Gap[];
  /** False from evidence that came straight to us until the next entry. Our own clock then moves the session. */
  keepsTime: boolean;
  /** The session's own, while the one that it shows says that the relay is unheard. */
  status?: Status;
}

/** One Claude Code process's stay in a session. */
export interface Attempt {
  number: number;
  startedAt: Time;
  /** When the process was last known to be alive. */
  aliveAt: Time;
  /** When any of its agents last got further. */
  progressAt: Time;
  /** A run announced it, so what earlier attempts concluded no longer holds. */
  registered?: boolean;
  /** How many `SessionStart` hooks came. A second may be a repeat, or another process that started at the same time. */
  starts?: number;
  /** `/clear` began it, so its first hook did not tell a terminal from a stream. */
  cleared?: boolean;
  attended?: boolean;
  version?: string;
  /**
   * `left`: a person chose to. `byHook`: `SessionEnd` told of it, so the hooks were there to the end.
   * `found`: nothing told of it, and its machine showed it `killed` at its work, or else just `gone`.
   * `unheardAgents`: subagents that only the log has started since, and has not ended.
   */
  exit?: {
    at: Time;
    left?: boolean;
    code?: number;
    byHook?: boolean;
    found?: 'killed' | 'gone';
    leftWork?: boolean;
    unheardAgents?: number;
  };
  /** Whoever ran it says that this ended it. */
  stoppedBy?: StopCause;
  run?: RunStatus;
  /** Its run has been counted and announced. Late evidence still corrects its row. */
  finished?: boolean;
  /** Its exit was only presumed, when the sidecar stopped. This is what that closed. */
  beforeShutdown?: Pick<Attempt, 'obligations' | 'subagents'> & { end?: Turn['end'] };
  /** The budget breaker denied its last tool call. */
  overBudget?: boolean;
  /** The newest is last. Older ones are kept so that late telemetry finds its turn. */
  turns: Turn[];
  main: Agent;
  subagents: Subagent[];
  /** All that is owed but the models' replies, which follow from who is busy. */
  obligations: Owed[];
  deniedTools: string[];
  usage: Usage;
  hooks: HookSource;
  logs?: LogSource;
  /** Calls and subagents that have ended lately, so that a repeat or a late record does not open them again. */
  closed: Digest[];
  /** Tools of calls that closed before their decision was logged, for versions whose logs have no call ids. */
  undecidedTools: string[];
}

export type Ending =
  | { how: 'finished' | 'interrupted' }
  | { how: 'failed'; reason: Reason<'failed'> }
  /** Another hook stopped the turn, or the process went in the middle of it. That fails it unless a person is there. `call` was still undecided. */
  | { how: 'cut_short'; reason: 'halted' | 'ended_mid_turn'; call?: Digest }
  /** The process left with this call undecided, to be resumed once somebody has decided. */
  | { how: 'deferred'; call?: Digest }
  /** The process has gone, and its evidence does not tell whether it had finished. */
  | { how: 'unknown' };

/** With no hook for the end of a turn, the last thing that telemetry said of the main agent stands in for one. */
export interface LastWord {
  at: Time;
  /** A `request` is also the last word of a version that logs no reply. After a `setback` Claude Code may try again. */
  kind: 'request' | 'reply' | 'setback' | 'error';
  error?: ApiError;
  /** Replies in a row, with no tool call between them. */
  replies?: number;
}

export interface Turn {
  number: number;
  prompt?: Digest;
  /** A slash command typed in mid-turn changes the prompt id. */
  laterPrompt?: Digest;
  startedAt: Time;
  /** `confirmed`: no veto can have followed, since the terminal went idle or the process left at once. */
  end?: Ending & { at: Time; byHook?: boolean; confirmed?: boolean };
  costUsd: number;
  /** Which sources have named it. */
  hooked?: boolean;
  logged?: boolean;
  /** `Stop` hooks that have arrived and that the log has not reached yet. */
  unloggedStops?: number;
  /** The same of those that equal the one before, each of which may be only a repeat. */
  equalStops?: number;
  /** When the last one came, if only as a repeat. */
  stoppedAt?: Time;
  /** Logged vetoes of `Stop` since the last tool call. */
  vetoes?: number;
  /** Claude Code tries again after one refusal in a turn, whatever comes between. */
  wasRefused?: boolean;
  lastWord?: LastWord;
  /** Whether the prompt has got past every hook, as far as the evidence has told. */
  promptHooks?: 'started' | 'passed';
  /** A tool has returned, and its batch has not ended. */
  awaitsBatch?: boolean;
  /** A person typed a prompt that no batch of calls has handed to the model yet. `maybe`: its hook may be a copy. */
  typedAhead?: true | 'maybe';
  /** Prompt hooks that were no repeat, less those that the log has told of. */
  unloggedPrompts?: number;
  /** A person rejected a tool, and the main agent has done nothing since. */
  rejected?: boolean;
  /** A person has typed a command since it ended. */
  typedAfter?: boolean;
  /** The turn's span has been exported and can no longer grow. */
  sealed?: boolean;
  /** The turn went on after its span was exported. */
  resumed?: { count: number; at: Time };
}

export interface Agent {
  progressAt: Time;
  /** The inputs of its last calls in this turn, and those of them that changed something. */
  recentInputs: Digest[];
  recentChanges: Digest[];
  failuresInARow: number;
}

/** Teammates too. */
export interface Subagent extends Agent {
  id: Digest;
  type: string;
  /** The turn that started it, whose trace it stays in. */
  turn?: Pick<Turn, 'number' | 'prompt'>;
  startedAt: Time;
  /** A finished subagent is kept for a while, so that its late model requests find it. */
  endedAt?: Time;
  /** A `Stop` has listed it, so one that does not has seen it go. */
  listed?: boolean;
  /** The log says that another hook vetoed its last stop. */
  vetoed?: boolean;
  /** Another hook has had the chance to, and nothing has told yet whether it did. */
  mayBeVetoed?: boolean;
  /** It started after its call had returned. A failure, unlike a stop, does not say whose it is. */
  seemsTeammate?: true;
  /** A teammate's `SubagentStop` has come, and the `TeammateIdle` that follows unless it is vetoed has not. */
  awaitsIdle?: boolean;
}

/** `agent` is the subagent that waits for it. The table in health/obligations.ts says what each kind means. */
export type Obligation = { agent?: Digest; since: Time } & (
  | { kind: 'start' }
  | { kind: 'reply' }
  | {
      kind: 'tool';
      name: string;
      id?: Digest;
      input?: Digest;
      timeoutMs?: number;
      /** When its wait for a person ended. */
      releasedAt?: Time;
      asked?: boolean;
      decided?: boolean;
      /** It has started a subagent that we know. */
      delegated?: boolean;
    }
  | { kind: 'compaction' }
  | {
      kind: 'answer';
      name: Reason<'waiting_human'>;
      /** The tool call or the elicitation that is held up. */
      id?: Digest;
      tool?: string;
      /** When a notification last said that a dialog is open. */
      noticedAt?: Time;
    }
  /** An `unseen` task is a subagent whose start only its call's result has told. */
  | { kind: 'task'; name: Task['type'] | 'unseen'; id?: Digest }
  /**
   * `id` is the subagent that called for it. A `queued` wake waits for the main agent's turn to end, and is then
   * `doubted`: that turn may have read it. A teammate's is `inInbox`, which neither a prompt nor an interruption empties.
   * One that `mayBeCopy` rests only on a prompt hook that equals the one before.
   */
  | { kind: 'wake'; id?: Digest; queued?: boolean; doubted?: boolean; inInbox?: boolean; mayBeCopy?: boolean }
  /** `at` is on the sender's clock. */
  | { kind: 'wake_up'; at?: number }
  | { kind: 'check'; name: string }
);
export type ObligationOf<K extends Obligation['kind']> = Extract<Obligation, { kind: K }>;
export type Owed = Exclude<Obligation, { kind: 'reply' | 'check' }>;
export type Call = ObligationOf<'tool'>;
export type Wait = ObligationOf<'answer'>;

export interface Check {
  name: string;
  declaredAt: Time;
  result?: { exitCode: number; at: Time; digest?: string; observedAt?: number; void?: boolean };
}

export interface Spend extends Tokens {
  costUsd: number;
}

export interface ModelUsage extends Spend {
  model: string;
  requests: number;
  durationMs: number;
}

export interface Usage {
  models: ModelUsage[];
  /** Once true, the metrics are ignored. */
  fromEvents?: boolean;
  /** What the counters already took from the metrics, and so must not take again from the events. */
  credit?: Spend;
  contextTokens: number;
  /** A running total is known by its start time too. `times` are those of a delta's last points. */
  series: { id: Digest; startedAt: number; total: number; times: number[] }[];
}

export interface Timing {
  toolMs: number;
  waitMs: number;
  slowestTools: { tool: string; durationMs: number }[];
  /** Absent until a call ends, also in a session that an earlier release began. */
  byTool?: { tool: string; calls: number; durationMs: number }[];
}

/** The hooks that have arrived, beside what telemetry says of them. */
export interface HookSource {
  lastAt?: Time;
  /** The manifest's events that have no hook. Absent while registration is unknown, as after `/clear`. */
  unregistered?: ManifestEvent[];
  /** The events that somebody else has a hook for too. */
  shared: ManifestEvent[];
  /** Managed settings have a hook, ours or another's. */
  managed?: boolean;
  /** When telemetry first told of a hook that ran, and of a turn. */
  reportedAt?: Time;
  expectedAt?: Time;
  /** Hooks that have arrived and that the log has not reached yet. Absent where the count is not known. */
  unlogged?: { PreToolUse: number; PermissionRequest: number };
  /** Telemetry has told of something whose hook has not come, and no hook has come since. */
  overtaken?: boolean;
  /** A hook of this turn ran and did not arrive. */
  missed?: boolean;
}

/** One process's log records. Its times are on the sender's clock. */
export interface LogSource {
  /** Unbroken runs of sequence numbers, in order. */
  ranges: [from: number, to: number][];
  /** The time of the record with the lowest number. */
  firstAt: number;
  earliest: number;
  latest: number;
  /** The time of the record with the highest number. */
  lastAt: number;
  /** The least delay seen between the sender's clock and ours. */
  delayMs: number;
  firstDelayMs: number;
  /** When the last batch came. */
  arrivedAt?: Time;
  unnumbered: string[];
  /** When the main agent last had a tool decided. */
  decidedAt?: number;
  /** A refusal has been logged, and its request has not yet. */
  refused?: boolean;
  /** When the metrics were last sent. */
  meteredAt?: number;
}
