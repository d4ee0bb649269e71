// A queue belongs to the gateway that it was made for. When the relay is pointed elsewhere, the queue is held until the
// same gateway answers again, under any address.

import { randomBytes } from 'node:crypto';
import { sameUrl } from '../config/address.js';
import { parseOr } from '../model/json.js';
import type { HeldQueue } from '../model/outbox.js';
import type { RelayContext } from '../model/relay.js';
import type { Store } from '../store/open.js';

interface Binding {
  url: string;
  /** Absent until a gateway has answered at `url`. */
  gateway?: string;
  /** The gateway before the last move, and the time of that move. */
  former?: { gateway: string; until: number };
}

const heldFor = (gateway: string): HeldQueue => `held-${gateway}`;

export async function bindQueue(store: Store, url: string, sendsHeld: boolean, now: number) {
  const stored = parseOr<Binding>(await store.relayBinding.read()) ?? { url };
  const left = sameUrl(stored.url, url) ? undefined : stored.gateway;
  let binding: Binding = left ? { url, former: { gateway: left, until: now } } : { ...stored, url };
  if (left) await store.outbox.move('relay', heldFor(left));
  if (sendsHeld) {
    for (const queue of store.outbox.queuesOf('held-')) await store.outbox.move(queue, 'relay');
    binding.former = undefined;
  }
  await store.relayBinding.write(JSON.stringify(binding));
  const context: RelayContext = { epoch: randomBytes(6).toString('base64url'), since: binding.former?.until ?? 0 };

  async function onReached(gateway: string): Promise<void> {
    if (gateway === binding.gateway) return;
    await store.outbox.move(heldFor(gateway), 'relay');
    binding = { url, gateway, former: binding.former?.gateway === gateway ? undefined : binding.former };
    context.since = binding.former?.until ?? 0;
    await store.relayBinding.write(JSON.stringify(binding));
  }

  return { context, onReached };
}
