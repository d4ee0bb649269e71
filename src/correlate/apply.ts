// Routes each event of a step to its attempt, and drops duplicates.

import { applyReport } from '../facts/report.js';
import { attemptForReport } from '../facts/routing.js';
import { isLateness, learnDelay, onOurClock } from '../health/clock.js';
import {
  type AttemptStep,
  addEvidence,
  attemptStep,
  pluginOf,
  type SessionStep,
  turnNamed,
} from '../health/context.js';
import { addRecord, hasSequenceGap, highest } from '../health/sequence.js';
import { addUsagePoint } from '../health/usage.js';
import { noteEqualStop } from '../inference/hooks.js';
import { isRepeatedHook } from '../inference/repeats.js';
import {
  attemptForHook,
  attemptForLogs,
  attemptForUsage,
  attemptOfGone,
  hasLogged,
  repeatsEarlierLog,
} from '../inference/routing.js';
import { noteTypedAhead } from '../inference/typed-ahead.js';
import { settle } from '../ledger/owed.js';
import type { Event, HookEvent, LogEvent, NoteEvent, ReportEvent, UsagePoint } from '../model/events.js';
import type { Attempt } from '../model/session.js';
import { fallBack, takeEvidence } from './authority.js';
import { applyBreaker, armPlugin } from './breaker.js';
import { closeOpenWork, findGone, presumeEnded, presumeKilled, revive, reviveByHook } from './closing.js';
import { recordHook, recordHookSetUp, recordLog } from './records.js';
import { applyRunEvent } from './runs.js';

type LogBatch = [LogEvent, ...LogEvent[]];
/** A process's last report can be stored this long after its watch has closed. */
const IN_FLIGHT_MS = 250;

type Conclude = (context: SessionStep) => void;

/** One batch can hold several turns. `conclude` is called around each, so that each gets its transitions. */
export function applyEvents(context: SessionStep, events: readonly Event[], conclude: Conclude): void {
  if (context.session.final && events.some(showsLife)) revive(context);
  for (const event of inBatches(events)) {
    if (Array.isArray(event)) takeLogs(context, event, conclude);
    else if (event.source === 'hook') takeHook(context, event);
    else if (event.source === 'plugin') takeReport(context, event);
    else if (event.source === 'metric') takeUsage(context, event);
    else if (event.source === 'run') applyRunEvent(context, event);
    else if (event.source === 'note') takeNote(context, event);
  }
}

/** Telemetry may have waited in a Collector, and a start may be another process's. Neither proves life. */
function showsLife(event: Event): boolean {
  return event.source === 'hook'
    ? event.kind !== 'session_start'
    : event.kind === 'run_exit' || event.kind === 'report';
}

/** Log records with rising sequence numbers belong to one process. */
function inBatches(events: readonly Event[]): (Exclude<Event, LogEvent> | LogBatch)[] {
  const parts: (Exclude<Event, LogEvent> | LogBatch)[] = [];
  for (const event of events) {
    const last = parts.at(-1);
    if (event.source !== 'log') parts.push(event);
    else if (Array.isArray(last) && (last.at(-1)?.sequence ?? -1) < (event.sequence ?? Infinity)) last.push(event);
    else parts.push([event]);
  }
  return parts;
}

function heardFrom({ session, now }: SessionStep, attempt: Attempt): void {
  session.lastSeenAt = now;
  attempt.version = session.sender.version;
  settle(attempt, ({ kind }) => kind === 'start');
}

function takeReport(context: SessionStep, report: ReportEvent): void {
  const attempt = attemptForReport(context, report);
  if (!attempt) return;
  const step = attemptStep(context, attempt);
  heardFrom(context, attempt);
  if (applyReport(step, report) && report.end === 'unloaded') fallBack(step);
  armPlugin(step);
}

function takeHook(context: SessionStep, event: HookEvent): void {
  const { attempts } = context.session;
  const isRepeat = isRepeatedHook(context, event);
  if (!isRepeat) reviveByHook(context, event);
  const attempt = isRepeat ? attempts.findLast(({ exit }) => !exit) : attemptForHook(context, event);
  if (!attempt) return;
  const step = attemptStep(context, attempt);
  if (!isRepeat) {
    heardFrom(context, attempt);
    recordHook(step, event);
    takeEvidence(step, event);
    if (event.kind === 'session_end') closeOpenWork(step);
  } else if (event.kind === 'session_start' && event.cause !== 'compact') attempt.starts = 2;
  else if (event.kind === 'prompt' && !event.agent) noteTypedAhead(step, true);
  else if (event.kind === 'stop' && !event.agent) noteEqualStop(step, event);
  // Deny a duplicate too, because the agent may obey either copy of the hook.
  if (event.kind === 'tool_start') applyBreaker(step, event);
}

