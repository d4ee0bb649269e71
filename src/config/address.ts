import { BlockList, isIP } from 'node:net';

export interface Address {
  host: string;
  port: number;
}

export const DEFAULT_HTTP_ADDR = '127.0.0.1:4318';

const HOST_AND_PORT = /^(?:\[(?<ipv6>[\da-f:.]+)\]|(?<name>[\w.-]+)):(?<port>\d{1,5})$/i;
const MAX_PORT = 65_535;
const LOOPBACK_OF_WILDCARD: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function parseAddress(text: string): Address | undefined {
  const { ipv6, name, port } = HOST_AND_PORT.exec(text)?.groups ?? {};
  const host = ipv6 ?? name;
  return host !== undefined && Number(port) <= MAX_PORT ? { host, port: Number(port) } : undefined;
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The address at which this machine reaches a listener. A client cannot connect to a wildcard. */
export function reachable({ host, port }: Address): Address {
  return { host: LOOPBACK_OF_WILDCARD[host] ?? host, port };
}

export function listed(list: BlockList, host: string): boolean {
  const family = isIP(host);
  return family !== 0 && list.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

/** Takes a name or an address, with or without the brackets that a URL puts around IPv6. */
export function isLoopback(host: string): boolean {
  return host.toLowerCase() === 'localhost' || listed(LOOPBACK, host.replace(/^\[(.*)\]$/, '$1'));
}

export const isLocal = (url: string) => URL.canParse(url) && isLoopback(new URL(url).hostname);

/** Without a trailing slash. Undefined for a URL with a password or a query. */
export function parseBaseUrl(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isPlain = url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search;
  return isPlain ? url.origin + url.pathname.replace(/\/+$/, '') : undefined;
}

/** One address has several spellings, such as localhost and 127.0.0.1. */
export function sameUrl(a: string | undefined, b: string | undefined): boolean {
  const plain = (url = '') => (URL.canParse(url) ? new URL(url).href : url);
  const spelling = (url?: string) => plain(url).replace('//localhost', '//127.0.0.1').replace(/\/+$/, '');
  return a !== undefined && spelling(a) === spelling(b);
}
