// The workloads and their incidents, for both views.
import type { Reply } from '../model/api.js';
import { placeOfRun } from '../model/context.js';
import { causeOf } from '../model/figures.js';
import { type IncidentView, tenantText, type WorkloadView } from '../model/workloads.js';
import { ackControl } from './ack.js';
import { getJson, searchOf } from './api.js';
import { stateBadge } from './badges.js';
import { type Child, h } from './dom.js';
import { dotted, moment, spaced } from './format.js';

/** `workloads` is absent while they are unknown. */
export const fleetWork: { workloads?: WorkloadView[]; error?: unknown } = {};

/** The incidents that this tab has acknowledged. Each keeps its place, so that it can be undone and no other slides in. */
const acknowledged = new Map<string, IncidentView>();

export const titleOfWorkload = ({ name, tenant }: WorkloadView) => dotted(name, tenantText(tenant));

export async function loadWorkloads(): Promise<void> {
  try {
    fleetWork.workloads = (await getJson<Reply<'workloads'>>('v1/workloads')).workloads;
    fleetWork.error = undefined;
  } catch (error) {
    fleetWork.workloads = undefined;
    fleetWork.error = error;
  }
}

export function noteAck(path: string, isUndone: boolean): Promise<void> {
  const workload = fleetWork.workloads?.find(({ incident }) => incident && path.includes(incident.id));
  if (workload?.incident && !isUndone) acknowledged.set(titleOfWorkload(workload), workload.incident);
  return loadWorkloads();
}

export function incidentOf(workload: WorkloadView): IncidentView | undefined {
  return workload.incident ?? (workload.acknowledged ? acknowledged.get(titleOfWorkload(workload)) : undefined);
}

export function ackOf(workload: WorkloadView): Child {
  const incident = incidentOf(workload);
  if (!incident) return workload.acknowledged && 'acknowledged';
  const until = workload.incident ? `?until=${workload.as_of}` : '';
  return ackControl(titleOfWorkload(workload), `v1/incidents/${incident.id}/ack${until}`, !workload.incident);
}

export function causeText(incident: IncidentView, { schedule }: WorkloadView): string {
  return dotted(spaced(causeOf(incident)), incident.due_at && `was due ${moment(incident.due_at, schedule?.timezone)}`);
}

function row(workload: WorkloadView, incident: IncidentView): HTMLElement {
  const { state, job, since, next_action, context } = incident;
  const name = titleOfWorkload(workload);
  const href = `history#${searchOf({ workload: workload.name, job: job ?? undefined })}`;
  const tone = state === 'missed' ? 'failed' : state;
  return h(
    'li',
    { class: workload.incident ? 'row urgent' : 'row', 'data-key': name, 'data-state': tone },
    h(
      'span',
      { class: 'verdict' },
      stateBadge(tone, state === 'missed' ? 'Missed' : undefined),
      h('small', {}, moment(since)),
    ),
    h('span', { class: 'who' }, h('a', { href }, h('b', {}, name)), h('small', {}, causeText(incident, workload))),
    h('span', { class: 'advice' }, dotted(next_action, placeOfRun(context))),
    ackOf(workload),
  );
}

/** The oldest comes first. */
export function incidentRows(): HTMLElement[] {
  const open = (fleetWork.workloads ?? []).flatMap((workload) => {
    const incident = incidentOf(workload);
    return incident ? { workload, incident } : [];
  });
  open.sort(
    (a, b) => a.incident.since.localeCompare(b.incident.since) || a.workload.name.localeCompare(b.workload.name),
  );
  return open.map(({ workload, incident }) => row(workload, incident));
}
