import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { finished } from 'node:stream/promises';
import Fastify, { type FastifyReply, type FastifyRequest } from 'fastify';
import { formatAddress } from '../config/address.js';
import type { ErrorReply } from '../model/api.js';
import type { Logger } from '../model/logger.js';
import { MEDIA_TYPES } from '../otlp/encoding.js';
import { encodeStatus } from '../otlp/responses.js';
import { createOriginCheck, type Holder, type Permission } from './access.js';
import { encodingOf } from './body.js';
import { registerHistoryRoutes } from './history-routes.js';
import { registerIngestRoutes } from './ingest-routes.js';
import type { IngestRoute } from './intake.js';
import { HTTP_OPTIONS, type Listener, listen } from './listen.js';
import { ownConnections, serveOwnSocket } from './own-socket.js';
import { registerPage } from './page.js';
import { Refusal } from './refusal.js';
import { createReadQueue } from './replies.js';
import type { Services } from './services.js';
import { registerSessionRoutes } from './session-routes.js';
import { registerSidecarRoutes } from './sidecar-routes.js';
import { registerStream } from './stream.js';
import { registerWatches } from './watches.js';
import { registerWorkloadRoutes } from './workload-routes.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The default is the read token. */
    needs?: Permission;
    /** The route filters by the labels of `request.holder`. Any other route refuses a token with labels. */
    scoped?: boolean;
    ingest?: IngestRoute;
  }
  interface FastifyRequest {
    holder: Holder;
  }
}

/** Short, because OpenTelemetry's SDKs give up on a wait that does not fit in their 10 s timeout. */
const RETRY_AFTER_SECONDS = 1;

/** How long a refused sender may go on sending. */
const LINGER_MS = 2000;
/** A workload's name of 128 characters, each of which may be escaped as twelve. */
const MAX_NAME_IN_PATH = 1536;

/** No route has a schema, and Fastify's own compilers would add a hundred modules to every start. */
function noSchemas(): never {
  throw new Error('routes check their own input');
}

export async function startHttp(services: Services, log: Logger): Promise<Listener> {
  const { settings, tls, authorize, refuse, chargeReply } = services;
  const inTurn = createReadQueue();
  const checkOrigin = createOriginCheck(settings.http_addr);

  async function sendError(error: unknown, request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const route = request.routeOptions.config?.ingest;
    const { code, status, message } = refuse(error, route !== undefined, request.holder?.name);
    // Closing a connection with unread bytes resets it, and the sender would never see the reply.
    if (!request.raw.complete && !reply.raw.shouldKeepAlive)
      await finished(request.raw.resume(), { signal: AbortSignal.timeout(LINGER_MS) }).catch(() => {});
    reply.code(status.http);
    if (status.http === 429 || status.http === 503) reply.header('retry-after', RETRY_AFTER_SECONDS);
    if (status.http === 401) reply.header('www-authenticate', 'Bearer');
    if (route?.reader === 'otlp') {
      const encoding = encodingOf(request.headers['content-type']) ?? 'json';
      reply.type(MEDIA_TYPES[encoding]).send(encodeStatus(encoding, status.grpc, message));
    } else {
      reply.send({ error: code, message } satisfies ErrorReply);
    }
  }

  // Fastify's own replies would quote the URL.
  const noSuchRoute = (request: FastifyRequest, reply: FastifyReply) =>
    sendError(
      new Refusal('no_route', 'there is no such route for this method; see docs/reference/api.md'),
      request,
      reply,
    );

  const app = Fastify({
    serverFactory: (handler) =>
      tls ? createSecureServer({ ...HTTP_OPTIONS, ...tls }, handler) : createServer(HTTP_OPTIONS, handler),
    frameworkErrors: (_error, request, reply) => noSuchRoute(request, reply),
    // While closing, a request on an open connection is still committed.
    return503OnClosing: false,
    routerOptions: { maxParamLength: MAX_NAME_IN_PATH },
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  });
  // Handlers read their own bodies, after the token has been checked and within the budget.
  for (const method of app.supportedMethods) app.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  app.decorateRequest('holder');
  app.setErrorHandler(sendError).setNotFoundHandler(noSuchRoute);
  app.addHook('onRequest', ({ headers }, _reply, done) => {
    checkOrigin(headers.host, headers.origin);
    done();
  });

  registerPage(app);
  app.register(async (guarded) => {
    guarded.addHook('onRoute', (route) => {
      const needs = route.config?.needs ?? 'read';
      route.onRequest = (request, reply, done) => {
        // Claude Code can hide the token from its hooks, and the private socket proves more than a token.
        const isOwnSender = needs === 'ingest' && ownConnections.has(request.raw.socket);
        request.holder = isOwnSender
          ? { can: ['ingest'] }
          : authorize(needs, request.headers.authorization, route.config?.scoped);
        if (route.method !== 'POST') reply.header('cache-control', 'no-store');
        done();
      };
      if (route.config?.ingest) return;
      route.onSend = async (_request, reply, body) => {
        if (typeof body === 'string') chargeReply(reply.raw, body);
      };
      const { handler } = route;
      if (route.method === 'GET' || route.method === 'HEAD')
        route.handler = (request, reply) => inTurn(() => handler.call(guarded, request, reply));
    });
    registerIngestRoutes(guarded, services);
    registerSessionRoutes(guarded, services);
    registerSidecarRoutes(guarded, services);
    registerHistoryRoutes(guarded, services);
    registerWorkloadRoutes(guarded, services);

    services.attachments.register(guarded);
    registerWatches(guarded, services, log);
    registerStream(guarded, services);
  });

  await app.ready();
  const listener = await listen(app.server, settings.http_addr, 'VITALS_HTTP_ADDR', services);
  const url = `${tls ? 'https' : 'http'}://${formatAddress(listener.address)}`;
  const closeSocket = await serveOwnSocket(url, app.routing, services, log);
  return {
    address: listener.address,
    async close() {
      await Promise.all([listener.close(), closeSocket?.(), app.close()]);
    },
  };
}
