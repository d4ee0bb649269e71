// What inference remembers beyond the ledger. These fields are stored inside the ledger's objects, and only these types
// name them. The folders below this one cannot import it, so no verdict can read a guess.

import type { SessionStep } from '../health/context.js';
import type {
  Attempt,
  Call,
  LogSource,
  ObligationOf,
  Owed,
  SeenRecords,
  Session,
  Subagent,
  Time,
  Turn,
  Wait,
} from '../model/session.js';
import type { ApiErrorClass } from '../model/states.js';

export interface InferredAttempt extends Attempt {
  turns: InferredTurn[];
  subagents: InferredSubagent[];
  obligations: readonly InferredOwed[];
  /** `unheardAgents`: subagents that only the log has started since the exit, and has not ended. */
  exit?: Attempt['exit'] & { unheardAgents?: number };
  /** `decidedAt`: the main agent's last decision on a call. `refused`: a refusal's request is not logged yet. */
  logs?: LogSource & { decidedAt?: number; refused?: boolean };
  /** The log of a process that exited unseen, and whose turns this attempt holds too. It identifies late copies. */
  earlierLogs?: SeenRecords;
  /** `/clear` began it, so its first hook does not say whether a person attends. */
  cleared?: boolean;
  /** Tools of calls that closed before their decision was logged, for versions whose logs have no call ids. */
  undecidedTools?: string[];
}

export type InferredSession = Omit<Session, 'attempts'> & { attempts: InferredAttempt[] };
export type InferenceSessionStep = Omit<SessionStep, 'session'> & { session: InferredSession };
export type InferenceStep = InferenceSessionStep & { attempt: InferredAttempt };
export type InferenceContext = Omit<InferenceStep, 'change'>;

/** The main agent's last model event in the log. Without hooks, it is the only sign of how a turn ended. */
export interface LastModelEvent {
  at: Time;
  /** Versions that log no reply end on a `request`. After a `setback`, Claude Code may retry. */
  kind: 'request' | 'reply' | 'setback' | 'error';
  error?: ApiErrorClass;
  /** Replies in a row, with no tool call between them. */
  replies?: number;
}

export interface InferredTurn extends Turn {
  /** Whether a hook has named this turn. */
  hooked?: boolean;
  /** A slash command began it, and the main agent has not asked the model. So a subagent's ending is the turn's. */
  forked?: boolean;
  /** The last failure of a subagent, with the digest of its message. */
  subagentFailure?: { error: ApiErrorClass; reply?: string };
  /** `Stop` hooks that have arrived and are not yet logged. */
  unloggedStops?: number;
  /** `Stop` hooks that equal the previous one and are not yet logged. They may be duplicates. */
  equalStops?: number;
  /** When the last `Stop` hook came, duplicates included. */
  stoppedAt?: Time;
  /** The log shows that another `Stop` hook has started, and not that it has ended. */
  stopHooksRun?: boolean;
  /** Logged vetoes of `Stop` since the last tool call. */
  vetoes?: number;
  /** Claude Code retries after the first refusal in a turn, and not after the second. */
  wasRefused?: boolean;
  lastModelEvent?: LastModelEvent;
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
}

export interface InferredSubagent extends Subagent {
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

/** `delegated`: the call has started a subagent that we know. */
export type InferredCall = Call & { delegated?: boolean };
/** `noticedAt`: when a notification last said that a dialog is open. */
export type InferredWait = Wait & { noticedAt?: Time };
/**
 * `doubted`: the turn that it waited for may have read the result. `inInbox`: a teammate's message, which neither a
 * prompt nor an interruption clears. `mayBeCopy`: it rests on a hook that may be a duplicate.
 */
export type InferredWake = ObligationOf<'wake'> & { doubted?: boolean; inInbox?: boolean; mayBeCopy?: boolean };
export type InferredOwed =
  Exclude<Owed, { kind: 'tool' | 'answer' | 'wake' }> | InferredCall | InferredWait | InferredWake;
