// A program's sessions have ids that nobody knows beforehand, and the sidecar keeps none. So their traffic passes
// through this loopback listener, which learns each id and lets the run register it before its first event.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { isLoopback } from '../../config/address.js';
import { OTLP_SIGNALS } from '../../model/outbox.js';
import { rawId } from '../../normalize/allowlist.js';
import { SCOPE_PREFIX, valueIn } from '../../otlp/flat.js';
import type { Attributed } from '../../otlp/types.js';
import { type Api, ApiError } from '../api.js';
import { forwardHook } from '../hook/forward.js';

/** Each is looked up and given every check's result. */
export const MAX_SESSIONS = 1000;
/** A process that is told to exit has sent its last hook and its last logs within this. */
const QUIET_MS = 500;
const POLL_MS = 50;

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

export type Tap = Awaited<ReturnType<typeof startTap>>;

/** `register` is called for each new session until it succeeds. `isStart`: the event says that a process begins. */
export async function startTap(
  { api, token }: { api: Api; token?: string },
  register: (rawId: string, isStart: boolean) => Promise<unknown>,
) {
  /** When each session was last heard from, in the order of their starts. */
  const heardAt = new Map<string, number>();
  const registrations = new Map<string, Promise<unknown>>();
  // It stands in for a token, since whatever comes here goes on with ours.
  const secret = randomUUID();
  const isLocal = isLoopback(new URL(api.url).hostname);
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

  async function passOn(route: string, request: IncomingMessage): Promise<object | undefined> {
    const signal = OTLP_SIGNALS.find((name) => name === route);
    if (!signal && route !== 'hooks') return undefined;
    const body = Object(await json(request.headers['content-encoding'] === 'gzip' ? gunzipped(request) : request));
    if (signal) {
      for (const id of new Set(sessionsIn(body))) await meet(id);
      return api.otlp(signal, body);
    }
    await meet(body.session_id, body.hook_event_name === 'SessionStart');
    return isLocal ? (await api.hook(body)).reply : ((await forwardHook(body, api.url, token)) ?? {});
  }

  const server = createServer(async (request, response) => {
    pending++;
    const [status, reply] = await passOn(request.url?.split(`/${secret}/v1/`)[1] ?? '', request).then(
      (passed) => [passed ? 200 : 404, passed] as const,
      // An exporter tries again after a 503.
      (error) => [error instanceof ApiError ? (error.status ?? 503) : 400] as const,
    );
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply ?? {}));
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

function gunzipped(request: IncomingMessage) {
  return pipeline(request, createGunzip(), () => {});
}
