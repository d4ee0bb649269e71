import { applyRule, declare } from '../workloads/rules.js';
import type { Logger } from '../model/logger.js';
import type { Workload } from '../model/runs.js';
import type { Schedule } from '../model/schedule.js';
import type { Store } from '../store/store.js';

/**
 * Makes the store's schedules follow the settings. Those that came through the API are left alone. Settings that have no
 * list at all may have been lost, so they remove nothing. An open incident keeps its schedule too.
 */
export async function declareSchedules(
  store: Store,
  listed: ReadonlyMap<string, Schedule> | undefined,
  log: Logger,
): Promise<void> {
  const kept: string[] = [];
  const changes: [name: string, schedule: Workload['schedule']][] = [];
  for (const [name, workload] of await store.workloads()) {
    if (!workload.schedule?.fromSettings || listed?.has(name)) continue;
    if (listed && !applyRule(workload, Date.now()).incident) changes.push([name, undefined]);
    else kept.push(name);
  }
  for (const [name, schedule] of listed ?? []) changes.push([name, { ...schedule, fromSettings: true }]);
  await Promise.all(changes.map(([name, schedule]) => store.updateWorkload(name, declare(schedule))));

  if (kept.length === 0) return;
  const advice = 'To remove one, run: claude-vitals workloads delete NAME';
  log.warn({ workloads: kept }, `${kept.length} schedules are no longer in the settings, and are kept. ${advice}`);
}
