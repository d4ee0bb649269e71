import { hostname, networkInterfaces } from 'node:os';
import type { Address } from '../config/address.js';

const WILDCARDS = ['0.0.0.0', '[::]'];
/** Each of these means this machine's default listener. */
const LOCALHOST = ['localhost', 'ip6-localhost', 'localhost.localdomain', '127.0.0.1', '[::1]', '[::ffff:7f00:1]'];

/** URL parsing normalises `127.1`, `0x7f000001`, `0:0:0:0:0:0:0:1` and the like. */
function canonical(host: string): string {
  const url = `http://${host.includes(':') && !host.startsWith('[') ? `[${host}]` : host}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, '') : host;
}

function isLocalhost(host: string): boolean {
  return LOCALHOST.includes(host) || WILDCARDS.includes(host) || host.endsWith('.localhost');
}

function isThisMachine(host: string): boolean {
  const addresses = Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));
  return /^127(\.\d+){3}$/.test(host) || [hostname(), ...addresses].map(canonical).includes(host);
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}

export function isOwnAddress(url: URL, ownAddresses: readonly Address[]): boolean {
  const target = canonical(url.hostname);
  return ownAddresses.some(({ host, port }) => {
    if (port !== portOf(url)) return false;
    const own = canonical(host);
    if (own === target || (isLocalhost(own) && isLocalhost(target))) return true;
    return WILDCARDS.includes(own) && isThisMachine(target);
  });
}
