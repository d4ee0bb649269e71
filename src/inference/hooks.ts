import { markWork } from '../health/checks.js';
import { lastTurn, openTurn, subagentNamed, turnNamed } from '../health/context.js';
import { owing, runningSubagents } from '../health/obligations.js';
import { markExit } from '../ledger/attempts.js';
import { beginCompaction, compactionOf, endCompaction, markProgress, rememberClosed } from '../ledger/calls.js';
import { owe } from '../ledger/owed.js';
import { closeWaits } from '../ledger/waits.js';
import type { EventOf, HookEvent } from '../model/events.js';
import type { Ending } from '../model/session.js';
import {
  endSubagent,
  forgetBackground,
  forgetUnheededWakes,
  oweWake,
  queueWakes,
  settleResults,
  settleWakes,
  startSubagent,
  subagentReturns,
  takeTaskList,
} from './agents.js';
import { closeCall, openCall, settleAllOf } from './calls.js';
import { hasOtherHook, isProvisional } from './sources.js';
import type { InferenceStep, InferredAttempt, InferredTurn } from './state.js';
import { continueTurn, endingByModelEvent, endTurn, startTurn } from './turns.js';
import { noteTypedAhead, oweTypedAhead } from './typed-ahead.js';
import { askPermission, elicit, noticeDialog } from './waits.js';

type HookRules = { [K in HookEvent['kind']]: (step: InferenceStep, event: EventOf<K>) => void };

