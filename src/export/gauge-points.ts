import type { GaugeKey } from '../model/catalogue.js';
import { type Attributes, QUEUES } from '../model/outbox.js';
import type { Status } from '../model/session.js';
import { DELIVERIES, SIGNALS, STATES } from '../model/states.js';
import type { Summary } from '../model/summary.js';

export interface Point {
  attributes: Attributes;
  value: number;
}

/** It is spread first, so that no label can replace an attribute that alerts rely on. */
function whose({ labels, attended, owner }: Pick<Status, 'labels' | 'attended' | 'owner'>): Attributes {
  return { ...labels, attended: String(attended), ...(owner && { owner }) };
}

export function gaugePoints(summary: Summary, now: number): Record<GaugeKey, Point[]> {
  const ageS = (since = now) => Math.max(0, now - since) / 1000;
  return {
    sessions: STATES.flatMap((state) => [
      { attributes: { state, attended: 'true' }, value: summary.states[state].attended },
      { attributes: { state, attended: 'false' }, value: summary.states[state].unattended },
    ]),
    attention: summary.attention.map(({ id, status }) => ({
      attributes: { ...whose(status), 'session.id': id, state: status.state, reason: status.reason },
      value: 1,
    })),
    oldestAge: STATES.map((state) => ({ attributes: { state }, value: ageS(summary.states[state].oldestSince) })),
    signals: SIGNALS.map((signal) => ({ attributes: { signal }, value: summary.signals[signal] })),
    delivery: DELIVERIES.map((delivery) => ({ attributes: { delivery }, value: summary.deliveries[delivery] })),
    flagged: summary.flagged.map((group) => ({
      attributes: { ...whose(group), flag: group.flag },
      value: group.sessions,
    })),
    lastCompleted: summary.workloads.map(({ workload, completedAt }) => ({
      attributes: { workload },
      value: completedAt / 1000,
    })),
    queued: QUEUES.map((queue) => ({ attributes: { queue }, value: summary.outbox[queue].items })),
    outboxAge: QUEUES.map((queue) => ({ attributes: { queue }, value: ageS(summary.outbox[queue].oldestQueuedAt) })),
  };
}
