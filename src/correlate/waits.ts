// An agent is held by a person from a request until its answer.

import { addEvidence, hasRoom, lastTurn, remove, type Scope } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { waitSpan } from '../health/traces/spans.js';
import type { EventOf } from '../model/events.js';
import type { Wait } from '../model/session.js';

/** One open wait already decides the state, so those past the cap change no verdict until it is answered. */
const MAX_WAITS = 64;

function reasonFor(tool: string): Wait['name'] {
  if (tool === 'AskUserQuestion') return 'question';
  return tool === 'ExitPlanMode' ? 'plan_approval' : 'permission';
}

export function openWait(scope: Scope, wait: Omit<Wait, 'kind' | 'since'>): void {
  const waits = owing(scope.attempt, 'answer');
  if ((wait.id && waits.some(({ id }) => id === wait.id)) || !hasRoom(scope, waits, MAX_WAITS, 'wait')) return;
  scope.attempt.obligations.push({ kind: 'answer', since: scope.now, ...wait });
  addEvidence(scope, { kind: 'wait_started', agent: wait.agent, name: wait.name });
}

/** The request has no call id. It is matched by input, or by tool alone where another hook has rewritten the input. */
export function askPermission(scope: Scope, { agent, tool, input }: EventOf<'permission_request'>): void {
  const sameTool = owing(scope.attempt, 'tool').filter((call) => call.agent === agent && call.name === tool);
  const sameInput = sameTool.filter((call) => call.input === input);
  const call = (sameInput.length > 0 ? sameInput : sameTool).findLast(({ asked, decided }) => !asked && !decided);
  if (!call && sameInput.length > 0) return;
  if (call) call.asked = true;
  openWait(scope, { agent, name: reasonFor(tool), id: call?.id, tool });
}

/** An elicitation names no agent. It is that of the newest call to an MCP server, and lasts while any such call does. */
export function elicit(scope: Scope, { agent, request }: { agent?: string; request?: string }): void {
  const call = owing(scope.attempt, 'tool').findLast(({ name }) => name === 'mcp_tool');
  openWait(scope, { agent: agent ?? call?.agent, name: 'elicitation', id: request, tool: call?.name });
}

export const isElicitationOfCall = ({ name, tool }: Wait) => name === 'elicitation' && tool !== undefined;

/** A notification repeats a wait some seconds late and names no agent. It confirms one, or stands in for a lost request. */
export function noticeDialog(scope: Scope, reason: 'permission' | 'elicitation'): void {
  const { attempt, now } = scope;
  const calls = owing(attempt, 'tool');
  const call = calls.findLast(({ decided }) => !decided) ?? calls.at(-1);
  if (owing(attempt, 'answer').length === 0 && (call || !lastTurn(attempt)?.end)) {
    if (reason === 'elicitation') elicit(scope, {});
    // A call that was asked about and has no wait has been answered.
    else if (!call?.asked)
      openWait(scope, { agent: call?.agent, name: reasonFor(call?.name ?? ''), id: call?.id, tool: call?.name });
  }
  for (const wait of owing(attempt, 'answer')) wait.noticedAt = now;
}

export function closeWaits(scope: Scope, isAnswered: (wait: Wait) => boolean, at = scope.now): void {
  const { session, attempt, change } = scope;
  for (const wait of owing(attempt, 'answer').filter(isAnswered)) {
    const durationMs = Math.max(0, at - wait.since);
    remove(attempt.obligations, wait);
    session.timing.waitMs += durationMs;
    change.measurements.push({ metric: 'waitDuration', value: durationMs / 1000 });
    addEvidence(scope, { kind: 'wait_ended', at, agent: wait.agent, name: wait.name, duration_ms: durationMs });
    waitSpan(scope, wait, durationMs);
  }
}
