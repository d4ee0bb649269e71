// Formats 1 and 2 judged a workload by its runs, and had no tenants.

import type { SessionId } from '../model/events.js';
import { blamedCheck } from '../model/figures.js';
import { ownJobId } from '../model/jobs.js';
import type { Labels } from '../model/labels.js';
import type { EarlierRun, RunOutcome, RunView } from '../model/runs.js';
import { upgradeRun } from '../model/runs.js';
import { nextTime } from '../model/schedule.js';
import type { State } from '../model/states.js';
import type { Cause, Incident, Job, Origin, Workload, WorkloadKey } from '../model/workloads.js';
import { incidentId } from './incidents.js';

interface OpenRunV2 {
  id: SessionId;
  attempt: number;
  state: State;
  bearing: RunOutcome;
  heardAt: number;
  startedAt: number;
  acknowledged?: boolean;
}

type KeptField = 'schedule' | 'dueAt' | 'completedAt' | 'clearedAtS' | 'acknowledged' | 'deleted' | 'deletedAt';

export interface WorkloadV2 extends Pick<Workload, KeptField> {
  format?: undefined;
  marks?: OpenRunV2[];
  lastRun?: EarlierRun;
  /** The labels of the token that declared it. */
  scope?: Labels;
  failures?: number;
  passedAt?: number;
  incident?: Pick<Incident, 'atS' | 'state' | 'reason'> & { id?: SessionId; whose?: Pick<RunView, 'owner' | 'labels'> };
}

const originOf = (whose?: Pick<RunView, 'owner' | 'labels'>): Origin => ({
  owner: whose?.owner ?? undefined,
  labels: whose?.labels ?? {},
  context: {},
});

/** An open run had no reason of its own. */
function causeOfRun({ lastRun, incident }: WorkloadV2, session: SessionId, state: Cause['state']): Cause {
  const known = [lastRun, incident].find((each) => each?.id === session && each.state === state);
  const check = state === 'outcome_missing' && lastRun?.id === session ? blamedCheck(lastRun.checks) : undefined;
  return { state, reason: known?.reason ?? 'unknown', check, session };
}

function jobOf(old: WorkloadV2, { id, attempt, state, bearing, heardAt, startedAt, acknowledged }: OpenRunV2): Job {
  const cause = causeOfRun(old, id, state);
  // The flag of a run that is not in trouble says that its length was acknowledged.
  const trouble = bearing === 'trouble' ? cause : acknowledged ? { ...cause, reason: 'max_duration' } : undefined;
  return {
    id: ownJobId(id, attempt),
    startedAt,
    heardAt,
    origin: originOf(old.lastRun),
    runs: [{ ...cause, session: id, attempt, outcome: bearing, heardAt }],
    outcome: trouble ? 'trouble' : bearing,
    trouble: trouble && { ...trouble, at: heardAt, acknowledged },
  };
}

function incidentOf(key: WorkloadKey, old: WorkloadV2, jobs: Job[]): Incident | undefined {
  if (!old.incident) return undefined;
  const { atS, state, reason, id: session, whose } = old.incident;
  const job = jobs.find(({ runs }) => runs[0]?.session === session);
  const openedAt = Math.max(atS * 1000, (old.passedAt ?? 0) + 1, job?.heardAt ?? 0);
  const cause = { state, reason, session, check: job?.trouble?.check };
  return { ...cause, id: incidentId(key, atS), atS, openedAt, job: job?.id, origin: originOf(whose) };
}

export function upgradeWorkload(key: WorkloadKey, old: WorkloadV2): Workload {
  const { marks = [], lastRun, scope, failures = 0, passedAt, incident: _, schedule, dueAt, ...same } = old;
  const jobs = marks.map((mark) => jobOf(old, mark));
  return {
    ...same,
    format: 3,
    schedule,
    // Some expressions were read otherwise than in Kubernetes.
    dueAt: schedule && dueAt && nextTime(schedule, dueAt - 1000),
    jobs,
    forgottenFailures: Math.max(0, failures - marks.filter(({ bearing }) => bearing === 'trouble').length) || undefined,
    lastRun: lastRun && upgradeRun(lastRun),
    hasChecks: (lastRun?.checks.length ?? 0) > 0 || undefined,
    passed: passedAt === undefined ? undefined : { at: passedAt, job: '', beganAt: passedAt - 1 },
    incident: incidentOf(key, old, jobs),
    unplaced: { scope },
  };
}
