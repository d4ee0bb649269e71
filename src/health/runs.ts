// Each attempt's own verdict, which goes into the history and outlives the session.

import type { Measurement } from '../model/catalogue.js';
import type { Bearing, RunView } from '../model/runs.js';
import type { Attempt, RunStatus } from '../model/session.js';
import { ATTENTION_STATES, type State } from '../model/states.js';
import { iso } from '../model/time.js';
import { announceRun } from './announcements.js';
import { isSuperseded, latestAttempt } from './attempts.js';
import { owedChecks } from './checks.js';
import { type AttemptFacts, limitOf, type Scope } from './context.js';
import { dueAt } from './obligations.js';
import { isAttended } from './ownership.js';
import { totalSpend } from './usage.js';
import { verdictOfAttempt } from './verdict.js';
import { checkView, spendView } from './view.js';

/** Time for a process's last telemetry, and its exit code, to follow its `SessionEnd`. */
const FINISH_AFTER_MS = 5000;
const OUTCOMES: readonly State[] = ['complete', 'outcome_missing', 'outcome_unknown'];

/** With `isLastWord`, the attempt is about to be forgotten. */
export function judgeRun(scope: Scope, isLastWord = false): void {
  const { session, attempt, change, now } = scope;
  if (session.sender.canary) return;
  const before = attempt.run;
  const isLatest = attempt === latestAttempt(session);
  const endedAt = attempt.exit?.at ?? (isSuperseded(session, attempt) ? attempt.aliveAt : undefined);
  const { state, reason } = verdictOfRun(scope, isLatest, isLastWord);
  const { costUsd, input, output } = totalSpend(attempt.usage.models);
  const { owner, labels } = before && !isLatest ? before : session.status;
  const run: RunStatus = {
    state,
    // Work alternates between model and tool all the time, which is no reason to write the row.
    reason: state === 'working' && before?.state === state ? before.reason : reason,
    unresolvedSince: state === 'waiting_human' || state === 'uncertain' ? (before?.unresolvedSince ?? now) : undefined,
    began: before?.began ?? attempt.startedAt,
    endedAt,
    exitCode: attempt.exit?.code,
    attended: isAttended(scope),
    owner,
    labels,
    version: attempt.version,
    checks: isLatest ? session.checks.map(checkView) : (before?.checks ?? []),
    spent: costUsd + input + output,
    bearing: 'running',
  };
  attempt.run = run;

  const awaitsChecks = isLatest && owedChecks(scope).some((check) => now < dueAt(check, scope));
  const finishes = !attempt.finished && (isLastWord || (now >= (finishesAt(scope) ?? Infinity) && !awaitsChecks));
  if (finishes) attempt.finished = true;
  run.bearing = bearingOf(scope, run);
  const demo = session.sender.demo ? (isLastWord ? 'expired' : 'live') : undefined;
  if (!finishes && demo !== 'expired' && JSON.stringify(run) === JSON.stringify(before)) return;

  const view = runView(scope, run);
  const costByModel = Object.fromEntries(attempt.usage.models.map((usage) => [usage.model, usage.costUsd]));
  const checkedAt = run.checks.map(({ at }) => (at ? Date.parse(at) : 0));
  const heardAt = Math.max(attempt.aliveAt, endedAt ?? 0, ...checkedAt);
  change.runs.push({ run: view, costByModel, bearing: run.bearing, heardAt, scope: session.sender.scope, demo });
  if (!finishes || demo) return;
  change.finishedRuns.push(view);
  announceRun(scope, view);
}

function verdictOfRun(scope: Scope, isLatest: boolean, isLastWord: boolean): Pick<RunStatus, 'state' | 'reason'> {
  const { session, attempt } = scope;
  const before = attempt.run;
  // That we give up on it says less than what it was last seen to need.
  if (isLastWord && before && ATTENTION_STATES.includes(before.state)) return before;
  const verdict = verdictOfAttempt(scope);
  const wasCutOff = verdict.reason === 'interrupted' && isSuperseded(session, attempt) && !isAttended(scope);
  if (wasCutOff) return { state: 'failed', reason: 'ended_mid_turn' };
  if (isLatest || !OUTCOMES.includes(verdict.state)) return verdict;
  // The session's checks now speak of a later attempt's work.
  if (before && OUTCOMES.includes(before.state)) return before;
  return { state: 'outcome_unknown', reason: session.checks.length > 0 ? 'pending' : 'no_checks' };
}

