// Each attempt's own verdict, which goes into the history and outlives the session.

import type { Measurement } from '../model/catalogue.js';
import { sumOf } from '../model/plugin.js';
import type { RunOutcome, RunView } from '../model/runs.js';
import { resultOfRun } from '../model/runs.js';
import type { Attempt, RunStatus } from '../model/session.js';
import { ATTENTION_STATES, type State } from '../model/states.js';
import { iso } from '../model/time.js';
import { announceRun } from './announcements.js';
import { isSuperseded, jobOf, latestAttempt } from './attempts.js';
import { owedChecks } from './checks.js';
import { type AttemptContext, type AttemptStep, limitOf, pluginOf } from './context.js';
import { dueAt } from './obligations.js';
import { isAttended, workloadOf } from './ownership.js';
import { verdictOfAttempt } from './verdict.js';
import { checkView, spendView } from './view.js';

/** Time for a process's last telemetry, and its exit code, to follow its `SessionEnd`. */
const FINISH_AFTER_MS = 5000;
const OUTCOMES: readonly State[] = ['complete', 'outcome_missing', 'outcome_unknown'];

/** `isFinal`: the attempt is about to be forgotten. */
export function judgeRun(step: AttemptStep, isFinal = false): void {
  const { session, attempt, change, now } = step;
  if (session.sender.canary) return;
  const before = attempt.run;
  const isLatest = attempt === latestAttempt(session);
  const endedAt = attempt.exit?.at ?? (isSuperseded(session, attempt) ? attempt.aliveAt : undefined);
  const { state, reason } = verdictOfRun(step, isLatest, isFinal);
  const { costUsd, input, output } = sumOf(attempt.usage.models);
  const { owner, labels, context, workload } =
    before && !isLatest ? before : { ...session.status, context: session.context ?? {}, workload: workloadOf(session) };
  const run: RunStatus = {
    state,
    // Work alternates between model and tool all the time, which is no reason to write the row.
    reason: state === 'working' && before?.state === state ? before.reason : reason,
    unresolvedSince: state === 'waiting_human' || state === 'uncertain' ? (before?.unresolvedSince ?? now) : undefined,
    began: before?.began ?? attempt.startedAt,
    endedAt,
    exitCode: attempt.exit?.code,
    attended: isAttended(step),
    owner,
    labels,
    version: attempt.version,
    job: jobOf(session, attempt),
    context,
    workload,
    isAlive: workload && !attempt.exit && pluginOf(attempt) && !attempt.plugin?.isSilent ? true : undefined,
    checks: isLatest ? session.checks.map(checkView) : (before?.checks ?? []),
    signals: attempt.raised?.length,
    jobExitCode: attempt.jobEnd?.exitCode,
    spent: costUsd + input + output,
    outcome: 'running',
  };
  attempt.run = run;

  const awaitsChecks = isLatest && owedChecks(step).some((check) => now < dueAt(check, step));
  const finishes = !attempt.finished && (isFinal || (now >= (finishesAt(step) ?? Infinity) && !awaitsChecks));
  if (finishes) attempt.finished = true;
  run.outcome = runOutcomeOf(step, run);
  if (run.outcome === 'trouble') session.wasInTrouble = true;
  const demo = session.sender.demo ? (isFinal ? 'expired' : 'live') : undefined;
  if (!finishes && demo !== 'expired' && JSON.stringify(run) === JSON.stringify(before)) return;

  const view = runView(step, run);
  const costByModel = Object.fromEntries(attempt.usage.models.map((usage) => [usage.model, usage.costUsd]));
  const checkedAt = run.checks.map(({ at }) => (at ? Date.parse(at) : 0));
  const heardAt = Math.max(attempt.aliveAt, endedAt ?? 0, ...checkedAt);
  change.runs.push({
    run: view,
    costByModel,
    outcome: run.outcome,
    heardAt,
    workload,
    movedFrom: before?.workload === workload ? undefined : before?.workload,
    isWrapped: !!attempt.job,
    parent: attempt.parent,
    isAlive: run.isAlive,
    demo,
  });
  if (!finishes || demo) return;
  change.finishedRuns.push(view);
  announceRun(step, view);
}

function verdictOfRun(step: AttemptStep, isLatest: boolean, isFinal: boolean): Pick<RunStatus, 'state' | 'reason'> {
  const { session, attempt } = step;
  const before = attempt.run;
  // On expiry, keep the last attention state.
  if (isFinal && before && ATTENTION_STATES.includes(before.state)) return before;
  const verdict = verdictOfAttempt(step);
  const wasCutOff = verdict.reason === 'interrupted' && isSuperseded(session, attempt) && !isAttended(step);
  if (wasCutOff) return { state: 'failed', reason: 'ended_mid_turn' };
  if (isLatest || !OUTCOMES.includes(verdict.state)) return verdict;
  // The session's checks now belong to a later attempt's work.
  if (before && OUTCOMES.includes(before.state)) return before;
  return { state: 'outcome_unknown', reason: session.checks.length > 0 ? 'pending' : 'no_checks' };
}

