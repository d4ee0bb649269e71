// Shells, workflows and schedules. No call lists them, so they are followed from results and notifications.

import type { ClassicEventOf } from 'claude-code';
import { type Background, MAX_TASKS } from '../model/plugin.js';
import { journal } from './journal.js';

type ReportedTask = Background['tasks'][number];

/** By id. A wake-up's value is its time, if known. */
export const behind = {
  tasks: {} as Record<string, ReportedTask['type']>,
  wakeUps: {} as Record<string, number | null>,
};

/** `ScheduleWakeup` has one slot, and its result has no id. */
const LOOP = 'loop';

function add<T>(list: Record<string, T>, id: unknown, value: T): void {
  if (typeof id !== 'string') return;
  if (Object.keys(list).length < MAX_TASKS) list[id] = value;
  else journal.dropped++;
}

const timeIn = (value: unknown) => (typeof value === 'number' ? value : null);

/** Takes the result of a call of the main agent. */
export function noteStarted(tool: string, result: Record<string, unknown>): void {
  const { tasks, wakeUps } = behind;
  add(tasks, result.backgroundTaskId, 'shell');
  if (tool === 'Monitor') add(tasks, result.taskId, 'shell');
  if (tool === 'Workflow' && !result.error) add(tasks, result.taskId, 'other');
  if (tool === 'TaskStop') delete tasks[String(result.task_id)];
  if (tool === 'CronCreate') add(wakeUps, result.id, timeIn(result.nextFireAt));
  if (tool === 'CronDelete') delete wakeUps[String(result.id)];
  if (tool === 'ScheduleWakeup' && result.stopped) delete wakeUps[LOOP];
  else if (tool === 'ScheduleWakeup') add(wakeUps, LOOP, timeIn(result.scheduledFor));
}

/** A monitor's events are notifications too, and only its last has a status. */
export function noteNotification(text: string): void {
  const id = /^<task-notification>\s*<task-id>([\w-]+)</.exec(text)?.[1];
  if (id && text.includes('<status>')) delete behind.tasks[id];
}

/** A turn has begun, so a wake-up whose time has passed has fired. */
export function forgetFired(): void {
  for (const [id, at] of Object.entries(behind.wakeUps)) if (at && at <= Date.now()) delete behind.wakeUps[id];
}

/** A `Stop` event lists exactly what is left. The agents in the list have turns of their own. */
export function takeLists({ background_tasks = [], session_crons = [] }: ClassicEventOf['classic.Stop']): void {
  behind.tasks = {};
  behind.wakeUps = {};
  for (const { id, type } of background_tasks) {
    if (type === 'subagent' || type === 'teammate') continue;
    add(behind.tasks, id, type === 'shell' || type === 'monitor' ? 'shell' : 'other');
  }
  for (const cron of session_crons) add(behind.wakeUps, cron.id, timeIn(Object(cron).next_fire_at));
}

export function background(): Background {
  const tasks = Object.entries(behind.tasks).map(([id, type]) => ({ id, type }));
  const wakeUps = Object.values(behind.wakeUps);
  const times = wakeUps.filter((at) => at !== null);
  if (wakeUps.length === 0) return { tasks };
  return { tasks, wakeUp: { at: times.length > 0 ? Math.min(...times) : undefined } };
}
