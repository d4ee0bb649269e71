import { type EventsBySession, unwrapped } from '../model/events.js';
import { contradicts, type Labels } from '../model/labels.js';
import type { Logger } from '../model/logger.js';
import type { Workload } from '../model/runs.js';
import type { Schedule } from '../model/schedule.js';
import type { Store } from '../store/open.js';
import { asOf, declare, labelsOfWorkload } from '../workloads/rules.js';

/**
 * Makes the stored schedules follow the settings, except those declared through the API. Settings with no list at all
 * may have been lost, so they remove nothing. A workload with an open incident also keeps its schedule.
 */
export async function declareSchedules(store: Store, listed: Map<string, Schedule> | undefined, log: Logger) {
  const kept: string[] = [];
  const changes: [name: string, schedule: Workload['schedule']][] = [];
  for (const [name, workload] of await store.workloads.all()) {
    if (!workload.schedule?.fromSettings || listed?.has(name)) continue;
    if (listed && !asOf(workload, Date.now()).incident) changes.push([name, undefined]);
    else kept.push(name);
  }
  for (const [name, schedule] of listed ?? []) changes.push([name, { ...schedule, fromSettings: true }]);
  await Promise.all(changes.map(([name, schedule]) => store.workloads.update(name, declare(schedule))));

  if (kept.length === 0) return;
  const advice = 'To remove one, run: claude-vitals workloads delete NAME';
  log.warn({ workloads: kept }, `${kept.length} schedules are no longer in the settings, and are kept. ${advice}`);
}

/**
 * Another team's workload ignores a run, which could then fail and page nobody. So such a run is refused at its start.
 */
export async function registersForeignRun(store: Store, events: EventsBySession, scope: Labels): Promise<boolean> {
  // A batch with a registration has one session.
  const [own = []] = events.values();
  const last = unwrapped(own).findLast((event) => event.kind === 'run_registered');
  const name = last && (scope.workload ?? last.run.labels?.workload);
  return !!name && contradicts(labelsOfWorkload(name, (await store.workloads.all()).get(name)), scope);
}
