import { sumOf } from '../model/plugin.js';
import type { Policy } from '../model/policy.js';
import type { RunView } from '../model/runs.js';
import type { Attempt, DeclaredCheck, Obligation, Session, Spend, Wait } from '../model/session.js';
import type { State } from '../model/states.js';
import { iso } from '../model/time.js';
import type {
  AttemptView,
  BreakdownView,
  CheckView,
  Evidence,
  ObligationView,
  SessionDetailView,
  SessionView,
} from '../model/view.js';
import { decidingAttempts, endedAt, isSuperseded, jobOf, latestAttempt, liveAttempts } from './attempts.js';
import { owedChecks } from './checks.js';
import { type AttemptContext, lastTurn, limitOf, pluginOf } from './context.js';
import { unregisteredHooks } from './delivery.js';
import { nextActionFor } from './next-action.js';
import { kindOf, obligationsOf, owing, runningSubagents } from './obligations.js';
import { isAttended } from './ownership.js';
import { planLimitOf } from './signals.js';
import { byModel, cacheHitRatio, modelsOf, sessionSpend } from './usage.js';

export function viewOf(session: Session): SessionView {
  const { status, attempts } = session;
  const { contextTokens = 0, contextWindow = null } =
    attempts.findLast(({ usage }) => usage.contextTokens > 0)?.usage ?? {};
  const limit = planLimitOf(session);
  return {
    id: session.id,
    state: status.state,
    reason: status.reason,
    since: iso(status.since),
    next_action: nextActionFor(status),
    first_seen_at: iso(session.firstSeenAt),
    last_seen_at: iso(session.lastSeenAt),
    ended: endedAt(session) !== undefined,
    attended: status.attended,
    ready: isReady(session),
    owner: status.owner ?? null,
    labels: status.labels,
    context: session.context ?? {},
    signals: status.signals,
    delivery: status.delivery,
    acknowledged: status.acknowledged ?? false,
    usage: { ...spendView(sessionSpend(session)), context_tokens: contextTokens, context_window: contextWindow },
    plan_limit: limit
      ? {
          window: limit.window,
          percent_used: limit.percentUsed,
          resets_at: limit.resetsAt ? iso(limit.resetsAt) : null,
        }
      : null,
    ...(session.sender.canary && { canary: true }),
    ...(session.sender.hasOtherPlugin && { plugin_mismatch: true }),
  };
}

const AT_REST: readonly State[] = ['outcome_unknown', 'complete', 'outcome_missing', 'waiting_background'];

function isReady(session: Session): boolean {
  const { attended, acknowledged, state } = session.status;
  const attempt = attended && !acknowledged && AT_REST.includes(state) ? latestAttempt(session) : undefined;
  if (!attempt || !liveAttempts(session).includes(attempt)) return false;
  const turn = lastTurn(attempt);
  // A shell may be a server that runs for ever. Other background work wakes the agent by itself.
  const goesOn = obligationsOf(attempt).some((owed) => owed.kind !== 'task' || owed.name !== 'shell');
  return turn?.end?.how === 'finished' && !turn.typedAfter && !goesOn;
}

export function detailOf(
  session: Session,
  evidence: Evidence[],
  policy: Policy,
  evidenceCount = evidence.length,
): SessionDetailView {
  const contextOf = (attempt: Attempt): AttemptContext => ({
    session,
    attempt,
    policy,
    now: session.steppedAt,
    gaps: [],
  });
  const latest = latestAttempt(session);
  const deciding = decidingAttempts(session);
  const all = <K extends 'tool' | 'answer' | 'task' | 'wake_up'>(kind: K) =>
    deciding.flatMap((attempt) => owing(attempt, kind));
  const tasks = all('task').length + deciding.flatMap(runningSubagents).length;
  return {
    ...viewOf(session),
    claude_code_version: session.sender.version ?? null,
    exit_code: session.attempts.at(-1)?.exit?.code ?? null,
    budget_usd: limitOf({ session, policy, now: session.steppedAt, gaps: [] }, 'budgetUsd') ?? null,
    signals_raised: session.raised ?? session.status.signals,
    checks: session.checks.map(checkView),
    obligations: deciding.flatMap((attempt) => obligationViews(contextOf(attempt))),
    attempts: session.attempts.map((attempt) => attemptView(contextOf(attempt))),
    open_tools: all('tool').map(({ name, agent = null, since }) => ({ tool: name, agent, since: iso(since) })),
    waits: all('answer').map(waitView),
    background: { tasks, scheduled: all('wake_up').length > 0 },
    denied_tools: latest?.deniedTools ?? [],
    unavailable_servers: latest?.downServers ?? [],
    unregistered_hooks: latest ? unregisteredHooks(latest) : [],
    breakdown: breakdownOf(session),
    // Telemetry is stored seconds after the events that it reports.
    evidence: evidence.toSorted((a, b) => a.at - b.at).map((row) => ({ ...row, at: iso(row.at) })),
    evidence_dropped: evidenceCount - evidence.length,
  };
}

