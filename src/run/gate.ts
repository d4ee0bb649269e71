// Gets the verdict of sessions that something else started.

import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import { isUnreported } from '../model/figures.js';
import type { SessionDetailView } from '../model/view.js';
import { MAX_DURATION_MS } from '../normalize/allowlist.js';
import {
  createReporter,
  declarationOf,
  type KnownSession,
  LOGS_MS,
  POLL_MS,
  withRetries,
  workspaceOf,
} from './checks/reporter.js';
import type { RunResult } from './conclude.js';
import { conclude, costGapsOf, flushExports } from './conclude.js';
import { endOf } from './job.js';
import { type GatePlan, hasBudget } from './plan.js';

/** For a process that is still exiting. */
const WAIT_MS = 5000;
/** Without hooks, only a minute's silence shows that a reply was the last. */
const WAIT_WITHOUT_HOOKS_MS = 70_000;

export interface Waiting {
  wait?: number;
  /** The agent has gone, with this status. */
  exitCode?: number;
}

const isAtWork = ({ state, reason }: SessionDetailView) =>
  state === 'working' || state === 'waiting_background' || reason === 'new';

export async function gate(plan: GatePlan, api: Api, rawIds: string[], waiting: Waiting, cancel: AbortSignal) {
  const { wait, exitCode } = waiting;
  const reporter = createReporter(api, rawIds);
  const ownChecks = plan.checks.map(({ name }) => name);
  const startedAt = performance.now();

  function isWorthWaiting({ view }: KnownSession): boolean {
    const waitedMs = performance.now() - startedAt;
    const isOwedByOthers = view.checks.some((check) => isUnreported(check) && !ownChecks.includes(check.name));
    if (!isAtWork(view) && !(view.reason === 'pending' && isOwedByOthers)) {
      const awaitsLogs = !view.ended || (hasBudget(plan) && costGapsOf([view]).length > 0);
      return awaitsLogs && waitedMs < Math.min(wait ?? LOGS_MS, LOGS_MS);
    }
    const hasNoHooks =
      view.state === 'working' && view.attempts.slice(-1).some(({ hooks, plugin }) => !hooks && !plugin);
    return waitedMs < (wait ?? (hasNoHooks ? WAIT_WITHOUT_HOOKS_MS : WAIT_MS));
  }

  // Send nothing about an unknown id, because that would create the session.
  let sessions = await reporter.awaitSessions(cancel, wait);
  const fault = reporter.fault();
  if (fault) return { interruption: cancel.reason, results: [], sessions: [], faults: [fault], costGaps: [] };

  if (exitCode !== undefined) {
    await reporter.exit({ exit_code: exitCode });
    sessions = await reporter.sessions();
  }
  while (sessions.some(isWorthWaiting) && !reporter.fault() && !cancel.aborted) {
    sessions = await sleep(POLL_MS).then(() => reporter.sessions());
  }
  if (plan.checks.length > 0) await reporter.declare(declarationOf(plan.checks));
  const result = await conclude({ ...plan, workspace: workspaceOf(plan.workspace, sessions) }, reporter, cancel);
  const isUnfinished = result.sessions.some(({ view }) => isAtWork(view) && !view.ended);
  if (isUnfinished)
    result.faults.push('the session has not ended. Give a longer --wait, or --exit-code if its process has gone.');
  return reporter.fault()
    ? { ...result, agentExitCode: exitCode }
    : closeJob(plan, api, { ...result, agentExitCode: exitCode });
}

/** The id follows from the sessions, so that a second `gate` for them replaces the first one's verdict. */
async function closeJob(plan: GatePlan, api: Api, result: RunResult): Promise<RunResult> {
  const views = result.sessions.map(({ view }) => view);
  const lastAttempts = views.flatMap(({ id, attempts }) => attempts.slice(-1).map((last) => ({ id, ...last })));
  const job = hash('sha256', `${lastAttempts.map(({ id, started_at }) => id + started_at).sort()}`).slice(0, 32);
  const age_ms = Math.max(0, ...lastAttempts.map(({ started_at }) => Date.now() - Date.parse(started_at)));
  try {
    if (!api.mayTry('outcome', await withRetries(api.info))) {
      const hasWorkload = views.some(({ labels }) => labels.workload);
      if (hasWorkload) result.faults.push('its workload has not heard this verdict, which needs VITALS_OUTCOME_TOKEN');
      return { ...result, isUnreported: hasWorkload };
    }
    const request = { age_ms: Math.min(age_ms, MAX_DURATION_MS), context: plan.context, ...endOf(plan, result) };
    await withRetries(() => api.reportJob(job, request));
    return { ...result, job, faults: [...result.faults, ...(await flushExports(api))] };
  } catch (error) {
    const fault = `the sidecar has not heard this verdict: ${(error as Error).message}`;
    return { ...result, faults: [...result.faults, fault], isUnreported: true };
  }
}