const HOOKS: HookRules = {
  session_start(step, { cause, inTerminal, carriesWork }) {
    if (cause === 'compact') return;
    if (carriesWork) owe(step.attempt, { kind: 'task', name: 'unseen', since: step.now });
    if (inTerminal) step.attempt.attended = true;
    if (cause === 'clear') step.attempt.cleared = true;
  },

  session_end: (step, { left }) => markExit(step, { left, byHook: true }),

  // Finished background work and a wake-up fire this too. A prompt typed in mid-turn has the open turn's id.
  prompt(step, { agent, prompt }) {
    const { attempt } = step;
    if (agent || isStale(attempt, prompt)) return;
    const open = openTurn(attempt);
    noteTypedAhead(step, false);
    const isKnown = prompt === undefined ? open && !open.hooked : turnNamed(attempt, prompt);
    const turn = isKnown ? (open ?? continueTurn(step, prompt)) : startTurn(step, prompt);
    turn.hooked = true;
    turn.unloggedPrompts = (turn.unloggedPrompts ?? 0) + 1;
    attempt.hooks.missed = undefined;
    if (!isKnown || !open) endCompaction(step, undefined);
    // `startTurn` has already done this for a new turn.
    if (isKnown) forgetBackground(attempt);
    if (isKnown && open) settleResults(attempt);
    else settleWakes(attempt, true);
    markWork(step);
  },

  tool_start(step, { agent, prompt, tool, call, input, timeoutMs }) {
    const { attempt, now } = step;
    if (agent) startSubagent(step, agent);
    else if (isStale(attempt, prompt)) return;
    else mainActs(step, prompt);
    openCall(step, { kind: 'tool', agent, since: now, name: tool, id: call, input, timeoutMs });
    markWork(step);
  },

  tool_end(step, { agent, prompt, tool, call: id, result, output, durationMs, wakesMain }) {
    const { attempt, now } = step;
    const end = lastTurn(attempt)?.end;
    if (end?.how === 'deferred' && end.call === id) mainActs(step, prompt);
    const turn = openTurn(attempt);
    const call = owing(attempt, 'tool').find((open) =>
      id && open.id ? open.id === id : open.agent === agent && open.name === tool,
    );
    markWork(step);
    if (call && agent && wakesMain) oweWake(step, { inInbox: true });
    if (call) closeCall(step, call, { result, output }, now, durationMs);
    else if (id === undefined || !attempt.closed.includes(id)) {
      // The call's start was lost, or came before we were up. After an interruption or a failure, ignore it.
      rememberClosed(attempt, id);
      if (agent || isStale(attempt, prompt) || (lastTurn(attempt)?.end?.how ?? 'finished') !== 'finished') return;
      mainActs(step, prompt);
      closeCall(step, { kind: 'tool', since: now - (durationMs ?? 0), name: tool, decided: true }, { result });
    }
    if (!turn || agent) return;
    turn.awaitsBatch = true;
    turn.lastModelEvent = undefined;
  },

  batch_end(step, { agent, prompt }) {
    if (!agent && isStale(step.attempt, prompt)) return;
    settleAllOf(step, agent, 'denied');
    if (agent) return;
    const turn = openTurn(step.attempt);
    if (turn) turn.typedAhead = undefined;
    // A call of an unknown tool fires only this hook.
    if ((lastTurn(step.attempt)?.end?.how ?? 'finished') === 'finished') mainActs(step, prompt);
  },

  permission_request: askPermission,
  person_needed: (step, { reason }) => noticeDialog(step, reason),
  elicitation: elicit,
  elicitation_result: (step, { request }) =>
    closeWaits(step, (wait) => wait.name === 'elicitation' && (wait.id ?? request) === request),

  // Proves that the main agent is idle. It says nothing about the other agents.
  idle_notice(step, { prompt }) {
    const { attempt } = step;
    attempt.attended = true;
    if (isStale(attempt, prompt)) return;
    const turn = lastTurn(attempt);
    const failure = turn?.lastModelEvent?.kind === 'error' ? endingByModelEvent(turn) : undefined;
    endTurn(step, { ...(failure ?? { how: turn?.vetoes ? 'finished' : 'interrupted' }), byHook: true });
    if (turn?.end) turn.end.confirmed = true;
    endCompaction(step, undefined);
    forgetUnheededWakes(step);
  },

  stop(step, event) {
    const { attempt, now } = step;
    if (event.agent) return subagentReturns(step, event.agent);
    const stale = isStale(attempt, event.prompt);
    if (event.afterVeto && !stale) queueWakes(attempt);
    // A command that waited for a subagent ends with that subagent's last words, even if they are its error.
    const failure = lastTurn(attempt)?.subagentFailure;
    const isFailure = failure?.reply !== undefined && failure.reply === event.reply;
    const ending: Ending = isFailure ? { how: 'failed', reason: failure.error } : { how: 'finished' };
    const turn = stale ? turnNamed(attempt, event.prompt) : stopTurn(step, event.prompt, ending);
    if (turn) {
      turn.unloggedStops = (turn.unloggedStops ?? 0) + 1;
      turn.stoppedAt = now;
    }
    if (stale) return;
    attempt.hooks.missed = undefined;
    takeTaskList(step, event);
    oweTypedAhead(step, turn);
  },

  // Claude Code's helpers, such as compaction, fail this way too, under an id that no other event has named.
  stop_failure(step, { agent, prompt, error, reply }) {
    const { attempt } = step;
    const turn = openTurn(attempt);
    if (agent && turn) turn.subagentFailure = { error, reply };
    const isSubagent = [...attempt.subagents, ...owing(attempt, 'task')].some(({ id }) => agent && id === agent);
    if (agent && isSubagent) subagentReturns(step, agent, error);
    else if (agent || isKnownAtRest(attempt, prompt)) endCompaction(step, undefined);
    else if (!isStale(attempt, prompt)) {
      stopTurn(step, prompt, { how: 'failed', reason: error });
      settleWakes(attempt, true);
    }
  },

  interrupt(step, { agent, prompt, by }) {
    const { attempt } = step;
    if (agent) return void endSubagent(step, agent);
    if (isStale(attempt, prompt)) return;
    if (by === 'person') attempt.attended ??= true;
    const ending: Ending = by === 'system' ? { how: 'cut_short', reason: 'halted' } : { how: 'interrupted' };
    const isInCompactCommand = !openTurn(attempt) && compactionOf(attempt, undefined);
    const turn = isInCompactCommand ? undefined : stopTurn(step, prompt, ending);
    endCompaction(step, undefined);
    settleResults(attempt);
    oweTypedAhead(step, turn);
    // Escape leaves background subagents running. A client's interrupt ends them.
    if (by === 'client') for (const { id } of runningSubagents(attempt)) endSubagent(step, id);
  },

  subagent_start(step, { agent, agentType }) {
    if (agent) startSubagent(step, agent, agentType);
  },
  subagent_stop(step, { agent, inBackground, isAwaited }) {
    if (agent && isAwaited) endSubagent(step, agent);
    else if (agent) subagentReturns(step, agent, undefined, inBackground);
    const subagent = subagentNamed(step.attempt, agent);
    if (subagent && inBackground && hasOtherHook(step.attempt, 'SubagentStop')) subagent.mayBeVetoed = true;
    // `TeammateIdle` lists no tasks.
    if (subagent?.seemsTeammate) subagent.awaitsIdle = (inBackground === false && !isAwaited) || undefined;
  },

  compaction_start(step, { agent, prompt }) {
    const { attempt } = step;
    // `/compact` has its own prompt id. Compaction under the id of a stopped turn shows that the stop was vetoed.
    const own = agent ? undefined : turnNamed(attempt, prompt);
    if (own?.unloggedStops && isProvisional(own) && own === lastTurn(attempt)) mainActs(step, prompt);
    const turn = openTurn(attempt);
    if (turn && !agent) turn.lastModelEvent = undefined;
    beginCompaction(step, agent);
  },
  compaction_end: (step, { agent }) => endCompaction(step, agent),
  hook_call() {},
  other_hook() {},
};

