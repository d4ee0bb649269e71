// A change of state or signal is exported at once, as a span of no length with one event.
import type { Attributes } from '../model/outbox.js';
import type { RunView } from '../model/runs.js';
import type { Signal, State } from '../model/states.js';
import { latestAttempt } from './attempts.js';
import { failedCheck, unreportedCheck } from './checks.js';
import { type AttemptStep, lastTurn, type SessionStep } from './context.js';
import { nextActionFor } from './next-action.js';
import { ownershipAttributes } from './ownership.js';
import { addSpan, placeKey } from './traces/trace.js';

export function announceTransition(context: SessionStep, previous: State | 'none'): void {
  if (!context.policy.exportSpans) return;
  const { session } = context;
  const { state, reason } = session.status;
  const details: Attributes = { state, previous_state: previous, reason, next_action: nextActionFor(session.status) };
  const check = state === 'outcome_missing' ? (failedCheck(session) ?? unreportedCheck(session)) : undefined;
  if (check) details.check = check.name;
  announce(context, 'transition', state, details);
}

export function announceSignal(context: SessionStep, signal: Signal, raised: boolean): void {
  if (context.policy.exportSpans) announce(context, 'signal', signal, { signal, raised });
}

/** One wide event with the run's whole row. Null fields are left out. */
export function announceRun(step: AttemptStep, run: RunView): void {
  if (!step.policy.exportSpans) return;
  const { id, labels, context, checks, usage, job, ...row } = run;
  const { tokens, ...spend } = usage;
  const details = [
    ...Object.entries({ ...labels, ...row, ...spend }),
    ['job.id', job],
    ['duration_ms', Date.parse(row.ended_at ?? row.started_at) - Date.parse(row.started_at)],
    ...Object.entries(tokens).map(([type, count]) => [`tokens.${type}`, count]),
    ['checks', checks.map(({ name, status }) => `${name}=${status}`).join(',') || null],
  ];
  announce(step, 'run', run.state, Object.fromEntries(details.filter(([, value]) => value !== null)));
}

function announce(context: SessionStep | AttemptStep, kind: string, subject: string, details: Attributes): void {
  const { session, now } = context;
  const attempt = 'attempt' in context ? context.attempt : latestAttempt(session);
  // A canary's event has its own name, so that no trigger on real events matches it.
  const name = `claude_code.health.${session.sender.canary ? 'canary' : kind}`;
  const attributes = { ...ownershipAttributes(session.status), ...details, 'session.id': session.id };
  const event = { name, attributes };
  // The span repeats the event's attributes, because some back ends drop a span's events.
  const span = { name: `${kind} ${subject}`, startedAt: now, durationMs: 0, attributes: { ...attributes }, event };
  addSpan(context, { turn: attempt && lastTurn(attempt) }, { key: `${kind} ${placeKey(context)}`, ...span });
}
