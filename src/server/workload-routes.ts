import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { mustBe, only, readBy, readRequest } from '../config/fields.js';
import { SCHEDULE } from '../config/schedules.js';
import { workloadName } from '../config/values.js';
import type { Reply } from '../model/api.js';
import { BadInput } from '../model/errors.js';
import { contradicts, isWithin, type Labels } from '../model/labels.js';
import { MAX_WORKLOADS } from '../model/schedule.js';
import { parseIsoTime } from '../model/time.js';
import type { Workload, WorkloadKey, WorkloadUpdate, WorkloadView } from '../model/workloads.js';
import { namesIn, tenantText, WORKLOAD_STATUSES, workloadKey } from '../model/workloads.js';
import type { Store } from '../store/open.js';
import { acknowledge, acknowledgeIncident, declare, forget, undoAcknowledgement } from '../workloads/commands.js';
import { labelsOfWorkload, workloadView } from '../workloads/view.js';
import { FOR_OUTCOME, SCOPED } from './access.js';
import { readJson } from './json-body.js';
import { outOfScope, Refusal } from './refusal.js';
import type { Path, Services } from './services.js';

type Named = Path<'name'>;

const TENANT_QUERY = only({ tenant: mustBe('NAME=VALUE pairs such as team=docs', z.string()).optional() });
const ACK_QUERY = only({ until: mustBe('an ISO time with its zone', readBy(parseIsoTime)).optional() });

export async function visibleWorkloads(store: Store, scope: Labels | undefined): Promise<[WorkloadKey, Workload][]> {
  const all = [...(await store.workloads.all())];
  return all.filter(
    ([key, { deleted, lastRun }]) => !deleted && isWithin(labelsOfWorkload(key, lastRun?.labels), scope),
  );
}

export function registerWorkloadRoutes(app: FastifyInstance, { store, pageUrl }: Services): void {
  /** The name alone is enough for a token that sees it only once, and for a team's own. */
  async function keyNamedBy({
    params: { name },
    query,
    holder,
  }: FastifyRequest<Named>): Promise<WorkloadKey | undefined> {
    const { tenant } = readRequest(TENANT_QUERY, query);
    const isMeant = (names: ReturnType<typeof namesIn>) =>
      names.name === name && (tenant === undefined || tenantText(names.tenant) === tenant);
    const keys = (await visibleWorkloads(store, holder.labels))
      .map(([key]) => key)
      .filter((key) => isMeant(namesIn(key)));
    const own = holder.labels && keys.find((key) => key === workloadKey(name, holder.labels));
    if (own || keys.length < 2) return own ?? keys[0];
    const tenants = keys.map((key) => `"${tenantText(namesIn(key).tenant)}"`).join(', ');
    throw new Refusal('ambiguous', `several tenants have a workload of this name; give one as tenant: ${tenants}`);
  }

  async function find(request: FastifyRequest<Named>): Promise<WorkloadKey> {
    const key = await keyNamedBy(request);
    if (!key) throw new Refusal('not_found', 'no workload has this name');
    return key;
  }

  async function keyOfIncident(id: string, scope: Labels | undefined): Promise<WorkloadKey> {
    const hasIt = ({ incident, seen = [] }: Workload) => [incident, ...seen].some((each) => each?.id === id);
    const [key] = (await visibleWorkloads(store, scope)).find(([, workload]) => hasIt(workload)) ?? [];
    if (!key) throw new Refusal('not_found', 'no open incident has this id; it may have been resolved');
    return key;
  }

  async function change(key: WorkloadKey, update: WorkloadUpdate): Promise<WorkloadView> {
    await store.workloads.update([key, update]);
    const workload = await store.workloads.one(key);
    if (!workload) throw new Refusal('not_found', 'no workload has this name');
    return workloadView(key, workload, Date.now(), pageUrl());
  }

  app.get('/v1/workloads', SCOPED, async ({ holder }): Promise<Reply<'workloads'>> => {
    // Before the read, so that `as_of` covers nothing that the views lack.
    const now = Date.now();
    const kept = await visibleWorkloads(store, holder.labels);
    const views = kept.map(([key, workload]) => workloadView(key, workload, now, pageUrl()));
    const urgency = ({ status }: WorkloadView) => WORKLOAD_STATUSES.indexOf(status);
    return { workloads: views.sort((a, b) => urgency(a) - urgency(b)) };
  });

  app.put<Named>('/v1/workloads/:name', FOR_OUTCOME, async (request): Promise<Reply<'declareWorkload'>> => {
    const { name } = request.params;
    if (workloadName.safeParse(name).data !== name) throw new BadInput(`the name must be ${workloadName.description}`);
    const { tenant, ...schedule } = readRequest(SCHEDULE, await readJson(request));
    const scope = request.holder.labels;
    if (scope && contradicts({ ...tenant, workload: name }, scope)) throw outOfScope('the workload', scope);
    const given = scope ?? tenant;
    const key = (!given && (await keyNamedBy(request))) || workloadKey(name, given);
    const others = [...(await store.workloads.all())].filter(([other, { schedule }]) => schedule && other !== key);
    if (others.length >= MAX_WORKLOADS) throw new Refusal('bad_input', `at most ${MAX_WORKLOADS} can have a schedule`);
    return change(key, declare(schedule));
  });

  app.delete<Named>('/v1/workloads/:name', FOR_OUTCOME, async (request): Promise<Reply<'deleteWorkload'>> => {
    await store.workloads.update([await find(request), forget]);
    return { name: request.params.name };
  });

  app.post<Named>(
    '/v1/workloads/:name/ack',
    FOR_OUTCOME,
    async (request): Promise<Reply<'ackWorkload'>> => change(await find(request), acknowledge),
  );

  app.post<Path<'id'>>(
    '/v1/incidents/:id/ack',
    FOR_OUTCOME,
    async ({ params, query, holder }): Promise<Reply<'ackIncident'>> => {
      const { until } = readRequest(ACK_QUERY, query);
      return change(await keyOfIncident(params.id, holder.labels), acknowledgeIncident(params.id, until));
    },
  );

  app.delete<Path<'id'>>(
    '/v1/incidents/:id/ack',
    FOR_OUTCOME,
    async ({ params, holder }): Promise<Reply<'undoAckIncident'>> =>
      change(
        await keyOfIncident(params.id, holder.labels),
        undoAcknowledgement(({ id }) => id === params.id),
      ),
  );
}