/** These hooks show that the agent is alive, but not that it has made progress. */
const NO_PROGRESS: ReadonlySet<HookEvent['kind']> = new Set([
  'session_end',
  'permission_request',
  'person_needed',
  'idle_notice',
  'elicitation',
  'other_hook',
]);

export function inferFromHook(step: InferenceStep, event: HookEvent): void {
  const { attempt } = step;
  attempt.hooks.overtaken = undefined;
  const isCall = event.kind === 'tool_start' || event.kind === 'hook_call';
  const counted = isCall ? 'PreToolUse' : event.kind === 'permission_request' && 'PermissionRequest';
  if (counted && attempt.hooks.unlogged) attempt.hooks.unlogged[counted]++;
  (HOOKS[event.kind] as (step: InferenceStep, event: HookEvent) => void)(step, event);
  if (!NO_PROGRESS.has(event.kind)) markProgress(step, event.agent);
}

/** After a veto, the model can give the same answer again. */
export function noteEqualStop({ attempt, now }: InferenceStep, { afterVeto }: EventOf<'stop'>): void {
  const turn = lastTurn(attempt);
  if (!turn) return;
  if (afterVeto && now > (turn.stoppedAt ?? now)) turn.equalStops = (turn.equalStops ?? 0) + 1;
  turn.stoppedAt = now;
}

/** Whether the prompt belongs to an earlier turn than the last. */
function isStale(attempt: InferredAttempt, prompt: string | undefined): boolean {
  const turn = turnNamed(attempt, prompt);
  return turn !== undefined && turn !== lastTurn(attempt);
}

/** Whether the log has confirmed the last `Stop`, and no further turn is owed. */
function isKnownAtRest(attempt: InferredAttempt, prompt: string | undefined): boolean {
  const turn = lastTurn(attempt);
  if (turn?.end?.how !== 'finished' || owing(attempt, 'wake').length > 0) return false;
  return !!compactionOf(attempt, undefined) || (turn === turnNamed(attempt, prompt) && !turn.unloggedStops);
}

function mainActs(step: InferenceStep, prompt: string | undefined): InferredTurn {
  const turn = continueTurn(step, prompt);
  turn.hooked = true;
  turn.lastModelEvent = turn.awaitsBatch = undefined;
  return turn;
}

/** An ending proves that there was a turn: a turn can begin with no hook, and end without a tool call. */
function stopTurn(step: InferenceStep, prompt: string | undefined, ending: Ending): InferredTurn {
  const { attempt } = step;
  const last = lastTurn(attempt);
  const isSameTurn = last?.end && (prompt === undefined || last === turnNamed(attempt, prompt));
  if (isSameTurn && last.end?.how === ending.how && owing(attempt, 'wake').length === 0) {
    last.end = { ...last.end, ...ending, byHook: true };
    return last;
  }
  const turn = mainActs(step, prompt);
  endTurn(step, { ...ending, byHook: true });
  return turn;
}
