// An agent's tool calls and compactions.

import type { AttemptStep } from '../health/context.js';
import { addEvidence, hasRoom, slide, subagentNamed } from '../health/context.js';
import type { CallEnd } from '../health/loops.js';
import { noteCall, noteResult, noteSuccess } from '../health/loops.js';
import { delegates, owing } from '../health/obligations.js';
import { compactionSpan, toolSpan } from '../health/traces/spans.js';
import { addCall, addToolTime } from '../health/usage.js';
import type { Digest } from '../model/events.js';
import type { Agent, Attempt, Call } from '../model/session.js';
import { owe, settle } from './owed.js';

/** Claude Code runs ten tools at once for each agent. */
const MAX_OPEN_CALLS = 128;

const MAX_DENIED_TOOLS = 16;

const CLOSED_KEPT = 32;

export function agentOf(attempt: Attempt, id: Digest | undefined): Agent | undefined {
  return id ? subagentNamed(attempt, id) : attempt.main;
}

export function rememberClosed({ closed }: Attempt, id: Digest | undefined): void {
  if (id && !closed.includes(id)) slide(closed, id, CLOSED_KEPT);
}

export function knowsCall(attempt: Attempt, id: Digest): boolean {
  return attempt.closed.includes(id) || owing(attempt, 'tool').some((call) => call.id === id);
}

export function noteDenial(step: AttemptStep, tool: string): void {
  const { deniedTools } = step.attempt;
  if (!deniedTools.includes(tool) && hasRoom(step, deniedTools, MAX_DENIED_TOOLS, 'denied_tool'))
    deniedTools.push(tool);
}

export function compactionOf(attempt: Attempt, agent: Digest | undefined) {
  return owing(attempt, 'compaction').find((open) => open.agent === agent);
}

export function recordCompaction(step: AttemptStep, startedAt: number, durationMs: number): void {
  addEvidence(step, { kind: 'compaction', at: startedAt + durationMs, duration_ms: durationMs });
  compactionSpan(step, startedAt, durationMs);
}

export function markProgress({ attempt, now }: AttemptStep, id: Digest | undefined, at = now): void {
  const agent = agentOf(attempt, id);
  if (agent) agent.progressAt = Math.max(agent.progressAt, at);
  attempt.progressAt = Math.max(attempt.progressAt, at);
}

export const callOf = (attempt: Attempt, id: Call['id']) => owing(attempt, 'tool').find((call) => call.id === id);

/** A call that inference has begun already. The plugin's digests have another key, so the loop rule needs them too. */
export function recountCall({ attempt, policy }: AttemptStep, call: Call, end: Partial<CallEnd>): void {
  const agent = agentOf(attempt, call.agent);
  const open = callOf(attempt, call.id);
  noteCall(agent, call, policy);
  if (open) open.input = call.input;
  else if (agent && end.result === 'ok') noteSuccess(agent, call, end.output, policy);
}

export function beginCall(step: AttemptStep, call: Call): void {
  const { attempt } = step;
  const calls = owing(attempt, 'tool');
  if (calls[0] && !hasRoom(step, calls, MAX_OPEN_CALLS, 'tool_call'))
    finishCall(step, calls[0], { result: 'cancelled' });
  owe(attempt, call);
  noteCall(agentOf(attempt, call.agent), call, step.policy);
  addEvidence(step, { kind: 'tool_started', at: call.since, agent: call.agent, name: call.name });
}

export function finishCall(step: AttemptStep, call: Call, end: CallEnd, at = step.now): void {
  const { attempt, change } = step;
  const { agent, name: tool } = call;
  const { result } = end;
  settle(attempt, (owed) => owed === call);
  rememberClosed(attempt, call.id);

  const startedAt = call.releasedAt ?? call.since;
  const runMs = Math.max(0, at - startedAt);
  noteResult(agentOf(attempt, agent), call, end, step.policy);
  if (result === 'denied') noteDenial(step, tool);
  else if (!delegates(call)) addToolTime(step, tool, runMs);

  addCall(step, tool, result === 'failed', result === 'denied' || delegates(call) ? 0 : runMs);
  change.measurements.push({ metric: 'toolCalls', value: 1, attributes: { tool, result } });
  addEvidence(step, { kind: 'tool_ended', at, agent, name: tool, result, duration_ms: runMs });
  toolSpan(step, call, result, startedAt, runMs);
}

export function beginCompaction({ attempt, now }: AttemptStep, agent: Digest | undefined, since = now): void {
  if (!compactionOf(attempt, agent)) owe(attempt, { kind: 'compaction', agent, since });
}

export function endCompaction(step: AttemptStep, agent: Digest | undefined, at = step.now): void {
  const compaction = compactionOf(step.attempt, agent);
  if (!compaction) return;
  settle(step.attempt, (owed) => owed === compaction);
  recordCompaction(step, compaction.since, Math.max(0, at - compaction.since));
}
