import type { FastifyInstance } from 'fastify';
import { policyOf } from '../config/settings.js';
import { detailOf } from '../health/view.js';
import type { Reply } from '../model/api.js';
import { BadInput } from '../model/errors.js';
import { HASH_OR_PREFIX, type SessionId } from '../model/events.js';
import { isWithin, type Labels } from '../model/labels.js';
import type { Session } from '../model/session.js';
import type { ReceiptView, SessionDetailView } from '../model/view.js';
import type { Incident, Workload } from '../model/workloads.js';
import { rawId } from '../normalize/allowlist.js';
import { acknowledgeSession, troubledSessions, undoAcknowledgement } from '../workloads/commands.js';
import { FOR_OUTCOME, SCOPED } from './access.js';
import { readJson } from './json-body.js';
import { createQueryReader, PAGING } from './queries.js';
import { Refusal } from './refusal.js';
import { type Path, type Services, senderRoute } from './services.js';
import { listViews } from './views.js';
import { visibleWorkloads } from './workload-routes.js';

const ID_DIGITS = 32;

const noSuchSession = () => new Refusal('not_found', 'no session has this id; it may have expired');

/** A revision only rises, so a store that holds this revision or a later one holds the request. */
export const receiptOf = ({ id, revision }: Session) => `${id}.${revision}`;

export function registerSessionRoutes(app: FastifyInstance, services: Services): void {
  const { settings, store, engine, exporting, hasher, record } = services;
  const readQuery = createQueryReader(settings, PAGING);
  const forSenders = senderRoute(services, 'any');

  /** `others` have the prefix too, and may have expired. A whole id is returned as it is, whatever its labels. */
  async function idByPrefix(prefix: string, labels?: Labels, others: SessionId[] = []): Promise<SessionId | undefined> {
    if (!HASH_OR_PREFIX.test(prefix)) {
      const advice = 'a raw id goes to POST /v1/sessions/lookup';
      throw new Refusal('not_found', `this is no hashed id or prefix of one; ${advice}`);
    }
    if (prefix.length === ID_DIGITS) return prefix;
    const { sessions } = await store.sessions.list({ idPrefix: prefix, whose: { labels }, limit: 2 });
    const kept = await store.sessions.keptIds(prefix, labels);
    const [id, another] = new Set([...sessions.map((session) => session.id), ...kept, ...others]);
    if (another) throw new Refusal('ambiguous', 'several sessions have this prefix; give more of the id');
    return id;
  }

  async function find(id: SessionId | undefined, scope?: Labels) {
    const found = id === undefined ? undefined : await store.sessions.detail(id);
    return found && isWithin(found.session.status.labels, scope) ? found : undefined;
  }

  async function detail(
    id: SessionId | undefined,
    scope: Labels | undefined,
    orExpired: boolean,
  ): Promise<SessionDetailView> {
    const live = await find(id, scope);
    const kept = !live && orExpired && id ? await store.sessions.kept(id) : undefined;
    const found = live ?? (kept?.isTroubled ? kept : undefined);
    if (!found || !isWithin(found.session.status.labels, scope)) throw noSuchSession();
    const view = detailOf(found.session, found.evidence, policyOf(settings), found.evidenceCount);
    return live ? view : { ...view, expired: true };
  }

  app.get('/v1/sessions', SCOPED, (request) => listViews(store, readQuery(request), record));

  app.get<Path<'id'>>('/v1/sessions/:id', SCOPED, async ({ params, holder }) =>
    detail(await idByPrefix(params.id.toLowerCase(), holder.labels), holder.labels, true),
  );

  app.post('/v1/sessions/lookup', forSenders, async (request) => {
    const { session_id, expired } = Object(await readJson(request));
    const id = rawId(session_id);
    if (id === undefined) throw new BadInput('session_id must be the id that Claude Code gave the session');
    return detail(hasher.sessionId(id), request.holder.labels, expired === true);
  });

  // An incident can outlive the session that it names, so the workloads are searched too.
  app.post<Path<'id'>>('/v1/sessions/:id/ack', FOR_OUTCOME, async ({ params, holder }): Promise<Reply<'ack'>> => {
    const prefix = params.id.toLowerCase();
    const workloads = await visibleWorkloads(store, holder.labels);
    const troubledIn = (workload: Workload) =>
      [...troubledSessions(workload).keys()].filter((id) => id.startsWith(prefix));
    const troubled = workloads.flatMap(([, workload]) => troubledIn(workload));
    const id = await idByPrefix(prefix, holder.labels, troubled);
    const isHeld = id && (await find(id, holder.labels)) && (await engine.acknowledge(id));
    if (id === undefined || (!isHeld && troubled.length === 0)) throw noSuchSession();
    for (const [key, workload] of workloads)
      if (troubledIn(workload).includes(id)) await store.workloads.update([key, acknowledgeSession(id)]);
    return { id, acknowledged: true };
  });

  app.delete<Path<'id'>>('/v1/sessions/:id/ack', FOR_OUTCOME, async ({ params, holder }): Promise<Reply<'undoAck'>> => {
    const id = await idByPrefix(params.id.toLowerCase(), holder.labels);
    const isIts = ({ session }: Incident) => session === id;
    const workloads = (await visibleWorkloads(store, holder.labels)).filter(([, { seen }]) => seen?.some(isIts));
    const isHeld = id && (await find(id, holder.labels)) && (await engine.acknowledge(id, true));
    if (id === undefined || (!isHeld && workloads.length === 0)) throw noSuchSession();
    for (const [key] of workloads) await store.workloads.update([key, undoAcknowledgement(isIts)]);
    return { id, acknowledged: false };
  });

  app.get<Path<'receipt'>>('/v1/receipts/:receipt', forSenders, async ({ params, holder }): Promise<ReceiptView> => {
    const [receipt = '', id, revision] = /^([\da-f]{32})\.(\d{1,15})$/.exec(params.receipt) ?? [];
    const found = await find(id, holder.labels);
    if (!found || found.session.revision < Number(revision))
      throw new Refusal('not_found', 'the store does not hold this receipt');
    const { queued, refused } = found.exports;
    const fate = queued > 0 ? 'queued' : refused ? 'refused' : 'acknowledged';
    return { receipt, session_id: found.session.id, export: exporting.status().traces.configured ? fate : 'none' };
  });
}
