import { dropped, type Recorder } from '../model/catalogue.js';
import type { Digest, LogEvent, ModelCall } from '../model/events.js';
import { MANIFEST_EVENTS, type ManifestEvent } from '../model/manifest.js';
import type { FlatLog, Scalar } from '../otlp/flat.js';
import { ATTENDED_ENTRY_POINT, agentId, amount, MAX_DURATION_MS, modelName, rawId, toolName } from './allowlist.js';
import { apiError } from './api-error.js';

/** The only attributes of a log record that the health rules read. */
export const LOG_ATTRIBUTES = [
  'session.id',
  'event.name',
  'event.sequence',
  'prompt.id',
  'agent_id',
  'app.entrypoint',
  'hook_event',
  'num_hooks',
  'num_blocking',
  'hook_source',
  'command_name',
  'query_source',
  'model',
  'duration_ms',
  'cost_usd',
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_creation_tokens',
  'request_status',
  'status_code',
  'error',
  'tool_name',
  'tool_use_id',
  'decision',
  'source',
  'success',
  'status',
] as const;
export type Log = FlatLog<(typeof LOG_ATTRIBUTES)[number]>;

/** Each is about a hundred times what one model request can reach. */
export const MAX_REQUEST_TOKENS = 1e8;
export const MAX_REQUEST_USD = 10_000;

const HOOK_EVENTS = new Map<unknown, ManifestEvent>(MANIFEST_EVENTS.map((name) => [name, name]));

/** Other entry points leave it to `query_source` whether a person attends. */
const HEADLESS_ENTRY_POINT = /^sdk-/;
/** No record says that a reply hit its length limit, but its size does. */
const OUTPUT_LIMITS = [8192, 16_384, 32_000, 64_000, 128_000];
/** The error's text is only matched against this, and never kept. */
const TOO_LONG = /prompt is too long|input is too long/i;

export interface LogContext {
  digest(raw: string): Digest;
  record: Recorder;
}

/** What follows the first colon is an output style or a subagent's name. */
function threadOf(querySource: Scalar | undefined): Pick<ModelCall, 'thread' | 'attended'> {
  if (querySource === undefined) return { thread: 'main' };
  const [origin] = String(querySource).split(':', 1);
  if (origin === 'repl_main_thread' || origin === 'sdk') return { thread: 'main', attended: origin !== 'sdk' };
  return { thread: origin === 'agent' ? 'subagent' : 'auxiliary' };
}

function attendedAt(entryPoint: Scalar | undefined): boolean | undefined {
  if (ATTENDED_ENTRY_POINT.test(String(entryPoint))) return true;
  return HEADLESS_ENTRY_POINT.test(String(entryPoint)) ? false : undefined;
}

/** An impossible number counts as zero, so that the rest of its record is still used. */
function measured(value: Scalar | undefined, max: number, { record }: LogContext): number {
  const number = amount(value ?? 0, max);
  if (number === undefined) record(dropped('bad_number'));
  return number ?? 0;
}

function modelCall({ values }: Log, context: LogContext): ModelCall {
  const durationMs = measured(values.duration_ms, MAX_DURATION_MS, context);
  const { thread, attended } = threadOf(values.query_source);
  const told = attended === undefined ? undefined : (attendedAt(values['app.entrypoint']) ?? attended);
  return { model: modelName(values.model), durationMs, thread, attended: told };
}

function digestOf(value: Scalar | undefined, context: LogContext): Digest | undefined {
  const id = rawId(value);
  return id && context.digest(id);
}

