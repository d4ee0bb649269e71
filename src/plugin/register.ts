// The plugin's entry, which Claude Code loads into its own process. Each hook passes its event on unchanged, and only
// the budget breaker ever answers one.

import type { EngineInterface, On, PluginOptions, SessionAppendInput } from 'claude-code';
import { sumOf, type TurnResult } from '../model/plugin.js';
import { agentType, modelName } from '../normalize/allowlist.js';
import { forgetFired, noteNotification, noteStarted, takeLists } from './background.js';
import { endCall, noteDialog, request, startCall, takeResult } from './calls.js';
import { begin, end, journal, mark, open, ownerOf, turnOf } from './journal.js';
import { changed, endStay, settle, start } from './reporter.js';
import { lookAtCost, self } from './stay.js';
import { completeTurn, finish, note, noteBlock, noteErrorReply, noteRow, ROWS, startTurn, type Turn } from './turns.js';
import { addRequest, addTurn, usageOf } from './usage.js';

/** A hook that wraps a web tool's run would keep that tool from moving to the background. */
const WEB_TOOL = /^Web(Fetch|Search)$/;
const OTHER_TOOL = /^(?!Web(Fetch|Search)$)/;
const OVER_BUDGET = 'Claude Vitals stopped this session: it is over its budget.';

/** Whether a slash command that forks a subagent waits for it. In a terminal, that subagent runs in the background. */
let awaitsForks = false;
/** The slash command that is running, and the turn of the subagent that it forked. */
let command: { fork?: Turn; turn?: Turn } | undefined;

export function register(on: On, options: PluginOptions): void {
  watchSession(on, options);
  watchTurns(on);
  watchCalls(on);
  watchExtras(on);
}

function watchSession(on: On, options: PluginOptions): void {
  on('session.start', ($, e, next) => {
    awaitsForks = !e.isInteractive;
    const showsOthers = e.surface === 'terminal' && options.status_line === true;
    start($, options, e.isInteractive, showsOthers ? (count) => showWaiting($, count) : undefined);
    return next(e);
  });

  on('session.state', ($, e, next) => {
    self.busy = e.status === 'busy' ? mark() : undefined;
    noteDialog(e.waitingFor);
    changed($);
    return next(e);
  });

  on('session.end', async ($, e, next) => {
    // The event for the last change of state may still be on its way.
    const { state } = await $.session.info().catch(() => ({ state: undefined }));
    if (state && state.status !== 'busy') self.busy = undefined;
    await endStay($, e.reason, e.sessionId).catch(() => {});
    return next(e);
  });
}

function showWaiting($: EngineInterface, count: number): void {
  const sessions = count === 1 ? 'Another session needs' : `${count} other sessions need`;
  $.ui.status(count > 0 ? `${sessions} you. See: claude-vitals status` : undefined);
}

function beginTurn($: EngineInterface, id: string, agent: string | undefined) {
  const turn = startTurn(id, agent);
  self.stay.spending.isRestoring = false;
  changed($);
  if (agent) return turn;
  forgetFired();
  $.session.info().then(
    ({ promptId }) => Object.assign(turn, { prompt: promptId }),
    () => {},
  );
  return turn;
}

/** For work of the main agent that ends before Claude Code has begun a turn for it. */
function recordTurn($: EngineInterface, result: TurnResult): void {
  finish(beginTurn($, crypto.randomUUID(), undefined), result);
}

function watchTurns(on: On): void {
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

  // A command that waits for the subagent that it forked has no turn of its own, so it gets that subagent's.
  on('command.run', async ($, e, next) => {
    const running: typeof command = awaitsForks ? {} : undefined;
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
    noteNotification(String(e.message.content[0]?.text));
    changed($);
    return next(e);
  });
}

function takeBlocks({ agentId: agent, origin, message }: SessionAppendInput): void {
  const model = origin.kind === 'model' ? origin.model : '';
  if (model === '<synthetic>') {
    noteErrorReply(agent, message.content[0]?.text);
    return;
  }
  self.stay.spending.lastModel = modelName(model);
  for (const { type, id, name, input } of message.content) {
    const tool = type === 'tool_use' ? String(name) : undefined;
    noteBlock(agent, tool);
    if (tool) request({ id: String(id), agent, tool, input });
  }
}

/** Ends the main agent's turn too, since a denial alone would only send the model to another tool. */
async function tripsBreaker($: EngineInterface): Promise<boolean> {
  const { limitUsd, spending } = self.stay;
  await lookAtCost($);
  if (sumOf(usageOf(spending)).costUsd <= (limitUsd ?? Number.POSITIVE_INFINITY)) return false;
  const turn = turnOf(undefined);
  if (!turn) recordTurn($, 'over_budget');
  note(undefined, { result: 'over_budget' });
  if (turn) $.turn.abort({ turnId: turn.id }).catch(() => {});
  return true;
}

function watchCalls(on: On): void {
  // Not `turn.step`, for which every streamed chunk would cross into the plugin.
  on('session.append', { door: 'response' }, ($, e, next) => {
    takeBlocks(e);
    changed($);
    return next(e);
  });

  on('tool.run', { tool: OTHER_TOOL }, async ($, e, next) => {
    const { tool, tool_use_id: id, agentId: agent, ...input } = e;
    const call = startCall({ id, agent, tool, input });
    changed($);
    try {
      if (self.stay.limitUsd !== undefined && (await tripsBreaker($))) {
        endCall(call, 'denied');
        return { deny: OVER_BUDGET };
      }
      const outcome = await next(e);
      const isOk = outcome.deny === undefined && !outcome.isError;
      if (isOk && !agent) noteStarted(tool, Object(outcome.result));
      endCall(call, isOk ? 'ok' : next.signal.aborted ? 'cancelled' : 'failed', outcome.text);
      return outcome;
    } finally {
      endCall(call, 'cancelled');
      changed($);
    }
  });

  on('tool.check', { tool: WEB_TOOL }, async ($, e, next) => {
    if (self.stay.limitUsd !== undefined && (await tripsBreaker($))) return { decision: 'deny', reason: OVER_BUDGET };
    const verdict = await next(e);
    const { tool, tool_use_id: id, agentId: agent, input } = e;
    if (id && verdict.decision === 'allow') startCall({ id, agent, tool, input });
    changed($);
    return verdict;
  });

  on('session.append', { door: 'tool-result' }, ($, e, next) => {
    for (const { tool_use_id, is_error, content } of e.message.content)
      takeResult(String(tool_use_id), is_error === true, content);
    changed($);
    return next(e);
  });
}

/** Any managed settings hide these events from a plugin that a user installed. */
function watchExtras(on: On): void {
  on('telemetry.log', { to: 'collector', event: 'api_request' }, ($, e, next) => {
    addRequest(self.stay.spending, e.attributes);
    changed($);
    return next(e);
  });

  on('classic.Stop', (_, e, next) => {
    self.seesHooks = true;
    note(e.agent_id, { hasReplied: true });
    if (!e.agent_id) takeLists(e);
    return next(e);
  });

  on('classic.StopFailure', (_, e, next) => {
    note(e.agent_id, { error: e.error });
    return next(e);
  });

  on('session.compact', { trigger: ['auto', 'manual'] }, async ($, e, next) => {
    const compaction = begin({ kind: 'compaction', id: `${journal.serial}`, agent: ownerOf(e.agentId), began: mark() });
    self.stay.spending.isRestoring = false;
    changed($);
    try {
      return await next(e);
    } finally {
      end(compaction);
      changed($);
    }
  });
}
