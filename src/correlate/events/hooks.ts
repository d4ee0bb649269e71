// What each hook does.

import { markWork } from '../../health/checks.js';
import {
  addEvidence,
  isProvisional,
  lastTurn,
  openTurn,
  type Scope,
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
import { markExit, windUp } from '../exit.js';
import { continueTurn, endTurn, startTurn } from '../turns.js';
import { noteTypedAhead, oweTypedAhead } from '../typed-ahead.js';
import { askPermission, closeWaits, elicit, noticeDialog } from '../waits.js';

type Reactions = { [K in HookEvent['kind']]: (scope: Scope, event: EventOf<K>) => void };

const HOOKS: Reactions = {
  session_start(scope, { cause, inTerminal }) {
    if (cause === 'compact') return;
    scope.attempt.starts = 1;
    if (inTerminal) scope.attempt.attended = true;
    if (cause === 'clear') scope.attempt.cleared = true;
    addEvidence(scope, { kind: 'session_started', name: cause });
  },

  session_end(scope, { left }) {
    markExit(scope, { left, byHook: true });
    windUp(scope);
  },

  // Finished background work and a wake-up fire it too. One typed in mid-turn has the open turn's id.
  prompt(scope, { agent, prompt }) {
    const { attempt } = scope;
    if (agent || isStale(attempt, prompt)) return;
    const open = openTurn(attempt);
    noteTypedAhead(scope, false);
    const isKnown = prompt === undefined ? open && !open.hooked : turnNamed(attempt, prompt);
    const turn = isKnown ? (open ?? continueTurn(scope, prompt)) : startTurn(scope, prompt);
    turn.hooked = true;
    turn.unloggedPrompts = (turn.unloggedPrompts ?? 0) + 1;
    attempt.hooks.missed = undefined;
    if (!isKnown || !open) endCompaction(scope, undefined);
    // A turn that starts here has forgotten it already.
    if (isKnown) forgetBackground(attempt);
    if (isKnown && open) settleResults(attempt);
    else settleWakes(attempt, true);
    markWork(scope);
  },

  tool_start(scope, { agent, prompt, tool, call, input, timeoutMs }) {
    const { attempt, now } = scope;
    if (agent) startSubagent(scope, agent);
    else if (isStale(attempt, prompt)) return;
    else mainActs(scope, prompt);
    openCall(scope, { kind: 'tool', agent, since: now, name: tool, id: call, input, timeoutMs });
    markWork(scope);
  },

  tool_end(scope, { agent, prompt, tool, call: id, result, durationMs, wakesMain }) {
    const { attempt, now } = scope;
    const end = lastTurn(attempt)?.end;
    if (end?.how === 'deferred' && end.call === id) mainActs(scope, prompt);
    const turn = openTurn(attempt);
    const call = owing(attempt, 'tool').find((open) =>
      id && open.id ? open.id === id : open.agent === agent && open.name === tool,
    );
    markWork(scope);
    if (call && agent && wakesMain) oweWake(scope, { inInbox: true });
    if (call) closeCall(scope, call, result, { durationMs });
    else if (id === undefined || !attempt.closed.includes(id)) {
      // Its start was lost, or came before we did. After an interruption or a failure it is only a straggler.
      rememberClosed(attempt, id);
      if (agent || isStale(attempt, prompt) || (lastTurn(attempt)?.end?.how ?? 'finished') !== 'finished') return;
      mainActs(scope, prompt);
      closeCall(scope, { kind: 'tool', since: now - (durationMs ?? 0), name: tool, decided: true }, result);
    }
    if (!turn || agent) return;
    turn.awaitsBatch = true;
    turn.lastWord = undefined;
  },

  batch_end(scope, { agent, prompt }) {
    if (!agent && isStale(scope.attempt, prompt)) return;
    settleAllOf(scope, agent, 'denied');
    if (agent) return;
    const turn = openTurn(scope.attempt);
    if (turn) turn.typedAhead = undefined;
    // A call of an unknown tool fires only this hook.
    if ((lastTurn(scope.attempt)?.end?.how ?? 'finished') === 'finished') mainActs(scope, prompt);
  },

  permission_request: askPermission,
  person_needed: (scope, { reason }) => noticeDialog(scope, reason),
  elicitation: elicit,
  elicitation_result: (scope, { request }) =>
    closeWaits(scope, (wait) => wait.name === 'elicitation' && (wait.id ?? request) === request),

  // It proves that the main agent is at rest, however it got there, and nothing about the others.
  idle_notice(scope, { prompt }) {
    const { attempt } = scope;
    attempt.attended = true;
    if (isStale(attempt, prompt)) return;
    const turn = lastTurn(attempt);
    endTurn(scope, { how: turn?.vetoes ? 'finished' : 'interrupted', byHook: true });
    if (turn?.end) turn.end.confirmed = true;
    endCompaction(scope, undefined);
    forgetUnheededWakes(scope);
  },

  stop(scope, event) {
    const { attempt, now } = scope;
    if (event.agent) return subagentReturns(scope, event.agent);
    const stale = isStale(attempt, event.prompt);
    if (event.afterVeto && !stale) queueWakes(attempt);
    const turn = stale ? turnNamed(attempt, event.prompt) : stopTurn(scope, event.prompt, { how: 'finished' });
    if (turn) {
      turn.unloggedStops = (turn.unloggedStops ?? 0) + 1;
      turn.stoppedAt = now;
    }
    if (stale) return;
    attempt.hooks.missed = undefined;
    takeTaskList(scope, event);
    oweTypedAhead(scope, turn);
  },

  // Claude Code's own helpers fail this way too, under an id that nothing else has named. One of them compacts.
  stop_failure(scope, { agent, prompt, error }) {
    const { attempt } = scope;
    const isSubagent = [...attempt.subagents, ...owing(attempt, 'task')].some(({ id }) => agent && id === agent);
    if (agent && isSubagent) subagentReturns(scope, agent, { error });
    else if (agent || isKnownAtRest(attempt, prompt)) endCompaction(scope, undefined);
    else if (!isStale(attempt, prompt)) {
      stopTurn(scope, prompt, { how: 'failed', reason: error });
      settleWakes(attempt, true);
    }
  },

  interrupt(scope, { agent, prompt, by }) {
    const { attempt } = scope;
    if (agent) return void endSubagent(scope, agent);
    if (isStale(attempt, prompt)) return;
    if (by === 'person') attempt.attended ??= true;
    const ending: Ending = by === 'system' ? { how: 'cut_short', reason: 'halted' } : { how: 'interrupted' };
    const isInCompactCommand = !openTurn(attempt) && compactionOf(attempt, undefined);
    const turn = isInCompactCommand ? undefined : stopTurn(scope, prompt, ending);
    endCompaction(scope, undefined);
    settleResults(attempt);
    oweTypedAhead(scope, turn);
    // Escape leaves the subagents in the background running. A client's interrupt takes them along.
    if (by === 'client') for (const { id } of runningSubagents(attempt)) endSubagent(scope, id);
  },

  subagent_start(scope, { agent, agentType }) {
    if (agent) startSubagent(scope, agent, agentType);
  },
  subagent_stop(scope, { agent, inBackground }) {
    if (agent) subagentReturns(scope, agent, { inBackground });
    const subagent = subagentNamed(scope.attempt, agent);
    if (subagent && inBackground && hasOtherHook(scope.attempt, 'SubagentStop')) subagent.mayBeVetoed = true;
    // `TeammateIdle` lists no tasks.
    if (subagent?.seemsTeammate) subagent.awaitsIdle = inBackground === false || undefined;
  },

  compaction_start(scope, { agent, prompt }) {
    const { attempt, now } = scope;
    // `/compact` has a prompt id of its own. Under that of a turn that has just stopped, it shows the stop vetoed.
    const own = agent ? undefined : turnNamed(attempt, prompt);
    if (own?.unloggedStops && isProvisional(own) && own === lastTurn(attempt)) mainActs(scope, prompt);
    const turn = openTurn(attempt);
    if (turn && !agent) turn.lastWord = undefined;
    if (!compactionOf(attempt, agent)) attempt.obligations.push({ kind: 'compaction', agent, since: now });
  },
  compaction_end: (scope, { agent }) => endCompaction(scope, agent),
  other_hook() {},
};

/** These say that the agent is there, or is waiting, but not that it has got any further. */
const NO_PROGRESS: ReadonlySet<HookEvent['kind']> = new Set([
  'session_end',
  'permission_request',
  'person_needed',
  'idle_notice',
  'elicitation',
  'other_hook',
]);

export function applyHook(scope: Scope, event: HookEvent): void {
  const { attempt, now } = scope;
  attempt.aliveAt = attempt.hooks.lastAt = now;
  attempt.hooks.overtaken = undefined;
  const counted =
    event.kind === 'tool_start' ? 'PreToolUse' : event.kind === 'permission_request' && 'PermissionRequest';
  if (counted && attempt.hooks.unlogged) attempt.hooks.unlogged[counted]++;
  (HOOKS[event.kind] as (scope: Scope, event: HookEvent) => void)(scope, event);
  if (!NO_PROGRESS.has(event.kind)) markProgress(scope, event.agent);
}

/** After a veto, the model can give the same answer again. */
export function noteEqualStop({ attempt, now }: Scope, { afterVeto }: EventOf<'stop'>): void {
  const turn = lastTurn(attempt);
  if (!turn) return;
  if (afterVeto && now > (turn.stoppedAt ?? now)) turn.equalStops = (turn.equalStops ?? 0) + 1;
  turn.stoppedAt = now;
}

/** It names a turn before the last. */
function isStale(attempt: Attempt, prompt: string | undefined): boolean {
  const turn = turnNamed(attempt, prompt);
  return turn !== undefined && turn !== lastTurn(attempt);
}

/** The log has shown the last `Stop` to stand, and nothing has called for another turn. */
function isKnownAtRest(attempt: Attempt, prompt: string | undefined): boolean {
  const turn = lastTurn(attempt);
  if (turn?.end?.how !== 'finished' || owing(attempt, 'wake').length > 0) return false;
  return !!compactionOf(attempt, undefined) || (turn === turnNamed(attempt, prompt) && !turn.unloggedStops);
}

function mainActs(scope: Scope, prompt: string | undefined): Turn {
  const turn = continueTurn(scope, prompt);
  turn.hooked = true;
  turn.lastWord = turn.awaitsBatch = undefined;
  return turn;
}

/** Even an ending proves that there was work: a turn can begin with no hook, and run to its end without a tool. */
function stopTurn(scope: Scope, prompt: string | undefined, ending: Ending): Turn {
  const { attempt } = scope;
  const last = lastTurn(attempt);
  const isSameTurn = last?.end && (prompt === undefined || last === turnNamed(attempt, prompt));
  if (isSameTurn && last.end?.how === ending.how && owing(attempt, 'wake').length === 0) {
    last.end = { ...last.end, ...ending, byHook: true };
    return last;
  }
  const turn = mainActs(scope, prompt);
  endTurn(scope, { ...ending, byHook: true });
  return turn;
}
