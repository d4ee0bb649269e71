// An agent waits for a person from a request until its answer.

import { type AttemptStep, addEvidence, hasRoom, lastTurn, remove } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { waitSpan } from '../health/traces/spans.js';
import type { EventOf } from '../model/events.js';
import type { Wait } from '../model/session.js';

/** One open wait already decides the state, so waits past the cap change no verdict. */
const MAX_WAITS = 64;

function reasonFor(tool: string): Wait['name'] {
  if (tool === 'AskUserQuestion') return 'question';
  return tool === 'ExitPlanMode' ? 'plan_approval' : 'permission';
}

export function openWait(step: AttemptStep, wait: Omit<Wait, 'kind' | 'since'>): void {
  const waits = owing(step.attempt, 'answer');
  if ((wait.id && waits.some(({ id }) => id === wait.id)) || !hasRoom(step, waits, MAX_WAITS, 'wait')) return;
  step.attempt.obligations.push({ kind: 'answer', since: step.now, ...wait });
  addEvidence(step, { kind: 'wait_started', agent: wait.agent, name: wait.name });
}

/** The request has no call id. It is matched by input, or by tool alone if another hook has rewritten the input. */
export function askPermission(step: AttemptStep, { agent, tool, input }: EventOf<'permission_request'>): void {
  const sameTool = owing(step.attempt, 'tool').filter((call) => call.agent === agent && call.name === tool);
  const sameInput = sameTool.filter((call) => call.input === input);
  const call = (sameInput.length > 0 ? sameInput : sameTool).findLast(({ asked, decided }) => !asked && !decided);
  if (!call && sameInput.length > 0) return;
  if (call) call.asked = true;
  openWait(step, { agent, name: reasonFor(tool), id: call?.id, tool });
}

/** An elicitation names no agent. It belongs to the newest MCP call, and lasts while any MCP call does. */
export function elicit(step: AttemptStep, { agent, request }: { agent?: string; request?: string }): void {
  const call = owing(step.attempt, 'tool').findLast(({ name }) => name === 'mcp_tool');
  openWait(step, { agent: agent ?? call?.agent, name: 'elicitation', id: request, tool: call?.name });
}

export const isElicitationOfCall = ({ name, tool }: Wait) => name === 'elicitation' && tool !== undefined;

/**
 * A notification comes seconds after a wait began, and names no agent. It confirms the wait, or replaces a lost
 * request.
 */
export function noticeDialog(step: AttemptStep, reason: 'permission' | 'elicitation'): void {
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

export function closeWaits(step: AttemptStep, isAnswered: (wait: Wait) => boolean, at = step.now): void {
  const { session, attempt, change } = step;
  for (const wait of owing(attempt, 'answer').filter(isAnswered)) {
    const durationMs = Math.max(0, at - wait.since);
    remove(attempt.obligations, wait);
    session.timing.waitMs += durationMs;
    change.measurements.push({ metric: 'waitDuration', value: durationMs / 1000 });
    addEvidence(step, { kind: 'wait_ended', at, agent: wait.agent, name: wait.name, duration_ms: durationMs });
    waitSpan(step, wait, durationMs);
  }
}
