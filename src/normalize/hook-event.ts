import type { HookEvent, Task } from '../model/events.js';
import type { Hasher } from './hasher.js';
import type { StrippedHook } from './strip-hook.js';

const TOOL_RESULTS = { PostToolUse: 'ok', PostToolUseFailure: 'failed', PermissionDenied: 'denied' } as const;

const TASK_TYPES = { shell: 'shell', monitor: 'shell', subagent: 'subagent', teammate: 'teammate' } as const;

/** The id of an agent that another hook runs. It has no start and no stop. */
const HOOK_AGENT = 'hook-agent-';

const PLAIN_KINDS = new Map([
  ['PostToolBatch', 'batch_end'],
  ['TeammateIdle', 'subagent_stop'],
  ['PreCompact', 'compaction_start'],
  ['PostCompact', 'compaction_end'],
] as const);

function ownEvent(hook: StrippedHook, digest: Hasher['digest']): HookEvent {
  const source = 'hook';
  const { hook_event_name: name, tool_name: tool = '', tool_input: input = '' } = hook;
  const call = hook.tool_use_id && digest(hook.tool_use_id);
  const request = hook.elicitation_id ?? hook.mcp_server_name ?? '';
  const reply = hook.last_assistant_message;
  switch (name) {
    case 'UserPromptSubmit':
      return { source, kind: 'prompt', withoutTools: hook.tool_hooks === false || undefined };
    case 'PreToolUse':
      return { source, kind: 'tool_start', tool, call, input, timeoutMs: hook.tool_timeout_ms };
    case 'PostToolUse':
    case 'PostToolUseFailure':
    case 'PermissionDenied': {
      const wakesMain = name === 'PostToolUse' ? hook.to_lead : undefined;
      const [result, durationMs] = [TOOL_RESULTS[name], hook.duration_ms];
      return { source, kind: 'tool_end', tool, call, result, durationMs, wakesMain, output: hook.tool_response };
    }
    case 'PermissionRequest':
      return { source, kind: 'permission_request', tool, input };
    case 'SessionStart': {
      const cause = hook.source === 'system' || hook.source === 'session' ? 'other' : (hook.source ?? 'other');
      // A headless process does not name its model at the start.
      return { source, kind: 'session_start', cause, inTerminal: cause === 'startup' && hook.model !== undefined };
    }
    case 'SessionEnd':
      return { source, kind: 'session_end', left: hook.reason !== undefined };
    case 'Notification': {
      if (!hook.notification_type) return { source, kind: 'other_hook' };
      if (hook.notification_type === 'idle_prompt') return { source, kind: 'idle_notice' };
      const reason = hook.notification_type === 'permission_prompt' ? 'permission' : 'elicitation';
      return { source, kind: 'person_needed', reason };
    }
    case 'Elicitation':
      return { source, kind: 'elicitation', request };
    case 'ElicitationResult':
      return { source, kind: 'elicitation_result', request };
    case 'Stop': {
      const tasks = hook.background_tasks?.map(
        ({ id, type }): Task => ({ id: digest(id), type: type ? TASK_TYPES[type] : 'other' }),
      );
      const wakeUp = hook.session_crons && { at: hook.session_crons[0].next_fire_at };
      return { source, kind: 'stop', tasks, wakeUp, afterVeto: hook.stop_hook_active, reply };
    }
    case 'Interrupt':
      if (hook.source === 'session') return { source, kind: 'interrupt', by: 'client' };
      return { source, kind: 'interrupt', by: hook.source === 'system' ? 'system' : (hook.via ?? 'person') };
    case 'SubagentStop': {
      const inBackground = hook.background_tasks?.some(({ id }) => id === hook.agent_id);
      const mayBeTeammate = hook.background_tasks?.some(({ type }) => type === 'teammate');
      const isAwaited = (inBackground === false && !mayBeTeammate) || undefined;
      return { source, kind: 'subagent_stop', inBackground, isAwaited };
    }
    case 'StopFailure':
      return { source, kind: 'stop_failure', error: hook.error ?? 'unknown', reply };
    case 'SubagentStart':
      return { source, kind: 'subagent_start', agentType: hook.agent_type ?? '' };
    default:
      return { source, kind: PLAIN_KINDS.get(name as never) ?? 'other_hook' };
  }
}

export function hookEvent(hook: StrippedHook, digest: Hasher['digest']): HookEvent {
  if (hook.agent_id?.startsWith(HOOK_AGENT))
    return { source: 'hook', kind: hook.hook_event_name === 'PreToolUse' ? 'hook_call' : 'other_hook' };
  const event = ownEvent(hook, digest);
  if (hook.agent_id) event.agent = digest(hook.agent_id);
  if (hook.prompt_id) event.prompt = digest(hook.prompt_id);
  return event;
}
