// What each log record does. Any record can settle what it names by id. One that the hooks have not overtaken also
// moves the agents on, so a session is followed the same way whether hooks arrive, stop arriving or never do.

import { markWork } from '../../health/checks.js';
import { atTheLatest, onOurClock } from '../../health/clock.js';
import {
  addEvidence,
  isProvisional,
  lastTurn,
  openTurn,
  remove,
  type Scope,
  subagentNamed,
  turnNamed,
} from '../../health/context.js';
import { delegates, owing } from '../../health/obligations.js';
import {
  heldTeammate,
  isHistory,
  isOutOfOrder,
  matchHookRun,
  noteOtherHook,
  noteRegistration,
  telemetryLeads,
} from '../../health/sources.js';
import { modelSpan } from '../../health/traces/spans.js';
import { addRequest } from '../../health/usage.js';
import type { EventOf, LogEvent, ModelEvent } from '../../model/events.js';
import type { Call, Turn } from '../../model/session.js';
import {
  queueWakes,
  settleResults,
  settleWakes,
  startSubagent,
  subagentOf,
  subagentReturns,
  vetoSubagentStop,
} from '../agents.js';
import {
  closeCall,
  compactionOf,
  endCompaction,
  knowsCall,
  markProgress,
  noteDenial,
  openCall,
  recordCompaction,
  releaseCall,
} from '../calls.js';
import { continueTurn, endTurn, overruleTurn, reopenTurn, startTurn, turnAt } from '../turns.js';
import { dismissCopies } from '../typed-ahead.js';
import { closeWaits, openWait } from '../waits.js';

/** Claude Code heeds this many vetoes of `Stop` in a row, and logs the next like them. */
const VETO_CAP = 8;
/** The turn ends with this call, and no reply follows it. */
const FINAL_TOOL = 'StructuredOutput';

/** When a record happened, and whether it is news: the hooks have not yet told what came after it. */
interface Told {
  at: number;
  latest: number;
  isNews: boolean;
}
type Reactions = { [K in LogEvent['kind']]: (scope: Scope, event: EventOf<K>, told: Told) => void };

