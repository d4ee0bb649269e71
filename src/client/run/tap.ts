// A program's sessions have ids that nobody knows beforehand, and the sidecar keeps none. So their traffic passes
// through this loopback listener, which learns each id and lets the run register it before its first event.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { isLoopback } from '../../config/address.js';
import { rawId } from '../../normalize/allowlist.js';
import { SCOPE_PREFIX, valueIn } from '../../otlp/flat.js';
import type { Attributed } from '../../otlp/types.js';
import { forwardHook } from '../hook/forward.js';

/** Each is looked up and given every check's result. */
export const MAX_SESSIONS = 1000;
/** A process that is told to exit has sent its last hook and its last logs within this. */
const QUIET_MS = 500;
const POLL_MS = 50;
const TIMEOUT_MS = 15_000;

interface Logs {
  resourceLogs?: { scopeLogs?: { scope?: { name?: string }; logRecords?: Attributed[] }[] }[];
}

/** The program's own telemetry may come this way too, with session ids of another kind. */
function sessionsIn({ resourceLogs = [] }: Logs): unknown[] {
  return resourceLogs
    .flatMap(({ scopeLogs = [] }) => scopeLogs)
    .flatMap(({ scope, logRecords = [] }) => (scope?.name?.startsWith(SCOPE_PREFIX) ? logRecords : []))
    .map((record) => valueIn(record, 'session.id'));
}

/** `register` is called for each new session until it succeeds. `isStart`: the event says that a process begins. */
export async function startTap(
  sidecarUrl: string,
  token: string | undefined,
  register: (rawId: string, isStart: boolean) => Promise<unknown>,
) {
  /** When each session was last heard from, in the order of their starts. */
  const heardAt = new Map<string, number>();
  const registrations = new Map<string, Promise<unknown>>();
  // It stands in for a token, since whatever comes here goes on with ours.
  const secret = randomUUID();
  const isLocal = isLoopback(new URL(sidecarUrl).hostname);
  let [overflowed, lastTrafficAt, pending] = [false, 0, 0];

  async function meet(written: unknown, isStart = false): Promise<void> {
    const id = rawId(written);
    if (!id) return;
    if (!heardAt.has(id) && heardAt.size >= MAX_SESSIONS) {
      overflowed = true;
      return;
    }
    heardAt.set(id, performance.now());
    const registration = registrations.get(id) ?? register(id, isStart).catch(() => registrations.delete(id));
    registrations.set(id, registration);
    await registration;
  }

  /** Every route is passed on, since a program or a `verify` among its hooks may call any. */
  async function passOn(request: IncomingMessage): Promise<Response> {
    const { method, headers, url = '' } = request;
    if (!url.startsWith(`/${secret}/v1/`)) return Response.json({}, { status: 404 });
    const route = url.slice(secret.length + 1);
    const sent = await buffer(request);
    const body = headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    const type = headers['content-type'] ?? '';
    if (route === '/v1/logs' && type.includes('json')) {
      for (const id of new Set(sessionsIn(JSON.parse(body.toString())))) await meet(id);
    } else if (route === '/v1/hooks') {
      const event = JSON.parse(body.toString());
      await meet(event.session_id, event.hook_event_name === 'SessionStart');
      if (!isLocal) return Response.json((await forwardHook(event, sidecarUrl, token)) ?? {});
    }
    return fetch(sidecarUrl + route, {
      method,
      headers: { 'content-type': type, ...(token && { authorization: `Bearer ${token}` }) },
      body: method === 'GET' ? undefined : body,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  }

  const server = createServer(async (request, response) => {
    pending++;
    try {
      const reply = await passOn(request);
      const bytes = Buffer.from(await reply.arrayBuffer());
      response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') ?? '' }).end(bytes);
    } catch (error) {
      // An exporter tries again after a 503.
      response.writeHead(error instanceof SyntaxError ? 400 : 503).end();
    }
    pending--;
    lastTrafficAt = performance.now();
  });
  // An exporter then keeps its connection for as long as its process lives, which `drain` goes by.
  server.keepAliveTimeout = 0;
  let connections = 0;
  server.on('connection', (socket) => {
    connections++;
    socket.on('close', () => connections--);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}`,
    heardAt,
    overflowed: () => overflowed,
    /** A program may exit before the Claude Code that it started has. This waits for that, and stops listening. */
    async drain(limitMs: number): Promise<void> {
      const startedAt = performance.now();
      const isBusy = () =>
        connections + pending > 0 || performance.now() - Math.max(startedAt, lastTrafficAt) < QUIET_MS;
      while (isBusy() && performance.now() - startedAt < limitMs) await sleep(POLL_MS);
      server.close().closeAllConnections();
    },
  };
}
