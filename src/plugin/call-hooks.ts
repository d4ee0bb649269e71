// The hooks that follow tool calls, and the budget breaker.

import type { EngineInterface, On, SessionAppendInput } from 'claude-code';
import { sumOf } from '../model/plugin.js';
import { modelName } from '../normalize/allowlist.js';
import { noteStarted } from './background.js';
import { endCall, request, startCall, takeResult } from './calls.js';
import { turnOf } from './journal.js';
import { changed } from './reporter.js';
import { lookAtCost, self } from './stay.js';
import { recordTurn } from './turn-hooks.js';
import { note, noteBlock, noteErrorReply } from './turns.js';
import { usageOf } from './usage.js';

/** A hook that wraps a web tool's run would keep that tool from moving to the background. */
const WEB_TOOL = /^Web(Fetch|Search)$/;

const OTHER_TOOL = /^(?!Web(Fetch|Search)$)/;

const OVER_BUDGET = 'Claude Vitals stopped this session: it is over its budget.';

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

/** Stops the agents too, since a denial alone would only send the model to another tool. */
async function tripsBreaker($: EngineInterface, agent: string | undefined): Promise<boolean> {
  const { limitUsd, spending } = self.stay;
  await lookAtCost($);
  if (sumOf(usageOf(spending)).costUsd <= (limitUsd ?? Number.POSITIVE_INFINITY)) return false;
  const turn = turnOf(undefined);
  if (!turn) recordTurn($, 'over_budget');
  note(undefined, { result: 'over_budget' });
  if (turn) $.turn.abort({ turnId: turn.id }).catch(() => {});
  if (agent) $.tool.call({ tool: 'TaskStop', task_id: agent }).catch(() => {});
  return true;
}

export function watchCalls(on: On): void {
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
      if (self.stay.limitUsd !== undefined && tool !== 'TaskStop' && (await tripsBreaker($, agent))) {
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
    if (self.stay.limitUsd !== undefined && (await tripsBreaker($, e.agentId)))
      return { decision: 'deny', reason: OVER_BUDGET };
    const verdict = await next(e);
    const { tool, tool_use_id: id, agentId: agent, input } = e;
    if (id && verdict.decision === 'allow') startCall({ id, agent, tool, input });
    changed($);
    return verdict;
  });

  on('session.append', { door: 'tool-result' }, ($, e, next) => {
    if (!e.agentId) self.hasQueued = false;
    for (const { tool_use_id, is_error, content } of e.message.content)
      takeResult(String(tool_use_id), is_error === true, content);
    changed($);
    return next(e);
  });
}
