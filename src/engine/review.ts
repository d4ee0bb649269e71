// Judges stored sessions again after changes that have no deadline: new settings, a gap, or a clock that was set back.

import { createHash } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { VERSION } from '../config/version.js';
import type { Policy } from '../model/policy.js';
import { SESSION_FORMAT } from '../model/session.js';
import type { Step } from '../store/sessions/group.js';
import { SLICE } from '../store/sessions/sweeps.js';
import { isAhead, rewind } from '../workloads/commands.js';
import type { EngineParts } from './step-with.js';

/** An overload causes one gap after another, so reviews take at most a tenth of the time. */
const REST_FACTOR = 9;
const MAX_REST_MS = 30_000;

/** The review runs at the start and after each gap, and again if it failed. */
export function createReview(parts: EngineParts, policy: Policy, stopping: AbortSignal): () => Promise<void> {
  const { store, stepWith, currentContext, recordAll, gaps } = parts;
  const rulesHash = createHash('sha256')
    .update(JSON.stringify([VERSION, SESSION_FORMAT, policy]))
    .digest('hex');
  let reviewed: { gapEnd?: number } | undefined;

  async function rewindWorkloads(): Promise<void> {
    const { now } = await currentContext();
    for (const [key, workload] of await store.workloads.all()) {
      if (stopping.aborted) return;
      if (isAhead(workload, now)) await store.workloads.update([key, rewind]);
      await nextTurn();
    }
  }

  /** Stored deadlines follow from the settings and rules that set them, so new ones must see every session once. */
  async function judgeAfresh(): Promise<void> {
    let context = await currentContext();
    const step: Step = (id, session) => stepWith([], context)(id, session);
    for await (const changes of store.sessions.updateAll(step, rulesHash)) {
      recordAll(changes);
      if (stopping.aborted) return;
      context = await currentContext();
    }
  }

  /** A wait or a call that was open during a gap is in doubt. Only sessions that change are written. */
  async function doubtWhatWasOpen(): Promise<void> {
    for await (const sessions of store.sessions.pages({ states: ['waiting_human', 'working'], limit: SLICE })) {
      const step = stepWith([], await currentContext());
      const ids = sessions.filter((session) => step(session.id, session).evidence.length > 0).map(({ id }) => id);
      if (ids.length > 0) recordAll((await store.sessions.update(ids, step)).values());
      if (stopping.aborted) return;
    }
  }

  return async () => {
    const gapEnd = gaps().at(-1)?.to;
    if (reviewed && reviewed.gapEnd === gapEnd) return;
    await rewindWorkloads();
    await judgeAfresh();
    const startedAt = performance.now();
    if (gapEnd !== undefined) await doubtWhatWasOpen();
    reviewed = { gapEnd };
    const restMs = Math.min(REST_FACTOR * (performance.now() - startedAt), MAX_REST_MS);
    await sleep(restMs, undefined, { signal: stopping }).catch(() => {});
  };
}
