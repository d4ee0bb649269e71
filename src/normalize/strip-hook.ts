// The allowlist for hooks. The sidecar applies it to every hook, and `claude-vitals hook` applies it before sending. So
// stripping twice must give the same event as stripping once.

import { BadInput } from '../model/errors.js';
import { isObject } from '../model/json.js';
import { MAX_TASKS } from '../model/plugin.js';
import type { ApiErrorClass } from '../model/states.js';
import {
  agentId,
  agentType,
  amount,
  declaredTimeout,
  MAX_DURATION_MS,
  MAX_ID_LENGTH,
  matching,
  oneOf,
  rawId,
  statusIn,
  toolName,
} from './allowlist.js';
import { apiError } from './api-error.js';
import { inputText } from './input-text.js';

const EVENT_NAME = /^[A-Z][A-Za-z]{0,47}$/;
const START_SOURCES = ['startup', 'resume', 'clear', 'compact'] as const;
/** The reasons for a session's end that a person chose. */
const END_REASONS = ['clear', 'resume', 'logout', 'prompt_input_exit', 'bypass_permissions_disabled'] as const;
const NOTICES = ['permission_prompt', 'elicitation_dialog', 'elicitation_url_dialog', 'idle_prompt'] as const;
const TASK_TYPES = ['shell', 'monitor', 'subagent', 'teammate'] as const;
/** The year 2286. */
export const MAX_TIME_MS = 1e13;
/** A task's status is free text, and the list should hold only live work. So any other status counts as live. */
const FINISHED = ['completed', 'failed', 'killed', 'stopped', 'cancelled', 'canceled', 'done', 'error'];

/** Still hook JSON. Its ids are raw, because the sidecar must match them with those in telemetry. */
export interface StrippedHook {
  session_id: string;
  hook_event_name: string;
  prompt_id?: string;
  agent_id?: string;
  agent_type?: string;
  source?: (typeof START_SOURCES)[number] | 'system' | 'session';
  /** Our own hook command adds this where the set-up has no tool hooks. */
  tool_hooks?: false;
  /** Our own hook command adds this too. */
  parent_session_id?: string;
  via?: 'client';
  /** Only its presence is kept. */
  model?: 'named';
  reason?: (typeof END_REASONS)[number];
  tool_name?: string;
  tool_use_id?: string;
  tool_input?: string;
  tool_response?: string;
  last_assistant_message?: string;
  tool_timeout_ms?: number;
  duration_ms?: number;
  to_lead?: true;
  notification_type?: (typeof NOTICES)[number];
  elicitation_id?: string;
  mcp_server_name?: string;
  background_tasks?: { id: string; type?: (typeof TASK_TYPES)[number] }[];
  session_crons?: [{ next_fire_at?: number }];
  stop_hook_active?: true;
  error?: ApiErrorClass;
}

type Json = Record<string, unknown>;
type Digester = (text: string) => string;
type OnDrop = (what: string) => void;

function inputDigest({ tool_name, tool_input }: Json, digest: Digester, onDrop: OnDrop): string {
  let tooDeep = false;
  const text = inputText([tool_name, tool_input], () => {
    tooDeep = true;
  });
  if (tooDeep) onDrop('deep_nesting');
  return digest(text);
}

/** Some tools report how long they took, which differs on each call. */
function outputDigest({ hook_event_name, tool_response }: Json, digest: Digester): string | undefined {
  if (hook_event_name !== 'PostToolUse' || tool_response === undefined) return undefined;
  const { durationMs: _, durationSeconds: __, ...output } = isObject(tool_response) ? tool_response : { tool_response };
  return digest(inputText(output, () => {}));
}

const replyDigest = ({ last_assistant_message: reply }: Json, digest: Digester) =>
  typeof reply === 'string' && reply ? digest(reply) : undefined;

function liveTasks(tasks: unknown, onDrop: OnDrop): StrippedHook['background_tasks'] {
  if (!Array.isArray(tasks)) return undefined;
  const live = tasks.filter((task: Json | null) => task && !oneOf(FINISHED, task.status));
  if (live.length > MAX_TASKS) onDrop('background_tasks');
  return live
    .slice(0, MAX_TASKS)
    .map((task: Json) => ({ id: agentId(task.id) ?? 'unknown', type: oneOf(TASK_TYPES, task.type) }));
}

