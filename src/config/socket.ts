// The socket on which a loopback sidecar takes its user's hooks. Any program can take a port, but not a private socket.

import { once } from 'node:events';
import { lstatSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { isLoopback } from './address.js';

/** Not under TMPDIR or the home: a service and a shell may disagree on those, and they may be too long for a socket. */
export const socketDirOf = (user: number | string) => `/tmp/claude-vitals-${user}`;

/** Undefined for a URL that no sidecar of this machine serves directly. */
export function socketOf(url: string, user: number | string | undefined = process.getuid?.()): string | undefined {
  const { protocol, hostname, port, pathname } = new URL(url);
  if (user === undefined || protocol !== 'http:' || pathname !== '/' || !isLoopback(hostname)) return undefined;
  return `${socketDirOf(user)}/${hostname.replace('localhost', '127.0.0.1').replace(/[[\]]/g, '')}-${port || 80}.sock`;
}

/** Another user may have made the folder first. */
export function isInOwnDir(socket: string): boolean {
  const dir = lstatSync(dirname(socket), { throwIfNoEntry: false });
  return !!dir?.isDirectory() && dir.uid === process.getuid?.() && (dir.mode & 0o077) === 0;
}

export async function isListening(socket: string): Promise<boolean> {
  if (!isInOwnDir(socket)) return false;
  const connection = connect(socket);
  const connected = await once(connection, 'connect').catch(() => undefined);
  connection.destroy();
  return connected !== undefined;
}

/** `~` is the home, on every system. */
export const SPOOLS = '~/.local/state/claude-vitals-spool';

/** Where the plugin leaves the reports that the sidecar at `url` did not take. */
export const spoolOf = (url: string) => `${SPOOLS}/${new URL(url).port || 80}`;
