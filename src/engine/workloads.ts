// Makes the stored workloads follow the settings, at the start.

import { isDeepStrictEqual } from 'node:util';
import type { DeclaredSchedule } from '../config/schedules.js';
import type { NamedToken } from '../config/tokens.js';
import { isWithin, type Labels } from '../model/labels.js';
import type { Logger } from '../model/logger.js';
import { namesIn, type Workload, type WorkloadKey, type WorkloadUpdate, workloadKey } from '../model/workloads.js';
import type { Store } from '../store/open.js';
import { declare, newWorkload } from '../workloads/commands.js';
import { announce } from '../workloads/incidents.js';
import { missedAt } from '../workloads/settle.js';
import { labelsOfWorkload } from '../workloads/view.js';

/** The last run's session says which token sent it. Once that has expired, the run's labels must tell. */
async function scopeOf(store: Store, key: WorkloadKey, { lastRun, unplaced }: Workload, tokens: NamedToken[]) {
  const stored = lastRun && (await store.sessions.detail(lastRun.id));
  if (stored) return stored.session.sender.scope;
  const labels = labelsOfWorkload(key, lastRun?.labels);
  const senders = tokens.filter(({ can, labels: scope }) => scope && can.some((each) => each !== 'read'));
  return unplaced?.scope ?? senders.find(({ labels: scope }) => isWithin(labels, scope))?.labels;
}

/** Moves a workload to another key, in one transaction. The old key's gauges then end the old page. */
function move(from: WorkloadKey, scope: Labels | undefined, found: Workload): [WorkloadKey, WorkloadUpdate][] {
  const to = workloadKey(namesIn(from).name, scope);
  const arrive: WorkloadUpdate = (step) => {
    // Another replica may have been first.
    if (to === from ? !step.workload.unplaced : step.workload.lastRun || step.workload.schedule) return;
    step.workload = { ...(to === from ? step.workload : structuredClone(found)), unplaced: undefined };
    if (step.workload.incident) announce(step, 'opened', step.workload.incident);
  };
  const leave: WorkloadUpdate = (step) => {
    const clearedAtS = Math.max(Math.floor(step.now / 1000), found.incident?.atS ?? 0);
    if (step.workload.unplaced) step.workload = { ...newWorkload(), clearedAtS, deleted: true };
  };
  return to === from
    ? [[to, arrive]]
    : [
        [to, arrive],
        [from, leave],
      ];
}

/** Gives a tenant to each workload that a release with no tenants stored. */
export async function placeWorkloads(store: Store, tokens: NamedToken[]): Promise<void> {
  const unplaced = [...(await store.workloads.all())].filter(([, workload]) => workload.unplaced);
  const moves = unplaced.map(async ([key, workload]) =>
    store.workloads.update(...move(key, await scopeOf(store, key, workload, tokens), workload)),
  );
  await Promise.all(moves);
}

/**
 * Makes the stored schedules follow the settings, except those declared through the API. Settings with no list at all
 * may have been lost, so they remove nothing. A workload with an open incident also keeps its schedule.
 */
export async function declareSchedules(store: Store, listed: Map<string, DeclaredSchedule> | undefined, log: Logger) {
  const stored = await store.workloads.all();
  const ofSettings = [...stored].filter(([, { schedule }]) => schedule?.fromSettings);
  // A schedule that names no tenant stays with the one that it has.
  const keysByName = new Map(ofSettings.map(([key]) => [namesIn(key).name, key]));
  const wanted = new Map<WorkloadKey, Workload['schedule']>();
  for (const [name, { tenant, ...schedule }] of listed ?? []) {
    const key = (!tenant && keysByName.get(name)) || workloadKey(name, tenant);
    wanted.set(key, JSON.parse(JSON.stringify({ ...schedule, fromSettings: true })));
  }
  const kept: string[] = [];
  for (const [key, workload] of ofSettings.filter(([each]) => !wanted.has(each))) {
    if (listed && !workload.incident && missedAt(workload) > Date.now()) wanted.set(key, undefined);
    else kept.push(namesIn(key).name);
  }
  // A restart declares nothing anew.
  const changed = [...wanted].filter(([key, schedule]) => !isDeepStrictEqual(stored.get(key)?.schedule, schedule));
  await Promise.all(changed.map(([key, schedule]) => store.workloads.update([key, declare(schedule)])));

  if (kept.length === 0) return;
  const advice = 'To remove one, run: claude-vitals workloads delete NAME';
  log.warn({ workloads: kept }, `${kept.length} schedules are no longer in the settings, and are kept. ${advice}`);
}
