import { labelsOfWorkload } from '../health/workloads.js';
import type { EventsBySession, Labels } from '../model/events.js';
import { contradicts } from '../model/labels.js';
import type { Store } from '../store/store.js';

/** Another team's workload takes no notice of a run, which could then fail and page nobody. So it is told at its start. */
export async function registersForeignRun(store: Store, events: EventsBySession, scope: Labels): Promise<boolean> {
  // A registration is the last event of its request, which has one session.
  const [own] = events.values();
  const last = own?.at(-1);
  const name = last?.kind === 'run_registered' && (scope.workload ?? last.run.labels?.workload);
  return !!name && contradicts(labelsOfWorkload(name, (await store.workloads()).get(name)), scope);
}
