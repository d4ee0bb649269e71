// Gets the verdict of sessions that something else started.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import { isUnreported } from '../model/figures.js';
import type { SessionDetailView } from '../model/view.js';
import { createReporter, declarationOf, type KnownSession, LOGS_MS, POLL_MS, workspaceOf } from './checks/reporter.js';
import { conclude, costGapsOf } from './conclude.js';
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
  const result = await conclude({ ...plan, workspace: workspaceOf(plan.workspace, sessions) }, api, reporter, cancel);
  const isUnfinished = result.sessions.some(({ view }) => isAtWork(view) && !view.ended);
  if (isUnfinished)
    result.faults.push('the session has not ended. Give a longer --wait, or --exit-code if its process has gone.');
  return { ...result, agentExitCode: exitCode };
}
