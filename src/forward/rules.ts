// The attributes of Claude Code's telemetry that may be forwarded, grouped by the rule that their values must pass.
// docs/reference/privacy.md lists the same names, and a test compares the two.
import { agentType, labelValue, matching, modelName, toolName, version } from '../normalize/allowlist.js';
import type { Hasher } from '../normalize/hasher.js';

/** Returns what to forward in place of the value, or undefined to leave the attribute out. */
export type Rule = (text: string, hasher: Hasher) => string | undefined;

const shaped = (shape: RegExp) => (text: unknown) => matching(shape, text);
const names = (list: string) => list.trim().split(/\s+/);

/** One of Claude Code's own enumerations, which grow too often to be listed. */
const word = shaped(/^[a-z0-9][A-Za-z0-9_-]{0,47}$/);
/** The name of an event, a span, a metric or a scope. */
export const dottedName = shaped(/^[a-z][a-z0-9_.]{0,127}$/);
const className = shaped(/^[A-Za-z_][A-Za-z0-9_]{0,47}(:[A-Z_]{1,24})?$/);

/** The part after the first colon is a user's name for a style or an agent, unless the agent is built in. */
function querySource(text: string): string | undefined {
  const [origin = '', kind, name] = text.split(':', 3);
  if (origin !== 'agent') return matching(/^[a-z][a-z0-9_]{0,47}$/, origin);
  return kind === 'builtin' && agentType(name) === name ? `agent:builtin:${name}` : 'agent:custom';
}

export const FORWARDED = {
  session: {
    rule: (text, hasher) => hasher.sessionId(text),
    keys: names('session.id session.previous_id gen_ai.conversation.id ccr.session.id'),
  },
  digest: {
    rule: (text, hasher) => hasher.digest(text),
    keys: names('prompt.id tool_use_id gen_ai.tool.call.id agent_id parent_agent_id message.uuid workflow.run_id'),
  },
  request: {
    rule: shaped(/^((req|msg)_\w{1,64}|[0-9a-f-]{36})$/),
    keys: names('request_id client_request_id gen_ai.response.id'),
  },
  number: {
    rule: shaped(/^-?\d{1,20}(\.\d{1,30})?(e[-+]\d{1,3})?$/),
    keys: names(`
      event.sequence duration_ms ttft_ms first_content_ms attempt status_code total_attempts total_retry_duration_ms
      cost_usd cost_usd_micros input_tokens output_tokens cache_read_tokens cache_creation_tokens
      cache_creation_5m_tokens cache_creation_1h_tokens context_window_size pre_tokens post_tokens total_tokens
      result_tokens total_tool_uses prompt_length user_prompt_length response_length body_length tool_input_size_bytes
      tool_result_size_bytes num_hooks num_success num_blocking num_non_blocking_error num_cancelled total_duration_ms
      stdout_chars additional_context_chars system_message_chars initial_user_message_chars num_outputs_persisted
      skill_path_count command_path_count agent_path_count interaction.sequence interaction.duration_ms queued_sends
      gen_ai.request.max_tokens gen_ai.response.time_to_first_chunk gen_ai.usage.input_tokens
      gen_ai.usage.output_tokens gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_write.input_tokens
      gen_ai.usage.cache_creation.input_tokens`),
  },
  flag: {
    rule: shaped(/^(true|false)$/),
    keys: names(`
      success is_built_in is_async is_plugin has_category has_explanation server_fallback_hop model_swapped managed_only safe_mode has_hooks has_mcp host_owned_mcp
      body_truncated marketplace.is_official anthropic.custom_base_url gen_ai.request.stream`),
  },
  word: {
    rule: word,
    keys: names(`
      type decision source decision_type decision_source tool_source start_type speed effort trigger action status
      permission_mode from_mode to_mode request_status classifier_verdict cache_outcome cache_ttl stop_reason precompute_reuse command_source hook_type
      hook_source agent.source skill.source invocation_trigger plugin.scope enabled_via mcp_server_scope server_scope
      transport_type auth_method error_category mention_type parent.source llm_request.context bash_command_class
      app.entrypoint os.type host.arch wsl.version anthropic.provider gen_ai.system gen_ai.provider.name
      gen_ai.operation.name gen_ai.tool.type gen_ai.request.reasoning.level gen_ai.response.finish_reasons
      delivery.mode`),
  },
  name: { rule: dottedName, keys: names('event.name span.type') },
  errorClass: { rule: className, keys: names('error_type error.type error_class error_name error_code') },
  hook: { rule: (text) => className(text.split(':', 1)[0]), keys: names('hook_event hook_name') },
  time: { rule: shaped(/^\d{4}-\d\d-\d\dT[\d:.]{8,18}Z$/), keys: names('event.timestamp') },
  version: { rule: version, keys: names('service.version app.version') },
  platform: { rule: shaped(/^\w[\w.+#-]{0,47}( \w{1,16})?$/), keys: names('os.version terminal.type language') },
  model: {
    rule: modelName,
    keys: names('model canonical_model final_model gen_ai.request.model gen_ai.response.model'),
  },
  tool: { rule: toolName, keys: names('tool_name tool_name_safe gen_ai.tool.name') },
  agent: { rule: agentType, keys: names('agent.name agent_type subagent_type') },
  querySource: { rule: querySource, keys: names('query_source query_source_safe') },
  deployment: {
    rule: labelValue,
    keys: names(`
      service.name service.namespace service.instance.id deployment.environment deployment.environment.name owner`),
  },
} satisfies Record<string, { rule: Rule; keys: string[] }>;

export const IDENTITY = names('user.id user.email user.account_uuid user.account_id user.groups organization.id');
