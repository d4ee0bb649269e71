// The hooks that begin and end turns, also for work that Claude Code gives no turn.

import type { EngineInterface, On } from 'claude-code';
import type { TurnResult } from '../model/plugin.js';
import { agentType } from '../normalize/allowlist.js';
import { forgetFired, noteNotification } from './background.js';
import { startCall } from './calls.js';
import { open, turnOf } from './journal.js';
import { beforeReport } from './pending.js';
import { changed, settle } from './reporter.js';
import { self } from './stay.js';
import { completeTurn, finish, note, noteRow, type ReportedTurn, ROWS, startTurn } from './turns.js';
import { addTurn } from './usage.js';

/** The slash command that is running, and the turn of the subagent that it forked. */
let command: { fork?: ReportedTurn; turn?: ReportedTurn } | undefined;

function beginTurn($: EngineInterface, id: string, agent: string | undefined) {
  const turn = startTurn(id, agent);
  self.stay.spending.isRestoring = false;
  changed($);
  if (agent) return turn;
  self.hasQueued = false;
  forgetFired();
  beforeReport($.session.info().then(({ promptId }) => Object.assign(turn, { prompt: promptId })));
  return turn;
}

/** For work of the main agent that ends before Claude Code has begun a turn for it. */
export function recordTurn($: EngineInterface, result: TurnResult): void {
  finish(beginTurn($, crypto.randomUUID(), undefined), result);
}

export function watchTurns(on: On): void {
  on('turn.start', ($, e, next) => {
    const isFork = command && !command.fork && e.agentId && !turnOf(undefined);
    if (command && isFork) {
      command.turn = beginTurn($, crypto.randomUUID(), undefined);
      startCall({ id: command.turn.id, tool: 'Agent', input: e.turnId });
    }
    const turn = beginTurn($, e.turnId, e.agentId);
    if (command && isFork) command.fork = turn;
    return next(e);
  });

  on('turn.complete', ($, e, next) => {
    if (e.usage) addTurn(self.stay.spending, e.usage);
    completeTurn(e.agentId, e.reason);
    settle($);
    return next(e);
  });

  on('session.stop', ($, e, next) => {
    if (e.source !== 'system') note(undefined, { result: 'interrupted' });
    // A `!` command, or a prompt whose hooks still run, has no turn yet.
    if (e.isTurnRunning && !turnOf(undefined) && open('compaction').length === 0) recordTurn($, 'interrupted');
    return next(e);
  });

  // A prompt that a hook refuses starts no turn. Without this, the turn before it would still give the verdict.
  on('prompt.submit', async ($, e, next) => {
    const result = await next(e);
    if ('drop' in result && result.drop !== undefined && !turnOf(undefined)) recordTurn($, 'halted');
    return result;
  });

  // A command that waits for the subagent that it forked has no turn of its own, so it gets that subagent's. In a
  // terminal the command does not wait.
  on('command.run', async ($, e, next) => {
    const running: typeof command = self.isInteractive ? undefined : {};
    command = running;
    try {
      return await next(e);
    } finally {
      const { result = 'finished', error, status } = running?.fork ?? {};
      const turn = running?.turn?.ended ? undefined : running?.turn;
      if (turn && (result === 'aborted' || next.signal.aborted)) completeTurn(undefined, 'aborted');
      else if (turn) finish(Object.assign(turn, { error, status }), result);
      command = undefined;
      changed($);
    }
  });

  on('agent.spawn', async (_, e, next) => {
    const result = await next(e);
    const turn = 'agentId' in result && result.agentId ? turnOf(result.agentId) : undefined;
    if (turn) turn.agentType = agentType(e.subagentType);
    return result;
  });

  on('session.append', { message: { name: ROWS } }, (_, e, next) => {
    noteRow(e.agentId, e.message.name);
    return next(e);
  });

  on('session.append', { door: 'queue' }, ($, e, next) => {
    self.hasQueued = true;
    noteNotification(String(e.message.content[0]?.text));
    changed($);
    return next(e);
  });
}
