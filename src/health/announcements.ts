// A change of state or signal, and a finished run, are exported at once: as a span of no length, and as a log record.

import { durationOf } from '../model/figures.js';
import type { Attributes, HealthRecord } from '../model/outbox.js';
import type { RunView } from '../model/runs.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import type { Signal, State } from '../model/states.js';
import { ATTENTION_STATES } from '../model/states.js';
import { iso } from '../model/time.js';
import { latestAttempt } from './attempts.js';
import { failedCheck, unreportedCheck } from './checks.js';
import type { AttemptStep, SessionStep } from './context.js';
import { lastTurn } from './context.js';
import { nextActionFor } from './next-action.js';
import { ownershipAttributes } from './ownership.js';
import { planLimitOf } from './signals.js';
import { placedSpan, placeKey } from './traces/trace.js';

interface Announcement extends Pick<HealthRecord, 'severity' | 'body'> {
  kind: 'transition' | 'signal' | 'run';
  subject: string;
  details: Attributes;
}

const isExporting = ({ policy }: SessionStep) => policy.exportSpans || policy.exportRecords;

function severityOf(state: State): HealthRecord['severity'] {
  if (state === 'failed' || state === 'stalled' || state === 'outcome_missing') return 'ERROR';
  return ATTENTION_STATES.includes(state) ? 'WARN' : 'INFO';
}

export function announceTransition(context: SessionStep, previous: State | 'none'): void {
  if (!isExporting(context)) return;
  const { session } = context;
  const { state, reason } = session.status;
  const details: Attributes = { state, previous_state: previous, reason, next_action: nextActionFor(session.status) };
  const check = state === 'outcome_missing' ? (failedCheck(session) ?? unreportedCheck(session)) : undefined;
  if (check) details.check = check.name;
  const body = `The session is ${state} (${reason})`;
  announce(context, { kind: 'transition', subject: state, details, body, severity: severityOf(state) });
}

export function announceSignal(context: SessionStep, signal: Signal, raised: boolean): void {
  if (!isExporting(context)) return;
  const details: Attributes = { signal, raised, ...(raised && { next_action: SIGNAL_ADVICE[signal] }) };
  const resetsAt = signal === 'plan_limit' && planLimitOf(context.session)?.resetsAt;
  const servers = signal === 'mcp_unavailable' && latestAttempt(context.session)?.downServers?.join();
  if (resetsAt) details.resets_at = iso(resetsAt);
  if (servers) details.servers = servers;
  const body = `The signal ${signal} is ${raised ? 'raised' : 'cleared'}`;
  announce(context, { kind: 'signal', subject: signal, details, body, severity: raised ? 'WARN' : 'INFO' });
}

/** One wide event with the run's whole row. Null fields are left out. */
export function announceRun(step: AttemptStep, run: RunView): void {
  if (!isExporting(step)) return;
  const { id, labels, context, checks, usage, job, job_verdict, signals, time_ms, tools, ...row } = run;
  const { tokens, ...spend } = usage;
  const listed = (items: string[]) => items.join() || null;
  const fields = [
    ...Object.entries({ ...labels, ...row, ...spend }),
    ['job.id', job],
    ['duration_ms', durationOf(run) ?? 0],
    ...Object.entries(tokens).map(([type, count]) => [`tokens.${type}`, count]),
    ...Object.entries(time_ms).map(([kind, ms]) => [`time_ms.${kind}`, ms]),
    ['checks', listed(checks.map(({ name, status }) => `${name}=${status}`))],
    ['signals', listed(signals)],
    ['failed_tools', listed(tools.flatMap(({ tool, failures }) => (failures > 0 ? tool : [])))],
  ];
  const details = Object.fromEntries(fields.filter(([, value]) => value !== null));
  const body = `A run ended as ${run.state} (${run.reason})`;
  announce(step, { kind: 'run', subject: run.state, details, body, severity: severityOf(run.state) });
}

function announce(context: SessionStep | AttemptStep, { kind, subject, details, severity, body }: Announcement): void {
  const { session, policy, change, now } = context;
  const attempt = 'attempt' in context ? context.attempt : latestAttempt(session);
  // A canary's event has its own name, so that no trigger on real events matches it.
  const name = `claude_code.health.${session.sender.canary ? 'canary' : kind}`;
  const attributes = { ...ownershipAttributes(session.status), ...details, 'session.id': session.id };
  // The span repeats the event's attributes, because some back ends drop a span's events.
  const failed = (kind === 'run' && severity === 'ERROR') || undefined;
  const span = placedSpan(
    session,
    { turn: attempt && lastTurn(attempt) },
    {
      key: `${kind} ${placeKey(context)}`,
      name: `${kind} ${subject}`,
      startedAt: now,
      durationMs: 0,
      failed,
      attributes: { ...attributes, ...(failed && { 'error.type': details.reason }) },
      event: { name, attributes },
    },
  );
  const { traceId, spanId } = span;
  if (policy.exportSpans) change.outbox.push({ queue: 'spans', session: session.id, span });
  if (policy.exportRecords)
    change.records.push({ at: now, name, severity, body, attributes: span.attributes, traceId, spanId });
}
