// A session as it is stored: plain JSON in which every list has a cap. A field keeps its name until a migration is due.

import type { Context } from './context.js';
import type { Digest, HookEvent, LogEvent, Run, Sealed, Sender, SessionId, Task, Tokens } from './events.js';
import type { JobVerdict } from './jobs.js';
import type { Labels } from './labels.js';
import type { ManifestEvent } from './manifest.js';
import type { Background, PlanLimit, UsageTotals } from './plugin.js';
import type { Gap } from './policy.js';
import type { Epoch } from './relay.js';
import type { RunOutcome } from './runs.js';
import type { Delivery, Reason, Signal, State, StopCause } from './states.js';
import type { CheckView } from './view.js';
import type { WorkloadKey } from './workloads.js';

/** Raise it, with a migration in the store, when a stored session can no longer be read as it is. */
export const SESSION_FORMAT = 3;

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
  job: string;
  context: Context;
  workload?: WorkloadKey;
  isAlive?: boolean;
  checks: CheckView[];
  signals?: number;
  jobExitCode?: number;
  /** Changes whenever the usage does. */
  spent: number;
  outcome: RunOutcome;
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
  /** Where it ran last. */
  context?: Context;
  /** Its workload has checks, so with none declared it still owes a result. */
  expectsCheck?: boolean;
  /** A run of it, or its job, has been in trouble. So its timeline outlives it. */
  wasInTrouble?: boolean;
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
  /** On a relay: the number of its last entry. `parent` is the session that started its process. */
  outbound?: { sealed: Sealed; parent?: Sealed; number: number; epochs: Epoch[] };
  relayed?: Relayed;
}

/** On a gateway: how far the session's relay has been heard. */
export interface Relayed {
  /** Identifies the session's stay on that relay. Within a stream, `number` rises by one with each entry. */
  stream: Digest;
  number: number;
  epochs?: Epoch[];
  /** When the last entry was made, and when it came. */
  heardAt?: Time;
  arrivedAt: Time;
  /** The relay's own gaps. */
  gaps: Gap[];
  /** Its relay knows that its workload has checks. We may have yet to hear of those. */
  expectsCheck?: boolean;
  /** The session has expired on its relay, so nothing more will come. */
  isOver?: boolean;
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
  /** The job that `run`, `gate` or the Action reports for it. */
  job?: string;
  /** Its job's verdict, once that has ended. */
  jobEnd?: JobVerdict;
  /** The session that started its process. */
  parent?: SessionId;
  /** How many `SessionStart` hooks came. A second may be a duplicate, or another process that started with it. */
  starts?: number;
  attended?: boolean;
  version?: string;
  /**
   * `left`: a person chose to exit. `byHook`: `SessionEnd` arrived. `found`: no event reported the exit, and the
   * machine's process list showed it `killed` while working, or just `gone`.
   */
  exit?: {
    at: Time;
    left?: boolean;
    code?: number;
    byHook?: boolean;
    found?: 'killed' | 'gone';
    leftWork?: boolean;
    leftTasks?: boolean;
  };
  /** What ended it, as reported by whoever ran it. */
  stoppedBy?: StopCause;
  run?: RunStatus;
  /** Its run has been counted and announced. Late evidence still corrects its row. */
  finished?: boolean;
  /** We presumed an exit, as the sidecar stopped or the plugin's watch closed. This holds what it closed then, in case that was wrong. */
  beforeShutdown?: Pick<Attempt, 'obligations' | 'subagents'> & { end?: Turn['end'] };
  /** The budget breaker denied its last tool call. */
  overBudget?: boolean;
  /** The newest is last. Older ones are kept so that late telemetry finds its turn. */
  turns: Turn[];
  main: Agent;
  subagents: Subagent[];
  /** Everything that is owed except the models' replies, which follow from which agents are busy. */
  obligations: readonly Owed[];
  deniedTools: string[];
  /** The MCP servers that did not connect or have died, named as their tools are. */
  downServers?: string[];
  /** The signals that were raised while it decided the verdict. */
  raised?: Signal[];
  /** Absent until a call or a wait has ended. */
  work?: { waitMs: number; tools: ToolTotals[] };
  usage: Usage;
  hooks: HookSource;
  logs?: LogSource;
  /** Present once the plugin inside the process has reported. */
  plugin?: PluginSource;
  doubts?: Doubts;
  /** Identifies it between a relay and its gateway. */
  relayKey?: string;
  /** On a gateway: its relay was restored or replaced, and has lost a part of it. */
  isIncomplete?: boolean;
  /** On a gateway: an exit that was reported straight to us. It waits until the relay has been heard up to then. */
  reportedExit?: { at: Time; code: number; stoppedBy?: StopCause };
  /** Calls and subagents that ended recently, so that a duplicate or a late record does not reopen them. */
  closed: Digest[];
}

