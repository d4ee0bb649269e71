// Tells a doubled hook from a new one. Claude Code waits for all of an event's hooks, so the copies come together.

import { type Context, remove, slide } from '../health/context.js';
import { owing } from '../health/obligations.js';
import type { HookEvent } from '../model/events.js';
import { knowsCall } from './calls.js';

const AGENTS_KEPT = 16;
/** A doubled hook comes within its timeout. Later than this, an equal hook is a new one. */
const REPEAT_MS = 60_000;
/** The turn that a teammate's message starts can end just as the one before it did. */
const REPEAT_BEFORE_WAKE_MS = 100;

export function isRepeatedHook({ session: { lastHooks, attempts }, now }: Context, event: HookEvent): boolean {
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