function takeLogs(context: SessionStep, batch: LogBatch, conclude: Conclude): void {
  if (context.session.attempts.some((each) => batch.every((event) => repeatsEarlierLog(each, event)))) return;
  const attempt = attemptForLogs(context, batch);
  const step = attemptStep(context, attempt);
  const [{ sentAt, sequence = -1 }] = batch;
  const delayMs = context.now - (batch.at(-1)?.sentAt ?? sentAt);
  attempt.logs ??= {
    ranges: [],
    firstAt: sentAt,
    earliest: sentAt,
    latest: sentAt,
    lastAt: sentAt,
    delayMs,
    firstDelayMs: delayMs,
    unnumbered: [],
  };
  const { logs } = attempt;
  if (sequence > highest(logs) || sequence < 0) learnDelay(logs, batch, context.now);

  const hadGap = hasSequenceGap(attempt);
  for (const event of batch) {
    if (!addRecord(step, logs, event)) continue;
    if (event.kind === 'user_prompt' && !turnNamed(attempt, event.prompt) && attempt.turns.length > 0)
      conclude(context);
    heardFrom(context, attempt);
    wasAliveAt(step, onOurClock(step, event.sentAt));
    logs.arrivedAt = context.now;
    if (event.kind === 'other_log') continue;
    recordHookSetUp(step, event);
    takeEvidence(step, event);
    recordLog(step, event);
    if (event.kind === 'user_prompt' && !attempt.exit) conclude(context);
  }
  // The lost records may have reported any of the unmatched hooks.
  if (!hadGap && hasSequenceGap(attempt)) attempt.hooks.unlogged = { PreToolUse: 0, PermissionRequest: 0 };
}

function takeUsage(context: SessionStep, point: UsagePoint): void {
  const attempt = attemptForUsage(context, point);
  if (attempt.logs) attempt.logs.meteredAt = point.sentAt;
  const step = attemptStep(context, attempt);
  if (addUsagePoint(step, point)) heardFrom(context, attempt);
  const isItsOwn = hasLogged(attempt, point) || (point.cumulative && !attempt.logs);
  if (isItsOwn && isLateness(context.now - point.sentAt)) wasAliveAt(step, point.sentAt);
}

function wasAliveAt({ attempt, now }: AttemptStep, sentAt: number): void {
  attempt.aliveAt = Math.max(attempt.aliveAt, Math.min(now, sentAt));
}

function takeNote(context: SessionStep, event: NoteEvent): void {
  const { session } = context;
  switch (event.kind) {
    case 'sender':
      session.sender.version = event.version ?? session.sender.version;
      session.sender.owner = event.owner ?? session.sender.owner;
      if (event.labels) session.sender.labels = { ...session.sender.labels, ...event.labels };
      if (event.scope) session.sender.scope = { ...session.sender.scope, ...event.scope };
      session.sender.joinKey ??= event.joinKey;
      session.sender.canary ||= event.canary;
      session.sender.demo ||= event.demo;
      session.sender.hasOtherPlugin ||= event.hasOtherPlugin;
      return;
    case 'export_lag':
      session.exportBehind = event.behind || undefined;
      return;
    case 'acknowledged':
      if (!session.status.acknowledged === !event.isUndone)
        addEvidence(context, { kind: 'acknowledged', result: event.isUndone ? 'undone' : undefined });
      session.status.acknowledged = !event.isUndone || undefined;
      return;
    case 'process_gone': {
      const attempt = attemptOfGone(context, event);
      if (attempt) findGone(attemptStep(context, attempt), event.killedAtWork);
      return;
    }
    case 'watch_closed': {
      const attempt = session.attempts.find((each) => pluginOf(each)?.stay === event.stay);
      // A plugin that restarts, or opens a new watch, reports again at once.
      if (!attempt?.plugin || attempt.exit || attempt.plugin.heardAt > context.now - event.agoMs + IN_FLIGHT_MS) return;
      const step = attemptStep(context, attempt);
      if (event.isAlive) fallBack(step);
      else presumeKilled(step);
      return;
    }
    case 'shutdown':
      presumeEnded(context);
  }
}
