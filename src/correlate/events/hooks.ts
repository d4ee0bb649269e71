import { markWork } from '../../health/checks.js';
import {
  type AttemptStep,
  addEvidence,
  isProvisional,
  lastTurn,
  openTurn,
  subagentNamed,
  turnNamed,
} from '../../health/context.js';
import { owing, runningSubagents } from '../../health/obligations.js';
import { hasOtherHook } from '../../health/sources.js';
import type { EventOf, HookEvent } from '../../model/events.js';
import type { Attempt, Ending, Turn } from '../../model/session.js';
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
} from '../agents.js';
import {
  closeCall,
  compactionOf,
  endCompaction,
  markProgress,
  openCall,
  rememberClosed,
  settleAllOf,
} from '../calls.js';
import { closeOpenWork, markExit } from '../exit.js';
import { continueTurn, endTurn, startTurn } from '../turns.js';
import { noteTypedAhead, oweTypedAhead } from '../typed-ahead.js';
import { askPermission, closeWaits, elicit, noticeDialog } from '../waits.js';

type HookRules = { [K in HookEvent['kind']]: (step: AttemptStep, event: EventOf<K>) => void };

const HOOKS: HookRules = {
  session_start(step, { cause, inTerminal }) {
    if (cause === 'compact') return;
    step.attempt.starts = 1;
    if (inTerminal) step.attempt.attended = true;
    if (cause === 'clear') step.attempt.cleared = true;
    addEvidence(step, { kind: 'session_started', name: cause });
  },

  session_end(step, { left }) {
    markExit(step, { left, byHook: true });
    closeOpenWork(step);
  },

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

  tool_end(step, { agent, prompt, tool, call: id, result, durationMs, wakesMain }) {
    const { attempt, now } = step;
    const end = lastTurn(attempt)?.end;
    if (end?.how === 'deferred' && end.call === id) mainActs(step, prompt);
    const turn = openTurn(attempt);
    const call = owing(attempt, 'tool').find((open) =>
      id && open.id ? open.id === id : open.agent === agent && open.name === tool,
    );
    markWork(step);
    if (call && agent && wakesMain) oweWake(step, { inInbox: true });
    if (call) closeCall(step, call, result, now, durationMs);
    else if (id === undefined || !attempt.closed.includes(id)) {
      // The call's start was lost, or came before we were up. After an interruption or a failure, ignore it.
      rememberClosed(attempt, id);
      if (agent || isStale(attempt, prompt) || (lastTurn(attempt)?.end?.how ?? 'finished') !== 'finished') return;
      mainActs(step, prompt);
      closeCall(step, { kind: 'tool', since: now - (durationMs ?? 0), name: tool, decided: true }, result);
    }
    if (!turn || agent) return;
    turn.awaitsBatch = true;
    turn.lastWord = undefined;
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
    endTurn(step, { how: turn?.vetoes ? 'finished' : 'interrupted', byHook: true });
    if (turn?.end) turn.end.confirmed = true;
    endCompaction(step, undefined);
    forgetUnheededWakes(step);
  },

  stop(step, event) {
    const { attempt, now } = step;
    if (event.agent) return subagentReturns(step, event.agent);
    const stale = isStale(attempt, event.prompt);
    if (event.afterVeto && !stale) queueWakes(attempt);
    const turn = stale ? turnNamed(attempt, event.prompt) : stopTurn(step, event.prompt, { how: 'finished' });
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
  stop_failure(step, { agent, prompt, error }) {
    const { attempt } = step;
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
  subagent_stop(step, { agent, inBackground }) {
    if (agent) subagentReturns(step, agent, undefined, inBackground);
    const subagent = subagentNamed(step.attempt, agent);
    if (subagent && inBackground && hasOtherHook(step.attempt, 'SubagentStop')) subagent.mayBeVetoed = true;
    // `TeammateIdle` lists no tasks.
    if (subagent?.seemsTeammate) subagent.awaitsIdle = inBackground === false || undefined;
  },

  compaction_start(step, { agent, prompt }) {
    const { attempt, now } = step;
    // `/compact` has its own prompt id. Compaction under the id of a stopped turn shows that the stop was vetoed.
    const own = agent ? undefined : turnNamed(attempt, prompt);
    if (own?.unloggedStops && isProvisional(own) && own === lastTurn(attempt)) mainActs(step, prompt);
    const turn = openTurn(attempt);
    if (turn && !agent) turn.lastWord = undefined;
    if (!compactionOf(attempt, agent)) attempt.obligations.push({ kind: 'compaction', agent, since: now });
  },
  compaction_end: (step, { agent }) => endCompaction(step, agent),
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

export function applyHook(step: AttemptStep, event: HookEvent): void {
  const { attempt, now } = step;
  attempt.aliveAt = attempt.hooks.lastAt = now;
  attempt.hooks.overtaken = undefined;
  const counted =
    event.kind === 'tool_start' ? 'PreToolUse' : event.kind === 'permission_request' && 'PermissionRequest';
  if (counted && attempt.hooks.unlogged) attempt.hooks.unlogged[counted]++;
  (HOOKS[event.kind] as (step: AttemptStep, event: HookEvent) => void)(step, event);
  if (!NO_PROGRESS.has(event.kind)) markProgress(step, event.agent);
}

/** After a veto, the model can give the same answer again. */
export function noteEqualStop({ attempt, now }: AttemptStep, { afterVeto }: EventOf<'stop'>): void {
  const turn = lastTurn(attempt);
  if (!turn) return;
  if (afterVeto && now > (turn.stoppedAt ?? now)) turn.equalStops = (turn.equalStops ?? 0) + 1;
  turn.stoppedAt = now;
}

/** Whether the prompt belongs to an earlier turn than the last. */
function isStale(attempt: Attempt, prompt: string | undefined): boolean {
  const turn = turnNamed(attempt, prompt);
  return turn !== undefined && turn !== lastTurn(attempt);
}

/** Whether the log has confirmed the last `Stop`, and no further turn is owed. */
function isKnownAtRest(attempt: Attempt, prompt: string | undefined): boolean {
  const turn = lastTurn(attempt);
  if (turn?.end?.how !== 'finished' || owing(attempt, 'wake').length > 0) return false;
  return !!compactionOf(attempt, undefined) || (turn === turnNamed(attempt, prompt) && !turn.unloggedStops);
}

function mainActs(step: AttemptStep, prompt: string | undefined): Turn {
  const turn = continueTurn(step, prompt);
  turn.hooked = true;
  turn.lastWord = turn.awaitsBatch = undefined;
  return turn;
}

/** An ending proves that there was a turn: a turn can begin with no hook, and end without a tool call. */
function stopTurn(step: AttemptStep, prompt: string | undefined, ending: Ending): Turn {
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
