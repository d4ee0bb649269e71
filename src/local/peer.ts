// A browser cannot open a Unix socket, so we ask the system which user owns a loopback connection.

import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { formatAddress } from '../config/address.js';
import { outputOf } from './system.js';

type Ports = Pick<Socket, 'localPort' | 'remoteAddress' | 'remotePort'>;

const ESTABLISHED = '01';

const hexPort = (port = 0) => port.toString(16).toUpperCase().padStart(4, '0');

/** The columns are those of proc_net(5): number, local address, remote address, state, three more, and the user. */
async function isOwnOnLinux({ localPort, remotePort }: Ports): Promise<boolean> {
  const read = (table: string) => readFile(`/proc/net/${table}`, 'utf8').catch(() => '');
  const lines = ((await read('tcp')) + (await read('tcp6'))).split('\n');
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const [source, target] = [`:${hexPort(remotePort)}`, `:${hexPort(localPort)}`];
  // Another user can take the same port on another loopback address, so every match must be ours.
  const peers = rows.filter(([, from, to]) => from?.endsWith(source) && to?.endsWith(target));
  return peers.length > 0 && peers.every((row) => row[3] === ESTABLISHED && Number(row[7]) === process.getuid?.());
}

async function isOwnByLsof({ remoteAddress = '', remotePort = 0 }: Ports): Promise<boolean> {
  const peer = formatAddress({ host: remoteAddress, port: remotePort });
  const args = ['-nP', '-Fn', '-a', '-u', String(process.getuid?.()), `-iTCP@${peer}`];
  const stdout = await outputOf('/usr/sbin/lsof', args, { timeout: 2000 });
  return stdout.includes(`\nn${peer}->`);
}

/** Whether the other end is a process of this user. False if the system does not say. */
export const isOwnUser = (connection: Ports) =>
  process.platform === 'linux' ? isOwnOnLinux(connection) : isOwnByLsof(connection);
