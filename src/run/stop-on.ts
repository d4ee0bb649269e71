import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import type { State } from '../model/states.js';
import type { SessionDetailView } from '../model/view.js';
import { raisedSignals, type StopTrigger } from './exit-codes.js';
import type { LinkedRun } from './link.js';
import type { RunPlan } from './plan.js';

/** Small beside telemetry's delay of a second. */
const POLL_MS = 250;
const STORED_WITHIN_MS = 5000;

/** Resolves to the first cause that holds, or to nothing once `until` aborts. A budget always stops the agent. */
export async function watchRun(run: LinkedRun, until: AbortSignal): Promise<StopTrigger | undefined> {
  const { api, uplink } = run.sidecars;
  if (stopCausesOf(run.plan).length === 0) return once(until, 'abort').then(() => undefined);
  // A shared sidecar has its own limits, and a resumed session's cost. While it lacks events it sees a false stall.
  const shared = uplink && (async (id: string) => (uplink.lack() ? undefined : uplink.api.lookup(id)));
  return Promise.race([api.lookup, shared ?? []].flat().map((lookUp) => watchFor(run, lookUp, until)));
}

function stopCausesOf({ options: { stopOn = [] }, budgetUsd }: RunPlan): StopTrigger[] {
  return budgetUsd ? [...stopOn, 'over_budget'] : stopOn;
}

async function watchFor({ plan, settings, link: { heardAt } }: LinkedRun, lookUp: Api['lookup'], until: AbortSignal) {
  const startedAt = performance.now();
  const looks = new Map<string, { at: number; view: SessionDetailView }>();
  while (await sleep(POLL_MS, true, { signal: until }).catch(() => false)) {
    for (const [id, heard] of heardAt) {
      const [last, at] = [looks.get(id), performance.now()];
      // An event that arrived just before the last poll may have been stored after it.
      if (until.aborted || (last?.view.ended && heard < last.at - STORED_WITHIN_MS)) continue;
      const view = await lookUp(id).catch(() => undefined);
      if (view) looks.set(id, { at, view });
    }
    const views = [...looks.values()].map(({ view }) => view);
    const neverStarted = heardAt.size === 0 && performance.now() - startedAt > settings.stall_after;
    const holding: StopTrigger[] = raisedSignals(views, plan.budgetUsd);
    if (
      neverStarted ||
      owesExit(plan, views, settings.stall_after) ||
      views.some(({ state, ended }) => state === 'stalled' && !ended)
    )
      holding.push('stalled');
    const cause = stopCausesOf(plan).find((each) => holding.includes(each));
    if (cause) return cause;
  }
  return undefined;
}

const AT_REST: readonly State[] = ['failed', 'outcome_missing', 'complete', 'outcome_unknown'];

/** Claude Code has given its last reply long ago, and still runs. One that reads a stream may wait for more input. */
function owesExit({ command }: RunPlan, views: SessionDetailView[], limitMs: number): boolean {
  const isOver = ({ state, ended, since }: SessionDetailView) =>
    (ended || (AT_REST.includes(state) && !command?.has('input-format'))) && Date.now() - Date.parse(since) > limitMs;
  return !!command?.launcher && command.has('print') && views.length > 0 && views.every(isOver);
}
