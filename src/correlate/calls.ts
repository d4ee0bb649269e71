// Tracks an agent's tool calls and compactions.

import { type AttemptStep, addEvidence, hasRoom, lastTurn, remove, slide, subagentNamed } from '../health/context.js';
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

export function markProgress({ attempt, now }: AttemptStep, id: Digest | undefined): void {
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

/** A call of the main agent with no permission request and no decision. */
export function undecidedCall(attempt: Attempt): Call | undefined {
  return owing(attempt, 'tool').find(({ agent, asked, decided }) => !agent && !asked && !decided);
}

export function openCall(step: AttemptStep, call: Call): void {
  const { attempt } = step;
  const calls = owing(attempt, 'tool');
  if (calls[0] && !hasRoom(step, calls, MAX_OPEN_CALLS, 'tool_call')) closeCall(step, calls[0], 'cancelled');
  endCompaction(step, call.agent);
  attempt.obligations.push(call);
  noteCall(agentOf(attempt, call.agent), call, step.policy);
  addEvidence(step, { kind: 'tool_started', at: call.since, agent: call.agent, name: call.name });
}

export function closeCall(step: AttemptStep, call: Call, result: CallResult, at = step.now, durationMs = 0): void {
  const { attempt, change } = step;
  const { agent, name: tool } = call;
  // An approval fires no hook, so only the tool's run time shows when the wait ended.
  releaseCall(step, call, at - durationMs);
  remove(attempt.obligations, call);
  // An elicitation's result may never arrive, but the wait cannot outlast the calls to its server.
  if (!owing(attempt, 'tool').some(({ name }) => name === 'mcp_tool')) closeWaits(step, isElicitationOfCall);
  rememberClosed(attempt, call.id);
  if (!call.decided && !lastTurn(attempt)?.prompt) slide(attempt.undecidedTools, tool, UNDECIDED_TOOLS_KEPT);

  const startedAt = call.releasedAt ?? call.since;
  const runMs = Math.max(0, at - startedAt);
  noteResult(agentOf(attempt, agent), call, result, step.policy);
  if (result === 'denied') noteDenial(step, tool);
  else if (!delegates(call)) addToolTime(step, tool, runMs);

  change.measurements.push({ metric: 'toolCalls', value: 1, attributes: { tool, result } });
  addEvidence(step, { kind: 'tool_ended', at, agent, name: tool, result, duration_ms: runMs });
  toolSpan(step, call, result, startedAt, runMs);
}

/** Ends the call's wait for a person, if it has one. */
export function releaseCall(step: AttemptStep, call: Call, at: number): void {
  const wait = owing(step.attempt, 'answer').find(
    ({ name, agent, id, tool = call.name }) =>
      name !== 'elicitation' && (call.id && id ? id === call.id : agent === call.agent && tool === call.name),
  );
  if (!wait) return;
  call.releasedAt = Math.max(wait.since, at);
  closeWaits(step, (other) => other === wait, call.releasedAt);
}

/** The agent has moved on, so close all that it had open. A call that asked and never ran was denied. */
export function settleAllOf(step: AttemptStep, agent: Digest | undefined, unreported: CallResult = 'cancelled'): void {
  for (const call of owing(step.attempt, 'tool').filter((open) => open.agent === agent)) {
    closeCall(step, call, call.decided ? 'cancelled' : call.asked ? 'denied' : unreported);
  }
  closeWaits(step, (wait) => wait.agent === agent && !isElicitationOfCall(wait));
  endCompaction(step, agent);
}

export function noteDenial(step: AttemptStep, tool: string): void {
  const { deniedTools } = step.attempt;
  if (!deniedTools.includes(tool) && hasRoom(step, deniedTools, MAX_DENIED_TOOLS, 'denied_tool'))
    deniedTools.push(tool);
}

export function compactionOf(attempt: Attempt, agent: Digest | undefined) {
  return owing(attempt, 'compaction').find((open) => open.agent === agent);
}

/** A compaction that fails sends no `PostCompact`, so any later work ends it too. */
export function endCompaction(step: AttemptStep, agent: Digest | undefined): void {
  const compaction = compactionOf(step.attempt, agent);
  if (!compaction) return;
  remove(step.attempt.obligations, compaction);
  recordCompaction(step, compaction.since, Math.max(0, step.now - compaction.since));
}

export function recordCompaction(step: AttemptStep, startedAt: number, durationMs: number): void {
  addEvidence(step, { kind: 'compaction', at: startedAt + durationMs, duration_ms: durationMs });
  compactionSpan(step, startedAt, durationMs);
}
