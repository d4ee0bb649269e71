// What the reports of runs and jobs do to their workload.

import type { Change } from '../model/change.js';
import { blamedCheck } from '../model/figures.js';
import type { JobReport } from '../model/jobs.js';
import { ownJobId } from '../model/jobs.js';
import type { RunUpdate, RunView } from '../model/runs.js';
import type { Directory, Job, JobRun, Origin, Workload, WorkloadKey, WorkloadUpdate } from '../model/workloads.js';
import { namesIn, workloadKey } from '../model/workloads.js';
import { forget } from './commands.js';
import { serveSchedule } from './settle.js';

/** A job's verdict does not rest on its runs, and a run that nothing wrapped seldom starts others. */
const RUNS_KEPT = 16;
/** Takes the jobs of each name that has no room, so that their trouble still pages. */
export const OVERFLOW = workloadKey('(too many workloads)');

export const admitted = (key: WorkloadKey, directory?: Directory) =>
  directory?.full?.has(key) === false ? OVERFLOW : key;

export function workloadUpdates({ runs, endedJob }: Change, directory?: Directory): [WorkloadKey, WorkloadUpdate][] {
  const updates: [WorkloadKey | undefined, WorkloadUpdate][] = [];
  // The verdict comes first, so that a run which joins its job does not make that job's first cause.
  if (endedJob) updates.push([endedJob.workload, takeJob(endedJob.report, endedJob.origin, endedJob.at)]);
  for (const update of runs) updates.push([update.movedFrom, withdraw(update.run)], [update.workload, takeRun(update)]);
  return updates.flatMap(([key, update]) => (key ? [[admitted(key, directory), update]] : []));
}

function jobNamed(workload: Workload, id: string, startedAt: number, origin: Origin): Job {
  const job = workload.jobs.find((each) => each.id === id) ?? {
    id,
    startedAt,
    heardAt: startedAt,
    origin,
    runs: [],
    outcome: 'running',
  };
  if (!workload.jobs.includes(job)) workload.jobs.push(job);
  job.startedAt = Math.min(job.startedAt, startedAt);
  job.origin = { ...origin, context: { ...job.origin.context, ...origin.context } };
  workload.deleted = undefined;
  serveSchedule(workload, job.startedAt);
  return job;
}

const isRun =
  ({ id, attempt }: RunView) =>
  (each: JobRun) =>
    each.session === id && each.attempt === attempt;

/** A job that consists only of its runs goes with the last of them. */
function leaveJobs(workload: Workload, run: RunView, staying?: Job): void {
  for (const job of workload.jobs.filter((each) => each !== staying && each.runs.some(isRun(run)))) {
    job.runs = job.runs.filter((each) => !isRun(run)(each));
    if (job.runs.length === 0 && !job.end && !job.leaseMs) workload.jobs = workload.jobs.filter((each) => each !== job);
  }
}

/** A workload that only this run had named is deleted. */
function withdraw(run: RunView): WorkloadUpdate {
  return (step) => {
    const { workload } = step;
    leaveJobs(workload, run);
    if (workload.lastRun?.id === run.id) workload.lastRun = undefined;
    const { jobs, schedule, passed, completedAt, incident, seen } = workload;
    if (jobs.length === 0 && !(schedule ?? passed ?? completedAt ?? incident ?? seen)) workload.deleted = true;
  };
}

export function takeRun({ run, outcome, heardAt, isWrapped, isAlive, parent, demo }: RunUpdate): WorkloadUpdate {
  const { id: session, attempt, state, reason, labels, context } = run;
  const startedAt = Date.parse(run.started_at);
  const check = state === 'outcome_missing' ? blamedCheck(run.checks) : undefined;
  const entry: JobRun = { session, attempt, outcome, state, reason, check, heardAt, isAlive };
  return (step) => {
    const { workload } = step;
    const { lastRun, deletedAt = 0, declaredAt = 0 } = workload;
    if (heardAt < deletedAt) return;
    // Any sender can choose a demo's id, so a demo run may alter only a demo workload.
    if (demo && (workload.schedule || !namesIn(step.key).name.startsWith('demo-'))) return;
    if (demo === 'expired') return lastRun?.id === session ? forget(step) : undefined;

    const started = isWrapped
      ? undefined
      : workload.jobs.findLast(({ runs }) => runs.some((each) => each.session === parent));
    // A parent that is in no job of this workload may start its jobs, one after another.
    const id = isWrapped ? run.job : ownJobId(session, attempt);
    const job = started ?? jobNamed(workload, id, startedAt, { owner: run.owner ?? undefined, labels, context });
    leaveJobs(workload, run, job);
    job.isWrapped ||= isWrapped;
    job.heardAt = Math.max(job.heardAt, heardAt);
    putRun(job, entry, job.runs.findIndex(isRun(run)));
    if (!started && (!lastRun || lastRun.started_at <= run.started_at)) workload.lastRun = run;
    if (run.checks.length > 0 && startedAt >= declaredAt) workload.hasChecks = true;
  };
}

function putRun({ runs }: Job, run: JobRun, index: number): void {
  runs[index < 0 ? runs.length : index] = run;
  if (runs.length <= RUNS_KEPT) return;
  const spare = runs.findIndex(({ outcome }, place) => place > 0 && outcome !== 'trouble' && outcome !== 'running');
  const running = runs.findIndex(({ outcome }, place) => place > 0 && outcome === 'running');
  runs.splice([spare, running].find((place) => place > 0) ?? -1, 1);
}

/** `heardAt` is when the report arrived. */
export function takeJob({ id, ageMs, leaseMs, end }: JobReport, origin: Origin, heardAt: number): WorkloadUpdate {
  return ({ workload }) => {
    const job = jobNamed(workload, id, heardAt - ageMs, origin);
    job.isWrapped = true;
    // A heartbeat can be overtaken by the end.
    if (job.end && !end) return;
    job.leaseMs = leaseMs;
    job.heardAt = Math.max(job.heardAt, heardAt - (end?.agoMs ?? 0));
    if (!end) return;
    const { agoMs, ...verdict } = end;
    // Through a relay, only the entry of the session that the verdict rests on names it.
    job.end = { ...verdict, session: verdict.session ?? job.end?.session, at: heardAt - agoMs, heardAt };
  };
}
