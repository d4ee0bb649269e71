// The spans of a turn's work, named and described by OpenTelemetry's GenAI conventions.
import type { Digest, EventOf } from '../../model/events.js';
import type { Attributes } from '../../model/outbox.js';
import type { Call, Subagent, Turn, Wait } from '../../model/session.js';
import { lastTurn, openTurn, type Scope, subagentNamed } from '../context.js';
import { ownershipAttributes } from '../ownership.js';
import { addSpan, type Parent, placeKey, subagentKey, TURN_KEY } from './trace.js';
import { contextSize } from '../usage.js';

const MAIN_AGENT = 'claude-code';

function operation({ session }: Scope, name: string, errorType: string | undefined): Attributes {
  const attributes: Attributes = {
    'gen_ai.operation.name': name,
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.conversation.id': session.id,
  };
  if (errorType) attributes['error.type'] = errorType;
  return attributes;
}

function parentFor({ attempt }: Scope, agent: Digest | undefined): Parent {
  return { turn: lastTurn(attempt), subagent: subagentNamed(attempt, agent) };
}

export function turnSpan(
  scope: Scope,
  turn: Turn,
  durationMs: number,
  { how, error }: { how: string; error?: string },
): void {
  if (!scope.policy.exportSpans) return;
  const { session, attempt } = scope;
  const { resumed } = turn;
  addSpan(
    scope,
    { turn },
    {
      key: resumed ? `${TURN_KEY} ${resumed.count}` : TURN_KEY,
      name: `invoke_agent ${MAIN_AGENT}`,
      startedAt: resumed?.at ?? turn.startedAt,
      durationMs,
      failed: error !== undefined,
      link: session.run?.link,
      attributes: Object.assign(ownershipAttributes(session.status), operation(scope, 'invoke_agent', error), {
        'gen_ai.agent.name': MAIN_AGENT,
        'claude_code.turn.number': turn.number,
        'claude_code.turn.end': how,
        'claude_code.attempt.number': attempt.number,
        'claude_code.turn.cost_usd': turn.costUsd,
        'claude_code.context_tokens': attempt.usage.contextTokens,
      }),
    },
  );
}

export function subagentSpan(scope: Scope, subagent: Subagent, durationMs: number, error?: string): void {
  if (!scope.policy.exportSpans) return;
  const { id, type, turn, startedAt } = subagent;
  const attributes = { ...operation(scope, 'invoke_agent', error), 'gen_ai.agent.id': id, 'gen_ai.agent.name': type };
  const name = `invoke_agent ${type}`;
  addSpan(scope, { turn }, { key: subagentKey(subagent), name, startedAt, durationMs, failed: !!error, attributes });
}

export function modelSpan(
  scope: Scope,
  event: EventOf<'api_request' | 'api_error'>,
  startedAt: number,
  parent: Parent,
): void {
  if (!scope.policy.exportSpans) return;
  const failed = event.kind === 'api_error';
  const attributes = operation(scope, 'chat', failed ? event.error : undefined);
  attributes['gen_ai.request.model'] = event.model;
  attributes['claude_code.thread'] = event.thread;
  if (!failed) {
    // The conventions count cached tokens as input, and Claude Code does not.
    attributes['gen_ai.usage.input_tokens'] = contextSize(event.tokens);
    attributes['gen_ai.usage.output_tokens'] = event.tokens.output;
    attributes['gen_ai.usage.cache_read.input_tokens'] = event.tokens.cacheRead;
    attributes['gen_ai.usage.cache_write.input_tokens'] = event.tokens.cacheCreation;
    // The conventions' earlier name for the same.
    attributes['gen_ai.usage.cache_creation.input_tokens'] = event.tokens.cacheCreation;
    attributes['gen_ai.usage.cost'] = event.costUsd;
    attributes['claude_code.context_tokens'] = contextSize(event.tokens);
  }
  const key = `chat ${event.sequence} ${event.sentAt}`;
  const { durationMs } = event;
  addSpan(scope, parent, {
    key,
    name: `chat ${event.model}`,
    kind: 'client',
    startedAt,
    durationMs,
    failed,
    attributes,
  });
}

export function toolSpan(scope: Scope, call: Call, result: string, startedAt: number, durationMs: number): void {
  if (!scope.policy.exportSpans) return;
  const failed = result === 'failed';
  const attributes = operation(scope, 'execute_tool', failed ? 'tool_error' : undefined);
  attributes['gen_ai.tool.name'] = call.name;
  attributes['claude_code.tool.result'] = result;
  if (call.id) attributes['gen_ai.tool.call.id'] = call.id;
  const key = call.id ? `tool ${call.id} ${call.since}` : placeKey(scope);
  const name = `execute_tool ${call.name}`;
  addSpan(scope, parentFor(scope, call.agent), { key, name, startedAt, durationMs, failed, attributes });
}

export function waitSpan(scope: Scope, { agent, name: reason, tool, since }: Wait, durationMs: number): void {
  if (!scope.policy.exportSpans) return;
  const attributes: Attributes = { 'claude_code.wait.reason': reason };
  if (tool) attributes['claude_code.wait.tool'] = tool;
  const name = `human_wait ${reason}`;
  addSpan(scope, parentFor(scope, agent), { key: placeKey(scope), name, startedAt: since, durationMs, attributes });
}

export function compactionSpan(scope: Scope, startedAt: number, durationMs: number): void {
  if (!scope.policy.exportSpans) return;
  const content = { key: placeKey(scope), name: 'compaction', startedAt, durationMs, attributes: {} };
  addSpan(scope, { turn: openTurn(scope.attempt) }, content);
}
