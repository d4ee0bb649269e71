import { declare } from '../health/workloads.js';
import type { Schedule } from '../model/schedule.js';
import type { Store } from '../store/store.js';

/** Makes the store's schedules follow the settings. Those that came through the API are left alone. */
export async function declareSchedules(store: Store, schedules: ReadonlyMap<string, Schedule>): Promise<void> {
  const dropped = [...(await store.workloads())].filter(
    ([name, each]) => each.schedule?.fromSettings && !schedules.has(name),
  );
  await Promise.all([
    ...dropped.map(([name]) => store.updateWorkload(name, declare(undefined))),
    ...Array.from(schedules, ([name, each]) => store.updateWorkload(name, declare({ ...each, fromSettings: true }))),
  ]);
}
