// The agent sends everything to this listener: hooks and reports by a private socket, and telemetry by loopback. It learns each
// session's id, registers it before its first event, and passes the traffic on to the run's sidecars.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { DENIAL } from '../client/hook/denial.js';
import type { Destination } from '../export/destination.js';
import { BadInput } from '../model/errors.js';
import { MAX_JOB_SESSIONS } from '../model/jobs.js';
import type { PluginReply } from '../model/plugin.js';
import { REPORT_PATH, WATCH_PATH } from '../model/plugin.js';
import { rawId } from '../normalize/allowlist.js';
import { SCOPE_PREFIX, valueIn } from '../otlp/flat.js';
import { Pace } from '../otlp/pace.js';
import { openRequest } from '../otlp/request.js';
import type { Trail } from './checks/check.js';
import { createJobBudget } from './job-budget.js';
import type { Sidecars } from './sidecars.js';
import { passCopyOn } from './their-telemetry.js';

const POLL_MS = 50;
const TIMEOUT_MS = 15_000;
const MAX_VISITED = 1000;

type Register = (rawId: string, isStart: boolean) => Promise<unknown>;

/** The program's own telemetry may come this way too, with session ids of another kind. */
async function sessionsIn(body: Buffer, type: string): Promise<Set<unknown>> {
  const { resources, readScope, readItem } = await openRequest(
    'logs',
    type.includes('json') ? 'json' : 'protobuf',
    body,
    new Pace(),
  );
  const scopes = resources.flatMap((resource) => resource.scopes);
  const items = scopes.flatMap(({ scope, items }) => (readScope(scope).name?.startsWith(SCOPE_PREFIX) ? items : []));
  return new Set(items.map((item) => item && valueIn(readItem(item) ?? {}, 'session.id')));
}

