// Takes a job's report, from its own route or from a relay's queue.

import type { Engine } from '../engine/engine.js';
import type { Relaying } from '../engine/relaying.js';
import { contradicts } from '../model/labels.js';
import { workloadKey } from '../model/workloads.js';
import type { Normalizer } from '../normalize/normalizer.js';
import { outOfScope } from './refusal.js';
import type { Stamp } from './stamp.js';
import { stamped } from './stamp.js';

export type TakeJob = ReturnType<typeof createJobIntake>;

export function createJobIntake(readJob: Normalizer['job'], engine: Engine, relay?: Pick<Relaying, 'passJob'>) {
  return async (id: string, json: unknown, { scope, labels: given }: Stamp, lateMs = 0): Promise<void> => {
    const { report, origin, tenant, batch, own } = readJob(id, json, given);
    if (scope && contradicts(own.labels, scope)) throw outOfScope('the job', scope);

    // The end also reaches the workloads that only the job's sessions name.
    const { foreign, failed } = await engine.ingest(stamped(batch, scope));
    if (foreign && scope) throw outOfScope('a session', scope);
    if (failed.size > 0) throw new Error('a session could not take the end of its job');
    if (!report.leaseMs) return;

    const labels = { ...origin.labels, ...scope };
    if (labels.workload)
      await engine.takeJob(workloadKey(labels.workload, scope ?? tenant), report, { ...origin, labels }, lateMs);
    await relay?.passJob(id, own);
  };
}
