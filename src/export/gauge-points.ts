import type { GaugeKey } from '../model/catalogue.js';
import { placeOfRun } from '../model/context.js';
import type { Attributes } from '../model/outbox.js';
import type { Status } from '../model/session.js';
import { DELIVERIES, SIGNALS, STATES } from '../model/states.js';
import type { Summary } from '../model/summary.js';
import type { Incident, WorkloadKey } from '../model/workloads.js';
import { namesIn, tenantText, WORKLOAD_STATUSES } from '../model/workloads.js';
import { adviceFor } from '../workloads/advice.js';
import { statusOf } from '../workloads/settle.js';

export interface GaugePoint {
  attributes: Attributes;
  value: number;
}

/** The labels come first, so that no label can replace an attribute that alerts rely on. */
function ownedBy({ labels, attended, owner }: Pick<Status, 'labels' | 'attended' | 'owner'>): Attributes {
  return { ...labels, attended: String(attended), ...(owner && { owner }) };
}

const withValues = (attributes: Record<string, string | undefined>) =>
  Object.fromEntries(Object.entries(attributes).filter(([, value]) => value)) as Attributes;

function namedBy(key: WorkloadKey): Attributes {
  const { name, tenant } = namesIn(key);
  return withValues({ workload: name, vitals_tenant: tenantText(tenant) });
}

/** The context is one attribute, because its own keys would collide with those of the sidecar's resource. */
function incidentAttributes(named: Attributes, incident: Incident): Attributes {
  const { id, state, reason, check, session, origin } = incident;
  const details = { incident_id: id, check, next_action: adviceFor(incident), ran_in: placeOfRun(origin.context) };
  return {
    ...origin.labels,
    ...withValues({ ...details, owner: origin.owner, 'session.id': session }),
    ...named,
    state,
    reason,
  };
}

export function gaugePoints(summary: Summary, now: number): Record<GaugeKey, GaugePoint[]> {
  const ageS = (since = now) => Math.max(0, now - since) / 1000;
  const workloads = Array.from(summary.workloads, ([key, each]) => ({ named: namedBy(key), ...each }));
  const queues = Object.entries(summary.outbox).filter(([queue, { items }]) => queue !== 'relay' || items > 0);
  return {
    sessions: STATES.flatMap((state) => [
      { attributes: { state, attended: 'true' }, value: summary.states[state].attended },
      { attributes: { state, attended: 'false' }, value: summary.states[state].unattended },
    ]),
    attention: summary.attention.map(({ id, status }) => ({
      attributes: { ...ownedBy(status), 'session.id': id, state: status.state, reason: status.reason },
      value: 1,
    })),
    oldestAge: STATES.map((state) => ({ attributes: { state }, value: ageS(summary.states[state].oldestSince) })),
    signals: SIGNALS.map((signal) => ({ attributes: { signal }, value: summary.signals[signal] })),
    delivery: DELIVERIES.map((delivery) => ({ attributes: { delivery }, value: summary.deliveries[delivery] })),
    flagged: summary.flagged.map(({ flag, sessions, ...who }) => ({
      attributes: { ...ownedBy(who), flag },
      value: sessions,
    })),
    lastCompleted: workloads.flatMap(({ named, completedAt }) =>
      completedAt ? { attributes: named, value: Math.min(completedAt, now) / 1000 } : [],
    ),
    workloadStatus: workloads.flatMap((each) => {
      const present = statusOf(each, now);
      return WORKLOAD_STATUSES.map((status) => ({
        attributes: { ...each.named, status },
        value: Number(status === present && !each.deleted),
      }));
    }),
    incident: workloads.flatMap(({ named, incident }) =>
      incident ? { attributes: incidentAttributes(named, incident), value: incident.atS } : [],
    ),
    lastCleared: workloads.map(({ named, clearedAtS = 0 }) => ({ attributes: named, value: clearedAtS })),
    queued: queues.map(([queue, { items }]) => ({ attributes: { queue }, value: items })),
    outboxAge: queues.map(([queue, { oldestQueuedAt }]) => ({ attributes: { queue }, value: ageS(oldestQueuedAt) })),
  };
}
