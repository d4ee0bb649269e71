// What people, the settings and the sidecar's own clock do to a workload.

import type { SessionId } from '../model/events.js';
import { MAX_SKEW_MS } from '../model/policy.js';
import { nextTime } from '../model/schedule.js';
import { iso } from '../model/time.js';
import type { Incident, Workload, WorkloadStep, WorkloadUpdate } from '../model/workloads.js';
import { announce, closeAsSeen, resolveAll } from './incidents.js';
import { unclearedJobs } from './jobs.js';
import { EARLY_START_MS, missedAt } from './settle.js';

export const newWorkload = (): Workload => ({ format: 3, jobs: [] });

/** Covers the trouble that had begun by `until`. Any that is left opens a new incident. */
export function acknowledge(step: WorkloadStep, until = step.now): void {
  const { workload } = step;
  const { schedule, incident, miss } = workload;
  for (const { trouble } of workload.jobs) if (trouble && trouble.at <= until) trouble.acknowledged = true;
  if (miss && miss.at <= until) workload.miss = undefined;
  if (schedule && missedAt(workload) <= until) workload.dueAt = nextTime(schedule, until - schedule.graceMs);
  if (incident && incident.openedAt <= until) closeAsSeen(step, incident);
}

export function acknowledgeIncident(id: string, until = 0): WorkloadUpdate {
  return (step) => {
    const { incident } = step.workload;
    if (incident?.id === id) acknowledge(step, Math.max(incident.openedAt, Math.min(until, step.now)));
  };
}

/** The sessions that are in trouble, each with the time from which a person could have seen that. */
export function troubledSessions({ incident, jobs }: Workload): Map<SessionId, number> {
  const sessions = new Map<SessionId, number>();
  for (const { trouble, runs } of jobs) {
    if (!trouble || trouble.acknowledged) continue;
    const named = [trouble, ...runs.filter(({ outcome }) => outcome === 'trouble')];
    for (const { session } of named) if (session) sessions.set(session, trouble.at);
  }
  if (incident?.session)
    sessions.set(incident.session, Math.max(incident.openedAt, sessions.get(incident.session) ?? 0));
  return sessions;
}

export function acknowledgeSession(id: SessionId): WorkloadUpdate {
  return (step) => acknowledge(step, troubledSessions(step.workload).get(id) ?? 0);
}

/** Takes back the acknowledgement of the incident that `isMeant` chooses, and of all trouble after it. */
export function undoAcknowledgement(isMeant: (incident: Incident) => boolean): WorkloadUpdate {
  return (step) => {
    const { workload } = step;
    const incident = workload.seen?.findLast(isMeant);
    if (!incident) return;
    const since = workload.jobs.find(({ id }) => id === incident.job)?.trouble?.at ?? incident.atS * 1000;
    for (const { trouble } of workload.jobs) if (trouble && trouble.at >= since) trouble.acknowledged = undefined;
    const { dueAt } = incident;
    if (dueAt && !workload.jobs.some(({ startedAt }) => startedAt + EARLY_START_MS >= dueAt)) workload.dueAt = dueAt;
    workload.seen = workload.seen?.filter((each) => each !== incident);
    workload.acknowledged = undefined;
    // A pager cannot reopen what was acknowledged, so this one ends and another opens.
    announce(step, 'resolved', incident);
  };
}

/** Declaring the same times again, as each deployment does, does not forgive a missed run. */
export function declare(schedule: Workload['schedule']): WorkloadUpdate {
  return (step) => {
    const { workload, now } = step;
    const before = workload.schedule;
    workload.schedule = schedule;
    workload.declaredAt = now;
    workload.deleted = undefined;
    workload.hasChecks &&= false;
    if (before?.cron === schedule?.cron && before?.timezone === schedule?.timezone) return;
    workload.dueAt = schedule && nextTime(schedule, now);
    workload.miss = undefined;
    if (workload.incident?.state === 'missed') resolveAll(step);
  };
}

/** Keeps only what the gauges need to end the workload's page. */
export function forget(step: WorkloadStep): void {
  resolveAll(step);
  const { clearedAtS, completedAt, hasChecks } = step.workload;
  step.workload = {
    ...newWorkload(),
    clearedAtS,
    completedAt,
    hasChecks: hasChecks && false,
    deleted: true,
    deletedAt: step.now,
  };
}

/** The sidecar stops with its pod, so no open job will report again. */
export function abandonJobs({ workload, now }: WorkloadStep): void {
  for (const job of workload.jobs) if (job.leaseMs && !job.end) job.leaseMs = Math.max(1, now - job.heardAt - 1);
}

/** The record's times that lie in the past as long as our clock only goes forward. */
const PAST_TIMES = ['at', 'heardAt', 'startedAt', 'beganAt', 'openedAt', 'completedAt', 'declaredAt', 'deletedAt'];

/** Whether the workload was written while our clock was ahead. A pass from then would outrank every later failure. */
export function isAhead(workload: Workload, now: number): boolean {
  const { passed, completedAt = 0, clearedAtS = 0, incident, jobs, schedule, dueAt = 0 } = workload;
  const latest = Math.max(passed?.at ?? 0, completedAt, 1000 * Math.max(clearedAtS, incident?.atS ?? 0));
  const limit = now + MAX_SKEW_MS;
  if (latest > limit || jobs.some(({ heardAt }) => heardAt > limit)) return true;
  return !!schedule && dueAt > limit && dueAt > (nextTime(schedule, limit) ?? dueAt);
}

export function rewind(step: WorkloadStep): void {
  const now = Math.floor(step.now);
  const clamp = (key: string, value: unknown) =>
    PAST_TIMES.includes(key) && typeof value === 'number' ? Math.min(value, now) : value;
  const workload: Workload = JSON.parse(JSON.stringify(step.workload), clamp);
  const { schedule, incident, lastRun, passed } = workload;
  const nowS = Math.floor(now / 1000);
  // The jobs' order is lost, so those that a pass had cleared go, and that pass clears no other.
  workload.jobs = workload.jobs.filter(({ id }) => unclearedJobs(step.workload, now).some((job) => job.id === id));
  if (passed) passed.at = passed.beganAt = Math.min(passed.beganAt, now - MAX_SKEW_MS);
  workload.clearedAtS &&= Math.min(workload.clearedAtS, incident ? nowS - 1 : nowS);
  if (incident) incident.atS = Math.min(incident.atS, nowS);
  if (lastRun && Date.parse(lastRun.started_at) > now) lastRun.started_at = iso(now);
  if (schedule && (workload.dueAt ?? 0) > now) workload.dueAt = nextTime(schedule, now);
  step.workload = workload;
}
