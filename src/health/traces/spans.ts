// The spans of a turn's work, named and described by OpenTelemetry's GenAI conventions.

import type { Digest, ModelEvent } from '../../model/events.js';
import type { SpanParent } from '../../model/outbox.js';
import type { Call, Subagent, Turn, Wait } from '../../model/session.js';
import { type AttemptStep, lastTurn, openTurn, subagentNamed } from '../context.js';
import { contextSize } from '../usage.js';
import { addWorkSpan, placeKey, subagentKey, TURN_KEY, tracesWork } from './trace.js';

const MAIN_AGENT = 'claude-code';

/** A gateway takes only these from a relay. */
export const WORK_ATTRIBUTES = [
  'error.type',
  'gen_ai.operation.name',
  'gen_ai.provider.name',
  'gen_ai.conversation.id',
  'gen_ai.agent.id',
  'gen_ai.agent.name',
  'gen_ai.request.model',
  'gen_ai.tool.name',
  'gen_ai.tool.call.id',
  'gen_ai.usage.input_tokens',
  'gen_ai.usage.output_tokens',
  'gen_ai.usage.cache_read.input_tokens',
  'gen_ai.usage.cache_write.input_tokens',
  'gen_ai.usage.cost',
  'claude_code.thread',
  'claude_code.turn.number',
  'claude_code.turn.end',
  'claude_code.turn.cost_usd',
  'claude_code.attempt.number',
  'claude_code.context_tokens',
  'claude_code.tool.result',
  'claude_code.wait.reason',
  'claude_code.wait.tool',
] as const;

type WorkAttributes = Partial<Record<(typeof WORK_ATTRIBUTES)[number], string | number>>;

function operation({ session }: AttemptStep, name: string, errorType: string | undefined): WorkAttributes {
  const attributes: WorkAttributes = {
    'gen_ai.operation.name': name,
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.conversation.id': session.id,
  };
  if (errorType) attributes['error.type'] = errorType;
  return attributes;
}

function parentFor({ attempt }: AttemptStep, agent: Digest | undefined): SpanParent {
  return { turn: lastTurn(attempt), subagent: subagentNamed(attempt, agent) };
}

export function turnSpan(step: AttemptStep, turn: Turn, durationMs: number, how: string, error?: string): void {
  if (!tracesWork(step)) return;
  const { session, attempt } = step;
  const attributes: WorkAttributes = {
    ...operation(step, 'invoke_agent', error),
    'gen_ai.agent.name': MAIN_AGENT,
    'claude_code.turn.number': turn.number,
    'claude_code.turn.end': how,
    'claude_code.attempt.number': attempt.number,
    'claude_code.turn.cost_usd': turn.costUsd,
    'claude_code.context_tokens': attempt.usage.contextTokens,
  };
  const key = turn.resumed ? `${TURN_KEY} ${turn.resumed.count}` : TURN_KEY;
  const name = `invoke_agent ${MAIN_AGENT}`;
  const startedAt = turn.resumed?.at ?? turn.startedAt;
  const link = session.run?.link;
  addWorkSpan(step, { turn }, { key, name, startedAt, durationMs, failed: !!error, link, attributes });
}

export function subagentSpan(step: AttemptStep, subagent: Subagent, durationMs: number, error?: string): void {
  if (!tracesWork(step)) return;
  const { id, type, turn, startedAt } = subagent;
  const attributes = { ...operation(step, 'invoke_agent', error), 'gen_ai.agent.id': id, 'gen_ai.agent.name': type };
  const name = `invoke_agent ${type}`;
  addWorkSpan(step, { turn }, { key: subagentKey(subagent), name, startedAt, durationMs, failed: !!error, attributes });
}

export function modelSpan(step: AttemptStep, event: ModelEvent, startedAt: number, parent: SpanParent): void {
  if (!tracesWork(step)) return;
  const failed = event.kind === 'api_error';
  const attributes = operation(step, 'chat', failed ? event.error : undefined);
  attributes['gen_ai.request.model'] = event.model;
  attributes['claude_code.thread'] = event.thread;
  if (!failed) {
    // The conventions count cached tokens as input, and Claude Code does not.
    attributes['gen_ai.usage.input_tokens'] = contextSize(event.tokens);
    attributes['gen_ai.usage.output_tokens'] = event.tokens.output;
    attributes['gen_ai.usage.cache_read.input_tokens'] = event.tokens.cacheRead;
    attributes['gen_ai.usage.cache_write.input_tokens'] = event.tokens.cacheCreation;

    attributes['gen_ai.usage.cost'] = event.costUsd;
    attributes['claude_code.context_tokens'] = contextSize(event.tokens);
  }
  const key = `chat ${event.sequence} ${event.sentAt}`;
  const name = `chat ${event.model}`;
  addWorkSpan(step, parent, { key, name, kind: 'client', startedAt, durationMs: event.durationMs, failed, attributes });
}

export function toolSpan(step: AttemptStep, call: Call, result: string, startedAt: number, durationMs: number): void {
  if (!tracesWork(step)) return;
  const failed = result === 'failed';
  const attributes = operation(step, 'execute_tool', failed ? 'tool_error' : undefined);
  attributes['gen_ai.tool.name'] = call.name;
  attributes['claude_code.tool.result'] = result;
  if (call.id) attributes['gen_ai.tool.call.id'] = call.id;
  const key = call.id ? `tool ${call.id} ${call.since}` : placeKey(step);
  const name = `execute_tool ${call.name}`;
  addWorkSpan(step, parentFor(step, call.agent), { key, name, startedAt, durationMs, failed, attributes });
}

export function waitSpan(step: AttemptStep, { agent, name: reason, tool, since }: Wait, durationMs: number): void {
  if (!tracesWork(step)) return;
  const attributes: WorkAttributes = { 'claude_code.wait.reason': reason };
  if (tool) attributes['claude_code.wait.tool'] = tool;
  const name = `human_wait ${reason}`;
  addWorkSpan(step, parentFor(step, agent), { key: placeKey(step), name, startedAt: since, durationMs, attributes });
}

export function compactionSpan(step: AttemptStep, startedAt: number, durationMs: number): void {
  if (!tracesWork(step)) return;
  const content = { key: placeKey(step), name: 'compaction', startedAt, durationMs, attributes: {} };
  addWorkSpan(step, { turn: openTurn(step.attempt) }, content);
}
