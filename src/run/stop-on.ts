import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import type { SessionDetailView } from '../model/view.js';
import { raisedSignals, type StopCause } from './exit-codes.js';
import type { Link } from './link.js';
import type { Plan } from './plan.js';
import type { Sidecars } from './sidecars.js';

/** Small beside the second by which telemetry trails. */
const POLL_MS = 250;
const STORED_WITHIN_MS = 5000;

interface Watch {
  stopOn: StopCause[];
  budgetUsd?: number;
  /** The time in which a program must start its first session. */
  stallAfterMs: number;
}

/** Resolves to the first cause that holds, or to nothing once `until` aborts. A budget always stops the agent. */
export async function watchRun(
  { options, budgetUsd }: Plan,
  stallAfterMs: number,
  { api, uplink }: Sidecars,
  link: Link,
  until: AbortSignal,
) {
  const watch = {
    stopOn: [...(options.stopOn ?? []), ...(budgetUsd ? (['over_budget'] as const) : [])],
    budgetUsd,
    stallAfterMs,
  };
  if (watch.stopOn.length === 0) return once(until, 'abort').then(() => undefined);
  // A shared sidecar has limits of its own, and a resumed session's cost. One that lacks events would see a false stall.
  const shared = uplink && (async (id: string) => (uplink.lack() ? undefined : uplink.api.lookup(id)));
  return Promise.race([api.lookup, shared ?? []].flat().map((lookUp) => watchFor(watch, lookUp, link, until)));
}

async function watchFor(watch: Watch, lookUp: Api['lookup'], { heardAt }: Link, until: AbortSignal) {
  const startedAt = performance.now();
  const looks = new Map<string, { at: number; view: SessionDetailView }>();
  while (await sleep(POLL_MS, true, { signal: until }).catch(() => false)) {
    for (const [id, heard] of heardAt) {
      const [last, at] = [looks.get(id), performance.now()];
      // An event that was heard just before the last look may have been stored after it.
      if (until.aborted || (last?.view.ended && heard < last.at - STORED_WITHIN_MS)) continue;
      const view = await lookUp(id).catch(() => undefined);
      if (view) looks.set(id, { at, view });
    }
    const views = [...looks.values()].map(({ view }) => view);
    const neverStarted = heardAt.size === 0 && performance.now() - startedAt > watch.stallAfterMs;
    const holding: StopCause[] = raisedSignals(views, watch.budgetUsd);
    if (neverStarted || views.some(({ state, ended }) => state === 'stalled' && !ended)) holding.push('stalled');
    const cause = watch.stopOn.find((each) => holding.includes(each));
    if (cause) return cause;
  }
  return undefined;
}
