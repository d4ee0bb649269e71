// A browser cannot open a Unix socket, so the system is asked whose a loopback connection is.

import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { formatAddress } from '../config/address.js';

type Connection = Pick<Socket, 'localPort' | 'remoteAddress' | 'remotePort'>;

const ESTABLISHED = '01';

const hexPort = (port = 0) => port.toString(16).toUpperCase().padStart(4, '0');

/** The columns are those of proc_net(5): number, local address, remote address, state, three more, and the user. */
async function isOwnOnLinux({ localPort, remotePort }: Connection): Promise<boolean> {
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'utf8').catch(() => '')),
  );
  const rows = tables
    .join('')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  // Another user can take the same port on another loopback address, so every match must be ours.
  const peers = rows.filter(
    ([, from, to]) => from?.endsWith(`:${hexPort(remotePort)}`) && to?.endsWith(`:${hexPort(localPort)}`),
  );
  return peers.length > 0 && peers.every((row) => row[3] === ESTABLISHED && Number(row[7]) === process.getuid?.());
}

async function isOwnByLsof({ remoteAddress = '', remotePort = 0 }: Connection): Promise<boolean> {
  const peer = formatAddress({ host: remoteAddress, port: remotePort });
  const args = ['-nP', '-Fn', '-a', '-u', String(process.getuid?.()), `-iTCP@${peer}`];
  const { stdout } = await promisify(execFile)('/usr/sbin/lsof', args, { timeout: 2000 }).catch(() => ({ stdout: '' }));
  return stdout.includes(`\nn${peer}->`);
}

/** Whether the other end is a process of this user. False where the system does not say. */
export const isOwnUser = (connection: Connection) =>
  process.platform === 'linux' ? isOwnOnLinux(connection) : isOwnByLsof(connection);
