// Detects a duplicate hook. Claude Code waits for all hooks of an event, so duplicates arrive together.

import { remove, type SessionStep, slide } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { knowsCall } from '../ledger/calls.js';
import type { HookEvent } from '../model/events.js';

const AGENTS_KEPT = 16;
/** A duplicate arrives within the hook's timeout. An equal hook that comes later is a new one. */
const REPEAT_MS = 60_000;
/** A turn started by a teammate's message can end with the same hook as the turn before it. */
const REPEAT_BEFORE_WAKE_MS = 100;

export function isRepeatedHook({ session: { lastHooks, attempts }, now }: SessionStep, event: HookEvent): boolean {
  const last = lastHooks.find(({ agent }) => agent === event.agent);
  const call = event.kind === 'tool_start' || event.kind === 'tool_end' ? event.call : undefined;
  if (call && event.kind === 'tool_start' && attempts.some((attempt) => knowsCall(attempt, call))) return true;
  const key = call ? `${event.kind} ${call}` : JSON.stringify(event);
  const wakes = !event.agent && attempts.some((attempt) => owing(attempt, 'wake').length > 0);
  if (last?.key === key && now - last.at < (wakes ? REPEAT_BEFORE_WAKE_MS : REPEAT_MS)) return true;
  if (last) remove(lastHooks, last);
  slide(lastHooks, { agent: event.agent, key, at: now }, AGENTS_KEPT);
  return false;
}
