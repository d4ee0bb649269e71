import type { FastifyInstance } from 'fastify';
import { readRequest } from '../config/fields.js';
import { SCHEDULE } from '../config/schedules.js';
import { shortText } from '../config/values.js';
import type { Reply } from '../model/api.js';
import { BadInput } from '../model/errors.js';
import { isWithin, type Labels } from '../model/labels.js';
import { WORKLOAD_STATUSES, type Workload, type WorkloadUpdate, type WorkloadView } from '../model/runs.js';
import { MAX_WORKLOADS } from '../model/schedule.js';
import type { Store } from '../store/open.js';
import { acknowledge, declare, forget, labelsOfWorkload, workloadView } from '../workloads/rules.js';
import { FOR_OUTCOME, SCOPED } from './access.js';
import { readJson } from './json-body.js';
import { outOfScope, Refusal } from './refusal.js';
import type { Path, Services } from './services.js';

type Named = Path<'name'>;

export async function visibleWorkloads(store: Store, scope: Labels | undefined): Promise<Map<string, Workload>> {
  const all = [...(await store.workloads.all())];
  return new Map(all.filter(([name, each]) => !each.deleted && isWithin(labelsOfWorkload(name, each), scope)));
}

export function registerWorkloadRoutes(app: FastifyInstance, { store }: Services): void {
  async function find(name: string, scope?: Labels): Promise<Workload> {
    const workload = (await visibleWorkloads(store, scope)).get(name);
    if (!workload) throw new Refusal('not_found', 'no workload has this name');
    return workload;
  }

  async function change(name: string, update: WorkloadUpdate): Promise<WorkloadView> {
    await store.workloads.update(name, update);
    return workloadView(name, await find(name), Date.now());
  }

  app.get('/v1/workloads', SCOPED, async ({ holder }): Promise<Reply<'workloads'>> => {
    const kept = [...(await visibleWorkloads(store, holder.labels))];
    const views = kept.map(([name, workload]) => workloadView(name, workload, Date.now()));
    const urgency = ({ status }: WorkloadView) => WORKLOAD_STATUSES.indexOf(status);
    return { workloads: views.sort((a, b) => urgency(a) - urgency(b)) };
  });

  app.put<Named>('/v1/workloads/:name', FOR_OUTCOME, async (request): Promise<Reply<'declareWorkload'>> => {
    const { name } = request.params;
    if (shortText.safeParse(name).data !== name) throw new BadInput(`the name must be ${shortText.description}`);
    const schedule = readRequest(SCHEDULE, await readJson(request));
    const scope = request.holder.labels;
    const all = await store.workloads.all();
    const known = all.get(name);
    if (scope && !isWithin(labelsOfWorkload(name, known && !known.deleted ? known : { scope }), scope)) {
      throw outOfScope('the workload', scope);
    }
    const others = [...all].filter(([other, { schedule }]) => schedule && other !== name);
    if (others.length >= MAX_WORKLOADS) throw new Refusal('bad_input', `at most ${MAX_WORKLOADS} can have a schedule`);
    return change(name, declare(schedule, scope));
  });

  app.delete<Named>('/v1/workloads/:name', FOR_OUTCOME, async (request): Promise<Reply<'deleteWorkload'>> => {
    const { name } = request.params;
    await find(name, request.holder.labels);
    await store.workloads.update(name, forget);
    return { name };
  });

  app.post<Named>('/v1/workloads/:name/ack', FOR_OUTCOME, async ({ params, holder }): Promise<Reply<'ackWorkload'>> => {
    await find(params.name, holder.labels);
    return change(params.name, acknowledge);
  });
}
