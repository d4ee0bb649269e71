// A session as it is stored: plain JSON in which every list has a cap. A field keeps its name until a migration is due.

import type { Digest, Run, Sealed, Sender, SessionId, Task, Tokens } from './events.js';
import type { Labels } from './labels.js';
import type { ManifestEvent } from './manifest.js';
import type { Gap } from './policy.js';
import type { RunOutcome } from './runs.js';
import type { ApiErrorClass, Delivery, Reason, Signal, State, StopCause } from './states.js';
import type { CheckView } from './view.js';

/** Raise it, with a migration in the store, when a stored session can no longer be read as it is. */
export const SESSION_FORMAT = 2;

/** Milliseconds on our own clock. Any number can be assigned to it: the tag only lets `correlate/rewind.ts` find it. */
export type Time = number & { clock?: 'ours' };

/** The conclusions about a session. Lists and gauges need nothing else. */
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

/** The conclusions about one attempt, as last written to the history. */
export interface RunStatus extends Pick<Status, 'state' | 'reason' | 'attended' | 'owner' | 'labels'> {
  /** Part of the history row's key. It is no `Time`, because it must not change when our clock is set back. */
  began: number;
  /** When it became `waiting_human` or `uncertain`. */
  unresolvedSince?: Time;
  endedAt?: Time;
  exitCode?: number;
  version?: string;
  checks: CheckView[];
  /** Changes whenever the usage does. */
  spent: number;
  bearing: RunOutcome;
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
  /** The last turn start or tool call. A check that began before it proves nothing. */
  workAt?: Time;
  /** No check result can arrive any more. */
  final?: boolean;
  exportBehind?: boolean;
  /** How many colliding labels have been counted as dropped. */
  labelCollisions?: number;
  sender: Sender;
  run?: Run;
  /** Every signal raised since a run last began, including those that have cleared. */
  raised?: Signal[];
  /** In the order in which we learnt of them. */
  attempts: Attempt[];
  turnCount: number;
  checks: DeclaredCheck[];
  /** The usage of attempts that are no longer kept. */
  earlierUsage: ModelUsage[];
  /** Recent spending, in buckets, for the burn rate. */
  spending: { at: Time; costUsd: number }[];
  timing: Timing;
  /** Each agent's last hook, for detecting a duplicate. */
  lastHooks: { agent?: Digest; key: string; at: Time }[];
  /** On a relay: the number of the last entry queued, and the end of the last gap that it reported. */
  outbound?: { sealed: Sealed; number: number; gapEnd: number };
  relayed?: Relayed;
}

/** On a gateway: how far the session's relay has been heard. */
export interface Relayed {
  stream: Digest;
  number: number;
  arrivedAt: Time;
  /** `offsetMs` is added to the times of the relay's entries, and `shiftMs` to the times inside its events. */
  offsetMs: number;
  shiftMs: number;
  gaps: Gap[];
  /** False after evidence that came straight to us, until the next entry. Our own clock then moves the session. */
  keepsTime: boolean;
  /** The real status, kept here while `Session.status` shows that the relay is unheard. */
  status?: Status;
}

/** One Claude Code process's stay in a session. */
export interface Attempt {
  number: number;
  startedAt: Time;
  /** When the process was last known to be alive. */
  aliveAt: Time;
  /** When any of its agents last made progress. */
  progressAt: Time;
  /** A run announced this attempt, so the verdicts of earlier attempts no longer hold. */
  registered?: boolean;
  /** How many `SessionStart` hooks came. A second may be a duplicate, or another process that started with it. */
  starts?: number;
  /** `/clear` began it, so its first hook does not say whether a person attends. */
  cleared?: boolean;
  attended?: boolean;
  version?: string;
  /**
   * `left`: a person chose to exit. `byHook`: `SessionEnd` arrived. `found`: no event reported the exit, and the
   * machine's process list showed it `killed` while working, or just `gone`. `unheardAgents`: subagents that only the
   * log has started since the exit, and has not ended.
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
  /** What ended it, as reported by whoever ran it. */
  stoppedBy?: StopCause;
  run?: RunStatus;
  /** Its run has been counted and announced. Late evidence still corrects its row. */
  finished?: boolean;
  /** The sidecar presumed an exit when it stopped. This holds what it closed then, in case that was wrong. */
  beforeShutdown?: Pick<Attempt, 'obligations' | 'subagents'> & { end?: Turn['end'] };
  /** The budget breaker denied its last tool call. */
  overBudget?: boolean;
  /** The newest is last. Older ones are kept so that late telemetry finds its turn. */
  turns: Turn[];
  main: Agent;
  subagents: Subagent[];
  /** Everything that is owed except the models' replies, which follow from which agents are busy. */
  obligations: Owed[];
  deniedTools: string[];
  usage: Usage;
  hooks: HookSource;
  logs?: LogSource;
  /** The log of a process that exited unseen, and whose turns this attempt holds too. It identifies late copies. */
  earlierLogs?: SeenRecords;
  /** Calls and subagents that ended recently, so that a duplicate or a late record does not reopen them. */
  closed: Digest[];
  /** Tools of calls that closed before their decision was logged, for versions whose logs have no call ids. */
  undecidedTools: string[];
}

