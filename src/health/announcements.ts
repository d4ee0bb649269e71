// A change of state or signal goes out at once, as a span with no length that carries one event.
import type { Attributes } from '../model/outbox.js';
import type { RunView } from '../model/runs.js';
import type { Signal, State } from '../model/states.js';
import { latestAttempt } from './attempts.js';
import { failedCheck, unreportedCheck } from './checks.js';
import { type Context, lastTurn, type Scope } from './context.js';
import { nextActionFor } from './next-action.js';
import { ownershipAttributes } from './ownership.js';
import { addSpan, placeKey } from './traces/trace.js';

export function announceTransition(context: Context, previous: State | 'none'): void {
  if (!context.policy.exportSpans) return;
  const { session } = context;
  const { state, reason } = session.status;
  const facts: Attributes = { state, previous_state: previous, reason, next_action: nextActionFor(session.status) };
  const check = state === 'outcome_missing' ? (failedCheck(session) ?? unreportedCheck(session)) : undefined;
  if (check) facts.check = check.name;
  announce(context, 'transition', state, facts);
}

export function announceSignal(context: Context, signal: Signal, raised: boolean): void {
  if (context.policy.exportSpans) announce(context, 'signal', signal, { signal, raised });
}

/** One wide event with the run's whole row. What is null is left out. */
export function announceRun(scope: Scope, run: RunView): void {
  if (!scope.policy.exportSpans) return;
  const { id, labels, checks, usage, ...row } = run;
  const { tokens, ...spend } = usage;
  const facts = [
    ...Object.entries({ ...labels, ...row, ...spend }),
    ['duration_ms', Date.parse(row.ended_at ?? row.started_at) - Date.parse(row.started_at)],
    ...Object.entries(tokens).map(([type, count]) => [`tokens.${type}`, count]),
    ['checks', checks.map(({ name, status }) => `${name}=${status}`).join(',') || null],
  ];
  announce(scope, 'run', run.state, Object.fromEntries(facts.filter(([, value]) => value !== null)));
}

function announce(context: Context | Scope, kind: string, subject: string, facts: Attributes): void {
  const { session, now } = context;
  const attempt = 'attempt' in context ? context.attempt : latestAttempt(session);
  // A canary's event has a name of its own, so that no trigger on the real ones can match it.
  const name = `claude_code.health.${session.sender.canary ? 'canary' : kind}`;
  const attributes = { ...ownershipAttributes(session.status), ...facts, 'session.id': session.id };
  const event = { name, attributes };
  // The span repeats the event's attributes, because some back ends drop a span's events.
  const span = { name: `${kind} ${subject}`, startedAt: now, durationMs: 0, attributes: { ...attributes }, event };
  addSpan(context, { turn: attempt && lastTurn(attempt) }, { key: placeKey(context), ...span });
}
