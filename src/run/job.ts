// Reports a job to the sidecars: that it has begun, that it lives, and its verdict.

import { randomBytes } from 'node:crypto';
import type { JobRequest } from '../model/api.js';
import { HEARTBEAT_MS, SILENT_MS } from '../model/jobs.js';
import { judgeResult, type RunResult } from './conclude.js';
import type { GatePlan } from './plan.js';
import type { Sidecars } from './sidecars.js';

/** The session that the verdict rests on comes first. */
export function endOf(plan: GatePlan, result: RunResult) {
  const { exitCode: exit_code, state, reason, check, worst } = judgeResult(plan, result);
  const session_ids = [...new Set([worst ?? [], result.sessions].flat().map(({ rawId }) => rawId))];
  return { session_ids, end: { ago_ms: 0, exit_code, state, reason, check } } satisfies Partial<JobRequest>;
}

type Declared = Pick<JobRequest, 'owner' | 'labels' | 'context' | 'session_ids'>;

/** The job is lost if the sidecar hears nothing of it for `silenceMs`. */
export async function openJob({ own, uplink }: Sidecars, declared: Declared, silenceMs: number) {
  const id = randomBytes(16).toString('hex');
  const startedAt = performance.now();
  const lease = Math.max(silenceMs, SILENT_MS) / 1000;
  // A report may wait for the shared sidecar, so its times are taken as it is sent.
  const stateNow = (): JobRequest => ({ ...declared, lease, age_ms: performance.now() - startedAt });

  async function report(request: () => JobRequest): Promise<void> {
    await own.reportJob(id, request());
    await uplink?.job(id, request);
  }
  await report(stateNow);
  const beating = setInterval(() => report(stateNow).catch(() => {}), HEARTBEAT_MS).unref();

  return {
    id,
    close(plan: GatePlan, result: RunResult): Promise<void> {
      clearInterval(beating);
      const [endedAt, { session_ids, end }] = [performance.now(), endOf(plan, result)];
      const named = session_ids.length > 0 ? { session_ids } : {};
      return report(() => ({ ...stateNow(), ...named, end: { ...end, ago_ms: performance.now() - endedAt } }));
    },
  };
}
