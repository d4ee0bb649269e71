// Converts a sender's timestamps to our clock. Silence is never measured with them, and ids decide order where they
// can.
import type { LogEvent } from '../model/events.js';
import type { Attempt, LogSource } from '../model/session.js';
import type { AttemptContext } from './context.js';

/** The longest that we assume a batch waits in Claude Code and a Collector. Past it, the sender's clock is wrong. */
export const MAX_LATENESS_MS = 75_000;
/** Twice the default log export interval. Batching alone explains a delay up to this. */
export const BATCHING_MS = 10_000;
/** Synchronised clocks differ by less than this. */
export const JITTER_MS = 1000;

export const isLateness = (delayMs: number) => delayMs >= -JITTER_MS && delayMs <= MAX_LATENESS_MS;

/** Updates the delay from the newest batch. If times fell while sequence numbers rose, the clock was set back. */
export function learnDelay(logs: LogSource, batch: readonly LogEvent[], now: number): void {
  let wasSetBack = false;
  for (const { sentAt } of batch) {
    wasSetBack ||= sentAt < logs.lastAt - JITTER_MS;
    logs.lastAt = sentAt;
  }
  const delayMs = now - logs.lastAt;
  logs.delayMs = wasSetBack || delayMs > logs.delayMs + MAX_LATENESS_MS ? delayMs : Math.min(logs.delayMs, delayMs);
}

export function clocksAgree({ logs }: Attempt): boolean {
  return !logs || isLateness(logs.delayMs);
}

export function skewOf(attempt: Attempt): number {
  return clocksAgree(attempt) ? 0 : (attempt.logs?.delayMs ?? 0);
}

/** Our best guess at when it happened. */
export function onOurClock({ attempt, now }: AttemptContext, sentAt: number): number {
  return Math.min(now, sentAt + skewOf(attempt));
}

/** The latest possible time. A slow clock looks like a late batch, and must not hide work from a check. */
export function atTheLatest({ attempt, now }: AttemptContext, sentAt: number): number {
  const delayMs = attempt.logs?.delayMs ?? 0;
  const at = delayMs >= 0 && delayMs <= BATCHING_MS ? sentAt : sentAt + delayMs;
  return Math.min(at, attempt.exit?.at ?? now);
}

/** A record's time on our clock. `isUnseen`: the hooks have not yet reported what came after it. */
export interface Placement {
  at: number;
  latest: number;
  isUnseen: boolean;
}
