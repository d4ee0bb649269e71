// A gateway's limits on each sender, so that one cannot crowd out the rest. A sender is an IP address, because a whole
// fleet shares a token and a body can claim anything. Each replica keeps its own count.

import { BlockList, isIP } from 'node:net';
import { isLoopback, listed } from '../config/address.js';
import type { Settings } from '../config/schema.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import type { SessionId } from '../model/events.js';
import { Refusal } from './refusal.js';

/** Parallel agents send in bursts, so a sender may spend this much of its rate at once. */
const BURST_SECONDS = 5;
/** A body counts as one more request for each of these, so that a few huge bodies count as a flood. */
const BYTES_PER_REQUEST = 256 * 1024;
/** Far more addresses than are ever over their rate at once. A forgotten address gets a full allowance. */
const MAX_RATED_SENDERS = 20_000;

export type SenderOf = ReturnType<typeof createSenders>;
export type SenderLimits = ReturnType<SenderOf>;

export function createSenders(settings: Settings, record: Recorder, clock = () => performance.now()) {
  const addressOf = createAddressOf(settings);
  // A NAT or a Collector is one sender, so the default share is large enough for a fleet.
  const maxSessions = settings.sender_max_sessions ?? Math.ceil(settings.max_sessions / 2);
  const rate = settings.sender_max_rate;
  /** When each sender's allowance will be full again, the least recently active first. */
  const fullAt = new Map<string, number>();
  /** Who first sent each session, the least recently active first. */
  const sessions = new Map<SessionId, { address: string; seenAt: number }>();
  const sessionCounts = new Map<string, number>();

  function spend(address: string, requests: number): void {
    if (rate === 0) return;
    const now = clock();
    const from = Math.max(fullAt.get(address) ?? now, now);
    fullAt.delete(address);
    fullAt.set(address, from + (requests * 1000) / rate);
    for (const [oldest, at] of fullAt) {
      if (at > now && fullAt.size <= MAX_RATED_SENDERS) break;
      if (at > now) record(dropped('sender_rate_entry'));
      fullAt.delete(oldest);
    }
  }

  function count(address: string, change: number): void {
    const total = (sessionCounts.get(address) ?? 0) + change;
    if (total > 0) sessionCounts.set(address, total);
    else sessionCounts.delete(address);
  }

  function forgetSessions(now: number): void {
    for (const [id, { address, seenAt }] of sessions) {
      const expired = now - seenAt >= settings.expire_after;
      if (!expired && sessions.size <= settings.max_sessions) break;
      if (!expired) record(dropped('sender_session_entry'));
      sessions.delete(id);
      count(address, -1);
    }
  }

  function admitsSession(address: string, id: SessionId): boolean {
    if (maxSessions === 0) return true;
    const known = sessions.get(id);
    if (!known) {
      forgetSessions(clock());
      if ((sessionCounts.get(address) ?? 0) >= maxSessions) return false;
      count(address, 1);
    }
    sessions.delete(id);
    sessions.set(id, { address: known?.address ?? address, seenAt: clock() });
    return true;
  }

  return (peer = '', forwardedFor?: string | string[]) => {
    const address = addressOf(peer, forwardedFor?.toString());
    return {
      /** Throws if the sender has used up its rate. */
      admitRequest(): void {
        if ((fullAt.get(address) ?? 0) - clock() >= BURST_SECONDS * 1000) {
          throw new Refusal('sender_rate', `this sender is over VITALS_SENDER_MAX_RATE (${rate} requests a second)`);
        }
        spend(address, 1);
      },
      chargeBytes(bytes: number): void {
        if (bytes >= BYTES_PER_REQUEST) spend(address, bytes / BYTES_PER_REQUEST);
      },
      admitsSession: (id: SessionId) => admitsSession(address, id),
    };
  };
}

/** The ranges of a cluster's or a company's own proxies. */
const PRIVATE = new BlockList();
PRIVATE.addSubnet('10.0.0.0', 8);
PRIVATE.addSubnet('100.64.0.0', 10);
PRIVATE.addSubnet('172.16.0.0', 12);
PRIVATE.addSubnet('192.168.0.0', 16);
PRIVATE.addSubnet('fc00::', 7, 'ipv6');

/** Each proxy appends the address that it saw. The rightmost one that is not our proxy cannot be forged. */
function createAddressOf({ trusted_proxies }: Settings) {
  const proxies = new BlockList();
  for (const { network, prefix, family } of trusted_proxies) proxies.addSubnet(network, prefix, family);

  return (peer: string, forwardedFor: string | undefined): string => {
    if (forwardedFor === undefined) return peer;
    // Some balancers add the port.
    const hops = forwardedFor.split(',').map((hop) => hop.trim().replace(/^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$/, '$1$2'));
    if (trusted_proxies.length === 0) {
      const last = hops.at(-1) ?? '';
      // With the peer in the key, a forged header cannot use up the share of a sender elsewhere.
      return isIP(last) !== 0 && (isLoopback(peer) || listed(PRIVATE, peer)) ? `${last} via ${peer}` : peer;
    }
    let address = peer;
    for (const earlier of hops.reverse()) {
      if (!listed(proxies, address) || isIP(earlier) === 0) break;
      address = earlier;
    }
    return address;
  };
}
