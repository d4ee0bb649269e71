// Crosses the workloads' deadlines, and notices what any replica has changed.

import type { Gap } from '../model/policy.js';
import type { Directory, WorkloadUpdate } from '../model/workloads.js';
import type { Store } from '../store/open.js';
import { abandonJobs } from '../workloads/commands.js';

const DUE_AT_ONCE = 32;
/** After a gap, the jobs that tried to report in it get this long to do so. */
const CATCH_UP_MS = 5000;
/** An overload makes one gap after another, and must not put off every page. */
const LONGEST_PAUSE_MS = 30_000;
/** A busy gateway changes some workload all the time. */
const TELL_EVERY_MS = 5000;

const noNews: WorkloadUpdate = () => {};

export function createWorkloadWatch(store: Store, onChange: () => void) {
  let directory: Directory = { hasChecks: new Map() };
  let [version, toldVersion] = ['', ''];
  let toldAt = Number.NEGATIVE_INFINITY;
  let pausedAt: number | undefined;

  async function wake(now: number, gaps: readonly Gap[]): Promise<void> {
    pausedAt = now < (gaps.at(-1)?.to ?? 0) + CATCH_UP_MS ? (pausedAt ?? now) : undefined;
    if (pausedAt !== undefined && Math.abs(now - pausedAt) < LONGEST_PAUSE_MS) return;
    for (let due = DUE_AT_ONCE; due === DUE_AT_ONCE; ) {
      const keys = await store.workloads.due(now, DUE_AT_ONCE);
      await Promise.all(keys.map((key) => store.workloads.update([key, noNews])));
      due = keys.length;
    }
  }

  async function refresh(): Promise<void> {
    const { count, version: changes } = await store.workloads.tally();
    const current = `${count} ${changes}`;
    if (current !== version) directory = await store.workloads.directory(count);
    version = current;
    toldVersion ||= version;
    if (version === toldVersion || performance.now() - toldAt < TELL_EVERY_MS) return;
    [toldVersion, toldAt] = [version, performance.now()];
    onChange();
  }

  async function endOpenJobs(): Promise<void> {
    for (const [key, { jobs }] of await store.workloads.all())
      if (jobs.some(({ leaseMs, end }) => leaseMs && !end)) await store.workloads.update([key, abandonJobs]);
  }

  return { directory: () => directory, wake, refresh, endOpenJobs };
}
