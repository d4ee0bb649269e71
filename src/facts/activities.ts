// Brings the ledger in line with the plugin's report. Each moment has a serial, so a repeated or a lost report is harmless.

import { markWork } from '../health/checks.js';
import type { AttemptStep } from '../health/context.js';
import { lastTurn, openTurn } from '../health/context.js';
import { owing, runningSubagents } from '../health/obligations.js';
import { isOverBudget } from '../health/signals.js';
import { judgeFlags, judgeState } from '../health/status.js';
import { beginSubagent, finishSubagent } from '../ledger/agents.js';
import {
  beginCall,
  beginCompaction,
  callOf,
  compactionOf,
  endCompaction,
  finishCall,
  markProgress,
  recountCall,
} from '../ledger/calls.js';
import { settle } from '../ledger/owed.js';
import { beginTurn, finishTurn, resumeTurn } from '../ledger/turns.js';
import { closeWaits, openWait } from '../ledger/waits.js';
import type { ReportEvent } from '../model/events.js';
import type { Activity, ActivityOf, TurnResult } from '../model/plugin.js';
import type { Attempt, Call, Ending } from '../model/session.js';
import { API_ERRORS } from '../model/states.js';

const ENDINGS: Record<Exclude<TurnResult, 'failed'>, Ending> = {
  finished: { how: 'finished' },
  unconfirmed: { how: 'finished', objected: true },
  interrupted: { how: 'interrupted' },
  halted: { how: 'cut_short', reason: 'halted' },
  aborted: { how: 'cut_short', reason: 'ended_mid_turn' },
  deferred: { how: 'deferred' },
  max_turns: { how: 'failed', reason: 'max_turns' },
  over_budget: { how: 'failed', reason: 'budget_exceeded' },
};

/** A hook comes a moment before the end of the turn that it describes. */
const HINT_MS = 10_000;

function endingOf({ attempt }: AttemptStep, { result = 'aborted', error }: ActivityOf<'turn'>, at: number): Ending {
  const { hint } = attempt.plugin ?? {};
  const hinted = hint && Math.abs(at - hint.at) < HINT_MS ? hint.ending : undefined;
  if (result === 'halted' && hinted?.how === 'interrupted') return hinted;
  if (result !== 'failed') return ENDINGS[result];
  // A hook's class is finer than one that the plugin made from the status alone.
  if (hinted?.how === 'failed' && hinted.reason !== 'unknown') return hinted;
  return { how: 'failed', reason: API_ERRORS.find((known) => known === error) ?? 'unknown' };
}

interface ActivityRule<A extends Activity> {
  /** Whether the ledger has it open. */
  has(attempt: Attempt, activity: A): boolean;
  begin(step: AttemptStep, activity: A, at: number): void;
  /** In place of `begin`, when inference has opened it already. */
  adopt?(step: AttemptStep, activity: A, at: number): void;
  end(step: AttemptStep, activity: A, at: number): void;
}

function callFrom({ id, agent, tool, input, timeoutMs }: ActivityOf<'call'>, since: number): Call {
  return { kind: 'tool', id, agent, name: tool, input, timeoutMs, since };
}

const runningOf = (attempt: Attempt, id: string) => runningSubagents(attempt).find((each) => each.id === id);

