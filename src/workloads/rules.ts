// A workload's status follows from its runs. A pass clears every run that was last heard from before it.
// Each update alters the record that it is given.

import type { SessionId } from '../model/events.js';
import { contradicts, type Labels } from '../model/labels.js';
import { MAX_SKEW_MS } from '../model/policy.js';
import type { OpenRun, RunUpdate, Workload, WorkloadStatus, WorkloadUpdate, WorkloadView } from '../model/runs.js';
import { nextTime } from '../model/schedule.js';
import { CHOSEN_STOPS } from '../model/states.js';
import { iso } from '../model/time.js';

/** Past this many open runs, forgetting the oldest does not change the workload's status. */
const MARKS_KEPT = 64;
/** A scheduler's clock may be this far ahead of ours. */
const EARLY_START_MS = 5000;

/** Records the incidents that time alone has caused: a missed run, and a run past its `max_duration`. */
export function asOf(workload: Workload, now: number): Workload {
  const missedAt = missedFrom(workload);
  if (now >= missedAt) openIncident(workload, missedAt, { state: 'missed', reason: 'missed' });
  for (const open of workload.marks ?? []) {
    const at = overlongFrom(workload, open);
    if (now >= at) openIncident(workload, at, { state: open.state, reason: 'max_duration', id: open.id });
  }
  return workload;
}

/** Every update begins with `asOf`, so that it cannot hide an incident that is already due. */
function rule(alter: (workload: Workload, now: number) => void): WorkloadUpdate {
  return (workload, now) => {
    alter(asOf(workload, now), now);
    return workload;
  };
}

function missedFrom({ schedule, dueAt = Infinity }: Workload): number {
  return dueAt + (schedule?.graceMs ?? Infinity);
}

function overlongFrom({ schedule }: Workload, { bearing, acknowledged, startedAt }: OpenRun): number {
  return bearing === 'running' && !acknowledged ? startedAt + (schedule?.maxDurationMs ?? Infinity) : Infinity;
}

function isFailing(workload: Workload, now: number): boolean {
  const fails = (open: OpenRun) =>
    (open.bearing === 'trouble' && !open.acknowledged) || now >= overlongFrom(workload, open);
  return workload.marks?.some(fails) ?? false;
}

/** An incident keeps its first cause, so that it pages once. Only a chosen stop, which pages nobody, is replaced. */
function openIncident(workload: Workload, at: number, cause: Omit<NonNullable<Workload['incident']>, 'atS'>): void {
  const { incident, lastRun } = workload;
  if (incident && (CHOSEN_STOPS.includes(cause.reason) || !CHOSEN_STOPS.includes(incident.reason))) return;
  if (incident) workload.clearedAtS = incident.atS;
  const whose = lastRun && { owner: lastRun.owner, labels: lastRun.labels };
  workload.incident = { ...cause, whose, atS: Math.max(Math.floor(at / 1000), (workload.clearedAtS ?? 0) + 1) };
  workload.acknowledged = undefined;
}

function clear(workload: Workload, now: number): void {
  workload.clearedAtS = Math.max(workload.clearedAtS ?? 0, workload.incident?.atS ?? 0, Math.floor(now / 1000));
  workload.incident = undefined;
}

/**
 * Workload names are shared by the whole fleet. A workload belongs to the team that ran it last, or else declared it.
 */
export function labelsOfWorkload(name: string, { scope, lastRun }: Workload = {}): Labels {
  return { ...scope, ...lastRun?.labels, workload: name };
}

export function workloadUpdates(changed: RunUpdate[]): [name: string, update: WorkloadUpdate][] {
  return changed.flatMap((update) =>
    update.run.labels.workload ? [[update.run.labels.workload, takeRun(update)]] : [],
  );
}

export function takeRun(update: RunUpdate): WorkloadUpdate {
  const { run, heardAt, scope, demo } = update;
  const name = run.labels.workload ?? '';
  return (workload, now) => {
    if (heardAt < (asOf(workload, now).deletedAt ?? 0)) return workload;
    // One team's pass must not end another team's page.
    if (contradicts(labelsOfWorkload(name, workload), scope)) return workload;
    // Any sender can choose a demo's id, so a demo run may alter only a demo workload.
    if (demo && (workload.schedule || !name.startsWith('demo-'))) return workload;
    if (demo === 'expired') return workload.lastRun?.id === run.id ? forget(workload, now) : workload;
    addRun(workload, update, now);
    return workload;
  };
}

function addRun(workload: Workload, { run, outcome, heardAt }: RunUpdate, now: number): void {
  const { id, attempt, state, reason } = run;
  const { schedule, lastRun, passedAt = 0, marks = [] } = workload;
  const startedAt = Date.parse(run.started_at);
  workload.deleted = undefined;
  if (!lastRun || lastRun.started_at <= run.started_at) workload.lastRun = run;
  const servesUntil = startedAt + Math.min(EARLY_START_MS, schedule?.graceMs ?? 0);
  if (schedule && servesUntil >= (workload.dueAt ?? Infinity)) workload.dueAt = nextTime(schedule, servesUntil);
  if (heardAt < passedAt) return;

  const before = marks.find((open) => open.id === id && open.attempt === attempt);
  const others = marks.filter((open) => open !== before);
  if (outcome === 'passed') {
    workload.marks = others.filter((open) => open.heardAt > heardAt);
    workload.failures = workload.marks.filter((open) => open.bearing === 'trouble').length;
    workload.passedAt = heardAt;
    if (heardAt === passedAt && !before) return;
    if (state === 'complete') workload.completedAt = Math.max(workload.completedAt ?? 0, Math.floor(heardAt));
    workload.acknowledged = undefined;
    if (!isFailing(workload, now) && now < missedFrom(workload)) clear(workload, now);
    return;
  }

  const isTrouble = outcome === 'trouble';
  const acknowledged = before?.state === state && before.bearing === outcome ? before.acknowledged : undefined;
  const open = { id, attempt, state, bearing: outcome, heardAt, startedAt, acknowledged };
  workload.marks = outcome === 'inconclusive' ? others : [...others, open].slice(-MARKS_KEPT);
  workload.failures = (workload.failures ?? 0) + Number(isTrouble) - Number(before?.bearing === 'trouble');
  if (isTrouble && !acknowledged) openIncident(workload, now, { state, reason, id });
}

