// Opens and ends a workload's incident. It keeps its first cause, so that it pages once.

import { createHash } from 'node:crypto';
import { CHOSEN_STOPS } from '../model/states.js';
import type { Incident, IncidentNotice, Job, Trouble, WorkloadKey, WorkloadStep } from '../model/workloads.js';
import { unclearedJobs } from './jobs.js';

/** Past this many acknowledged incidents with no pass, the oldest counts as resolved. */
const SEEN_KEPT = 8;

const UNHEARD = ['monitor_gap', 'job_lost'];

export const isChosen = ({ reason }: { reason: string }) => CHOSEN_STOPS.includes(reason);

export function incidentId(key: WorkloadKey, atS: number, job = ''): string {
  return createHash('sha256').update(`${key} ${atS} ${job}`).digest('hex').slice(0, 16);
}

export function announce(
  { key, notices, now }: WorkloadStep,
  event: IncidentNotice['event'],
  incident: Incident,
): void {
  notices.push({ event, key, incident, at: now });
}

/** The trouble that nobody has acknowledged, the oldest first. A chosen stop comes last, since it pages nobody. */
function unseenTrouble({ workload, now }: WorkloadStep): { trouble: Trouble; job?: Job }[] {
  const ofJobs = unclearedJobs(workload, now).flatMap((job) => (job.trouble ? { trouble: job.trouble, job } : []));
  const all = [...ofJobs, ...(workload.miss ? [{ trouble: workload.miss }] : [])];
  return all
    .filter(({ trouble }) => !trouble.acknowledged)
    .sort((a, b) => Number(isChosen(a.trouble)) - Number(isChosen(b.trouble)) || a.trouble.at - b.trouble.at);
}

function open(step: WorkloadStep, { at, acknowledged: _, ...cause }: Trouble, job?: Job): void {
  const { workload, now } = step;
  const { owner, labels = {} } = workload.lastRun ?? {};
  const origin = job?.origin ?? { owner: owner ?? undefined, labels, context: {} };
  const atS = Math.max(Math.floor(at / 1000), (workload.clearedAtS ?? 0) + 1);
  workload.incident = { ...cause, id: incidentId(step.key, atS, job?.id), openedAt: now, atS, job: job?.id, origin };
  workload.acknowledged = undefined;
  announce(step, 'opened', workload.incident);
}

function clear({ workload, now }: WorkloadStep): void {
  workload.clearedAtS = Math.max(workload.clearedAtS ?? 0, workload.incident?.atS ?? 0, Math.floor(now / 1000));
  workload.incident = undefined;
}

export function resolveAll(step: WorkloadStep): void {
  const { seen = [], incident } = step.workload;
  for (const each of [...seen, incident]) if (each) announce(step, 'resolved', each);
  step.workload.seen = step.workload.acknowledged = undefined;
  clear(step);
}

export function closeAsSeen(step: WorkloadStep, incident: Incident): void {
  const { workload } = step;
  announce(step, 'acknowledged', incident);
  workload.seen = [...(workload.seen ?? []), incident];
  for (const oldest of workload.seen.splice(0, workload.seen.length - SEEN_KEPT)) announce(step, 'resolved', oldest);
  workload.acknowledged = true;
  clear(step);
}

/** `hasPassed`: a job has passed in this step. */
export function judgeIncident(step: WorkloadStep, hasPassed: boolean): void {
  const { workload, now } = step;
  const { incident, passed } = workload;
  const [first] = unseenTrouble(step);
  if (!first) {
    // A pass beside a job in trouble leaves that trouble as it is, also when it was acknowledged.
    const isClean = !unclearedJobs(workload, now).some(({ trouble }) => trouble);
    if (incident ? (passed?.at ?? 0) >= incident.openedAt : hasPassed && isClean) resolveAll(step);
    return;
  }
  // A job that was only unheard has since told how it went.
  const isExplained =
    !!incident &&
    UNHEARD.includes(incident.reason) &&
    !unseenTrouble(step).some(({ trouble }) => trouble.reason === incident.reason);
  if (incident && !isExplained && (!isChosen(incident) || isChosen(first.trouble))) return;
  if (incident) {
    announce(step, 'resolved', incident);
    workload.clearedAtS = incident.atS;
  }
  open(step, first.trouble, first.job);
}
