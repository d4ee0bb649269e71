// What a run's own reports do: its registration, its checks' results and its exit.

import { liveAttempts } from '../health/attempts.js';
import { declareCheck, markWork, takeResult } from '../health/checks.js';
import type { AttemptStep } from '../health/context.js';
import { addEvidence, attemptStep, limitOf, type SessionStep } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { workloadOf } from '../health/ownership.js';
import { beginAttempt, markExit, newestAttempt } from '../ledger/attempts.js';
import { owe } from '../ledger/owed.js';
import type { EventOf, Run, RunEvent } from '../model/events.js';
import { inPrometheus } from '../model/labels.js';
import type { Limits } from '../model/policy.js';
import type { Attempt } from '../model/session.js';
import { closeOpenWork } from './closing.js';

const LIMITS = [
  'stallAfterMs',
  'backgroundStallAfterMs',
  'waitDeadlineMs',
  'resultGraceMs',
  'budgetUsd',
] as const satisfies (keyof Limits)[];
/** Each label is an attribute of the `attention` gauge. */
const MAX_LABELS = 8;

const REPORTS: { [K in RunEvent['kind']]: (context: SessionStep, event: EventOf<K>) => void } = {
  // A resumed session keeps its cost and its declared checks, but not the last process's results.
  run_registered(context, { run, checks, newAttempt }) {
    const { session, now } = context;
    const isFirst = session.run === undefined;
    const newest = session.attempts.at(-1);
    const isAwaited = newest && !newest.exit && owing(newest, 'start').length > 0;
    const starts = !isAwaited && (newAttempt || (isFirst && !newest));
    // Without an outcome token the caller may be the agent, unless all its processes have exited.
    const setsBudget = newAttempt && (context.policy.hasOutcomeToken || liveAttempts(session).length === 0);
    if (starts) {
      if (session.run) session.run.job = undefined;
      session.raised = undefined;
      const attempt = beginAttempt(context);
      attempt.registered = true;
      owe(attempt, { kind: 'start', since: now });
      markWork(context);
    }
    session.run = session.run ? tightened(context, session.run, run) : run;
    if (setsBudget && run.budgetUsd) session.run = { ...session.run, budgetUsd: run.budgetUsd };
    if (starts && run.link) session.run = { ...session.run, link: run.link };
    if (run.job) joinJob(context, run.job);
    if (run.context || starts) session.run = { ...session.run, context: run.context };
    for (const name of checks) declareCheck(context, name);
    if (!isFirst && !starts) return;
    session.lastSeenAt = now;
    addEvidence(context, { kind: 'run_registered' });
  },

  run_exit(context, { exitCode, stoppedBy }) {
    const step = attemptStep(context, newestAttempt(context));
    if (step.attempt.exit?.code !== undefined) return;
    context.session.lastSeenAt = context.now;
    addEvidence(step, { kind: 'run_exited', result: String(exitCode) });
    const exit = { at: context.now, code: exitCode, stoppedBy };
    if (context.session.relayed) step.attempt.reportedExit = exit;
    if (!context.session.relayed || step.attempt.exit) applyExit(step, exit);
  },

  job_ended(context, { report, decides }) {
    const { session, change, now } = context;
    joinJob(context, report.id);
    // A later process of the session is no part of this job.
    session.run = { ...session.run, job: undefined, context: { ...session.run?.context, ...report.context } };
    const { exitCode = 0, state, reason, check } = report.end ?? {};
    for (const attempt of session.attempts.filter(({ job }) => job === report.id))
      attempt.jobEnd = state && reason && { exitCode, state, reason, check };
    if (decides && exitCode !== 0) session.wasInTrouble = true;
    addEvidence(context, { kind: 'job_ended', name: reason, result: String(exitCode) });
    const workload = workloadOf(session);
    const { owner, labels } = session.status;
    const origin = { owner, labels, context: { ...session.context, ...report.context } };
    // `gate` comes after its sessions, and its job began with them.
    const ageMs = Math.max(report.ageMs, now - (session.attempts.at(-1)?.startedAt ?? now));
    if (workload && !session.sender.demo) change.endedJob = { workload, report: { ...report, ageMs }, origin, at: now };
  },

  outcome: takeResult,
};

export function applyExit(step: AttemptStep, { code, stoppedBy }: NonNullable<Attempt['reportedExit']>): void {
  // A process that reaches its limit sends `SessionEnd`. One that crashes does not.
  if (stoppedBy !== 'max_turns' || step.attempt.exit?.byHook) step.attempt.stoppedBy = stoppedBy;
  markExit(step, { code });
  closeOpenWork(step);
}

function joinJob({ session }: SessionStep, job: string): void {
  const newest = session.attempts.at(-1);
  if (newest) newest.job = job;
  session.run = { ...session.run, job };
}

export function applyRunEvent(context: SessionStep, event: RunEvent): void {
  (REPORTS[event.kind] as (context: SessionStep, event: RunEvent) => void)(context, event);
}

/** A later registration can only make the run stricter, so that the agent cannot loosen its own limits. */
function tightened(context: SessionStep, first: Run, later: Run): Run {
  const run: Run = {
    ...first,
    owner: first.owner ?? later.owner,
    link: first.link ?? later.link,
    tenant: first.tenant ?? later.tenant,
  };
  for (const limit of LIMITS) {
    const asked = later[limit];
    if (asked !== undefined && asked < (limitOf(context, limit) ?? Infinity)) run[limit] = asked;
  }
  // Expiry forgets a verdict, so the longer limit is the stricter one.
  if ((later.expireAfterMs ?? 0) > limitOf(context, 'expireAfterMs')) run.expireAfterMs = later.expireAfterMs;
  if (later.attended === false) run.attended = false;
  // Labels decide who is paged, so a label that the session already has cannot change.
  const held = Object.keys(context.session.status.labels).map(inPrometheus);
  const added = Object.entries(later.labels ?? {}).filter(([name]) => !held.includes(inPrometheus(name)));
  run.labels = Object.fromEntries([...Object.entries(first.labels ?? {}), ...added].slice(0, MAX_LABELS));
  return run;
}