/** `register` is called for each new session until it succeeds. `isStart`: the event says that a process begins. */
export async function startTap(
  { api, token, uplink }: Sidecars,
  socket: string,
  register: Register,
  budgetUsd?: number,
  copyTo?: Destination,
) {
  /** When each session was last heard from, in the order of their starts. */
  const heardAt = new Map<string, number>();
  const registrations = new Map<string, Promise<unknown>>();
  // A secret path replaces the token, because requests are passed on with our token.
  const secret = randomUUID();
  /** The folders in which hooks ran, and whether any call mentioned a worktree. Neither leaves this process. */
  const visited = new Set<string>();
  let spokeOfWorktree = false;
  let deniesTools = false;
  const budget = createJobBudget(budgetUsd);
  let [overflowed, lastTrafficAt, pending] = [false, 0, 0];

  async function meet(written: unknown, isStart = false): Promise<void> {
    const id = rawId(written);
    if (!id) return;
    if (!heardAt.has(id) && heardAt.size >= MAX_JOB_SESSIONS) {
      overflowed = true;
      return;
    }
    heardAt.set(id, performance.now());
    const registration = registrations.get(id) ?? register(id, isStart).catch(() => registrations.delete(id));
    registrations.set(id, registration);
    await registration;
  }

  function toOwnSidecar(method: string | undefined, route: string, body: Buffer, type: string): Promise<Response> {
    return fetch(api.url + route, {
      method,
      headers: { 'content-type': type, authorization: `Bearer ${token}` },
      body: method === 'GET' ? undefined : body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  }

  async function takeHook(body: Buffer, type: string): Promise<Response> {
    const event = Object(JSON.parse(body.toString()));
    const isCall = event.hook_event_name === 'PreToolUse';
    await meet(event.session_id, event.hook_event_name === 'SessionStart');
    if (typeof event.cwd === 'string' && visited.size < MAX_VISITED) visited.add(event.cwd);
    if (isCall) spokeOfWorktree ||= /worktree/i.test(JSON.stringify([event.tool_name, event.tool_input]));

    const reply = await toOwnSidecar('POST', '/v1/hooks', body, type);
    const isDenied = reply.ok && ((await uplink?.hook(laneOf(event.session_id), event, body)) || deniesTools);
    return isCall && isDenied ? new Response(DENIAL, { headers: { 'content-type': type } }) : reply;
  }

  async function takeReport(body: Buffer, type: string): Promise<Response> {
    const report = Object(JSON.parse(body.toString()));
    await meet(report.session_id, report.number === 1);
    spokeOfWorktree ||= report.spokeOfWorktree === true;
    const reply = await toOwnSidecar('POST', REPORT_PATH, body, type);
    if (!reply.ok) return reply;
    const replies = [await reply.json(), await uplink?.report(laneOf(report.session_id), body)];
    const limits = [
      budget.limitFor(report),
      deniesTools ? -1 : Infinity,
      ...replies.map((each) => Object(each).limit_usd ?? Infinity),
    ];
    const limit = Math.min(...limits);
    const names_servers = replies.some((each) => Object(each).names_servers) || undefined;
    return Response.json({ limit_usd: limit < Infinity ? limit : undefined, names_servers } satisfies PluginReply);
  }

  /** A request with no known session waits behind the first session's registration. */
  const laneOf = (id: unknown) =>
    typeof id === 'string' && heardAt.has(id) ? id : (heardAt.keys().next().value ?? '');

  /** Every route is passed on, because a program, or a `verify` among its hooks, may call any. */
  async function passOn(request: IncomingMessage): Promise<Response> {
    const { method, headers, url = '' } = request;
    if (!url.startsWith(`/${secret}/v1/`)) return Response.json({}, { status: 404 });
    const route = url.slice(secret.length + 1);
    const sent = await buffer(request);
    const body = headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    const type = headers['content-type'] ?? '';
    if (route === '/v1/hooks') return takeHook(body, type);
    if (route === REPORT_PATH) return takeReport(body, type);
    // `run` sees its agent exit, and needs no watch.
    if (route === WATCH_PATH) return new Response(null, { status: 204 });

    if (route !== '/v1/logs' || !copyTo) return takeOther(method, route, body, type);
    const [status] = await Promise.all([
      passCopyOn(copyTo, body, headers),
      takeOther(method, route, body, type).catch(() => {}),
    ]);
    return new Response(type.includes('json') ? '{}' : '', { status, headers: { 'content-type': type } });
  }

  async function takeOther(method: string | undefined, route: string, body: Buffer, type: string): Promise<Response> {
    const ids = route === '/v1/logs' ? [...(await sessionsIn(body, type))] : [];
    for (const id of ids) await meet(id);
    const reply = await toOwnSidecar(method, route, body, type);
    if (!reply.ok) return reply;
    if (/^\/v1\/(logs|metrics|traces)$/.test(route)) await uplink?.telemetry(laneOf(ids[0]), route, body, type);
    if (/^\/v1\/(runs|runs\/exit|outcomes)$/.test(route))
      await uplink?.agentsReport(laneOf(JSON.parse(body.toString()).session_id), route, body);
    return reply;
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    pending++;
    try {
      const reply = await passOn(request);
      const bytes = Buffer.from(await reply.arrayBuffer());
      response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') ?? '' }).end(bytes);
    } catch (error) {
      // An exporter tries again after a 503.
      response.writeHead(error instanceof SyntaxError || error instanceof BadInput ? 400 : 503).end();
    }
    pending--;
    lastTrafficAt = performance.now();
  }

  const [server, onSocket] = [createServer(answer), createServer(answer)];
  // An exporter then keeps its connection while its process lives, and `drain` relies on that.
  server.keepAliveTimeout = 0;
  let connections = 0;
  server.on('connection', (connection) => {
    connections++;
    connection.on('close', () => connections--);
  });
  await Promise.all([once(server.listen(0, '127.0.0.1'), 'listening'), once(onSocket.listen(socket), 'listening')]);
  for (const each of [server, onSocket]) each.unref();

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}`,
    heardAt,
    overflowed: () => overflowed,
    /** For a session that is already registered. */
    expect(id: string): void {
      heardAt.set(id, performance.now());
      registrations.set(id, Promise.resolve());
    },
    denyTools(): void {
      deniesTools = true;
    },
    trailSince: (since: number): Trail => ({
      since,
      visited: [...visited],
      mayHaveAdded: visited.size === 0 ? 'claudes' : spokeOfWorktree ? 'any' : 'none',
    }),
    /** A program may exit before its Claude Code does. This waits for that process, and then stops listening. */
    async drain(limitMs: number, quietMs: number): Promise<void> {
      const startedAt = performance.now();
      const isBusy = () =>
        connections + pending > 0 || performance.now() - Math.max(startedAt, lastTrafficAt) < quietMs;
      while (isBusy() && performance.now() - startedAt < limitMs) await sleep(POLL_MS);
      for (const each of [server, onSocket]) each.close().closeAllConnections();
    },
  };
}