const RECORDS: Reactions = {
  // A slash command makes one too. If it leads to work, as a skill does, the first request opens the turn.
  user_prompt(scope, { prompt, command, attended }, told) {
    const { attempt, now } = scope;
    attempt.attended = attended ?? attempt.attended;
    const last = lastTurn(attempt);
    if (command && last?.end && told.at > last.end.at) last.typedAfter = true;
    if (command || !told.isNews) return;
    // A resume logs one for the subagents that it has lost, and starts no turn. A real first prompt runs its hooks.
    if (attempt.turns.length === 0 && attempt.hooks.unregistered?.includes('UserPromptSubmit') === false) return;
    if (!turnNamed(attempt, prompt) && (prompt !== undefined || telemetryLeads(attempt)))
      startTurn(scope, prompt, told);
    attempt.hooks.expectedAt ??= now;
    settleResults(attempt);
    markProgress(scope, undefined);
  },

  api_request(scope, event, told) {
    const turn = modelAnswers(scope, event, told);
    addRequest(scope, event);
    const { logs } = scope.attempt;
    if (!turn || !logs) return;
    // A refusal is logged before its own request. And a tool can run to its end while its request still streams.
    const { decidedAt = 0, refused } = logs;
    logs.refused = undefined;
    if (refused || (decidedAt > event.sentAt - event.durationMs && decidedAt <= event.sentAt)) return;
    if (event.cutBy) turn.lastWord = { at: told.at, kind: 'setback', error: event.cutBy };
    else turn.lastWord = { at: told.at, kind: 'request', replies: turn.lastWord?.replies };
  },

  api_error(scope, event, told) {
    const turn = modelAnswers(scope, event, told);
    if (turn) turn.lastWord = { at: told.at, kind: event.tooLong ? 'setback' : 'error', error: event.error };
    const { attempt } = scope;
    // A hook that has come since would have been its `StopFailure`, or shows that it went on.
    const isUnheard = telemetryLeads(attempt) || (attempt.hooks.lastAt ?? 0) < told.at;
    if (event.thread === 'subagent' && event.agent && !event.tooLong && isUnheard)
      subagentReturns(scope, event.agent, { error: event.error });
  },

  api_refusal(scope, event, told) {
    const turn = event.thread === 'main' && told.isNews ? mainActs(scope, event, told) : undefined;
    if (!turn || !scope.attempt.logs) return;
    scope.attempt.logs.refused = true;
    turn.lastWord = { at: told.at, kind: turn.wasRefused ? 'error' : 'setback', error: 'invalid_request' };
    turn.wasRefused = true;
  },

  assistant_response(scope, { thread, agent }, { at, isNews }) {
    const turn = openTurn(scope.attempt);
    if (thread === 'auxiliary' || !isNews) return;
    progress(scope, thread, agent);
    if (thread !== 'main' || turn?.lastWord?.kind !== 'request') return;
    turn.lastWord = { at, kind: 'reply', replies: (turn.lastWord.replies ?? 0) + 1 };
  },

  tool_decision(scope, event, told) {
    const { attempt } = scope;
    const { agent, accepted, byPerson } = event;
    const last = lastTurn(attempt);
    if (!accepted) noteDenial(scope, event.tool);
    if (last?.end && 'call' in last.end && last.end.call === event.call) undefer(scope, last);
    const call = callDecided(scope, event) ?? callFromLog(scope, event, told);
    const turn = told.isNews && !(call?.agent ?? agent) ? openTurn(attempt) : undefined;
    if (turn) callsTool(turn);
    if (last && !agent) last.vetoes = undefined;
    if (turn && attempt.logs) attempt.logs.decidedAt = event.sentAt;
    if (!call) return;

    call.decided = true;
    releaseCall(scope, call, told.at);
    markProgress(scope, call.agent);
    if (accepted) return;
    attempt.hooks.overtaken = true;
    closeCall(scope, call, 'denied', told);
    const wentOn = owing(attempt, 'tool').some((open) => !open.agent && open.since > told.at);
    // Where a program asked the person, it hands the refusal to the model, and the turn goes on.
    if (turn && byPerson && !wentOn && attempt.attended !== false) turn.rejected = true;
  },

  tool_result(scope, { call: id, tool, failed, durationMs }, { at, latest, isNews }) {
    const { attempt, now } = scope;
    const byName = !id && isNews && !lastTurn(attempt)?.hooked;
    const call = owing(attempt, 'tool').find((open) => (id ? open.id === id : byName && open.name === tool));
    if (!call) return;
    // Its hook comes a moment after this record was made, and mostly long before it is sent.
    attempt.hooks.overtaken = true;
    closeCall(scope, call, failed ? 'failed' : 'ok', { at, durationMs });
    markProgress(scope, call.agent);
    markWork(scope, latest);
    const turn = openTurn(attempt);
    if (failed) return;
    if (turn && tool === FINAL_TOOL) turn.lastWord = { at, kind: 'reply' };
    if (delegates(call) && !call.delegated) attempt.obligations.push({ kind: 'task', name: 'unseen', since: now });
  },

  subagent_completed(scope, { agent }) {
    const { attempt } = scope;
    countUnheard(scope, -1);
    if (agent) subagentReturns(scope, agent);
    // Its start may have gone unheard, and older versions do not say which it is.
    if (agent && (subagentNamed(attempt, agent) || attempt.closed.includes(agent))) return;
    const unseen = owing(attempt, 'task').find(({ name }) => name === 'unseen');
    const call = owing(attempt, 'tool').find((open) => delegates(open) && !open.delegated);
    if (call) call.delegated = true;
    else if (unseen && !agent) remove(attempt.obligations, unseen);
  },

  compaction(scope, { agent, failed, durationMs }, { at, isNews }) {
    const { attempt } = scope;
    const turn = openTurn(attempt);
    const open = compactionOf(attempt, agent);
    if (open && open.since <= at) endCompaction(scope, agent);
    else if (telemetryLeads(attempt)) recordCompaction(scope, at - durationMs, durationMs);
    if (!isNews || agent || turn?.lastWord?.kind !== 'setback') return;
    turn.lastWord = failed ? { ...turn.lastWord, kind: 'error' } : undefined;
    markProgress(scope, undefined);
  },

  hook_registered: ({ attempt }, event) => noteRegistration(attempt, event),

  prompt_hooks_started(scope, { prompt, shared }, told) {
    const { attempt } = scope;
    openFirstTurn(scope, prompt, told);
    if (shared) noteOtherHook(attempt, 'UserPromptSubmit');
    const turn = openTurn(attempt);
    if (turn && turn.prompt === prompt) turn.promptHooks ??= 'started';
  },

  hook_ran(scope, event, told) {
    const { attempt } = scope;
    const { agent, vetoed } = event;
    matchHookRun(scope, event);
    const stands = telemetryLeads(attempt) && told.isNews;
    switch (event.event) {
      case 'UserPromptSubmit': {
        openFirstTurn(scope, event.prompt, told);
        const turn = turnNamed(attempt, event.prompt);
        if (!turn) return;
        turn.promptHooks = 'passed';
        turn.unloggedPrompts = (turn.unloggedPrompts ?? 0) - 1;
        return;
      }
      case 'Stop':
        if (!agent) stopRan(scope, event, told);
        return;
      case 'PreToolUse': {
        const turn = openTurn(attempt);
        if (turn && told.isNews && !agent) callsTool(turn);
        return;
      }
      case 'PermissionRequest':
        if (stands) openWait(scope, { agent, name: 'permission' });
        return;
      case 'PostToolBatch': {
        if (stands) closeWaits(scope, (wait) => wait.agent === agent && !wait.id);
        // A call of an unknown tool has no record but this one.
        const turn = openTurn(attempt);
        if (turn?.lastWord?.replies && told.isNews && !agent) callsTool(turn);
        return;
      }
      case 'SubagentStart':
        if (stands && agent) startSubagent(scope, agent);
        else if (agent && !attempt.closed.includes(agent)) countUnheard(scope, 1);
        return;
      case 'SubagentStop':
        if (vetoed && !attempt.exit) holdSubagent(scope, agent);
    }
  },

  other_log() {},
};

