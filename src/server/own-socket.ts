import { once } from 'node:events';
import { chmodSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { isGateway } from '../config/settings.js';
import { isInOwnDir, isListening, socketOf } from '../config/socket.js';
import type { Logger } from '../model/logger.js';
import { HTTP_OPTIONS, serveWithin } from './listen.js';
import type { Services } from './services.js';

/** The connections that came through the socket, and so from this user. */
export const ownConnections = new WeakSet<Socket>();

/**
 * Serves `handler` on the user's socket for `url`, and resolves to the function that closes it. A failure does not stop
 * the start, because a pod may have no writable /tmp.
 */
export async function serveOwnSocket(url: string, handler: RequestListener, services: Services, log: Logger) {
  const path = isGateway(services.settings) ? undefined : socketOf(url);
  if (!path) return undefined;
  const server = createServer(HTTP_OPTIONS, handler).on('connection', (socket) => ownConnections.add(socket));
  // Node removes a socket when it closes. A renamed socket stays, so that hooks do not fall back to the port.
  const outlivesUs = services.settings.http_addr.port !== 0;
  const bound = outlivesUs ? `${path}.new` : path;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (!isInOwnDir(path)) throw new Error(`${dirname(path)} is not private to this user`);
    if (await isListening(path)) throw new Error('another sidecar has it');
    rmSync(bound, { force: true });
    return await serveWithin(server, services, async () => {
      await once(server.listen(bound), 'listening');
      chmodSync(bound, 0o600);
      renameSync(bound, path);
    });
  } catch (error) {
    server.close();
    const { code, message } = error as NodeJS.ErrnoException;
    const text = `hooks can come only by the port, since ${path} cannot be opened`;
    log[code ? 'info' : 'warn']({ cause: code ?? message }, text);
    return undefined;
  }
}