/** Ends the page. The next failed or missed run opens a new incident. */
export const acknowledge = rule((workload, now) => {
  const { schedule, incident, marks = [] } = workload;
  if (!incident) return;
  for (const open of marks) open.acknowledged ||= open.bearing === 'trouble' || now >= overlongFrom(workload, open);
  if (schedule && now >= missedFrom(workload)) workload.dueAt = nextTime(schedule, now - schedule.graceMs);
  workload.acknowledged = true;
  clear(workload, now);
});

/** Declaring the same schedule again, as each deployment does, does not forgive a missed run. */
export function declare(schedule: Workload['schedule'], scope?: Labels): WorkloadUpdate {
  return rule((workload, now) => {
    const before = workload.schedule;
    const isSame = before?.cron === schedule?.cron && before?.timezone === schedule?.timezone;
    workload.schedule = schedule;
    workload.scope ??= scope;
    workload.deleted = undefined;
    if (isSame) return;
    workload.dueAt = schedule && nextTime(schedule, now);
    if (workload.incident?.state === 'missed' && !isFailing(workload, now)) clear(workload, now);
  });
}

/** Keeps only what the gauges need to end the workload's page. */
export const forget: WorkloadUpdate = (workload, now) => {
  clear(asOf(workload, now), now);
  return { clearedAtS: workload.clearedAtS, completedAt: workload.completedAt, deleted: true, deletedAt: now };
};

/** Whether the workload was written while our clock was ahead. A pass from then would outrank every later failure. */
export function isAhead(workload: Workload, now: number): boolean {
  const { passedAt = 0, completedAt = 0, clearedAtS = 0, incident, marks = [], schedule, dueAt = 0 } = workload;
  const latest = Math.max(passedAt, completedAt, 1000 * Math.max(clearedAtS, incident?.atS ?? 0));
  const limit = now + MAX_SKEW_MS;
  if (latest > limit || marks.some(({ heardAt }) => heardAt > limit)) return true;
  return !!schedule && dueAt > limit && dueAt > (nextTime(schedule, limit) ?? dueAt);
}

export const rewind = rule((workload, now) => {
  const { schedule, incident, lastRun, marks = [] } = workload;
  const nowS = Math.floor(now / 1000);
  workload.passedAt &&= Math.min(workload.passedAt, now - MAX_SKEW_MS);
  workload.completedAt &&= Math.min(workload.completedAt, Math.floor(now));
  workload.clearedAtS &&= Math.min(workload.clearedAtS, incident ? nowS - 1 : nowS);
  if (incident) incident.atS = Math.min(incident.atS, nowS);
  for (const open of marks) for (const key of ['heardAt', 'startedAt'] as const) open[key] = Math.min(open[key], now);
  if (lastRun && Date.parse(lastRun.started_at) > now) lastRun.started_at = iso(now);
  if (schedule && (workload.dueAt ?? 0) > now) workload.dueAt = nextTime(schedule, now);
});

export function statusOf(workload: Workload, now: number): WorkloadStatus {
  const { marks = [], passedAt, completedAt, failures, acknowledged, deleted } = workload;
  if (now >= missedFrom(workload)) return 'missed';
  if (isFailing(workload, now)) return 'failing';
  if (marks.some(({ bearing }) => bearing === 'running')) return 'running';
  return (passedAt ?? completedAt) && !failures && !acknowledged && !deleted ? 'ok' : 'unknown';
}

export function workloadView(name: string, workload: Workload, now: number): WorkloadView {
  const { schedule, dueAt, incident, failures = 0, acknowledged = false, lastRun } = asOf(workload, now);
  const isOverdue = dueAt !== undefined && dueAt <= now;
  const nextDueAt = schedule && isOverdue ? nextTime(schedule, now) : dueAt;
  return {
    name,
    status: statusOf(workload, now),
    schedule: schedule
      ? {
          cron: schedule.cron,
          timezone: schedule.timezone,
          grace_ms: schedule.graceMs,
          max_duration_ms: schedule.maxDurationMs ?? null,
        }
      : null,
    next_due_at: nextDueAt === undefined ? null : iso(nextDueAt),
    overdue_since: isOverdue ? iso(dueAt) : null,
    failures_in_a_row: failures,
    incident: incident
      ? {
          since: iso(incident.atS * 1000),
          state: incident.state,
          reason: incident.reason,
          session_id: incident.id ?? null,
        }
      : null,
    acknowledged,
    last_run: lastRun ?? null,
  };
}

/** The sessions that an acknowledgement of the workload would cover. */
export function troubledSessions(workload: Workload, now: number): SessionId[] {
  const { incident, marks = [] } = asOf(workload, now);
  return [incident?.id ?? [], marks.filter(({ bearing }) => bearing === 'trouble').map(({ id }) => id)].flat();
}