function waitView({ name, tool, agent, since }: Wait) {
  return { reason: name, tool: tool ?? null, agent: agent ?? null, since: iso(since) };
}

function obligationViews(context: AttemptContext): ObligationView[] {
  const work: Obligation[] = obligationsOf(context.attempt);
  return (work.length > 0 ? work : owedChecks(context)).map((owed) => {
    const { what, debtor, deadline } = kindOf(owed);
    const due = deadline(owed, context);
    return {
      kind: owed.kind,
      what,
      owed_by: debtor,
      name: 'name' in owed ? owed.name : null,
      agent: owed.agent ?? null,
      attempt: context.attempt.number,
      since: iso(owed.since),
      due_at: typeof due === 'number' ? iso(due) : null,
      no_deadline: typeof due === 'string' ? due : null,
    };
  });
}

function attemptView(context: AttemptContext): AttemptView {
  const { number, startedAt, exit, usage } = context.attempt;
  return {
    attempt: number,
    job: jobOf(context.session, context.attempt),
    started_at: iso(startedAt),
    ended_at: exit ? iso(exit.at) : null,
    exit_code: exit?.code ?? null,
    attended: isAttended(context),
    superseded: isSuperseded(context.session, context.attempt),
    ...(exit?.leftTasks && { left_tasks: true }),
    plugin: !!pluginOf(context.attempt),
    hooks: context.attempt.hooks.lastAt !== undefined,
    telemetry: context.attempt.logs !== undefined,
    cost_complete: !context.attempt.doubts?.cost,
    usage: spendView(sumOf(usage.models)),
  };
}

function breakdownOf(session: Session): BreakdownView {
  const { timing } = session;
  const models = byModel(modelsOf(session));
  const modelMs = models.reduce((sum, { durationMs }) => sum + durationMs, 0);
  return {
    time_ms: { model: modelMs, tool: timing.toolMs, human_wait: timing.waitMs },
    tools: (timing.byTool ?? [])
      .toSorted((a, b) => b.durationMs - a.durationMs)
      .map(({ tool, calls, durationMs }) => ({ tool, calls, duration_ms: durationMs })),
    slowest_tools: timing.slowestTools.map(({ tool, durationMs }) => ({ tool, duration_ms: durationMs })),
    models: models
      .toSorted((a, b) => b.costUsd - a.costUsd)
      .map((usage) => ({
        model: usage.model,
        requests: usage.requests,
        duration_ms: usage.durationMs,
        ...spendView(usage),
      })),
  };
}

export function checkView({ name, result }: DeclaredCheck): CheckView {
  if (!result) return { name, status: 'no_result', exit_code: null, at: null, digest: null };
  const { exitCode, at, digest = null } = result;
  const status = exitCode === 0 ? 'passed' : 'failed';
  return { name, status: result.void ? 'void' : status, exit_code: exitCode, at: iso(at), digest };
}

export function spendView(spend: Spend): AttemptView['usage'] {
  const { costUsd, input, output, cacheRead, cacheCreation } = spend;
  return {
    // Sums of binary fractions would otherwise show as 0.033299999999999996.
    cost_usd: Number(costUsd.toFixed(9)),
    cache_hit_ratio: cacheHitRatio(spend),
    tokens: { input, output, cache_read: cacheRead, cache_creation: cacheCreation },
  };
}

/** The lines from the run's start to the next run's. Undefined if the session does not have that run. */
export function timelineOfRun(
  run: RunView,
  { session, evidence, evidenceCount }: { session: Session; evidence: Evidence[]; evidenceCount: number },
) {
  const index = session.attempts.findIndex(
    (each) => each.number === run.attempt && each.run?.began === Date.parse(run.started_at),
  );
  const [own, next] = index < 0 ? [] : session.attempts.slice(index);
  if (!own) return undefined;
  const until = next ? Math.max(next.startedAt, (own.exit?.at ?? own.aliveAt) + 1) : Infinity;
  const lines = evidence
    .filter(({ at }) => (index === 0 || at >= own.startedAt) && at < until)
    .sort((a, b) => a.at - b.at);
  const hasLostSome = (evidence[0]?.at ?? 0) > own.startedAt;
  return {
    evidence: lines.map((row) => ({ ...row, at: iso(row.at) })),
    evidence_dropped: hasLostSome ? evidenceCount - evidence.length : 0,
  };
}
