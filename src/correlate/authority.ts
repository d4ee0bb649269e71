// Each attempt has one authority. Where the plugin reports, it alone opens and closes work, and hooks and log records
// are only held. If it stops while they go on, inference takes over, and starts with what was held.

import { TRAVEL_MS, takeHint } from '../facts/report.js';
import { reportedDoubts } from '../facts/silence.js';
import type { AttemptContext, AttemptStep } from '../health/context.js';
import { addEvidence, pluginOf, turnNamed } from '../health/context.js';
import { doubtsDueAt, inferDoubts } from '../inference/doubts.js';
import { inferFromHook } from '../inference/hooks.js';
import { lapseOf } from '../inference/lapses.js';
import { inferFromLog } from '../inference/logs.js';
import { isOutOfOrder } from '../inference/sources.js';
import { takeOver } from '../inference/turns.js';
import type { Event, HookEvent, LogEvent } from '../model/events.js';
import type { Attempt, PluginSource } from '../model/session.js';

/** Far more than can come between two reports. Past it, the plugin is given up at once. */
const MAX_HELD = 48;
/** A plugin that works reports within seconds of any of these events. */
const SIGNS_OF_WORK: ReadonlySet<Event['kind']> = new Set([
  'prompt',
  'tool_start',
  'tool_end',
  'permission_request',
  'elicitation',
  'elicitation_result',
  'stop',
  'stop_failure',
  'interrupt',
  'subagent_start',
  'subagent_stop',
  'compaction_start',
  'compaction_end',
  'session_end',
  'tool_decision',
  'tool_result',
  'api_request',
  'api_error',
]);
/** The last report follows the exit's hook at once, or never. */
const PATIENCE_MS = { work: 15_000, exit: 2000 };

export function takeEvidence(step: AttemptStep, event: HookEvent | LogEvent): void {
  if (step.session.relayed) return;
  const plugin = pluginOf(step.attempt);
  if (plugin) hold(step, plugin, event);
  else infer(step, event);
}

function hold(step: AttemptStep, plugin: PluginSource, event: HookEvent | LogEvent): void {
  if (event.source === 'hook') takeHint(step, plugin, event);
  if (step.attempt.exit || (event.source === 'log' && event.sentAt <= plugin.sentAt)) return;
  if (event.source === 'log' && isOutOfOrder(step.attempt, event)) return;
  // With its number, a held record would later seem to have been overtaken by those after it.
  const kept = event.source === 'log' ? { ...event, sequence: undefined } : event;
  if (plugin.held.push({ at: step.now, event: kept }) > MAX_HELD) fallBack(step);
}

function infer(step: AttemptStep, event: HookEvent | LogEvent): void {
  if (event.source === 'hook') inferFromHook(step, event);
  else inferFromLog(step, event);
}

export function fallsBackAt(attempt: Attempt): number | undefined {
  const plugin = pluginOf(attempt);
  if (!plugin) return undefined;
  const held = plugin.held.filter(({ event }) => SIGNS_OF_WORK.has(event.kind));
  const times = held.map(({ at, event }) => {
    if (event.kind === 'session_end') return at + PATIENCE_MS.exit;
    // An event can trail the report that told of it. The plugin then has no news until its next heartbeat.
    const mayBeTold = at - plugin.heardAt < TRAVEL_MS;
    return Math.max(at + PATIENCE_MS.work, mayBeTold ? plugin.silentAt : 0);
  });
  return times.length > 0 ? Math.min(...times) : undefined;
}

export function fallBack(step: AttemptStep): void {
  const plugin = pluginOf(step.attempt);
  if (!plugin) return;
  plugin.isLost = true;
  addEvidence(step, { kind: 'plugin_lost' });
  takeOver(step);
  for (const { at, event } of plugin.held.splice(0)) {
    infer({ ...step, now: at }, event);
    const logged = event.source === 'log' ? turnNamed(step.attempt, event.prompt) : undefined;
    if (logged) logged.logged = true;
  }
}

/** An exit that the plugin did not report shows that it is lost, if anything came after its last report. */
export function fallBackIfBehind(step: AttemptStep): void {
  if (fallsBackAt(step.attempt) !== undefined) fallBack(step);
}

export function judgeDoubts(step: AttemptStep): void {
  if (step.session.relayed) return;
  const plugin = pluginOf(step.attempt);
  step.attempt.doubts = plugin ? reportedDoubts(step, plugin) : inferDoubts(step);
}

/** The times at which the attempt's authority needs a step with no events. */
export function deadlinesOfAuthority(context: AttemptContext): (number | undefined)[] {
  const { attempt } = context;
  const plugin = pluginOf(attempt);
  if (plugin) return attempt.exit ? [] : [plugin.silentAt, fallsBackAt(attempt)];
  return [lapseOf(context)?.dueAt, ...doubtsDueAt(attempt)];
}
