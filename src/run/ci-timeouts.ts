// GitHub and GitLab each send one signal both for a person's cancel and for a timeout. Only the time tells them apart.

import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tryOr } from '../model/json.js';
import { parseDurationMs } from '../model/time.js';
import type { Interruption } from './checks/interruption.js';

/** Only `cancelled` pages nobody. */
export type StopReason = 'cancelled' | 'terminated' | 'deadline' | 'no_gate';

/** The runner's clock starts a little before any that we can read. */
const MARGIN_MS = 60_000;
const GITHUB_DEFAULT_MINUTES = 360;

const hasReached = (limitMs: number, elapsedMs: number) => elapsedMs >= limitMs - Math.min(MARGIN_MS, limitMs / 2);

/** Undefined if the limit is not known. */
function timedOutOnGitLab({ CI_JOB_TIMEOUT, CI_JOB_STARTED_AT = '', RUNNER_SCRIPT_TIMEOUT }: NodeJS.ProcessEnv) {
  const [limitMs, elapsedMs] = [Number(CI_JOB_TIMEOUT) * 1000, Date.now() - Date.parse(CI_JOB_STARTED_AT)];
  const scriptLimitMs = parseDurationMs(RUNNER_SCRIPT_TIMEOUT ?? '') ?? Infinity;
  return limitMs > 0 && elapsedMs >= 0 ? hasReached(Math.min(limitMs, scriptLimitMs), elapsedMs) : undefined;
}

/** No variable has the limit, so it is read from the workflow in the checkout. */
async function timedOutOnGitHub(env: NodeJS.ProcessEnv): Promise<boolean | undefined> {
  const { parse } = await import('yaml');
  const path = /\.github\/workflows\/[^@]+/.exec(env.GITHUB_WORKFLOW_REF ?? '')?.[0] ?? '';
  const job = tryOr(
    () => parse(readFileSync(join(env.GITHUB_WORKSPACE ?? '.', path), 'utf8')).jobs[env.GITHUB_JOB ?? ''],
  );
  if (!Array.isArray(job?.steps)) return undefined;
  const ownMs = performance.now();
  // The runner makes the event's folder as the job begins.
  const madeAt = env.GITHUB_EVENT_PATH && tryOr(() => statSync(dirname(env.GITHUB_EVENT_PATH ?? '')).birthtimeMs);
  const limits: [minutes: unknown, elapsedMs: number][] = [
    [job['timeout-minutes'] ?? GITHUB_DEFAULT_MINUTES, Math.max(ownMs, madeAt ? Date.now() - madeAt : 0)],
    ...job.steps.map((step: unknown) => [Object(step)['timeout-minutes'] ?? Infinity, ownMs]),
  ];
  // A limit may be an expression.
  if (limits.some(([minutes]) => Number.isNaN(Number(minutes)))) return undefined;
  return limits.some(([minutes, elapsedMs]) => hasReached(Number(minutes) * 60_000, elapsedMs));
}

/** A signal that may have been a timeout or an eviction is not taken for a person's choice. */
export async function reasonOfStop(interruption: Interruption, env = process.env): Promise<StopReason> {
  if (interruption === 'deadline') return 'deadline';
  if (!env.GITLAB_CI && !env.GITHUB_ACTIONS) return interruption === 'SIGTERM' ? 'terminated' : 'cancelled';
  const timedOut = env.GITLAB_CI ? timedOutOnGitLab(env) : await timedOutOnGitHub(env);
  if (timedOut) return 'deadline';
  // GitHub cancels with SIGINT, and sends SIGTERM first only when the runner itself goes.
  return timedOut === undefined || (!env.GITLAB_CI && interruption === 'SIGTERM') ? 'terminated' : 'cancelled';
}