const RULES: { [K in Activity['kind']]: ActivityRule<ActivityOf<K>> } = {
  turn: {
    has: (attempt, { id, agent }) => (agent ? !!runningOf(attempt, agent) : openTurn(attempt)?.id === id),
    begin(step, { id, agent, agentType, prompt, ended }, at) {
      if (agent) return void beginSubagent(step, agent, agentType, at);
      // Inference may have begun this turn, before the first report or while the plugin was lost.
      const last = lastTurn(step.attempt);
      const isSame = last && (last.id ? last.id === id : last.prompt === prompt);
      if (last && !isSame && !last.end) finishTurn(step, last, { how: 'interrupted' }, at);
      if (isSame && last.end && !ended) resumeTurn(step, last);
      Object.assign(isSame ? last : beginTurn(step, prompt, at, at), { id });
      if (!isOverBudget(step)) step.attempt.overBudget = undefined;
    },
    end(step, activity, at) {
      const { agent, result, error } = activity;
      const subagent = agent && runningOf(step.attempt, agent);
      if (subagent) finishSubagent(step, subagent, result === 'failed' ? (error ?? 'unknown') : undefined, at);
      const turn = lastTurn(step.attempt);
      if (agent || !turn) return;
      if (result === 'over_budget') step.attempt.overBudget = true;
      const ending = endingOf(step, activity, at);
      // Inference may have ended it meanwhile, by a guess.
      if (turn.end && turn.end.how !== ending.how) resumeTurn(step, turn);
      if (turn.end) turn.end = { ...ending, at: turn.end.at };
      else finishTurn(step, turn, ending, at);
    },
  },
  call: {
    has: (attempt, { id }) => !!callOf(attempt, id),
    begin(step, activity, since) {
      const call = callFrom(activity, since);
      if (activity.ended && step.attempt.closed.includes(activity.id)) return recountCall(step, call, activity);
      beginCall(step, call);
      markWork(step, since);
    },
    adopt: (step, activity, since) => recountCall(step, callFrom(activity, since), activity),
    end(step, { id, result = 'cancelled', output }, at) {
      const call = callOf(step.attempt, id);
      if (call) finishCall(step, call, { result, output }, at);
      markWork(step, at);
    },
  },
  wait: {
    has: (attempt, { id }) => owing(attempt, 'answer').some((wait) => wait.id === id),
    begin: (step, { id, agent, reason, tool }, at) => openWait(step, { id, agent, name: reason, tool }, at),
    end: (step, { id }, at) => closeWaits(step, (wait) => wait.id === id, at),
  },
  compaction: {
    has: (attempt, { agent }) => !!compactionOf(attempt, agent),
    begin: (step, { agent }, at) => beginCompaction(step, agent, at),
    end: (step, { agent }, at) => endCompaction(step, agent, at),
  },
};

const ruleOf = (activity: Activity) => RULES[activity.kind] as ActivityRule<Activity>;

/** `timeOf` puts a mark on our clock. `seen` is the serial of the last moment that an earlier report had. */
export function applyActivities(step: AttemptStep, { activities }: ReportEvent, seen: number, timeOf: TimeOf): void {
  const { attempt } = step;
  function noteProgress(): void {
    for (const each of activities) {
      const last = each.ended ?? (each.kind === 'turn' ? each.progressed : undefined) ?? each.began;
      if (last.serial > seen) markProgress(step, each.agent, timeOf(last));
    }
  }
  // Before, so that nothing seems overdue on the way. After, for the agents that have begun meanwhile.
  noteProgress();

  const moments = activities
    .flatMap((activity) => [activity.began, activity.ended ?? []].flat().map((mark) => ({ activity, mark })))
    .filter(({ mark }) => mark.serial > seen)
    .sort((a, b) => a.mark.serial - b.mark.serial);
  for (const [index, { activity, mark }] of moments.entries()) {
    const rule = ruleOf(activity);
    if (mark === activity.ended) rule.end(step, activity, timeOf(mark));
    else if (!rule.has(attempt, activity)) rule.begin(step, activity, timeOf(mark));
    else rule.adopt?.(step, activity, timeOf(mark));
    if (index === moments.length - 1) break;
    // One report can hold several turns and many calls. Each turn is announced, and so is a signal that soon clears.
    if (activity.kind === 'call') judgeFlags(step);
    else if (activity.kind === 'turn' && !activity.agent && mark === activity.began) announceTurn(step);
  }

  const open = activities.filter(({ ended }) => !ended);
  closeUnlisted(step, open);
  for (const each of open) if (!ruleOf(each).has(attempt, each)) ruleOf(each).begin(step, each, timeOf(each.began));
  noteProgress();
}

export type TimeOf = (mark: { at: number }) => number;

function announceTurn(step: AttemptStep): void {
  settle(step.attempt, ({ kind }) => kind === 'exit' || kind === 'wake' || kind === 'wake_up');
  judgeState(step);
}

/** The ledger can hold what the plugin does not list: its end was dropped, or inference opened it. */
function closeUnlisted(step: AttemptStep, open: Activity[]): void {
  const { attempt } = step;
  const lists = (kind: Activity['kind'], key: 'id' | 'agent', value: string | undefined) =>
    open.some((each) => each.kind === kind && each[key] === value);
  for (const call of owing(attempt, 'tool'))
    if (!lists('call', 'id', call.id)) finishCall(step, call, { result: 'cancelled' });
  closeWaits(step, ({ id }) => !lists('wait', 'id', id));
  for (const { agent } of owing(attempt, 'compaction'))
    if (!lists('compaction', 'agent', agent)) endCompaction(step, agent);
  for (const each of runningSubagents(attempt)) if (!lists('turn', 'agent', each.id)) finishSubagent(step, each);
  // A turn that inference began at its prompt may not have started yet.
  const turn = openTurn(attempt);
  if (turn && !lists('turn', 'agent', undefined) && (turn.id || !attempt.plugin?.isBusy))
    finishTurn(step, turn, { how: 'unknown' });
}
