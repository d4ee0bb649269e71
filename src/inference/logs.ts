// What each log record does. Any record can settle what it names by id. A record that the hooks have not overtaken also
// advances the agents. So the same rules work whether hooks arrive, stop arriving or never arrive.

import { markWork } from '../health/checks.js';
import { atTheLatest, onOurClock, type Placement } from '../health/clock.js';
import { lastTurn, openTurn, remove, subagentNamed, turnNamed } from '../health/context.js';
import { delegates, owing } from '../health/obligations.js';
import { compactionOf, endCompaction, knowsCall, markProgress, noteDenial, recordCompaction } from '../ledger/calls.js';
import { owe, settle } from '../ledger/owed.js';
import { closeWaits, openWait } from '../ledger/waits.js';
import type { EventOf, LogEvent, ModelEvent } from '../model/events.js';
import { queueWakes, settleResults, settleWakes, startSubagent, subagentReturns, vetoSubagentStop } from './agents.js';
import { closeCall, openCall, releaseCall } from './calls.js';
import { heldTeammate, isOutOfOrder, isOvertaken, isProvisional, matchHookRun, telemetryLeads } from './sources.js';
import type { InferenceStep, InferredAttempt, InferredCall, InferredTurn } from './state.js';
import { continueTurn, endTurn, overruleTurn, reopenTurn, startTurn } from './turns.js';
import { dismissCopies } from './typed-ahead.js';

/** Claude Code obeys this many vetoes of `Stop` in a row. It ignores the next, but logs it in the same way. */
const VETO_CAP = 8;
/** The turn ends with this call, and no reply follows it. */
const FINAL_TOOL = 'StructuredOutput';

type LogRules = { [K in LogEvent['kind']]: (step: InferenceStep, event: EventOf<K>, placed: Placement) => void };

