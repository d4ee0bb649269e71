// Whose session it is: from its run, else from its sender, else from the sidecar's settings.
import type { Labels } from '../model/events.js';
import type { Attributes } from '../model/outbox.js';
import type { Standing } from '../model/session.js';
import type { Draft } from './draft.js';

export function isAttended({ session, policy }: Draft): boolean {
  return session.run?.attended ?? session.sender.attended ?? policy.attended;
}

export function ownerOf({ session, policy }: Draft): string | undefined {
  return session.run?.owner ?? session.sender.owner ?? policy.owner;
}

export function labelsOf({ session, policy }: Draft): Labels {
  return { ...policy.labels, ...session.sender.labels, ...session.run?.labels };
}

/** Add to the result with `Object.assign`. Node 20 gives each object that begins with a spread a new shape, slowly. */
export function ownershipAttributes({ attended, owner, labels }: Standing): Attributes {
  const attributes: Attributes = {};
  return Object.assign(attributes, labels, owner === undefined ? { attended } : { attended, owner });
}
