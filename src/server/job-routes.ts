import type { FastifyInstance } from 'fastify';
import type { Reply } from '../model/api.js';
import { contradicts } from '../model/labels.js';
import { workloadKey } from '../model/workloads.js';
import { readJson } from './json-body.js';
import { outOfScope } from './refusal.js';
import { type Path, type Services, senderRoute } from './services.js';
import { stamped, stampOf } from './stamp.js';

export function registerJobRoutes(app: FastifyInstance, services: Services): void {
  const { settings, engine, readJob } = services;

  app.put<Path<'id'>>(
    '/v1/jobs/:id',
    senderRoute(services, 'outcome'),
    async (request): Promise<Reply<'reportJob'>> => {
      const { scope, labels: given } = stampOf(request.holder, request.headers, settings.label_names);
      const { report, origin, tenant, batch, named } = readJob(request.params.id, await readJson(request), given);
      if (scope && contradicts(named, scope)) throw outOfScope('the job', scope);
      // The end also reaches the workloads that only the job's sessions name.
      const { foreign, failed } = await engine.ingest(stamped(batch, scope));
      if (foreign && scope) throw outOfScope('a session', scope);
      if (failed.size > 0) throw new Error('a session could not take the end of its job');
      const labels = { ...origin.labels, ...scope };
      if (labels.workload && report.leaseMs)
        await engine.takeJob(workloadKey(labels.workload, scope ?? tenant), report, { ...origin, labels });
      return { id: report.id };
    },
  );
}
