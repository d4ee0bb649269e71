// Ports for whatever binds later, or binds twice. A port from `listen(0)` may be reassigned as soon as it is closed.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { socketOf } from '#dist/config/socket.js';

/** The system hands out no port in this range by itself, neither to a listener nor to a connection. */
const UNASSIGNED_PORTS = [20_000, 32_000];
const BLOCK_SIZE = 4;

const given = [];
process.on('exit', () => given.forEach(removeSocket));

/** A killed sidecar leaves its socket, which would swallow the hooks of the next test that gets the same port. */
export function removeSocket(url) {
  rmSync(socketOf(url), { force: true });
}

function listenOn(port) {
  const server = createServer().unref().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

/**
 * The first port of a block that belongs to this process. It holds the block's second port until it exits, which keeps
 * the other test processes out.
 */
export async function freePort() {
  const [from, to] = UNASSIGNED_PORTS;
  for (;;) {
    const port = BLOCK_SIZE * randomInt(from / BLOCK_SIZE, to / BLOCK_SIZE);
    const server = (await listenOn(port + 1)) && (await listenOn(port));
    if (!server) continue;
    await once(server.ref().close(), 'close');
    given.push(`http://127.0.0.1:${port}`);
    removeSocket(given.at(-1));
    return port;
  }
}

/** An address at which nothing listens, until the test itself does. */
export const deadUrl = async () => `http://127.0.0.1:${await freePort()}`;
