import type { FastifyInstance, RouteShorthandOptions } from 'fastify';
import { policyOf } from '../config/settings.js';
import { VERSION } from '../config/version.js';
import { detailOf, viewOf } from '../health/view.js';
import type { Reply, SessionsQuery } from '../model/api.js';
import type { SessionId } from '../model/events.js';
import { MANIFEST_VERSION } from '../model/manifest.js';
import { STATES, type State } from '../model/states.js';
import type { SessionDetailView } from '../model/view.js';
import { rawId } from '../normalize/allowlist.js';
import type { ListQuery, Store } from '../store/store.js';
import type { Scope } from './access.js';
import { payloadOf, readBody } from './body.js';
import { createBudget } from './budget.js';
import { MAX_RUN_BYTES } from './intake.js';
import { parseJson } from './json-body.js';
import { readReceipt } from './receipts.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';

const DEFAULT_PAGE = 200;
/** A page is built in one turn of the event loop, and hooks wait for it. */
const MAX_PAGE = 1000;
/** Enough for a few retries, and short enough for a CI step to wait. */
const FLUSH_DEADLINE_MS = 5000;
const ID_DIGITS = 32;

type Query = Partial<Record<keyof SessionsQuery, string | string[]>>;

export function registerApiRoutes(app: FastifyInstance, services: Services): void {
  const { settings, store, exporting, hasher, senderOf } = services;
  const leaseForLookup = createBudget(0);
  /** What every sender may call counts against its rate. */
  const forSenders = (scope: Scope): RouteShorthandOptions => ({
    config: { scope },
    preHandler: async ({ raw, headers }) =>
      senderOf?.(raw.socket.remoteAddress, headers['x-forwarded-for']).admitRequest(),
  });

  app.get<{ Querystring: Query }>('/v1/sessions', async ({ query }): Promise<Reply<'sessions'>> => {
    const { sessions, nextCursor } = await store.list(listQueryOf(query));
    return { sessions: sessions.map((session) => viewOf(session)), next_cursor: nextCursor };
  });

  app.get<{ Params: { id: string } }>('/v1/sessions/:id', async ({ params }) =>
    detail(services, await idByPrefix(store, params.id.toLowerCase())),
  );

  app.post('/v1/sessions/lookup', forSenders('any'), async ({ raw, headers }) => {
    const lease = leaseForLookup();
    const body = await readBody(payloadOf(raw, headers, ['json']), MAX_RUN_BYTES, lease).finally(lease.release);
    const id = rawId(Object(parseJson(body)).session_id);
    if (id === undefined) throw new Refusal('bad_input', 'session_id must be the id that Claude Code gave the session');
    return detail(services, hasher.sessionId(id));
  });

  app.get<{ Params: { receipt: string } }>('/v1/receipts/:receipt', forSenders('any'), ({ params }) =>
    readReceipt(services, params.receipt),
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
      export: exporting.status(),
    }),
  );

  app.post('/v1/flush', forSenders('outcome'), async (): Promise<Reply<'flush'>> => {
    await exporting.flush(FLUSH_DEADLINE_MS);
    return { export: exporting.status() };
  });
}

function listQueryOf(query: Query): ListQuery {
  const states = query.state ? String(query.state).split(',') : undefined;
  if (states && !states.every((state): state is State => STATES.includes(state as State))) {
    throw new Refusal('bad_input', `state must be a comma-separated list of ${STATES.join(', ')}`);
  }
  const limit = Number(query.limit || DEFAULT_PAGE);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE) {
    throw new Refusal('bad_input', `limit must be a whole number from 1 to ${MAX_PAGE}`);
  }
  return { states, limit, cursor: query.cursor?.toString() || undefined };
}

async function idByPrefix(store: Store, prefix: string): Promise<SessionId | undefined> {
  if (!/^[\da-f]+$/.test(prefix) || prefix.length > ID_DIGITS) {
    throw new Refusal('not_found', 'this is no hashed id or prefix of one; a raw id goes to POST /v1/sessions/lookup');
  }
  if (prefix.length === ID_DIGITS) return prefix;
  const { sessions } = await store.list({ idPrefix: prefix, limit: 2 });
  if (sessions.length > 1) throw new Refusal('ambiguous', 'several sessions have this prefix; give more of the id');
  return sessions[0]?.id;
}

async function detail({ store, settings }: Services, id: SessionId | undefined): Promise<SessionDetailView> {
  const found = id === undefined ? undefined : await store.detail(id);
  if (!found) throw new Refusal('not_found', 'no session has this id; it may have expired');
  return detailOf(found.session, found.evidence, policyOf(settings));
}
