// The one entry to the health rules. It is pure: no I/O, no clock, and the session that it is given is left alone.
import type { Change, StepContext } from '../model/change.js';
import type { Event, SessionId } from '../model/events.js';
import type { Session } from '../model/session.js';
import { applyBreaker } from './breaker.js';
import { learnClockOffset } from './clock.js';
import { copyOfSession } from './copy.js';
import { expiresAt, nextDeadline } from './deadlines.js';
import { type Draft, newSession } from './draft.js';
import { expire, shutDown } from './endings.js';
import { applyHook } from './hooks.js';
import { isRepeatedHook, isRepeatedLog } from './repeats.js';
import { applyRunEvent } from './runs.js';
import { judgeFlags, judgeState } from './standing.js';
import { applyLog, settleByTelemetry } from './telemetry.js';
import { sealDueTurns } from './turns.js';
import { addUsagePoint } from './usage.js';

export function step(
  id: SessionId,
  stored: Session | undefined,
  events: readonly Event[],
  { now, policy, gaps }: StepContext,
): Change {
  const change: Change = { dueAt: now, evidence: [], outbox: [], measurements: [] };
  const draft: Draft = { session: copyOfSession(stored ?? newSession(id, now)), change, now, policy, gaps };
  const revision = (stored?.revision ?? 0) + 1;
  draft.session.revision = revision;
  if (!stored || !crossDeadlines(draft, now)) {
    if (events.every((event) => event.source === 'note')) return change;
    draft.session = copyOfSession({ ...newSession(id, now), revision });
    draft.unjudged = true;
  }

  draft.now = now;
  learnClockOffset(draft, events);
  for (const event of events) apply(draft, event);
  settle(draft);

  change.session = draft.session;
  change.dueAt = nextDeadline(draft);
  if (draft.session.sender.canary) change.measurements = [];
  return change;
}

/** Each transition is stamped with its deadline, however late the timer runs. Returns false if the session expired. */
function crossDeadlines(draft: Draft, now: number): boolean {
  for (let due = nextDeadline(draft); due <= now; due = nextDeadline(draft)) {
    draft.now = due;
    if (due >= expiresAt(draft)) {
      expire(draft);
      return false;
    }
    settle(draft);
  }
  return true;
}

function settle(draft: Draft): void {
  settleByTelemetry(draft);
  judgeState(draft);
  judgeFlags(draft);
  sealDueTurns(draft);
  draft.session.steppedAt = draft.now;
}

function apply(draft: Draft, event: Event): void {
  const { session } = draft;
  switch (event.source) {
    case 'hook':
      if (!isRepeatedHook(draft, event)) {
        heardFromAgent(draft);
        applyHook(draft, event);
      }
      // A repeat is denied too: of two copies of the hook, either may be the one that the agent heeds.
      if (event.kind === 'tool_start') applyBreaker(draft, event);
      return;
    case 'log':
      if (isRepeatedLog(draft, event)) return;
      heardFromAgent(draft);
      // One batch can hold several turns, and each owes its transitions.
      if (event.kind === 'user_prompt' && session.turns.length > 0) judgeState(draft);
      applyLog(draft, event);
      if (event.kind === 'user_prompt') judgeState(draft);
      return;
    case 'metric':
      if (addUsagePoint(draft, event)) heardFromAgent(draft);
      return;
    case 'run':
      applyRunEvent(draft, event);
      return;
    case 'note':
      if (event.kind === 'shutdown') shutDown(draft);
      else if (event.kind === 'export_lag') session.exportBehind = event.behind || undefined;
      else {
        const { sender } = session;
        sender.version = event.version ?? sender.version;
        sender.owner = event.owner ?? sender.owner;
        sender.labels = event.labels ?? sender.labels;
        sender.canary ||= event.canary;
      }
  }
}

function heardFromAgent({ session, now }: Draft): void {
  session.lastSeenAt = now;
  session.awaitedSince = undefined;
}
