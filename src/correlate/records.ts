// What a hook or a log record adds whoever has the authority: usage, model spans, and what is known of the sources.

import { onOurClock } from '../health/clock.js';
import type { AttemptStep } from '../health/context.js';
import { addEvidence, lastTurn, pluginOf, remove, turnNamed } from '../health/context.js';
import { modelSpan } from '../health/traces/spans.js';
import { addRequest } from '../health/usage.js';
import { subagentOf } from '../ledger/agents.js';
import { turnAt } from '../ledger/turns.js';
import type { EventOf, HookEvent, LogEvent, ModelEvent } from '../model/events.js';
import type { ManifestEvent } from '../model/manifest.js';
import { MANIFEST_EVENTS, manifestFor } from '../model/manifest.js';
import type { Attempt } from '../model/session.js';

export function recordHook(step: AttemptStep, event: HookEvent): void {
  const { attempt, now } = step;
  attempt.aliveAt = attempt.hooks.lastAt = now;
  if (event.kind === 'prompt') attempt.hooks.withoutTools = event.withoutTools;
  if (event.kind !== 'session_start' || event.cause === 'compact') return;
  attempt.starts = 1;
  attempt.parent ??= event.parent;
  addEvidence(step, { kind: 'session_started', name: event.cause });
}

/** Before the authority takes the record. */
export function recordHookSetUp({ attempt, now }: AttemptStep, event: LogEvent): void {
  if (event.kind === 'hook_registered') noteRegistration(attempt, event);
  if (event.kind === 'prompt_hooks_started' && event.shared) noteOtherHook(attempt, 'UserPromptSubmit');
  if (event.kind !== 'hook_ran') return;
  attempt.hooks.reportedAt ??= now;
  if (event.shared) noteOtherHook(attempt, event.event);
}

/** After the authority has taken the record, which may have begun its turn. */
export function recordLog(step: AttemptStep, event: LogEvent): void {
  const { attempt } = step;
  const at = onOurClock(step, event.sentAt);
  const [last, named] = [lastTurn(attempt), turnNamed(attempt, event.prompt)];
  // A command's prompt comes before the record that shows whether it starts a turn.
  const isCommand = event.kind === 'user_prompt' && event.command;
  if (isCommand && last?.end && at > last.end.at) last.typedAfter = true;
  if (named && !isCommand) named.logged = true;

  // The log names no server, so nothing there shows that this one has come back.
  if (event.kind === 'mcp_failed' && !pluginOf(attempt)?.seesServers) attempt.downServers = ['mcp_tool'];
  if (event.kind === 'api_request' || event.kind === 'api_error') recordRequest(step, event, at);
}

function recordRequest(step: AttemptStep, event: ModelEvent, at: number): void {
  const { attempt } = step;
  const turn = turnAt(attempt, event.prompt, at);
  const subagent = event.thread === 'subagent' ? subagentOf(attempt, event.agent, at) : undefined;
  const failed = event.kind === 'api_error';
  if (!failed) addRequest(step, event);
  if (turn && !failed) turn.costUsd += event.costUsd;
  addEvidence(step, {
    kind: 'model_request',
    at,
    turn: turn?.number,
    agent: subagent?.id,
    name: event.model,
    result: failed ? event.error : event.thread,
    duration_ms: event.durationMs,
    cost_usd: failed ? undefined : event.costUsd,
  });
  modelSpan(step, event, at - event.durationMs, { turn, subagent });
}

export function noteOtherHook({ hooks: { shared } }: Attempt, event: ManifestEvent): void {
  if (!shared.includes(event)) shared.push(event);
}

export function noteRegistration(attempt: Attempt, { event, managed }: EventOf<'hook_registered'>): void {
  const { hooks, version } = attempt;
  if (managed) hooks.managed = true;
  if (!hooks.unregistered) hooks.shared = [];
  hooks.unregistered ??= version ? manifestFor(version) : [...MANIFEST_EVENTS];
  if (hooks.unregistered.includes(event)) remove(hooks.unregistered, event);
  else noteOtherHook(attempt, event);
}