/** One that another process has taken over from may only be in a long call, so it is given as long as a stall takes. */
function finishesAt(facts: AttemptFacts): number | undefined {
  const { exit, run } = facts.attempt;
  if (run?.endedAt === undefined) return undefined;
  if (!exit) return run.endedAt + limitOf(facts, 'stallAfterMs');
  return exit.code !== undefined || facts.session.final ? exit.at : exit.at + FINISH_AFTER_MS;
}

/** A wait or a doubt often resolves itself, so it is trouble only once it has lasted. */
function patienceEndsAt(facts: AttemptFacts): number | undefined {
  const { labels, unresolvedSince } = facts.attempt.run ?? {};
  return labels?.workload && unresolvedSince ? unresolvedSince + limitOf(facts, 'waitDeadlineMs') : undefined;
}

export function deadlinesOfRun(facts: AttemptFacts): (number | undefined)[] {
  return facts.attempt.finished ? [] : [finishesAt(facts), patienceEndsAt(facts)];
}

function bearingOf(facts: AttemptFacts, { state, reason, attended, endedAt }: RunStatus): Bearing {
  const { finished, exit } = facts.attempt;
  if (state === 'complete' || (finished && reason === 'no_checks')) return 'passed';
  const isOver = finished && endedAt !== undefined;
  // An exit code may yet say why it ended, and one that fell silent may yet be heard from.
  const mayBeRevised = !finished && endedAt !== undefined && (!exit || reason === 'ended_mid_turn');
  if ((state === 'failed' || state === 'outcome_missing') && !mayBeRevised) return 'trouble';
  const isNeglected = state === 'stalled' || isOver || facts.now >= (patienceEndsAt(facts) ?? Infinity);
  if (!attended && ATTENTION_STATES.includes(state) && isNeglected) return 'trouble';
  return isOver ? 'inconclusive' : 'running';
}

function runView({ session, attempt }: AttemptFacts, run: RunStatus): RunView {
  const usage = spendView(totalSpend(attempt.usage.models));
  return {
    id: session.id,
    attempt: attempt.number,
    started_at: iso(run.began),
    ended_at: run.endedAt === undefined ? null : iso(Math.max(run.endedAt, run.began)),
    state: run.state,
    reason: run.reason,
    attended: run.attended,
    owner: run.owner ?? null,
    labels: run.labels,
    claude_code_version: run.version ?? null,
    exit_code: run.exitCode ?? null,
    checks: run.checks,
    usage: isCostKnown(attempt) ? usage : { ...usage, cost_usd: null },
  };
}

/** One whose log tells only of requests that failed is known to have spent nothing. */
function isCostKnown({ usage, logs, turns }: Attempt): boolean {
  return usage.models.length > 0 || (!!logs && turns.every(({ logged, end }) => logged && end?.how === 'failed'));
}

/** They are taken from the run's row, so that the metrics and the history say the same. */
export function measurementsOf(run: RunView): Measurement[] {
  const { state, labels, started_at, ended_at, usage } = run;
  const version = run.claude_code_version ?? 'unknown';
  const measurements: Measurement[] = [
    { metric: 'runs', value: 1, attributes: { ...labels, state } },
    { metric: 'versionRuns', value: 1, attributes: { version, state } },
  ];
  if (ended_at !== null) {
    const value = (Date.parse(ended_at) - Date.parse(started_at)) / 1000;
    measurements.push({ metric: 'runDuration', value, attributes: labels });
  }
  if (usage.cost_usd !== null) {
    measurements.push(
      { metric: 'runCost', value: usage.cost_usd, attributes: labels },
      { metric: 'versionCost', value: usage.cost_usd, attributes: { version } },
    );
  }
  return measurements;
}