export function applyLog(scope: Scope, event: LogEvent): void {
  if (event.kind === 'other_log') return;
  const { attempt } = scope;
  const at = onOurClock(scope, event.sentAt);
  const told = { at, latest: atTheLatest(scope, event.sentAt), isNews: !isHistory(attempt, event) };
  (RECORDS[event.kind] as (scope: Scope, event: LogEvent, told: Told) => void)(scope, event, told);
  const turn = turnNamed(attempt, event.prompt);
  if (turn) turn.logged = true;
}

/** Either record of a prompt's hooks shows that it was a real one. */
function openFirstTurn(scope: Scope, prompt: string | undefined, told: Told): void {
  if (scope.attempt.turns.length > 0) return;
  startTurn(scope, prompt, told);
  markProgress(scope, undefined);
}

function countUnheard({ attempt: { exit } }: Scope, change: number): void {
  if (exit) exit.unheardAgents = Math.max(0, (exit.unheardAgents ?? 0) + change) || undefined;
}

function holdSubagent(scope: Scope, agent: string | undefined): void {
  if (agent) return void vetoSubagentStop(scope, agent);
  const teammate = heldTeammate(scope.attempt);
  if (teammate) startSubagent(scope, teammate.id);
}

/** Nothing of the main agent's follows its last error, so a call that does is a teammate's. */
function callsTool(turn: Turn): void {
  if (turn.lastWord?.kind !== 'error') turn.lastWord = undefined;
}

/** A teammate's records name no agent. */
function progress(scope: Scope, thread: 'main' | 'subagent', agent: string | undefined): void {
  if (thread === 'main' || agent) markProgress(scope, agent);
  else scope.attempt.progressAt = scope.now;
}

function mainActs(scope: Scope, { prompt }: LogEvent, told: Told): Turn {
  const { attempt, now } = scope;
  if (!openTurn(attempt)) {
    attempt.hooks.overtaken = true;
    attempt.hooks.expectedAt ??= now;
    forgetLastHook(scope);
  }
  markProgress(scope, undefined);
  return continueTurn(scope, prompt, told);
}

/** The main agent has moved on unheard, so a hook that equals its last is no repeat. */
function forgetLastHook({ session }: Scope): void {
  session.lastHooks = session.lastHooks.filter(({ agent }) => agent);
}

