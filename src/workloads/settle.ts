// Draws the conclusions after each update of a workload.

import { intervalMs, nextTime } from '../model/schedule.js';
import type { Job, Workload, WorkloadStatus, WorkloadStep } from '../model/workloads.js';
import { judgeIncident } from './incidents.js';
import { deadlinesOfJob, isCleared, judgeJob, unclearedJobs } from './jobs.js';

/** Each report has its job's whole state, so a running job that did not fit comes back with its next one. */
const MAX_JOBS = 128;
/** For the late reports of their runs, and the sessions that those start. */
const SETTLED_KEPT = 8;
const TROUBLED_KEPT = 32;
/** A scheduler's clock may be this far ahead of ours. */
export const EARLY_START_MS = 5000;

export function missedAt({ schedule, dueAt = Infinity }: Workload): number {
  return dueAt + (schedule?.graceMs ?? Infinity);
}

function notePass({ workload, now }: WorkloadStep, job: Job): void {
  const { passed, miss } = workload;
  const isLatest = !passed || job.startedAt >= passed.beganAt;
  workload.passed = isLatest ? { at: now, job: job.id, beganAt: job.startedAt } : { ...passed, at: now };
  if (job.end?.state === 'complete' || job.runs[0]?.state === 'complete')
    workload.completedAt = Math.max(workload.completedAt ?? 0, Math.floor(job.end?.at ?? job.heardAt));
  if (isLatest) workload.forgottenFailures = undefined;
  if (miss && job.startedAt + EARLY_START_MS >= (miss.dueAt ?? 0)) workload.miss = undefined;
}

function forgetSurplus(step: WorkloadStep): void {
  const { workload, now } = step;
  const oldestFirst = workload.jobs.toSorted((a, b) => a.heardAt - b.heardAt);
  const counts = (job: Job) => !isCleared(job, workload, now);
  const troubled = oldestFirst.filter((job) => job.trouble && counts(job));
  const running = oldestFirst.filter((job) => job.outcome === 'running' && counts(job));
  const settled = oldestFirst.filter((job) => !troubled.includes(job) && !running.includes(job));
  const failures = troubled.slice(0, -TROUBLED_KEPT);
  const unfinished = running.slice(0, -(MAX_JOBS - TROUBLED_KEPT - SETTLED_KEPT));
  const surplus = new Set([...settled.slice(0, -SETTLED_KEPT), ...failures, ...unfinished]);
  if (failures.length > 0) workload.forgottenFailures = (workload.forgottenFailures ?? 0) + failures.length;
  step.droppedJobs += unfinished.length;
  workload.jobs = workload.jobs.filter((job) => !surplus.has(job));
}

export function settleWorkload(step: WorkloadStep): void {
  const { workload, now } = step;
  const { dueAt, miss } = workload;
  if (now >= missedAt(workload) && miss?.dueAt !== dueAt)
    workload.miss = { state: 'missed', reason: 'missed', dueAt, at: missedAt(workload) };

  let hasPassed = false;
  for (const job of workload.jobs) {
    const before = job.outcome;
    judgeJob(job, workload, now);
    if (job.outcome !== 'passed' || before === 'passed') continue;
    hasPassed = true;
    notePass(step, job);
  }
  judgeIncident(step, hasPassed);
  forgetSurplus(step);
}

export function failuresOf(workload: Workload, now: number): number {
  return (workload.forgottenFailures ?? 0) + unclearedJobs(workload, now).filter(({ trouble }) => trouble).length;
}

export function statusOf(workload: Workload, now: number): WorkloadStatus {
  const { passed, completedAt, acknowledged, deleted, incident } = workload;
  const jobs = unclearedJobs(workload, now);
  if (now >= missedAt(workload)) return 'missed';
  if (jobs.some(({ trouble }) => trouble && !trouble.acknowledged)) return 'failing';
  if (jobs.some(({ outcome, trouble }) => outcome === 'running' || trouble?.reason === 'max_duration'))
    return 'running';
  const isInDoubt = failuresOf(workload, now) > 0 || acknowledged || deleted || incident;
  return (passed ?? completedAt) && !isInDoubt ? 'ok' : 'unknown';
}

/** When the workload next needs an update with no news. */
export function nextDeadlineOf(workload: Workload, now: number): number {
  const deadlines = [missedAt(workload), ...workload.jobs.flatMap((job) => deadlinesOfJob(job, workload))];
  return Math.min(Number.MAX_SAFE_INTEGER, ...deadlines.filter((at) => at > now).map(Math.ceil));
}

/** A job that begins serves every scheduled time before it. */
export function serveSchedule(workload: Workload, startedAt: number): void {
  const { schedule, dueAt = Infinity, miss } = workload;
  if (!schedule) return;
  const servesUntil = startedAt + Math.min(EARLY_START_MS, schedule.graceMs);
  // Kubernetes counts an interval from the last start, at whatever time its CronJob was made.
  if (intervalMs(schedule.cron)) workload.dueAt = Math.max(dueAt, nextTime(schedule, startedAt) ?? 0);
  else if (servesUntil >= dueAt) workload.dueAt = nextTime(schedule, servesUntil);
  // Its report was late, and the job itself was not.
  if (miss && workload.dueAt !== dueAt && startedAt < miss.at) workload.miss = undefined;
}