const RECORDS: LogRules = {
  // A slash command logs this too. If the command leads to work, as a skill does, its first request opens the turn.
  user_prompt(step, { prompt, command, attended }, placed) {
    const { attempt, now } = step;
    attempt.attended = attended ?? attempt.attended;

    if (command || !placed.isUnseen) return;
    // A resume logs a prompt for its lost subagents, and starts no turn. A real first prompt runs its hooks.
    if (attempt.turns.length === 0 && attempt.hooks.unregistered?.includes('UserPromptSubmit') === false) return;
    if (!turnNamed(attempt, prompt) && (prompt !== undefined || telemetryLeads(attempt)))
      startTurn(step, prompt, placed);
    attempt.hooks.expectedAt ??= now;
    settleResults(attempt);
    markProgress(step, undefined);
  },

  api_request(step, event, placed) {
    const turn = modelAnswers(step, event, placed);

    const { logs } = step.attempt;
    if (!turn || !logs) return;
    // A refusal is logged before its own request. A tool can also finish while its request still streams.
    const { decidedAt = 0, refused } = logs;
    logs.refused = undefined;
    if (refused || (decidedAt > event.sentAt - event.durationMs && decidedAt <= event.sentAt)) return;
    if (event.cutBy) turn.lastModelEvent = { at: placed.at, kind: 'setback', error: event.cutBy };
    else turn.lastModelEvent = { at: placed.at, kind: 'request', replies: turn.lastModelEvent?.replies };
  },

  api_error(step, event, placed) {
    const turn = modelAnswers(step, event, placed);
    if (turn) turn.lastModelEvent = { at: placed.at, kind: event.tooLong ? 'setback' : 'error', error: event.error };
    const { attempt } = step;
    // A hook that arrived since would be the subagent's `StopFailure`, or would show that it went on.
    const isUnheard = telemetryLeads(attempt) || (attempt.hooks.lastAt ?? 0) < placed.at;
    if (event.thread === 'subagent' && event.agent && !event.tooLong && isUnheard)
      subagentReturns(step, event.agent, event.error);
  },

  api_refusal(step, event, placed) {
    const turn = event.thread === 'main' && placed.isUnseen ? mainActs(step, event, placed) : undefined;
    if (!turn || !step.attempt.logs) return;
    step.attempt.logs.refused = true;
    turn.lastModelEvent = { at: placed.at, kind: turn.wasRefused ? 'error' : 'setback', error: 'invalid_request' };
    turn.wasRefused = true;
  },

  assistant_response(step, { thread, agent }, { at, isUnseen }) {
    const turn = openTurn(step.attempt);
    if (thread === 'auxiliary' || !isUnseen) return;
    progress(step, thread, agent);
    if (thread !== 'main' || turn?.lastModelEvent?.kind !== 'request') return;
    turn.lastModelEvent = { at, kind: 'reply', replies: (turn.lastModelEvent.replies ?? 0) + 1 };
  },

  tool_decision(step, event, placed) {
    const { attempt } = step;
    const { agent, accepted, byPerson } = event;
    const last = lastTurn(attempt);
    if (!accepted) noteDenial(step, event.tool);
    if (last?.end && 'call' in last.end && last.end.call === event.call) undefer(step, last);
    const call = callDecided(step, event) ?? callFromLog(step, event, placed);
    const turn = placed.isUnseen && !(call?.agent ?? agent) ? openTurn(attempt) : undefined;
    if (turn) callsTool(turn);
    if (last && !agent) last.vetoes = undefined;
    if (turn && attempt.logs) attempt.logs.decidedAt = event.sentAt;
    if (!call) return;

    call.decided = true;
    releaseCall(step, call, placed.at);
    markProgress(step, call.agent);
    if (accepted) return;
    attempt.hooks.overtaken = true;
    closeCall(step, call, { result: 'denied' }, placed.at);
    const wentOn = owing(attempt, 'tool').some((open) => !open.agent && open.since > placed.at);
    // If a program asked the person, it passes the refusal to the model, and the turn goes on.
    if (turn && byPerson && !wentOn && attempt.attended !== false) turn.rejected = true;
  },

  tool_result(step, { call: id, tool, failed, durationMs }, { at, latest, isUnseen }) {
    const { attempt, now } = step;
    // A workflow goes on in the background. A `Stop` hook, if one comes, lists it.
    if (tool === 'Workflow' && !failed && isUnseen) owe(attempt, { kind: 'task', name: 'unseen', since: now });
    const byName = !id && isUnseen && !lastTurn(attempt)?.hooked;
    const call = owing(attempt, 'tool').find((open) => (id ? open.id === id : byName && open.name === tool));
    if (!call) return;
    // The call's hook usually arrives long before this record, so the hook seems to be lost.
    attempt.hooks.overtaken = true;
    closeCall(step, call, { result: failed ? 'failed' : 'ok' }, at, durationMs);
    markProgress(step, call.agent);
    markWork(step, latest);
    const turn = openTurn(attempt);
    if (failed) return;
    if (turn && tool === FINAL_TOOL) turn.lastModelEvent = { at, kind: 'reply' };
    if (delegates(call) && !call.delegated) owe(attempt, { kind: 'task', name: 'unseen', since: now });
  },

  subagent_completed(step, { agent }) {
    const { attempt } = step;
    countUnheard(step, -1);
    if (agent) subagentReturns(step, agent);
    // We may have missed its start, and older versions do not say which subagent it is.
    if (agent && (subagentNamed(attempt, agent) || attempt.closed.includes(agent))) return;
    const unseen = owing(attempt, 'task').find(({ name }) => name === 'unseen');
    const call = owing(attempt, 'tool').find((open) => delegates(open) && !open.delegated);
    if (call) call.delegated = true;
    else if (unseen && !agent) settle(attempt, (owed) => owed === unseen);
  },

  compaction(step, { agent, failed, durationMs }, { at, isUnseen }) {
    const { attempt } = step;
    const turn = openTurn(attempt);
    const open = compactionOf(attempt, agent);
    if (open && open.since <= at) endCompaction(step, agent);
    else if (telemetryLeads(attempt)) recordCompaction(step, at - durationMs, durationMs);
    if (!isUnseen || agent || turn?.lastModelEvent?.kind !== 'setback') return;
    turn.lastModelEvent = failed ? { ...turn.lastModelEvent, kind: 'error' } : undefined;
    markProgress(step, undefined);
  },

  // A skill that a slash command starts can run in a subagent, and then no record of the main agent follows.
  skill_activated(step, { prompt }, placed) {
    if (!placed.isUnseen || prompt === undefined) return;
    const turn = turnNamed(step.attempt, prompt) ?? startTurn(step, prompt, placed);
    turn.forked = !turn.logged && !turn.end;
    markProgress(step, undefined);
  },

  stop_hooks_started({ attempt }, { prompt }) {
    const turn = turnNamed(attempt, prompt);
    if (turn) turn.stopHooksRun = true;
  },

  prompt_hooks_started(step, { prompt }, placed) {
    const { attempt } = step;
    openFirstTurn(step, prompt, placed);

    const turn = openTurn(attempt);
    if (turn && turn.prompt === prompt) turn.promptHooks ??= 'started';
  },

  hook_ran(step, event, placed) {
    const { attempt } = step;
    const { agent, vetoed } = event;
    matchHookRun(step, event);
    const stands = telemetryLeads(attempt) && placed.isUnseen;
    switch (event.event) {
      case 'UserPromptSubmit': {
        openFirstTurn(step, event.prompt, placed);
        const turn = turnNamed(attempt, event.prompt);
        if (!turn) return;
        turn.promptHooks = 'passed';
        turn.unloggedPrompts = (turn.unloggedPrompts ?? 0) - 1;
        return;
      }
      case 'Stop':
        if (!agent) stopRan(step, event, placed);
        return;
      case 'PreToolUse': {
        const turn = openTurn(attempt);
        if (turn && placed.isUnseen && !agent) callsTool(turn);
        return;
      }
      case 'PermissionRequest':
        if (stands) openWait(step, { agent, name: 'permission' });
        return;
      case 'PostToolBatch': {
        if (stands) closeWaits(step, (wait) => wait.agent === agent && !wait.id);
        // A call of an unknown tool logs only this record.
        const turn = openTurn(attempt);
        if (turn?.lastModelEvent?.replies && placed.isUnseen && !agent) callsTool(turn);
        return;
      }
      case 'SubagentStart':
        if (stands && agent) startSubagent(step, agent);
        else if (agent && !attempt.closed.includes(agent)) countUnheard(step, 1);
        return;
      case 'SubagentStop':
        if (vetoed && !attempt.exit) holdSubagent(step, agent);
    }
  },

  hook_registered() {},
  mcp_failed() {},
  other_log() {},
};

