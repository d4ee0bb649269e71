import type { FastifyInstance } from 'fastify';
import { shortText } from '../config/values.js';
import { acknowledge, applyRule, declare, forget, type WorkloadRule, workloadView } from '../health/workloads.js';
import type { Reply } from '../model/api.js';
import { WORKLOAD_STATUSES, type Workload, type WorkloadView } from '../model/runs.js';
import { readSchedule } from '../model/schedule.js';
import { MAX_WORKLOADS } from '../store/workloads.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';
import { idByPrefix } from './session-ids.js';
import { readJson } from './small-body.js';

type Named = { Params: { name: string } };
const FOR_OUTCOME = { config: { scope: 'outcome' } } as const;

export function registerWorkloadRoutes(app: FastifyInstance, { store, engine }: Services): void {
  async function find(name: string): Promise<Workload> {
    const workload = (await store.workloads()).get(name);
    if (!workload || workload.deleted) throw new Refusal('not_found', 'no workload has this name');
    return workload;
  }

  async function change(name: string, rule: WorkloadRule): Promise<WorkloadView> {
    await store.updateWorkload(name, rule);
    return workloadView(name, await find(name), Date.now());
  }

  app.get('/v1/workloads', async (): Promise<Reply<'workloads'>> => {
    const kept = [...(await store.workloads())].filter(([, { deleted }]) => !deleted);
    const views = kept.map(([name, workload]) => workloadView(name, workload, Date.now()));
    const urgency = ({ status }: WorkloadView) => WORKLOAD_STATUSES.indexOf(status);
    return { workloads: views.sort((a, b) => urgency(a) - urgency(b)) };
  });

  app.put<Named>('/v1/workloads/:name', FOR_OUTCOME, async (request): Promise<Reply<'declareWorkload'>> => {
    const { name } = request.params;
    if (shortText.parse(name) !== name) throw new Refusal('bad_input', `the name must be ${shortText.hint}`);
    const schedule = readSchedule(await readJson(request));
    const others = [...(await store.workloads())].filter(([other, { schedule }]) => schedule && other !== name);
    if (others.length >= MAX_WORKLOADS) throw new Refusal('bad_input', `at most ${MAX_WORKLOADS} can have a schedule`);
    return change(name, declare(schedule));
  });

  app.delete<Named>('/v1/workloads/:name', FOR_OUTCOME, async ({ params }): Promise<Reply<'deleteWorkload'>> => {
    await find(params.name);
    await store.updateWorkload(params.name, forget);
    return { name: params.name };
  });

  app.post<Named>('/v1/workloads/:name/ack', FOR_OUTCOME, async ({ params }): Promise<Reply<'ackWorkload'>> => {
    await find(params.name);
    return change(params.name, acknowledge);
  });

  // A page can outlive the session that it names, so the workloads are asked too.
  app.post<{ Params: { id: string } }>(
    '/v1/sessions/:id/ack',
    FOR_OUTCOME,
    async ({ params }): Promise<Reply<'ack'>> => {
      const prefix = params.id.toLowerCase();
      const troubled = [...(await store.workloads())].flatMap(([name, workload]) => {
        const { incident, marks = [] } = applyRule(workload, Date.now());
        const ids = [incident?.id ?? [], marks.filter(({ bearing }) => bearing === 'trouble').map(({ id }) => id)];
        return ids.flat().flatMap((id) => (id.startsWith(prefix) ? { name, id } : []));
      });
      const id = await idByPrefix(
        store,
        prefix,
        troubled.map((each) => each.id),
      );
      const isHeld = id !== undefined && (await engine.acknowledge(id));
      if (id === undefined || (!isHeld && troubled.length === 0)) {
        throw new Refusal('not_found', 'no session has this id; it may have expired');
      }
      for (const name of new Set(troubled.map((each) => each.name))) await store.updateWorkload(name, acknowledge);
      return { id, acknowledged: true };
    },
  );
}