/** Returns the open turn, if this is news of the main agent. */
function modelAnswers(scope: Scope, event: ModelEvent, told: Told): Turn | undefined {
  const { attempt } = scope;
  const { thread, agent } = event;
  const startedAt = told.at - event.durationMs;
  attempt.attended = event.attended ?? attempt.attended;
  // Where no `query_source` is sent, a title looks like the main thread, and must not start a turn.
  const isMain = thread === 'main' && (event.attended !== undefined || openTurn(attempt) !== undefined);
  const led = isMain && told.isNews ? mainActs(scope, event, { ...told, at: startedAt }) : undefined;
  if (thread === 'subagent' && told.isNews) {
    if (agent && telemetryLeads(attempt) && !attempt.closed.includes(agent)) startSubagent(scope, agent);
    progress(scope, thread, agent);
  }

  const turn = turnAt(attempt, event.prompt, told.at);
  const subagent = thread === 'subagent' ? subagentOf(attempt, agent, told.at) : undefined;
  const failed = event.kind === 'api_error';
  if (turn && !failed) turn.costUsd += event.costUsd;
  addEvidence(scope, {
    kind: 'model_request',
    at: told.at,
    turn: turn?.number,
    agent: subagent?.id,
    name: event.model,
    result: failed ? event.error : thread,
    duration_ms: event.durationMs,
    cost_usd: failed ? undefined : event.costUsd,
  });
  modelSpan(scope, event, startedAt, { turn, subagent });
  return led;
}

/** Without ids, the nth decision about a tool belongs to the nth call of it. */
function callDecided({ attempt }: Scope, { call: id, tool }: EventOf<'tool_decision'>): Call | undefined {
  const calls = owing(attempt, 'tool');
  if (id) return calls.find((call) => call.id === id);
  if (!attempt.undecidedTools.includes(tool)) return calls.find((call) => call.name === tool && !call.decided);
  remove(attempt.undecidedTools, tool);
  return undefined;
}

/** A decision opens no turn: a teammate's, too, names no agent. */
function callFromLog(scope: Scope, { call: id, tool, agent }: EventOf<'tool_decision'>, told: Told): Call | undefined {
  const { attempt } = scope;
  const turn = openTurn(attempt);
  const isUnheard = telemetryLeads(attempt) || (turn && !turn.hooked);
  if (!told.isNews || !isUnheard || (id && knowsCall(attempt, id))) return undefined;
  markWork(scope, told.latest);
  if (agent && !attempt.closed.includes(agent)) startSubagent(scope, agent);
  else if (agent || !turn) return undefined;
  const call: Call = { kind: 'tool', agent, since: told.at, name: tool, id };
  openCall(scope, call);
  return call;
}

/** The call that had seemed to be deferred, or might have been, was decided after all. */
function undefer(scope: Scope, turn: Turn): void {
  if (turn.end?.how === 'cut_short') turn.end.call = undefined;
  else reopenTurn(scope, turn);
}

function stopRan(scope: Scope, event: EventOf<'hook_ran'>, told: Told): void {
  const { prompt, vetoed } = event;
  const { attempt } = scope;
  const turn = turnNamed(attempt, prompt);
  if (!turn) return;
  const hookCame = !!turn.unloggedStops;
  if (turn.unloggedStops) turn.unloggedStops--;
  else if (turn.equalStops) turn.equalStops--;
  turn.vetoes = vetoed ? (turn.vetoes ?? 0) + 1 : undefined;
  if (turn !== lastTurn(attempt) || turn.unloggedStops || isOutOfOrder(attempt, event)) return;

  const { end } = turn;
  if (vetoed && (turn.vetoes ?? 0) <= VETO_CAP) {
    if (isProvisional(turn)) {
      queueWakes(attempt);
      reopenTurn(scope, turn);
      markWork(scope, told.latest);
      forgetLastHook(scope);
    }
    turn.lastWord = undefined;
    markProgress(scope, undefined);
  } else if (hookCame) {
    dismissCopies(attempt, turn);
  } else {
    if (!end) endTurn(scope, { how: 'finished' }, told.at);
    // Without its hook, the process's exit had seemed to cut it short.
    else if (attempt.exit && (end.how === 'cut_short' || end.how === 'unknown'))
      overruleTurn(scope, { how: attempt.exit.unheardAgents ? 'unknown' : 'finished' });
    settleWakes(attempt, true);
  }
}
