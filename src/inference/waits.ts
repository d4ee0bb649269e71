// Finds the call that a dialog is for.

import { lastTurn } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { openWait } from '../ledger/waits.js';
import type { EventOf } from '../model/events.js';
import type { InferenceStep, InferredWait } from './state.js';

function reasonFor(tool: string): InferredWait['name'] {
  if (tool === 'AskUserQuestion') return 'question';
  return tool === 'ExitPlanMode' ? 'plan_approval' : 'permission';
}

/** The request has no call id. It is matched by input, or by tool alone if another hook has rewritten the input. */
export function askPermission(step: InferenceStep, { agent, tool, input }: EventOf<'permission_request'>): void {
  const sameTool = owing(step.attempt, 'tool').filter((call) => call.agent === agent && call.name === tool);
  const sameInput = sameTool.filter((call) => call.input === input);
  const call = (sameInput.length > 0 ? sameInput : sameTool).findLast(({ asked, decided }) => !asked && !decided);
  if (!call && sameInput.length > 0) return;
  if (call) call.asked = true;
  openWait(step, { agent, name: reasonFor(tool), id: call?.id, tool });
}

/** An elicitation names no agent. It belongs to the newest MCP call, and lasts while any MCP call does. */
export function elicit(step: InferenceStep, { agent, request }: { agent?: string; request?: string }): void {
  const call = owing(step.attempt, 'tool').findLast(({ name }) => name === 'mcp_tool');
  openWait(step, { agent: agent ?? call?.agent, name: 'elicitation', id: request, tool: call?.name });
}

export const isElicitationOfCall = ({ name, tool }: InferredWait) => name === 'elicitation' && tool !== undefined;

/**
 * A notification comes seconds after a wait began, and names no agent. It confirms the wait, or replaces a lost
 * request.
 */
export function noticeDialog(step: InferenceStep, reason: 'permission' | 'elicitation'): void {
  const { attempt, now } = step;
  const calls = owing(attempt, 'tool');
  const call = calls.findLast(({ decided }) => !decided) ?? calls.at(-1);
  if (owing(attempt, 'answer').length === 0 && (call || !lastTurn(attempt)?.end)) {
    if (reason === 'elicitation') elicit(step, {});
    // A call that asked for permission and has no wait has been answered.
    else if (!call?.asked)
      openWait(step, { agent: call?.agent, name: reasonFor(call?.name ?? ''), id: call?.id, tool: call?.name });
  }
  for (const wait of owing(attempt, 'answer')) wait.noticedAt = now;
}
