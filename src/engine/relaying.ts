// Prepares a relay's queue before the engine starts, and then runs its sender.

import type { Settings } from '../config/schema.js';
import { startPump, within } from '../export/pump.js';
import type { Policy } from '../model/policy.js';
import type { RelayStatus } from '../model/relay.js';
import { HELD_ADVICE } from '../model/relay.js';
import { bindQueue } from '../relay/backlog.js';
import { upgradeQueue } from '../relay/format-2.js';
import type { RelayParts } from '../relay/sender.js';
import { createRelay } from '../relay/sender.js';
import type { Engine } from './engine.js';

const SEND_EVERY_MS = 250;

export type Relaying = ReturnType<typeof startRelaying>;

type RelayingParts = Omit<RelayParts, 'url' | 'token' | 'currentContext' | 'onReached'> & {
  settings: Settings;
  policy: Policy;
};

export async function prepareRelay({ settings, policy, ...parts }: RelayingParts) {
  const { relay_url: url = '', relay_token: token, relay_send_held: sendsHeld } = settings;
  const { store, hasher, unseal, clock } = parts;
  await upgradeQueue(store, policy, (sealed) => hasher.sessionId(unseal(sealed)), clock);
  const { context, onReached } = await bindQueue(store, url, sendsHeld, clock());
  return {
    context,
    start: ({ currentContext }: Engine) => startRelaying({ ...parts, url, token, currentContext, onReached }),
  };
}

function startRelaying(parts: RelayParts) {
  const { store, log } = parts;
  const { round, status, passJob } = createRelay(parts);
  const sending = startPump(round, SEND_EVERY_MS, log);
  const held = store.outbox.sizeOf('held-');
  if (held > 0) log.warn({}, `${held} entries are held until their own gateway answers. ${HELD_ADVICE}`);

  return {
    status: (): RelayStatus => ({
      ...status,
      queued: store.outbox.sizeOf('relay'),
      held: store.outbox.sizeOf('held-'),
    }),
    passJob,
    flush: (deadlineMs: number) => within(deadlineMs, () => [sending.flush()]),
    stop: (deadlineMs: number) => within(deadlineMs, (deadline) => [sending.stop(deadline)]),
  };
}