export type Ending =
  | { how: 'finished' | 'interrupted' }
  | { how: 'failed'; reason: Reason<'failed'> }
  /**
   * Another hook stopped the turn, or the process exited during it. This is a failure unless a person attends. `call`
   * is a tool call that was still undecided.
   */
  | { how: 'cut_short'; reason: 'halted' | 'ended_mid_turn'; call?: Digest }
  /** The process exited with this call undecided, to be resumed after a decision. */
  | { how: 'deferred'; call?: Digest }
  /** The process has gone, and the evidence does not show whether it finished. */
  | { how: 'unknown' };

/** The main agent's last model event in the log. Without hooks, it is the only sign of how a turn ended. */
export interface LastModelEvent {
  at: Time;
  /** Versions that log no reply end on a `request`. After a `setback`, Claude Code may retry. */
  kind: 'request' | 'reply' | 'setback' | 'error';
  error?: ApiErrorClass;
  /** Replies in a row, with no tool call between them. */
  replies?: number;
}

export interface Turn {
  number: number;
  prompt?: Digest;
  /** A slash command typed in mid-turn changes the prompt id. */
  laterPrompt?: Digest;
  startedAt: Time;
  /** `confirmed`: no veto can have followed, because the terminal went idle or the process exited at once. */
  end?: Ending & { at: Time; byHook?: boolean; confirmed?: boolean };
  costUsd: number;
  /** Whether a hook, and whether the log, has named this turn. */
  hooked?: boolean;
  logged?: boolean;
  /** `Stop` hooks that have arrived and are not yet logged. */
  unloggedStops?: number;
  /** `Stop` hooks that equal the previous one and are not yet logged. They may be duplicates. */
  equalStops?: number;
  /** When the last `Stop` hook came, duplicates included. */
  stoppedAt?: Time;
  /** Logged vetoes of `Stop` since the last tool call. */
  vetoes?: number;
  /** Claude Code retries after the first refusal in a turn, and not after the second. */
  wasRefused?: boolean;
  lastWord?: LastModelEvent;
  /** Whether the prompt has passed every `UserPromptSubmit` hook, as far as we know. */
  promptHooks?: 'started' | 'passed';
  /** A tool has returned, and its batch has not ended. */
  awaitsBatch?: boolean;
  /** A person typed a prompt in mid-turn, and the model has not got it yet. `maybe`: the hook may be a duplicate. */
  typedAhead?: true | 'maybe';
  /** Prompt hooks received, without duplicates, minus those that the log has reported. */
  unloggedPrompts?: number;
  /** A person rejected a tool, and the main agent has done nothing since. */
  rejected?: boolean;
  /** A person typed a command after the turn ended. */
  typedAfter?: boolean;
  /** The turn's span has been exported and can no longer grow. */
  sealed?: boolean;
  /** The turn went on after its span was exported. */
  resumed?: { count: number; at: Time };
}

export interface Agent {
  progressAt: Time;
  /** The inputs of its last calls in this turn, and of those calls that changed something. */
  recentInputs: Digest[];
  recentChanges: Digest[];
  failuresInARow: number;
}