/** A superseded attempt may only be in a long call, so it gets as long as a stall takes. */
function finishesAt(context: AttemptContext): number | undefined {
  const { exit, run } = context.attempt;
  if (run?.endedAt === undefined) return undefined;
  if (!exit) return run.endedAt + limitOf(context, 'stallAfterMs');
  return exit.code !== undefined || context.session.final ? exit.at : exit.at + FINISH_AFTER_MS;
}

/** A wait or a doubt often resolves itself, so it becomes trouble only at this time. */
function patienceEndsAt(context: AttemptContext): number | undefined {
  const { labels, unresolvedSince } = context.attempt.run ?? {};
  return labels?.workload && unresolvedSince ? unresolvedSince + limitOf(context, 'waitDeadlineMs') : undefined;
}

export function deadlinesOfRun(context: AttemptContext): (number | undefined)[] {
  return context.attempt.finished ? [] : [finishesAt(context), patienceEndsAt(context)];
}

function runOutcomeOf(context: AttemptContext, { state, reason, attended, endedAt }: RunStatus): RunOutcome {
  const { finished, exit } = context.attempt;
  if (state === 'complete' || (finished && reason === 'no_checks')) return 'passed';
  const isOver = finished && endedAt !== undefined;
  // An exit code may still explain the end, and a silent process may still be heard from.
  const mayBeRevised = !finished && endedAt !== undefined && (!exit || reason === 'ended_mid_turn');
  if ((state === 'failed' || state === 'outcome_missing') && !mayBeRevised) return 'trouble';
  const isNeglected = state === 'stalled' || isOver || context.now >= (patienceEndsAt(context) ?? Infinity);
  if (!attended && ATTENTION_STATES.includes(state) && isNeglected) return 'trouble';
  return isOver ? 'inconclusive' : 'running';
}

function runView({ session, attempt }: AttemptContext, run: RunStatus): RunView {
  const spent = sumOf(attempt.usage.models);
  const usage = spendView(spent);
  const { jobEnd, raised = [], work, downServers = [] } = attempt;
  const job_verdict = jobEnd
    ? { exit_code: jobEnd.exitCode, state: jobEnd.state, reason: jobEnd.reason, check: jobEnd.check ?? null }
    : null;
  const called = work?.tools ?? [];
  const uncalled = [...new Set(downServers)].filter((server) => !called.some(({ tool }) => tool === server));
  return {
    id: session.id,
    attempt: attempt.number,
    started_at: iso(run.began),
    ended_at: run.endedAt === undefined ? null : iso(Math.max(run.endedAt, run.began)),
    state: run.state,
    reason: run.reason,
    result: resultOfRun({ ...run, job_verdict }),
    signals: raised,
    attended: run.attended,
    owner: run.owner ?? null,
    labels: run.labels,
    job: run.job,
    job_verdict,
    context: run.context,
    claude_code_version: run.version ?? null,
    exit_code: run.exitCode ?? null,
    checks: run.checks,
    time_ms: {
      model: spent.durationMs,
      tool: called.reduce((sum, { durationMs }) => sum + durationMs, 0),
      human_wait: work?.waitMs ?? 0,
    },
    tools: [
      ...called.map(({ tool, calls, failures }) => ({ tool, calls, failures })),
      ...uncalled.map((tool) => ({ tool, calls: 0, failures: 1 })),
    ],
    usage: isCostKnown(attempt) ? usage : { ...usage, cost_usd: null },
  };
}

/** An attempt whose log has only failed requests is known to have cost nothing. */
function isCostKnown({ usage, logs, turns, plugin }: Attempt): boolean {
  return (
    usage.models.length > 0 || !!plugin || (!!logs && turns.every(({ logged, end }) => logged && end?.how === 'failed'))
  );
}

/** Taken from the run's row, so that the metrics and the history agree. */
export function measurementsOf(run: RunView): Measurement[] {
  const { state, reason, result, signals, labels, started_at, ended_at, usage, time_ms } = run;
  const version = run.claude_code_version ?? 'unknown';
  const measurements: Measurement[] = [
    { metric: 'runs', value: 1, attributes: { ...labels, state, reason } },
    { metric: 'runWait', value: time_ms.human_wait / 1000, attributes: labels },
    { metric: 'versionRuns', value: 1, attributes: { version, state } },
  ];
  if (ended_at !== null) {
    const value = (Date.parse(ended_at) - Date.parse(started_at)) / 1000;
    measurements.push({ metric: 'runDuration', value, attributes: labels });
  }
  if (usage.cost_usd !== null) {
    measurements.push(
      { metric: 'runCost', value: usage.cost_usd, attributes: labels },
      { metric: 'resultCost', value: usage.cost_usd, attributes: { ...labels, result } },
      ...signals.map(
        (signal): Measurement => ({
          metric: 'signalCost',
          value: usage.cost_usd ?? 0,
          attributes: { ...labels, signal },
        }),
      ),
      { metric: 'versionCost', value: usage.cost_usd, attributes: { version } },
    );
  }
  return measurements;
}
