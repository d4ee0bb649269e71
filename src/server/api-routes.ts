import type { FastifyInstance, RouteShorthandOptions } from 'fastify';
import { isGateway, policyOf } from '../config/settings.js';
import { VERSION } from '../config/version.js';
import { detailOf } from '../health/view.js';
import { isOwnUser } from '../local/peer.js';
import type { Reply } from '../model/api.js';
import type { Labels, SessionId } from '../model/events.js';
import { isWithin } from '../model/labels.js';
import { MANIFEST_VERSION } from '../model/manifest.js';
import type { SessionDetailView } from '../model/view.js';
import { rawId } from '../normalize/allowlist.js';
import { SCOPED, type Scope } from './access.js';
import { createQueryReader, PAGING } from './queries.js';
import { readReceipt } from './receipts.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';
import { idByPrefix } from './session-ids.js';
import { readJson } from './small-body.js';
import { listViews } from './views.js';

/** Enough for a few retries, and short enough for a CI step to wait. */
const FLUSH_DEADLINE_MS = 5000;

export function registerApiRoutes(app: FastifyInstance, services: Services): void {
  const { settings, store, exporting, hasher, senderOf, relay, record } = services;
  /** What every sender may call counts against its rate. */
  const forSenders = (scope: Scope): RouteShorthandOptions => ({
    config: { scope, scoped: true },
    preHandler: async ({ raw, headers }) =>
      senderOf?.(raw.socket.remoteAddress, headers['x-forwarded-for']).admitRequest(),
  });

  const readQuery = createQueryReader(settings, PAGING);
  app.get(
    '/v1/sessions',
    SCOPED,
    (request): Promise<Reply<'sessions'>> => listViews(store, readQuery(request), record),
  );

  app.get<{ Params: { id: string } }>('/v1/sessions/:id', SCOPED, async ({ params, holder }) =>
    detail(services, await idByPrefix(store, params.id.toLowerCase(), holder.labels), holder.labels),
  );

  app.post('/v1/sessions/lookup', forSenders('any'), async (request) => {
    const id = rawId(Object(await readJson(request)).session_id);
    if (id === undefined) throw new Refusal('bad_input', 'session_id must be the id that Claude Code gave the session');
    return detail(services, hasher.sessionId(id), request.holder.labels);
  });

  app.get('/v1/names', async ({ raw, headers }): Promise<Reply<'names'>> => {
    const { findNames } = services;
    // A proxy's connection says nothing of who is behind it.
    const isProxied = headers.forwarded !== undefined || headers['x-forwarded-for'] !== undefined;
    const found = findNames && !isProxied && (await isOwnUser(raw.socket)) ? await findNames() : undefined;
    return { enabled: found !== undefined, names: [...(found ?? [])].map(([id, name]) => ({ id, ...name })) };
  });

  app.get<{ Params: { receipt: string } }>('/v1/receipts/:receipt', forSenders('any'), ({ params, holder }) =>
    readReceipt(services, params.receipt, holder.labels),
  );

  app.get(
    '/v1/info',
    forSenders('any'),
    async (): Promise<Reply<'info'>> => ({
      name: 'claude-vitals',
      version: VERSION,
      manifest_version: MANIFEST_VERSION,
      instance_id: store.instanceId,
      sources: settings.sources,
      forward: settings.forward,
      budget_enforce: settings.budget_enforce,
      gateway: isGateway(settings),
      ops_port: settings.ops_addr === 'off' ? undefined : settings.ops_addr.port,

      label_names: settings.label_names,
      relay: await relay?.status(),
      export: exporting.status(),
    }),
  );

  app.post('/v1/flush', forSenders('outcome'), async (): Promise<Reply<'flush'>> => {
    await Promise.all([exporting.flush(FLUSH_DEADLINE_MS), relay?.flush(FLUSH_DEADLINE_MS)]);
    return { export: exporting.status() };
  });
}

async function detail(
  { store, settings }: Services,
  id: SessionId | undefined,
  scope?: Labels,
): Promise<SessionDetailView> {
  const found = id === undefined ? undefined : await store.sessions.detail(id);
  if (!found || !isWithin(found.session.status.labels, scope)) {
    throw new Refusal('not_found', 'no session has this id; it may have expired');
  }
  return detailOf(found.session, found.evidence, policyOf(settings), found.evidenceCount);
}
