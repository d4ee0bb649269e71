import type { GaugeKey } from '../model/catalogue.js';
import { type Attributes, QUEUES } from '../model/outbox.js';
import { WORKLOAD_STATUSES } from '../model/runs.js';
import type { Status } from '../model/session.js';
import { DELIVERIES, SIGNALS, STATES } from '../model/states.js';
import type { Summary } from '../model/summary.js';
import { asOf, statusOf } from '../workloads/rules.js';

export interface GaugePoint {
  attributes: Attributes;
  value: number;
}

/** The labels come first, so that no label can replace an attribute that alerts rely on. */
function ownedBy({ labels, attended, owner }: Pick<Status, 'labels' | 'attended' | 'owner'>): Attributes {
  return { ...labels, attended: String(attended), ...(owner && { owner }) };
}

export function gaugePoints(summary: Summary, now: number): Record<GaugeKey, GaugePoint[]> {
  const ageS = (since = now) => Math.max(0, now - since) / 1000;
  const workloads = Array.from(summary.workloads, ([workload, each]) => ({ workload, ...asOf(each, now) }));
  const queues = QUEUES.filter((queue) => queue !== 'relay' || summary.outbox.relay.items > 0);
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
    lastCompleted: workloads.flatMap(({ workload, completedAt }) =>
      completedAt ? { attributes: { workload }, value: Math.min(completedAt, now) / 1000 } : [],
    ),
    workloadStatus: workloads.flatMap((each) => {
      const present = statusOf(each, now);
      return WORKLOAD_STATUSES.map((status) => ({
        attributes: { workload: each.workload, status },
        value: Number(status === present && !each.deleted),
      }));
    }),
    incident: workloads.flatMap(({ workload, incident }) => {
      if (!incident) return [];
      const { state, reason, id, atS } = incident;
      const { labels, owner } = incident.whose ?? {};
      const known = { ...labels, ...(owner && { owner }), ...(id && { 'session.id': id }) };
      return { attributes: { ...known, workload, state, reason }, value: atS };
    }),
    lastCleared: workloads.map(({ workload, clearedAtS = 0 }) => ({ attributes: { workload }, value: clearedAtS })),
    queued: queues.map((queue) => ({ attributes: { queue }, value: summary.outbox[queue].items })),
    outboxAge: queues.map((queue) => ({ attributes: { queue }, value: ageS(summary.outbox[queue].oldestQueuedAt) })),
  };
}