export interface Subagent extends Agent {
  id: Digest;
  type: string;
  /** The turn that started it. Its spans stay in that turn's trace. */
  turn?: Pick<Turn, 'number' | 'prompt'>;
  startedAt: Time;
  /** A finished subagent is kept for a while, so that its late model requests find it. */
  endedAt?: Time;
  /** A `Stop` has listed it as a task. A later `Stop` that omits it shows that it has ended. */
  listed?: boolean;
  /** The log says that another hook vetoed its last stop. */
  vetoed?: boolean;
  /** Another hook could have vetoed its stop, and nothing shows yet whether it did. */
  mayBeVetoed?: boolean;
  /** It started after its call had returned, as a teammate does. A failure's hook does not name the kind. */
  seemsTeammate?: true;
  /** A teammate's `SubagentStop` has come, but not the `TeammateIdle` that follows unless it is vetoed. */
  awaitsIdle?: boolean;
}

/** `agent` is the subagent that waits for it. health/obligations.ts says what each kind means. */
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
      /** The call has started a subagent that we know. */
      delegated?: boolean;
    }
  | { kind: 'compaction' }
  | {
      kind: 'answer';
      name: Reason<'waiting_human'>;
      /** The tool call or the elicitation that waits. */
      id?: Digest;
      tool?: string;
      /** When a notification last said that a dialog is open. */
      noticedAt?: Time;
    }
  /** An `unseen` task is a subagent that we know only from its call's result. */
  | { kind: 'task'; name: Task['type'] | 'unseen'; id?: Digest }
  /**
   * The main agent owes a turn. `id` is the subagent whose result calls for it. `queued`: it waits for the open turn to
   * end, and is then `doubted`, because that turn may have read the result. `inInbox`: a teammate's message, which
   * neither a prompt nor an interruption clears. `mayBeCopy`: it rests on a hook that may be a duplicate.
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

export interface DeclaredCheck {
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
  /** Usage comes from request events, and the metrics are ignored. */
  fromEvents?: boolean;
  /** What the counters already took from the metrics, and must not take again from the events. */
  credit?: Spend;
  contextTokens: number;
  /** A cumulative series is identified by its start time too. `times` are those of a delta series' last points. */
  series: { id: Digest; startedAt: number; total: number; times: number[] }[];
}

export interface Timing {
  toolMs: number;
  waitMs: number;
  slowestTools: { tool: string; durationMs: number }[];
  /** Absent until a call ends. */
  byTool?: { tool: string; calls: number; durationMs: number }[];
}

/** What we know about the attempt's hooks, from the hooks themselves and from the log. */
export interface HookSource {
  lastAt?: Time;
  /** The manifest's events that have no hook. Absent while registration is unknown, as after `/clear`. */
  unregistered?: ManifestEvent[];
  /** The events for which somebody else has a hook too. */
  shared: ManifestEvent[];
  /** Managed settings have a hook, ours or another's. */
  managed?: boolean;
  /** When telemetry first reported a hook that ran, and when it first reported a turn. */
  reportedAt?: Time;
  expectedAt?: Time;
  /** Hooks that have arrived and are not yet logged. Absent if the count is unknown. */
  unlogged?: { PreToolUse: number; PermissionRequest: number };
  /** The log reported something whose hook has not arrived, and no hook has arrived since. */
  overtaken?: boolean;
  /** A hook of this turn ran and did not arrive. */
  missed?: boolean;
}

/** One process's log records. Times other than `arrivedAt` are on the sender's clock. */
export interface LogSource {
  /** Unbroken ranges of sequence numbers, in order. */
  ranges: [from: number, to: number][];
  /** The time of the record with the lowest number. */
  firstAt: number;
  earliest: number;
  latest: number;
  /** The time of the record with the highest number. */
  lastAt: number;
  /** The smallest delay seen between the sender's clock and ours. */
  delayMs: number;
  firstDelayMs: number;
  arrivedAt?: Time;
  unnumbered: string[];
  /** When a tool call of the main agent was last decided. */
  decidedAt?: number;
  /** A refusal has been logged, and its request has not yet. */
  refused?: boolean;
  /** When the metrics were last sent. */
  meteredAt?: number;
}

export type SeenRecords = Pick<LogSource, 'ranges' | 'firstAt' | 'earliest' | 'latest'>;
