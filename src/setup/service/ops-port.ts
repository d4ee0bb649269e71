// Claude Code's own Prometheus exporter defaults to the port of the sidecar's /metrics. The service gives way.

import { once } from 'node:events';
import { createServer } from 'node:net';
import { type Address, formatAddress } from '../../config/address.js';
import { SCHEMA, type Settings } from '../../config/schema.js';
import * as is from '../../config/values.js';
import { UserError } from '../../model/errors.js';
import type { Variables } from '../init/claude-settings.js';
import { envOf, readLayers } from '../init/layers.js';
import { prometheusPortOf } from '../init/telemetry-route.js';
import { readServiceRecord } from './record.js';

const PORTS_TO_TRY = 20;

export const clashesWithExporter = (ops: Settings['ops_addr']): ops is Address =>
  ops !== 'off' && ops.port === prometheusPortOf(envOf(readLayers()));

async function isFree(address: Address): Promise<boolean> {
  const server = createServer((socket) => socket.destroy()).listen(address);
  const isBound = await once(server, 'listening').then(Boolean, () => false);
  if (isBound) await once(server.close(), 'close');
  return isBound;
}

/** On a clash, names the next port that is free, or that the service already has. */
export async function opsPortAside(ops = is.addressOrOff.parse(SCHEMA.ops_addr.byDefault)): Promise<Variables> {
  if (!ops || !clashesWithExporter(ops)) return {};
  const own = readServiceRecord()?.variables.VITALS_OPS_ADDR;
  for (let port = ops.port + 1; port <= ops.port + PORTS_TO_TRY; port++) {
    const address = formatAddress({ ...ops, port });
    if (address === own || (await isFree({ ...ops, port }))) return { VITALS_OPS_ADDR: address };
  }
  throw new UserError(
    `Claude Code's own Prometheus exporter needs port ${ops.port}, and the next ${PORTS_TO_TRY} are taken. ` +
      'Set VITALS_OPS_ADDR to another address, or to off.',
  );
}