export function inferFromLog(step: InferenceStep, written: LogEvent): void {
  const { attempt } = step;
  const event = asSeenByMain(attempt, written);
  const at = onOurClock(step, event.sentAt);
  const placed = { at, latest: atTheLatest(step, event.sentAt), isUnseen: !isOvertaken(attempt, event) };
  (RECORDS[event.kind] as (step: InferenceStep, event: LogEvent, placed: Placement) => void)(step, event, placed);
}

/** Without hooks, a forked skill's records name no agent, and they are all that its turn has. */
function asSeenByMain(attempt: InferredAttempt, event: LogEvent): LogEvent {
  const turn = openTurn(attempt);
  if (!turn?.forked || !('thread' in event) || event.agent) return event;
  if (event.thread === 'main') turn.forked = undefined;
  return event.thread === 'subagent' && !turn.hooked ? { ...event, thread: 'main' } : event;
}

/** A record of a prompt's hooks shows that the prompt was a real one. */
function openFirstTurn(step: InferenceStep, prompt: string | undefined, placed: Placement): void {
  if (step.attempt.turns.length > 0) return;
  startTurn(step, prompt, placed);
  markProgress(step, undefined);
}

function countUnheard({ attempt: { exit } }: InferenceStep, change: number): void {
  if (exit) exit.unheardAgents = Math.max(0, (exit.unheardAgents ?? 0) + change) || undefined;
}

function holdSubagent(step: InferenceStep, agent: string | undefined): void {
  if (agent) return void vetoSubagentStop(step, agent);
  const teammate = heldTeammate(step.attempt);
  if (teammate) startSubagent(step, teammate.id);
}

/** The main agent does nothing after its last error, so a later call is a teammate's. */
function callsTool(turn: InferredTurn): void {
  if (turn.lastModelEvent?.kind !== 'error') turn.lastModelEvent = undefined;
}

/** A teammate's records name no agent. */
function progress(step: InferenceStep, thread: 'main' | 'subagent', agent: string | undefined): void {
  if (thread === 'main' || agent) markProgress(step, agent);
  else step.attempt.progressAt = step.now;
}

function mainActs(step: InferenceStep, { prompt }: LogEvent, placed: Placement): InferredTurn {
  const { attempt, now } = step;
  if (!openTurn(attempt)) {
    attempt.hooks.overtaken = true;
    attempt.hooks.expectedAt ??= now;
    forgetLastHook(step);
  }
  markProgress(step, undefined);
  return continueTurn(step, prompt, placed);
}