export type Doubt = Reason<'uncertain'>;

/** Where missing evidence explains the events as well as the obvious reading does. It is written anew at each step. */
export interface Doubts {
  /** Whatever is owed, and not yet overdue, may not be under way. */
  work?: Doubt;
  /** What is overdue may not be a stall. */
  silence?: Doubt;
  /** The last turn may not have ended as it seems to. */
  ending?: Doubt;
  /** A turn that was cut short may be no failure. */
  failure?: Doubt;
  /** Finished work may not be a pass. */
  outcome?: Doubt;
  /** Another hook may have vetoed the last `Stop`, so no check can complete the session yet. */
  stop?: true;
  /** Some model request is missing from the usage. */
  cost?: true;
}

export type Ending =
  /** `objected`: a `Stop` hook vetoed or halted the reply, and the turn ended anyway. */
  | { how: 'finished' | 'interrupted'; objected?: boolean }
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

export interface Turn {
  number: number;
  prompt?: Digest;
  /** A slash command typed in mid-turn changes the prompt id. */
  laterPrompt?: Digest;
  startedAt: Time;
  /** `confirmed`: no veto can have followed, because the terminal went idle or the process exited at once. */
  end?: Ending & { at: Time; byHook?: boolean; confirmed?: boolean };
  costUsd: number;
  /** The plugin's id for it. */
  id?: Digest;
  /** Whether the log has named this turn. */
  logged?: boolean;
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
  /** The last output of each recent input, for telling polling from a loop. */
  recentOutputs?: [input: Digest, output: Digest][];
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
      /** It has asked for permission, and the answer is known. */
      asked?: boolean;
      decided?: boolean;
    }
  | { kind: 'compaction' }
  | {
      kind: 'answer';
      name: Reason<'waiting_human'>;
      /** The tool call or the elicitation that waits. */
      id?: Digest;
      tool?: string;
      doubt?: Doubt;
    }
  /** An `unseen` task is a subagent that we know only from its call's result. */
  | { kind: 'task'; name: Task['type'] | 'unseen'; id?: Digest }
  /**
   * The main agent owes a turn. `id` is the subagent whose result calls for it. `queued`: the open turn must end first.
   * `isNewWork`: the process has become busy since its last turn ended, as for a `!` command.
   */
  | { kind: 'wake'; id?: Digest; queued?: boolean; isNewWork?: boolean }
  | { kind: 'exit' }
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

export interface ModelUsage extends UsageTotals {
  model: string;
}

export interface Usage {
  models: ModelUsage[];
  /** The sum of what each source has reported. `models` has the most that any of them has. */
  told: { log?: UsageTotals; metric?: UsageTotals };
  contextTokens: number;
  contextWindow?: number;
  planLimit?: PlanLimit;
  /** A cumulative series is identified by its start time too. `times` are those of a delta series' last points. */
  series: { id: Digest; startedAt: number; total: number; times: number[] }[];
}

export interface ToolTotals {
  tool: string;
  calls: number;
  failures: number;
  durationMs: number;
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
  /** The set-up leaves the tool hooks to the plugin. */
  withoutTools?: boolean;
}

/** What we know of the plugin in the attempt's process. */
export interface PluginSource {
  stay: Digest;
  /** The last report's number, and the last moment in it. */
  number: number;
  serial: number;
  heardAt: Time;
  /** The last report's time on the sender's clock, for comparing it with log records. */
  sentAt: number;
  /** Its next report is overdue at this time. */
  silentAt: Time;
  isSilent?: boolean;
  /** It has stopped reporting while its process goes on, so inference has taken over. */
  isLost?: boolean;
  isOneShot: boolean;
  isBusy: boolean;
  /** The serial at which the main agent's last turn ended. */
  turnEnd: number;
  seesHooks: boolean;
  seesServers?: boolean;
  dropped: number;
  /** What it had reported to a session that we no longer have. */
  earlierUsage?: UsageTotals;
  /** Hooks and log records that came after its last report. Inference needs them if no other report comes. */
  held: { at: Time; event: HookEvent | LogEvent }[];
  /** From hooks, for a plugin that cannot see them: how a turn is ending, and what its `Stop` listed. */
  hint?: { at: Time; ending?: Ending; background?: Background };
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

  /** When the metrics were last sent. */
  meteredAt?: number;
}

export type SeenRecords = Pick<LogSource, 'ranges' | 'firstAt' | 'earliest' | 'latest'>;
