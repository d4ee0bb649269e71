import type { Labels } from '../model/labels.js';
import { nextTime } from '../model/schedule.js';
import { iso } from '../model/time.js';
import type { Incident, IncidentView, Workload, WorkloadKey, WorkloadView } from '../model/workloads.js';
import { namesIn } from '../model/workloads.js';
import { adviceFor } from './advice.js';
import { isChosen } from './incidents.js';
import { failuresOf, statusOf } from './settle.js';

const isoOrNull = (time: number | undefined) => (time === undefined ? null : iso(time));

/** A team's token sees a workload that has its labels. */
export function labelsOfWorkload(key: WorkloadKey, labels: Labels | undefined): Labels {
  const { name, tenant } = namesIn(key);
  return { ...labels, ...tenant, workload: name };
}

/** `pageUrl` is where people open the status page. */
export function incidentView(key: WorkloadKey, incident: Incident, pageUrl: string): IncidentView {
  const { id, state, reason, check = null, job = null, session = null, origin } = incident;
  const { name, tenant } = namesIn(key);
  return {
    id,
    workload: name,
    tenant,
    since: iso(incident.atS * 1000),
    state,
    reason,
    check,
    severity: isChosen(incident) ? 'warning' : 'critical',
    next_action: adviceFor(incident),
    job,
    session_id: session,
    due_at: isoOrNull(incident.dueAt),
    owner: origin.owner ?? null,
    labels: labelsOfWorkload(key, origin.labels),
    context: origin.context,
    url: `${pageUrl}/${session ? `#session=${session}` : `history#${new URLSearchParams({ workload: name })}`}`,
  };
}

export function workloadView(key: WorkloadKey, workload: Workload, now: number, pageUrl: string): WorkloadView {
  const { schedule, dueAt, incident, acknowledged = false, hasChecks = false, lastRun = null } = workload;
  const isOverdue = dueAt !== undefined && dueAt <= now;
  const job = workload.jobs.toSorted((a, b) => a.startedAt - b.startedAt).at(-1);
  return {
    ...namesIn(key),
    status: statusOf(workload, now),
    schedule: schedule
      ? {
          cron: schedule.cron,
          timezone: schedule.timezone,
          grace_ms: schedule.graceMs,
          max_duration_ms: schedule.maxDurationMs ?? null,
        }
      : null,
    next_due_at: isoOrNull(schedule && isOverdue ? nextTime(schedule, now) : dueAt),
    overdue_since: isOverdue ? iso(dueAt) : null,
    failures_in_a_row: failuresOf(workload, now),
    incident: incident ? incidentView(key, incident, pageUrl) : null,
    as_of: iso(now),
    acknowledged,
    has_checks: hasChecks,
    last_job: job
      ? {
          id: job.id,
          started_at: iso(job.startedAt),
          ended_at: isoOrNull(job.end?.at),
          exit_code: job.end?.exitCode ?? null,
        }
      : null,
    last_run: lastRun,
  };
}
