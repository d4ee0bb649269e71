// A session's owner and labels come from its token, else its run, else its sender, else the sidecar's settings.

import { JOIN_KEY } from '../model/context.js';
import { inPrometheus, type Labels, RESERVED_LABELS } from '../model/labels.js';
import type { Attributes } from '../model/outbox.js';
import type { Attempt, Session, Status } from '../model/session.js';
import type { WorkloadKey } from '../model/workloads.js';
import { workloadKey } from '../model/workloads.js';
import type { SessionContext } from './context.js';

export function isAttended({ session, policy, attempt }: SessionContext & { attempt?: Attempt }): boolean {
  return session.run?.attended ?? attempt?.attended ?? policy.attended;
}

export function ownerOf({ session, policy }: SessionContext): string | undefined {
  return session.run?.owner ?? session.sender.owner ?? policy.owner;
}

/** Of labels that have the same name in Prometheus, only the first from the strongest source is kept. */
export function mergeLabels({ session, policy }: SessionContext): { labels: Labels; collisions: number } {
  const { sender, run } = session;
  const labels = { ...policy.labels, ...sender.labels, ...run?.labels, ...run?.tenant, ...sender.scope };
  const names = Object.keys(labels);
  if (!names.some((name) => /[._]/.test(name))) return { labels, collisions: 0 };
  const byStrength = Object.keys({ ...sender.scope, ...run?.labels, ...sender.labels, ...policy.labels });
  const taken = [...RESERVED_LABELS];
  for (const name of byStrength) {
    if (taken.includes(inPrometheus(name))) delete labels[name];
    else taken.push(inPrometheus(name));
  }
  return { labels, collisions: names.length - Object.keys(labels).length };
}

export const labelsOf = (context: SessionContext) => mergeLabels(context).labels;

/** Undefined for a session with no `workload` label. */
export function workloadOf({ status: { labels }, sender, run }: Session): WorkloadKey | undefined {
  return labels.workload ? workloadKey(labels.workload, sender.scope ?? run?.tenant) : undefined;
}

/** What every span and log record of the session has. */
export function sessionAttributes({ context, status, sender: { joinKey } }: Session): Attributes {
  return { ...context, ...ownershipAttributes(status), ...(joinKey && { [JOIN_KEY]: joinKey }) };
}

export function ownershipAttributes({ attended, owner, labels }: Status): Attributes {
  return owner === undefined ? { ...labels, attended } : { ...labels, attended, owner };
}