function nextWakeUp(crons: unknown): StrippedHook['session_crons'] {
  if (!Array.isArray(crons) || crons.length === 0) return undefined;
  const soonest = crons.reduce((at, cron) => Math.min(at, amount(cron?.next_fire_at, MAX_TIME_MS) ?? at), Infinity);
  return [{ next_fire_at: amount(soonest, MAX_TIME_MS) }];
}

function writesToLead({ tool_name, tool_input, to_lead }: Json): boolean {
  return tool_name === 'SendMessage' && (to_lead === true || Object(tool_input).to === 'team-lead');
}

function ownFields(hook: Json, digest: Digester, onDrop: OnDrop): Partial<StrippedHook> {
  switch (hook.hook_event_name) {
    case 'SessionStart':
      return {
        source: oneOf(START_SOURCES, hook.source),
        model: hook.model ? 'named' : undefined,
        parent_session_id: rawId(hook.parent_session_id),
      };
    case 'UserPromptSubmit':
      return { tool_hooks: hook.tool_hooks === false ? false : undefined };
    case 'SessionEnd':
      return { reason: oneOf(END_REASONS, hook.reason) };
    case 'PreToolUse':
    case 'PermissionRequest':
      return {
        tool_name: toolName(hook.tool_name),
        tool_use_id: rawId(hook.tool_use_id),
        tool_input: inputDigest(hook, digest, onDrop),
        tool_timeout_ms: declaredTimeout(hook.tool_name, hook.tool_timeout_ms ?? Object(hook.tool_input).timeout),
      };
    case 'PostToolUse':
    case 'PostToolUseFailure':
    case 'PermissionDenied':
      return {
        tool_name: toolName(hook.tool_name),
        tool_use_id: rawId(hook.tool_use_id),
        duration_ms: amount(hook.duration_ms, MAX_DURATION_MS),
        to_lead: writesToLead(hook) || undefined,
        tool_response: outputDigest(hook, digest),
      };
    case 'Notification':
      return { notification_type: oneOf(NOTICES, hook.notification_type) };
    case 'Elicitation':
    case 'ElicitationResult': {
      // An MCP server chooses both values, and neither has to match anything in telemetry, so both are digested.
      const [id, server] = [rawId(hook.elicitation_id), rawId(hook.mcp_server_name)];
      return id ? { elicitation_id: digest(id) } : { mcp_server_name: digest(server ?? '') };
    }
    case 'Stop':
      return {
        background_tasks: liveTasks(hook.background_tasks, onDrop),
        session_crons: nextWakeUp(hook.session_crons),
        stop_hook_active: hook.stop_hook_active === true || undefined,
        last_assistant_message: replyDigest(hook, digest),
      };
    case 'SubagentStop':
      return { background_tasks: liveTasks(hook.background_tasks, onDrop) };
    case 'Interrupt':
      return { source: oneOf(['system', 'session'], hook.source), via: oneOf(['client'], hook.via) };
    case 'StopFailure':
      return {
        error: apiError(hook.error, statusIn(hook.last_assistant_message)),
        last_assistant_message: replyDigest(hook, digest),
      };
    case 'SubagentStart':
      return { agent_type: agentType(hook.agent_type) };
    default:
      return {};
  }
}

export function stripHook(json: unknown, digest: Digester, onDrop: OnDrop = () => {}): StrippedHook {
  if (typeof json !== 'object' || json === null || Array.isArray(json))
    throw new BadInput('a hook must be a JSON object');
  const hook = json as Json;
  const session = rawId(hook.session_id);
  if (!session) throw new BadInput(`session_id must be a string of 1 to ${MAX_ID_LENGTH} characters`);
  if (typeof hook.hook_event_name !== 'string') throw new BadInput('hook_event_name must be a string');
  return {
    session_id: session,
    hook_event_name: matching(EVENT_NAME, hook.hook_event_name) ?? 'Other',
    prompt_id: rawId(hook.prompt_id),
    agent_id: agentId(hook.agent_id),
    ...ownFields(hook, digest, onDrop),
  };
}
