// Whose session it is: from its token, else from its run, else from its sender, else from the sidecar's settings.
import type { Labels } from '../model/events.js';
import type { Attributes } from '../model/outbox.js';
import type { Attempt, Status } from '../model/session.js';
import type { Facts } from './context.js';

export function isAttended({ session, policy, attempt }: Facts & { attempt?: Attempt }): boolean {
  return session.run?.attended ?? attempt?.attended ?? policy.attended;
}

export function ownerOf({ session, policy }: Facts): string | undefined {
  return session.run?.owner ?? session.sender.owner ?? policy.owner;
}

export function labelsOf({ session, policy }: Facts): Labels {
  return { ...policy.labels, ...session.sender.labels, ...session.run?.labels, ...session.sender.scope };
}

export function ownershipAttributes({ attended, owner, labels }: Status): Attributes {
  return Object.assign({}, labels, owner === undefined ? { attended } : { attended, owner });
}
