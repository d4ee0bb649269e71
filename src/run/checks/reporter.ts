import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../../client/api.js';
import { ApiError } from '../../client/request.js';
import type { ExitRequest, RunRequest } from '../../model/api.js';
import { DEFAULT_POLICY } from '../../model/policy.js';
import type { SessionDetailView } from '../../model/view.js';
import type { Check, CheckResult, Workspace } from './check.js';
import { runCheck } from './run-check.js';

/** About 15 s in all, which outlasts a sidecar's restart. A repeated report changes nothing. */
const RETRY_DELAYS_MS = [250, 750, 2000, 4000, 8000];

/** Twice Claude Code's log interval under `init`. The logs report the cost and a vetoed `Stop`. */
export const LOGS_MS = 2000;
export const POLL_MS = 250;

export interface KnownSession {
  rawId: string;
  view: SessionDetailView;
}

export type Exit = Omit<ExitRequest, 'session_id'>;

export type Reporter = ReturnType<typeof createReporter>;

/** Declares the checks, with a grace long enough for all of them to reach their time limits. */
export function declarationOf(checks: Pick<Check, 'name' | 'timeoutMs'>[], slackMs = DEFAULT_POLICY.resultGraceMs) {
  const graceMs = checks.reduce((sum, { timeoutMs }) => sum + timeoutMs, slackMs);
  const declaration: Partial<RunRequest> = { checks: checks.map(({ name }) => name), result_grace: graceMs / 1000 };
  return checks.length > 0 ? declaration : {};
}

const mayPass = ({ status }: ApiError) => status === undefined || status === 429 || status >= 500;

export async function withRetries<T>(call: () => Promise<T>, [delayMs, ...later] = RETRY_DELAYS_MS): Promise<T> {
  return call().catch((error: unknown) => {
    if (!(error instanceof ApiError && mayPass(error)) || delayMs === undefined) throw error;
    return sleep(delayMs).then(() => withRetries(call, later));
  });
}

/**
 * Reports a job's sessions to the sidecar. It never rejects, so the checks run and are printed whatever happens to the
 * sidecar. After a call fails for good it makes no more calls, and `fault` says why.
 */
export function createReporter(api: Api, rawIds: string[]) {
  let fault: string | undefined;

  async function attempt<T>(call: () => Promise<T>, delaysMs?: number[]): Promise<T | undefined> {
    if (fault) return undefined;
    try {
      return await withRetries(call, delaysMs);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fault = error.message;
      return undefined;
    }
  }

  async function forEach(ids: string[], call: (session_id: string) => Promise<unknown>, delaysMs?: number[]) {
    for (const id of ids) await attempt(() => call(id), delaysMs);
  }

  /** The sessions that the sidecar knows. */
  async function sessions(delaysMs?: number[]): Promise<KnownSession[]> {
    const known: KnownSession[] = [];
    async function lookUp(rawId: string): Promise<void> {
      const view = await api.lookup(rawId);
      if (view) known.push({ rawId, view });
    }
    await forEach(rawIds, lookUp, delaysMs);
    return known;
  }

  return {
    fault: () => fault,
    /** Tried only once, because a sidecar that is absent at the start is not restarting. */
    declare: (run: Partial<RunRequest>) => forEach(rawIds, (session_id) => api.registerRun({ ...run, session_id }), []),
    exit({ exit_code, stopped_by }: Exit, except: string[] = []) {
      const ids = rawIds.filter((id) => !except.includes(id));
      return forEach(ids, (session_id) => api.reportExit({ session_id, exit_code, stopped_by }));
    },
    sessions,

    /** Waits for sessions that something else started, whose first events may be late. It fails unless all arrive. */
    async awaitSessions(cancel: AbortSignal, limitMs = LOGS_MS): Promise<KnownSession[]> {
      const until = performance.now() + limitMs;
      let known = await sessions([]);
      while (known.length < rawIds.length && !fault && !cancel.aborted && performance.now() < until) {
        known = await sleep(POLL_MS).then(() => sessions());
      }
      if (known.length === rawIds.length) return known;
      fault ??= `${api.url} does not know the session. Give Claude Code's own id, not the hash, and check with doctor that its events arrive.`;
      return [];
    },
    result({ name, exitCode, digest, durationMs }: CheckResult) {
      const [observed_at, startedAt] = [new Date().toISOString(), performance.now() - durationMs];
      const outcome = { check: name, exit_code: exitCode, digest, observed_at };
      // The sidecar dates the check from the request's arrival, so a retry must add the time that has passed.
      return forEach(rawIds, (session_id) =>
        api.reportOutcome({ ...outcome, session_id, duration_ms: Math.round(performance.now() - startedAt) }),
      );
    },
    giveUp(why: string): void {
      fault ??= why;
    },
    count: () => rawIds.length,
    forget(ids: string[]): void {
      rawIds = rawIds.filter((id) => !ids.includes(id));
    },
  };
}

/** Runs the checks in order, and reports each as soon as it ends. */
export async function runChecks(checks: Check[], workspace: Workspace, cancel: AbortSignal, reporter?: Reporter) {
  const results: CheckResult[] = [];
  for (const check of checks) {
    const result = await runCheck(check, workspace, cancel);
    await reporter?.result(result);
    results.push(result);
  }
  return results;
}

/** Claude Code's log is up to 5 s late by default, and a Collector adds to that. */
const TELEMETRY_LAG_MS = 10_000;

/** For checks that were loaded after the sessions began. */
export function workspaceOf(workspace: Workspace, sessions: KnownSession[], visited: string[] = []): Workspace {
  if (sessions.length === 0) return workspace;
  const startOf = ({ view }: KnownSession) =>
    Date.parse(view.first_seen_at) - (view.attempts[0]?.hooks ? 0 : TELEMETRY_LAG_MS);
  const startedAt = Math.min(...sessions.map(startOf));
  return { ...workspace, startedAt, trail: { since: startedAt, visited, mayHaveAdded: 'claudes' } };
}
