import { setTimeout as sleep } from 'node:timers/promises';
import { measurementsOf } from '../health/runs.js';
import type { Recorder } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import { StoreUnavailable } from '../model/errors.js';
import type { SessionId } from '../model/events.js';
import type { JobReport } from '../model/jobs.js';
import type { Logger } from '../model/logger.js';
import type { Policy } from '../model/policy.js';
import type { RelayContext } from '../model/relay.js';
import type { Origin, WorkloadKey } from '../model/workloads.js';
import type { Store } from '../store/open.js';
import { admitted, takeJob } from '../workloads/reports.js';
import { BEAT_EVERY_MS, createUptime } from './heartbeat.js';
import { createIngest } from './ingest.js';
import { createReview } from './review.js';
import { createStepWith } from './step-with.js';
import { createWorkloadWatch } from './workload-watch.js';

/** A transition is promised within two seconds, and the exporter needs most of that. */
const TICK_EVERY_MS = 250;
const TEND_EVERY_MS = 60_000;
/** A span that has waited this long makes its session's delivery `dashboard_stale`. */
const MAX_EXPORT_LAG_MS = 2 * 60_000;

export interface EngineOptions {
  store: Store;
  policy: Policy;
  record: Recorder;
  log: Logger;
  clock: () => number;
  /** False in a replay, whose clock jumps by design. */
  monitorGaps: boolean;
  relay?: RelayContext;
  /** Called when a workload's status or incident has changed, here or on another replica. */
  onWorkloadChange?(): void;
}

export type Engine = ReturnType<typeof createEngine>;

export function createEngine({
  store,
  policy,
  record,
  log,
  clock,
  monitorGaps,
  relay,
  onWorkloadChange = () => {},
}: EngineOptions) {
  const workloads = createWorkloadWatch(store, onWorkloadChange);
  const uptime = createUptime(store, clock);
  const stepWith = createStepWith(log);
  const stopping = new AbortController();
  const loops: Promise<void>[] = [];

  async function currentContext(): Promise<StepContext> {
    const now = clock();
    // Twice, because a running beat may have begun before a suspension.
    for (let beats = 0; beats < 2 && monitorGaps && uptime.isStale(now); beats++) await uptime.beat();
    return { now, policy, gaps: uptime.gaps(), workloads: workloads.directory(), relay };
  }

  function recordAll(changes: Iterable<Change>): void {
    for (const { measurements, finishedRuns } of changes) {
      for (const measurement of measurements) record(measurement);
      for (const run of finishedRuns) for (const measurement of measurementsOf(run)) record(measurement);
    }
  }

  const parts = { store, record, log, stepWith, currentContext, recordAll, gaps: uptime.gaps };

  /** Crosses every deadline that is due. */
  async function tick(): Promise<void> {
    // Later deadlines wait for the next tick. Otherwise a busy gateway would claim its timers one or two at a time.
    const dueBy = clock();
    if (monitorGaps && uptime.hasUntoldMiss()) await uptime.beat();
    for (let stepped = 1; stepped > 0; ) {
      const context = await currentContext();
      const { updateDue, dueAtOnce } = store.sessions;
      const changes = await updateDue(Math.min(dueBy, context.now), dueAtOnce, stepWith([], context));
      recordAll(changes);
      stepped = changes.length;
    }
    await workloads.wake(Math.min(dueBy, clock()), uptime.gaps());
    await workloads.refresh();
    if (!policy.exportSpans) return;
    const context = await currentContext();
    const noteLag = (behind: boolean) => stepWith([{ source: 'note', kind: 'export_lag', behind }], context);
    for await (const changes of store.sessions.updateLagging(context.now - MAX_EXPORT_LAG_MS, noteLag))
      recordAll(changes);
  }

  let tendedAt = Number.NEGATIVE_INFINITY;

  async function tendHistory(): Promise<void> {
    if (Math.abs(clock() - tendedAt) < TEND_EVERY_MS) return;
    tendedAt = clock();
    const { historyMs, expireAfterMs } = policy;
    return store.history.tend(clock(), historyMs > 0 ? clock() - historyMs - expireAfterMs : undefined);
  }

  async function settle(final: boolean): Promise<void> {
    await tick();
    if (final) {
      const shutdown = stepWith([{ source: 'note', kind: 'shutdown' }], await currentContext());
      for await (const changes of store.sessions.updateAll(shutdown)) recordAll(changes);
      await workloads.endOpenJobs();
    }
    if (monitorGaps) await uptime.beat();
  }

  function report(err: unknown): void {
    // The store logs an outage itself.
    if (!(err instanceof StoreUnavailable)) log.error({ err }, 'a timer failed');
  }

  async function repeat(work: () => Promise<void>, everyMs: number): Promise<void> {
    while (await sleep(everyMs, true, { signal: stopping.signal }).catch(() => false)) {
      await work().catch(report);
    }
  }

  return {
    tick,
    currentContext,
    refreshWorkloads: workloads.refresh,

    /** Events were refused through no fault of their sender, so this moment counts as a gap. */
    noteMissed: uptime.miss,

    ingest: createIngest(parts),

    /** Takes a job's own report, for the workload that it names. It has waited `lateMs` on a relay. */
    async takeJob(key: WorkloadKey, report: JobReport, origin: Origin, lateMs = 0): Promise<void> {
      const { now, workloads: directory } = await currentContext();
      const context = { ...policy.context, ...origin.context };
      // Its next report may be right behind it.
      const leased = { ...report, leaseMs: report.leaseMs && report.leaseMs + lateMs };
      await store.workloads.update([admitted(key, directory), takeJob(leased, { ...origin, context }, now - lateMs)]);
    },

    /** Resolves to false if there is no such session. */
    async acknowledge(id: SessionId, isUndone?: boolean): Promise<boolean> {
      const step = stepWith([{ source: 'note', kind: 'acknowledged', isUndone }], await currentContext());
      const changes = await store.sessions.update([id], step);
      recordAll(changes.values());
      return changes.get(id)?.session !== undefined;
    },

    async start() {
      if (monitorGaps) {
        await uptime.beat();
        loops.push(repeat(uptime.beat, BEAT_EVERY_MS));
      }
      await workloads.refresh();
      const review = createReview(parts, policy, stopping.signal);
      const reviewing = review().catch(report);
      loops.push(reviewing.then(() => repeat(review, TICK_EVERY_MS)));
      loops.push(repeat(tick, TICK_EVERY_MS), repeat(tendHistory, BEAT_EVERY_MS));
    },

    /** Settles what is due. With `final` it also ends every session. It does not reject. */
    async stop({ final }: { final: boolean }) {
      stopping.abort();
      // In parallel, so that a silent database costs one timeout and not two.
      const settled = settle(final).catch((err) => log.error({ err }, 'could not settle the sessions before stopping'));
      await Promise.all([...loops, settled]);
    },
  };
}
