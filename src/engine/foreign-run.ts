import { labelsOfWorkload } from '../workloads/rules.js';
import { type EventsBySession, type Labels, unwrapped } from '../model/events.js';
import { contradicts } from '../model/labels.js';
import type { Store } from '../store/store.js';

/** Another team's workload takes no notice of a run, which could then fail and page nobody. So it is told at its start. */
export async function registersForeignRun(store: Store, events: EventsBySession, scope: Labels): Promise<boolean> {
  // A batch with a registration has one session.
  const [own = []] = events.values();
  const last = unwrapped(own).findLast((event) => event.kind === 'run_registered');
  const name = last && (scope.workload ?? last.run.labels?.workload);
  return !!name && contradicts(labelsOfWorkload(name, (await store.workloads()).get(name)), scope);
}