/** The main agent has moved on without a hook, so a hook that equals its last is no duplicate. */
function forgetLastHook({ session }: InferenceStep): void {
  session.lastHooks = session.lastHooks.filter(({ agent }) => agent);
}

/** Returns the open turn, if the event advanced the main agent. */
function modelAnswers(step: InferenceStep, event: ModelEvent, placed: Placement): InferredTurn | undefined {
  const { attempt } = step;
  const { thread, agent } = event;
  const startedAt = placed.at - event.durationMs;
  attempt.attended = event.attended ?? attempt.attended;
  // Without `query_source`, a title request looks like the main thread, and must not start a turn.
  const isMain = thread === 'main' && (event.attended !== undefined || openTurn(attempt) !== undefined);
  const led = isMain && placed.isUnseen ? mainActs(step, event, { ...placed, at: startedAt }) : undefined;
  if (thread === 'subagent' && placed.isUnseen) {
    if (agent && telemetryLeads(attempt) && !attempt.closed.includes(agent)) startSubagent(step, agent);
    progress(step, thread, agent);
  }

  return led;
}

/** Without ids, the nth decision about a tool belongs to the nth call of it. */
function callDecided(
  { attempt }: InferenceStep,
  { call: id, tool }: EventOf<'tool_decision'>,
): InferredCall | undefined {
  const calls = owing(attempt, 'tool');
  if (id) return calls.find((call) => call.id === id);
  if (!attempt.undecidedTools?.includes(tool)) return calls.find((call) => call.name === tool && !call.decided);
  remove(attempt.undecidedTools, tool);
  return undefined;
}

/** A decision opens no turn, because a teammate's decision also names no agent. */
function callFromLog(
  step: InferenceStep,
  event: EventOf<'tool_decision'>,
  placed: Placement,
): InferredCall | undefined {
  const { attempt } = step;
  const { call: id, tool, agent } = event;
  const turn = openTurn(attempt);
  const isUnheard = telemetryLeads(attempt) || attempt.hooks.withoutTools || (turn && !turn.hooked);
  if (!placed.isUnseen || !isUnheard || (id && knowsCall(attempt, id))) return undefined;
  markWork(step, placed.latest);
  if (agent && !attempt.closed.includes(agent)) startSubagent(step, agent);
  else if (agent || !turn) return undefined;
  const call: InferredCall = { kind: 'tool', agent, since: placed.at, name: tool, id };
  openCall(step, call);
  return call;
}

/** A call that seemed deferred has been decided after all. */
function undefer(step: InferenceStep, turn: InferredTurn): void {
  if (turn.end?.how === 'cut_short') turn.end.call = undefined;
  else reopenTurn(step, turn);
}

function stopRan(step: InferenceStep, event: EventOf<'hook_ran'>, placed: Placement): void {
  const { prompt, vetoed } = event;
  const { attempt } = step;
  const turn = turnNamed(attempt, prompt);
  if (!turn) return;
  const hookCame = !!turn.unloggedStops;
  turn.stopHooksRun = undefined;
  if (turn.unloggedStops) turn.unloggedStops--;
  else if (turn.equalStops) turn.equalStops--;
  turn.vetoes = vetoed ? (turn.vetoes ?? 0) + 1 : undefined;
  if (turn !== lastTurn(attempt) || turn.unloggedStops || isOutOfOrder(attempt, event)) return;

  const { end } = turn;
  if (vetoed && (turn.vetoes ?? 0) <= VETO_CAP) {
    if (isProvisional(turn)) {
      queueWakes(attempt);
      reopenTurn(step, turn);
      markWork(step, placed.latest);
      forgetLastHook(step);
    }
    turn.lastModelEvent = undefined;
    markProgress(step, undefined);
  } else if (hookCame) {
    dismissCopies(attempt, turn);
  } else {
    if (!end) endTurn(step, { how: 'finished' }, placed.at);
    // The `Stop` hook never arrived, so the exit had seemed to cut the turn short.
    else if (attempt.exit && (end.how === 'cut_short' || end.how === 'unknown'))
      overruleTurn(step, { how: attempt.exit.unheardAgents ? 'unknown' : 'finished' });
    settleWakes(attempt, true);
  }
}
