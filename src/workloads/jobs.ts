// How one job stands, and whether a later pass has cleared it.

import { SILENT_MS } from '../model/jobs.js';
import type { RunOutcome } from '../model/runs.js';
import type { Cause, Job, JobRun, Workload } from '../model/workloads.js';

type Standing = Cause | Exclude<RunOutcome, 'trouble'>;

const causeIn = ({ state, reason, check, session }: Cause): Cause => ({ state, reason, check, session });
const inTrouble = ({ runs }: Job) => runs.filter(({ outcome }) => outcome === 'trouble');

/** The job may yet mend such a run, and its own verdict will say. */
const hasFailed = ({ state }: JobRun) => state === 'failed' || state === 'outcome_missing';

const lostAt = ({ heardAt, leaseMs = Infinity }: Job) => heardAt + leaseMs;
const overlongAt = ({ startedAt }: Job, { schedule }: Workload) => startedAt + (schedule?.maxDurationMs ?? Infinity);

function standingOfRuns(job: Job): Standing {
  const [troubled] = inTrouble(job);
  if (troubled) return causeIn(troubled);
  if (job.runs.some(({ outcome }) => outcome === 'running')) return 'running';
  return job.runs[0]?.outcome === 'passed' ? 'passed' : 'inconclusive';
}

function standingOfEnded(job: Job, end: NonNullable<Job['end']>, workload: Workload): Standing {
  if (end.exitCode !== 0) return causeIn(end);
  // A later step has yet to report the checks that the workload is known to have.
  if (end.reason === 'no_checks' && workload.hasChecks) return standingOfRuns(job);
  const later = inTrouble(job).find(({ heardAt }) => heardAt > end.heardAt);
  return later ? causeIn(later) : 'passed';
}

function standingOfOpen(job: Job, workload: Workload, now: number): Standing {
  const last = job.runs.findLast(({ outcome }) => outcome === 'running') ?? job.runs.at(-1);
  const [troubled] = inTrouble(job).filter((run) => !job.leaseMs || now >= lostAt(job) || !hasFailed(run));
  if (troubled) return causeIn(troubled);
  if (now >= lostAt(job)) return { state: 'stalled', reason: 'job_lost', session: last?.session };
  const standing = job.leaseMs ? 'running' : standingOfRuns(job);
  if (standing === 'running' && now >= overlongAt(job, workload))
    return { state: last?.state ?? 'working', reason: 'max_duration', session: last?.session };
  return standing === 'passed' && job.isWrapped ? 'inconclusive' : standing;
}

/** Writes the job's outcome. Its trouble is new, and so unacknowledged, only when it is of another kind. */
export function judgeJob(job: Job, workload: Workload, now: number): void {
  const standing = job.end ? standingOfEnded(job, job.end, workload) : standingOfOpen(job, workload, now);
  const before = job.trouble;
  if (typeof standing === 'string') {
    job.outcome = standing;
    job.trouble = undefined;
    return;
  }
  const isSame = before?.state === standing.state || before?.reason === standing.reason;
  job.outcome = 'trouble';
  job.trouble = before && isSame ? { ...before, ...standing } : { ...standing, at: now };
}

function isAlive(job: Job, now: number): boolean {
  if (job.end) return false;
  return job.leaseMs ? now < job.heardAt + SILENT_MS : job.runs.some((run) => run.isAlive);
}

/** A pass clears only a job that had ended, or fallen silent for good, before the passing job began. */
export function isCleared(job: Job, { passed }: Workload, now: number): boolean {
  const lastSign = job.end?.exitCode ? job.end.at : job.heardAt;
  return !!passed && passed.job !== job.id && lastSign <= passed.beganAt && !isAlive(job, now);
}

export const unclearedJobs = (workload: Workload, now: number) =>
  workload.jobs.filter((job) => !isCleared(job, workload, now));

/** The times at which the job can change with no report. */
export function deadlinesOfJob(job: Job, workload: Workload): number[] {
  if (job.end) return [];
  const leased = job.leaseMs ? [job.heardAt + SILENT_MS, lostAt(job)] : [];
  return job.outcome === 'running' ? [...leased, overlongAt(job, workload)] : leased;
}
