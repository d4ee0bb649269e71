// What a report from the plugin does to its attempt.

import { skewOf } from '../health/clock.js';
import type { AttemptStep } from '../health/context.js';
import { lastTurn, openTurn } from '../health/context.js';
import { obligationsOf, owing } from '../health/obligations.js';
import { addTotals } from '../health/usage.js';
import { markExit, restoreAttempt } from '../ledger/attempts.js';
import { markProgress } from '../ledger/calls.js';
import { owe, settle } from '../ledger/owed.js';
import { dropped } from '../model/catalogue.js';
import type { HookEvent, ReportEvent } from '../model/events.js';
import type { PluginSource } from '../model/session.js';
import type { TimeOf } from './activities.js';
import { applyActivities } from './activities.js';

/** A heartbeat may be this late before the process counts as silent. */
const LATE_MS = 7000;
/** A moment that is new in a report came after the report before it, give or take that one's travel. */
export const TRAVEL_MS = 5000;

/** Returns false for a report that is older than one that we have. */
export function applyReport(step: AttemptStep, report: ReportEvent): boolean {
  const { attempt, change, now } = step;
  const before = attempt.plugin;
  if (before && report.number <= before.number) return false;
  // Only the distance from `sentAt` is used, so the sender's clock can be wrong, or be set meanwhile.
  const earliest = before ? Math.min(now, before.heardAt - TRAVEL_MS) : -Infinity;
  const timeOf: TimeOf = ({ at }) => Math.max(earliest, Math.min(now, now - (report.sentAt - at)));

  const marks = report.activities.flatMap((each) => [
    each.began,
    each.ended,
    each.kind === 'turn' ? each.progressed : undefined,
  ]);
  const ownTurns = report.activities.filter(({ kind, agent }) => kind === 'turn' && !agent);
  const seen = before?.serial ?? 0;
  const hasEarlierUsage = !before && report.acknowledgedUsage.costUsd > 0;
  const plugin: PluginSource = {
    stay: report.stay,
    number: report.number,
    serial: Math.max(seen, ...[...marks, report.busy].map((mark) => mark?.serial ?? 0)),
    heardAt: now,
    sentAt: report.madeAt,
    silentAt: now + report.nextInMs + LATE_MS,
    isOneShot: report.isOneShot,
    isBusy: !!report.busy,
    turnEnd: Math.max(before?.turnEnd ?? 0, ...ownTurns.map(({ ended }) => ended?.serial ?? 0)),
    seesHooks: report.seesHooks,
    seesServers: report.downServers && true,
    dropped: report.dropped,
    earlierUsage: hasEarlierUsage ? report.acknowledgedUsage : before?.earlierUsage,
    // The exit's hook comes before the last report, and another report can come between them.
    held: before?.held.filter(({ event, at }) => event.kind === 'session_end' && now - at < 1000) ?? [],
    hint: before?.hint,
  };
  if (report.dropped > (before?.dropped ?? 0))
    change.measurements.push(dropped('plugin_activity', report.dropped - (before?.dropped ?? 0)));
  attempt.plugin = plugin;
  attempt.doubts = undefined;
  attempt.attended = report.attended;
  attempt.parent ??= report.parent;
  // We took it for gone, and it is not.
  if (attempt.exit && attempt.exit.code === undefined) {
    restoreAttempt(step);
    attempt.exit = undefined;
  }
  attempt.aliveAt = report.end ? Math.max(attempt.aliveAt, timeOf({ at: report.madeAt })) : now;

  if (report.busy && report.busy.serial > seen) markProgress(step, undefined, timeOf(report.busy));
  addTotals(step, report.usage, plugin.earlierUsage);
  applyActivities(step, report, seen, timeOf);
  if (report.contextTokens > 0) attempt.usage.contextTokens = report.contextTokens;
  attempt.usage.contextWindow = report.contextWindow || undefined;
  attempt.usage.planLimit = report.planLimit;
  attempt.downServers = report.downServers ?? attempt.downServers;
  oweTheRest(step, report);
  if (!report.end || report.end === 'unloaded') return true;
  plugin.held = [];
  markExit({ ...step, now: attempt.aliveAt }, { left: report.end === 'left', byHook: true });
  return true;
}

/** What the process owes besides its agents' turns. */
function oweTheRest(step: AttemptStep, report: ReportEvent): void {
  const { attempt, now } = step;
  const turn = lastTurn(attempt);
  const hint = attempt.plugin?.hint;
  const listed = hint && !report.seesHooks && turn?.end && hint.at >= turn.startedAt ? hint.background : undefined;
  const { tasks, wakeUp } = listed ?? report.background;
  const since = attempt.progressAt;
  const earlier = owing(attempt, 'task');
  settle(attempt, ({ kind }) => ['task', 'wake_up', 'wake', 'exit'].includes(kind));
  for (const { id, type: name } of tasks)
    owe(attempt, { kind: 'task', name, id, since: earlier.find((task) => task.id === id)?.since ?? now });
  // The time is put on the clock that the log's own skew will be added to.
  const at = wakeUp?.at === undefined ? undefined : wakeUp.at + now - report.sentAt - skewOf(attempt);
  if (wakeUp && !openTurn(attempt)) owe(attempt, { kind: 'wake_up', since, at });

  // A headless process is also busy while it waits for its background work.
  const isAtRest =
    !openTurn(attempt) && obligationsOf(attempt).every((owed) => report.attended && owed.kind === 'task');
  const isNewWork = (report.busy?.serial ?? 0) > (attempt.plugin?.turnEnd ?? 0);
  if (isAtRest && report.busy) owe(attempt, { kind: 'wake', since, isNewWork });
  else if (isAtRest && report.isOneShot && turn) owe(attempt, { kind: 'exit', since });
}

/** For a plugin that cannot see hook events, our hooks add an error's class, who interrupted, and `Stop`'s lists. */
export function takeHint({ attempt, now }: AttemptStep, plugin: PluginSource, event: HookEvent): void {
  if (event.agent) return;
  if (event.kind === 'stop_failure') plugin.hint = { at: now, ending: { how: 'failed', reason: event.error } };
  // Claude Code does not wait for that hook, so the report of the failure can come first.
  const end = lastTurn(attempt)?.end;
  if (event.kind === 'stop_failure' && end?.how === 'failed' && end.reason === 'unknown') end.reason = event.error;
  if (event.kind === 'interrupt' && event.by !== 'system') plugin.hint = { at: now, ending: { how: 'interrupted' } };
  if (event.kind !== 'stop' || !event.tasks || plugin.seesHooks) return;
  const tasks = event.tasks.flatMap(({ id, type }) => (type === 'shell' || type === 'other' ? { id, type } : []));
  plugin.hint = { at: now, background: { tasks, wakeUp: event.wakeUp } };
}
