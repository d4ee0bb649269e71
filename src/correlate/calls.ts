// What one agent waits for: its tool calls, and a compaction.

import { addEvidence, hasRoom, lastTurn, remove, type Scope, slide, subagentNamed } from '../health/context.js';
import { noteCall, noteResult } from '../health/loops.js';
import { delegates, owing } from '../health/obligations.js';
import { compactionSpan, toolSpan } from '../health/traces/spans.js';
import { addToolTime } from '../health/usage.js';
import type { Digest } from '../model/events.js';
import type { Agent, Attempt, Call } from '../model/session.js';
import { closeWaits, isElicitationOfCall } from './waits.js';

/** Claude Code runs ten tools at once for each agent. */
const MAX_OPEN_CALLS = 128;
const MAX_DENIED_TOOLS = 16;
const CLOSED_KEPT = 32;
/** More calls than one log batch is likely to cover. */
const UNDECIDED_TOOLS_KEPT = 64;

type CallResult = 'ok' | 'failed' | 'denied' | 'cancelled';

export function agentOf(attempt: Attempt, id: Digest | undefined): Agent | undefined {
  return id ? subagentNamed(attempt, id) : attempt.main;
}

export function markProgress({ attempt, now }: Scope, id: Digest | undefined): void {
  const agent = agentOf(attempt, id);
  if (agent) agent.progressAt = now;
  attempt.progressAt = now;
}

export function rememberClosed({ closed }: Attempt, id: Digest | undefined): void {
  if (id && !closed.includes(id)) slide(closed, id, CLOSED_KEPT);
}

export function knowsCall(attempt: Attempt, id: Digest): boolean {
  return attempt.closed.includes(id) || owing(attempt, 'tool').some((call) => call.id === id);
}

/** A call of the main agent that nobody has been asked about, or told to run. */
export function undecidedCall(attempt: Attempt): Call | undefined {
  return owing(attempt, 'tool').find(({ agent, asked, decided }) => !agent && !asked && !decided);
}

export function openCall(scope: Scope, call: Call): void {
  const { attempt } = scope;
  const calls = owing(attempt, 'tool');
  if (calls[0] && !hasRoom(scope, calls, MAX_OPEN_CALLS, 'tool_call')) closeCall(scope, calls[0], 'cancelled');
  endCompaction(scope, call.agent);
  attempt.obligations.push(call);
  noteCall(agentOf(attempt, call.agent), call, scope.policy);
  addEvidence(scope, { kind: 'tool_started', at: call.since, agent: call.agent, name: call.name });
}

export function closeCall(
  scope: Scope,
  call: Call,
  result: CallResult,
  { at = scope.now, durationMs }: { at?: number; durationMs?: number } = {},
): void {
  const { attempt, change } = scope;
  const { agent, name: tool } = call;
  // An approval fires no hook, so only the tool's own run time tells where the wait ended.
  releaseCall(scope, call, at - (durationMs ?? 0));
  remove(attempt.obligations, call);
  // An elicitation's result can fail to come, but it cannot outlast the calls to its server.
  if (!owing(attempt, 'tool').some(({ name }) => name === 'mcp_tool')) closeWaits(scope, isElicitationOfCall);
  rememberClosed(attempt, call.id);
  if (!call.decided && !lastTurn(attempt)?.prompt) slide(attempt.undecidedTools, tool, UNDECIDED_TOOLS_KEPT);

  const startedAt = call.releasedAt ?? call.since;
  const runMs = Math.max(0, at - startedAt);
  noteResult(agentOf(attempt, agent), call, result, scope.policy);
  if (result === 'denied') noteDenial(scope, tool);
  else if (!delegates(call)) addToolTime(scope, tool, runMs);

  change.measurements.push({ metric: 'toolCalls', value: 1, attributes: { tool, result } });
  addEvidence(scope, { kind: 'tool_ended', at, agent, name: tool, result, duration_ms: runMs });
  toolSpan(scope, call, result, startedAt, runMs);
}

/** Ends the call's wait for a person, if it has one. */
export function releaseCall(scope: Scope, call: Call, at: number): void {
  const wait = owing(scope.attempt, 'answer').find(
    ({ name, agent, id, tool = call.name }) =>
      name !== 'elicitation' && (call.id && id ? id === call.id : agent === call.agent && tool === call.name),
  );
  if (!wait) return;
  call.releasedAt = Math.max(wait.since, at);
  closeWaits(scope, (other) => other === wait, call.releasedAt);
}

/** The agent has moved on. A call that never ran was denied: by a person, a rule or another hook. */
export function settleAllOf(scope: Scope, agent: Digest | undefined, unreported: CallResult = 'cancelled'): void {
  for (const call of owing(scope.attempt, 'tool').filter((open) => open.agent === agent)) {
    closeCall(scope, call, call.decided ? 'cancelled' : call.asked ? 'denied' : unreported);
  }
  closeWaits(scope, (wait) => wait.agent === agent && !isElicitationOfCall(wait));
  endCompaction(scope, agent);
}

export function noteDenial(scope: Scope, tool: string): void {
  const { deniedTools } = scope.attempt;
  if (!deniedTools.includes(tool) && hasRoom(scope, deniedTools, MAX_DENIED_TOOLS, 'denied_tool'))
    deniedTools.push(tool);
}

export function compactionOf(attempt: Attempt, agent: Digest | undefined) {
  return owing(attempt, 'compaction').find((open) => open.agent === agent);
}

/** A compaction that fails sends no `PostCompact`, so any later work ends it too. */
export function endCompaction(scope: Scope, agent: Digest | undefined): void {
  const compaction = compactionOf(scope.attempt, agent);
  if (!compaction) return;
  remove(scope.attempt.obligations, compaction);
  recordCompaction(scope, compaction.since, Math.max(0, scope.now - compaction.since));
}

export function recordCompaction(scope: Scope, startedAt: number, durationMs: number): void {
  addEvidence(scope, { kind: 'compaction', at: startedAt + durationMs, duration_ms: durationMs });
  compactionSpan(scope, startedAt, durationMs);
}