export function logEvent(log: Log, context: LogContext): LogEvent {
  const { values, timeMs: sentAt } = log;
  const source = 'log';
  const written = amount(values['event.sequence'], Number.MAX_SAFE_INTEGER);
  const sequence = Number.isInteger(written) ? written : undefined;
  const prompt = digestOf(values['prompt.id'], context);
  const agent = digestOf(agentId(values.agent_id), context);
  // Each event is one literal, because spreading the common fields would cost more than reading the record.
  switch (log.name) {
    case 'hook_execution_start':
      if (values.hook_event === 'Stop' && !agent && Number(values.num_hooks) > 1)
        return { source, sequence, sentAt, prompt, kind: 'stop_hooks_started' };
      if (values.hook_event !== 'UserPromptSubmit') break;
      return { source, sequence, sentAt, prompt, kind: 'prompt_hooks_started', shared: Number(values.num_hooks) > 1 };
    case 'hook_execution_complete': {
      const event = HOOK_EVENTS.get(values.hook_event);
      if (!event) break;
      const [vetoed, shared] = [Number(values.num_blocking) > 0, Number(values.num_hooks) > 1];
      return { source, sequence, sentAt, prompt, agent, kind: 'hook_ran', event, vetoed, shared };
    }
    case 'hook_registered': {
      const event = HOOK_EVENTS.get(values.hook_event);
      if (!event) break;
      const managed = values.hook_source === 'policySettings' || undefined;
      return { source, sequence, sentAt, prompt, kind: 'hook_registered', event, managed };
    }
    case 'user_prompt': {
      const attended = attendedAt(values['app.entrypoint']);
      return { source, sequence, sentAt, prompt, kind: 'user_prompt', command: Boolean(values.command_name), attended };
    }
    case 'api_request': {
      const costUsd = measured(values.cost_usd, MAX_REQUEST_USD, context);
      const tokens = {
        input: measured(values.input_tokens, MAX_REQUEST_TOKENS, context),
        output: measured(values.output_tokens, MAX_REQUEST_TOKENS, context),
        cacheRead: measured(values.cache_read_tokens, MAX_REQUEST_TOKENS, context),
        cacheCreation: measured(values.cache_creation_tokens, MAX_REQUEST_TOKENS, context),
      };
      const call = modelCall(log, context);
      const atLimit = OUTPUT_LIMITS.includes(tokens.output) ? 'max_output_tokens' : undefined;
      const cutBy = values.request_status === 'failed' ? 'server_error' : atLimit;
      return { source, sequence, sentAt, prompt, agent, kind: 'api_request', costUsd, tokens, cutBy, ...call };
    }
    case 'api_error': {
      const error = apiError(undefined, amount(values.status_code, 599));
      const tooLong = TOO_LONG.test(String(values.error));
      return { source, sequence, sentAt, prompt, agent, kind: 'api_error', error, tooLong, ...modelCall(log, context) };
    }
    case 'api_refusal':
    case 'assistant_response':
      return { source, sequence, sentAt, prompt, agent, kind: log.name, thread: threadOf(values.query_source).thread };
    case 'mcp_server_connection':
      if (values.status !== 'failed') break;
      return { source, sequence, sentAt, prompt, kind: 'mcp_failed' };
    case 'skill_activated':
    case 'subagent_completed':
      return { source, sequence, sentAt, prompt, agent, kind: log.name };
    case 'tool_decision': {
      const [tool, call] = [toolName(values.tool_name), digestOf(values.tool_use_id, context)];
      const accepted = values.decision === 'accept';
      const byPerson = String(values.source).startsWith('user_');
      return { source, sequence, sentAt, prompt, agent, kind: 'tool_decision', tool, call, accepted, byPerson };
    }
    case 'tool_result': {
      const [tool, call] = [toolName(values.tool_name), digestOf(values.tool_use_id, context)];
      const failed = String(values.success) === 'false';
      const durationMs = amount(values.duration_ms, MAX_DURATION_MS);
      return { source, sequence, sentAt, prompt, agent, kind: 'tool_result', tool, call, failed, durationMs };
    }
    case 'compaction': {
      const failed = String(values.success) === 'false';
      const durationMs = measured(values.duration_ms, MAX_DURATION_MS, context);
      return { source, sequence, sentAt, prompt, agent, kind: 'compaction', failed, durationMs };
    }
  }
  return { source, sequence, sentAt, prompt, kind: 'other_log' };
}
