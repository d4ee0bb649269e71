import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { createSecureContext } from 'node:tls';
import { type Address, formatAddress } from '../config/address.js';
import { type Settings, variableOf } from '../config/schema.js';
import { isGateway } from '../config/settings.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import { codeOf, UserError } from '../model/errors.js';

/** Each takes 8 to 24 KiB. A gateway has room for a few thousand laptops, and more memory in its manifest. */
const MAX_CONNECTIONS = { sidecar: 2048, gateway: 8192 };
/** How long running requests may take to finish when we stop. The flush needs the rest of the 10 s. */
const CLOSE_GRACE_MS = 2000;
/** Three times the export timeout of OpenTelemetry's SDKs: a sender that takes longer has given up. */
export const REQUEST_TIMEOUT_MS = 30_000;
/** Headers and TLS handshakes fit in a few packets. */
const HEADERS_TIMEOUT_MS = 10_000;

export const HTTP_OPTIONS = {
  requestTimeout: REQUEST_TIMEOUT_MS,
  headersTimeout: HEADERS_TIMEOUT_MS,
  // By default Node checks the two limits above only every 30 s.
  connectionsCheckingInterval: 1000,
  // Above the 60 s of most load balancers, so that they close first and never write to a closing connection.
  keepAliveTimeout: 75_000,
};

export interface Listener {
  address: Address;
  close(): Promise<void>;
}

export interface Tls {
  cert: Buffer;
  key: Buffer;
  handshakeTimeout: number;
}

const ADVICE: Record<string, string> = {
  EADDRINUSE: 'The port is in use, most likely by another sidecar or an OpenTelemetry Collector.',
  EACCES: 'Ports under 1024 need privileges.',
  EADDRNOTAVAIL: 'This machine has no such address.',
};

async function bind(server: Server, address: Address, variable: string): Promise<void> {
  await once(server.listen(address), 'listening').catch(({ code = '' }: NodeJS.ErrnoException) => {
    const remedy = `Set ${variable} to another address${variable === 'VITALS_HTTP_ADDR' ? '' : ', or to off'}.`;
    const fault = `cannot listen on ${formatAddress(address)} (${code}).`;
    throw new UserError([fault, ADVICE[code] ?? [], remedy].flat().join(' '));
  });
}

/** Holds every port that the sidecar will need, until the returned function is called. */
export async function reservePorts(settings: Settings): Promise<() => Promise<unknown>> {
  const held: Server[] = [];
  const release = () => Promise.all(held.splice(0).map((server) => once(server.close(), 'close')));
  try {
    for (const name of ['http_addr', 'grpc_addr', 'ops_addr'] as const) {
      const address = settings[name];
      if (address === 'off') continue;
      const server = createServer((socket) => socket.destroy());
      await bind(server, address, variableOf(name));
      held.push(server);
    }
  } catch (error) {
    await release();
    throw error;
  }
  return release;
}

type ListenerOptions = { settings: Settings; record: Recorder };

export async function listen(server: Server, address: Address, variable: string, options: ListenerOptions) {
  const close = await serveWithin(server, options, () => bind(server, address, variable));
  return { address: { host: address.host, port: (server.address() as AddressInfo).port }, close };
}

/** Caps a server's connections, and starts it. Resolves to the function that closes it. */
export async function serveWithin(server: Server, options: ListenerOptions, start: () => Promise<unknown>) {
  const { settings, record } = options;
  const sockets = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS[isGateway(settings) ? 'gateway' : 'sidecar'];
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  server.on('drop', () => record(dropped('connection')));
  await start();
  // Running out of file descriptors fails one connection, and must not end the process.
  server.on('error', () => record(dropped('connection')));

  return async () => {
    const impatience = setTimeout(() => {
      for (const socket of sockets) socket.destroy();
    }, CLOSE_GRACE_MS);
    await new Promise((resolve) => server.close(resolve));
    clearTimeout(impatience);
  };
}

export function readTls({ tls_cert, tls_key }: Settings): Tls | undefined {
  if (tls_cert === undefined || tls_key === undefined) return undefined;
  const read = (variable: string, path: string) => {
    try {
      return readFileSync(path);
    } catch (error) {
      // The path is not shown, in case the key itself was given in its place.
      throw new UserError(`${variable} must be the path of a readable PEM file (${codeOf(error)})`);
    }
  };
  const pair = { cert: read('VITALS_TLS_CERT', tls_cert), key: read('VITALS_TLS_KEY', tls_key) };
  try {
    createSecureContext(pair);
  } catch (error) {
    const expected = 'a PEM certificate and its unencrypted key';
    throw new UserError(`VITALS_TLS_CERT and VITALS_TLS_KEY must be ${expected} (${codeOf(error)})`);
  }
  return { ...pair, handshakeTimeout: HEADERS_TIMEOUT_MS };
}
