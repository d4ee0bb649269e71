import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../model/batch.js';
import type { Recorder } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import { StoreUnavailable } from '../model/errors.js';
import type { SessionId } from '../model/events.js';
import type { Logger } from '../model/logger.js';
import type { Policy } from '../model/policy.js';
import type { Store } from '../store/store.js';
import { createIngest, type Ingested } from './ingest.js';
import { BEAT_EVERY_MS, createPulse } from './pulse.js';
import { createReview } from './review.js';
import { measurementsOf } from './run-measurements.js';
import { createStepWith } from './step-with.js';

/** Leaves the exporter most of the two seconds in which a transition is promised. */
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
  /** False in a replay, whose clock leaps by design. */
  monitorGaps: boolean;
}

export interface Engine {
  /** Resolves after the commit. Rejects with `StoreUnavailable`. The `unwelcome` are refused unless already held. */
  ingest(batch: Batch, unwelcome?: ReadonlySet<SessionId>): Promise<Ingested>;
  /** Events were turned away through no fault of their sender, so this moment is a gap. */
  noteMissed(): void;
  /** Resolves to false if there is no such session. */
  acknowledge(id: SessionId): Promise<boolean>;
  /** Crosses all that is due. */
  tick(): Promise<void>;
  /** Starts the heartbeat and the timers. */
  start(): Promise<void>;
  /** Settles what is due. With `final` it ends every session too. It does not reject. */
  stop(options: { final: boolean }): Promise<void>;
}

export function createEngine({ store, policy, record, log, clock, monitorGaps }: EngineOptions): Engine {
  const pulse = createPulse(store, clock);
  const stepWith = createStepWith(log);
  const stopping = new AbortController();
  const loops: Promise<void>[] = [];

  async function currentContext(): Promise<StepContext> {
    const now = clock();
    // Twice, because a beat that is under way may date from before the suspension.
    for (let beats = 0; beats < 2 && monitorGaps && pulse.isStale(now); beats++) await pulse.beat();
    return { now, policy, gaps: pulse.gaps() };
  }

  function recordAll(changes: Iterable<Change>): void {
    for (const { measurements, finishedRuns } of changes) {
      for (const measurement of measurements) record(measurement);
      for (const run of finishedRuns) for (const measurement of measurementsOf(run)) record(measurement);
    }
  }

  const parts = { store, record, log, stepWith, currentContext, recordAll, gaps: pulse.gaps };

  async function tick(): Promise<void> {
    // What falls due meanwhile waits for the next tick, or a busy gateway would claim its timers one or two at a time.
    const dueBy = clock();
    if (monitorGaps && pulse.hasUntoldMiss()) await pulse.beat();
    for (let stepped = 1; stepped > 0; ) {
      const context = await currentContext();
      const changes = await store.updateDue(Math.min(dueBy, context.now), store.dueAtOnce, stepWith([], context));
      recordAll(changes);
      stepped = changes.length;
    }
    if (!policy.exportSpans) return;
    const context = await currentContext();
    const noteLag = (behind: boolean) => stepWith([{ source: 'note', kind: 'export_lag', behind }], context);
    for await (const changes of store.updateLagging(context.now - MAX_EXPORT_LAG_MS, noteLag)) recordAll(changes);
  }

  let tendedAt = Number.NEGATIVE_INFINITY;

  async function tendHistory(): Promise<void> {
    if (Math.abs(clock() - tendedAt) < TEND_EVERY_MS) return;
    tendedAt = clock();
    const { historyMs, expireAfterMs } = policy;
    return store.tendHistory(clock(), historyMs > 0 ? clock() - historyMs - expireAfterMs : undefined);
  }

  async function settle(final: boolean): Promise<void> {
    await tick();
    if (final) {
      const shutdown = stepWith([{ source: 'note', kind: 'shutdown' }], await currentContext());
      for await (const changes of store.updateAll(shutdown)) recordAll(changes);
    }
    if (monitorGaps) await pulse.beat();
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

    noteMissed: pulse.miss,

    ingest: createIngest(parts),

    async acknowledge(id) {
      const changes = await store.update(
        [id],
        stepWith([{ source: 'note', kind: 'acknowledged' }], await currentContext()),
      );
      recordAll(changes.values());
      return changes.get(id)?.session !== undefined;
    },

    async start() {
      if (monitorGaps) {
        await pulse.beat();
        loops.push(repeat(pulse.beat, BEAT_EVERY_MS));
      }
      const review = createReview(parts, policy, stopping.signal);
      const reviewing = review().catch(report);
      loops.push(
        repeat(tick, TICK_EVERY_MS),
        reviewing.then(() => repeat(review, TICK_EVERY_MS)),
      );
      loops.push(repeat(tendHistory, BEAT_EVERY_MS));
    },

    async stop({ final }) {
      stopping.abort();
      // Side by side, so that a silent database costs one timeout and not two.
      const settled = settle(final).catch((err) => log.error({ err }, 'could not settle the sessions before stopping'));
      await Promise.all([...loops, settled]);
    },
  };
}
