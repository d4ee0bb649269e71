// A change of state or signal goes out at once, as a span with no length that carries one event.
import type { Attributes } from '../model/outbox.js';
import type { Signal, State } from '../model/states.js';
import { failedCheck, unreportedCheck } from './checks.js';
import { currentTurn, type Draft } from './draft.js';
import { nextActionFor } from './next-action.js';
import { ownershipAttributes } from './ownership.js';
import { addSpan, placeKey } from './trace.js';

export function announceTransition(draft: Draft, previous: State | 'none'): void {
  if (!draft.policy.exportSpans) return;
  const { session } = draft;
  const { state, reason } = session.standing;
  const facts: Attributes = { state, previous_state: previous, reason, next_action: nextActionFor(session.standing) };
  const check = state === 'outcome_missing' ? (failedCheck(session) ?? unreportedCheck(session)) : undefined;
  if (check) facts.check = check.name;
  announce(draft, 'transition', state, facts);
}

export function announceSignal(draft: Draft, signal: Signal, raised: boolean): void {
  if (draft.policy.exportSpans) announce(draft, 'signal', signal, { signal, raised });
}

function announce(draft: Draft, kind: string, subject: string, facts: Attributes): void {
  const { session, now } = draft;
  // A canary's event has a name of its own, so that no trigger on the real ones can match it.
  const name = `claude_code.health.${session.sender.canary ? 'canary' : kind}`;
  const attributes = Object.assign(ownershipAttributes(session.standing), facts, { 'session.id': session.id });
  addSpan(
    draft,
    { turn: currentTurn(session) },
    {
      key: placeKey(draft),
      name: `${kind} ${subject}`,
      startedAt: now,
      durationMs: 0,
      attributes: {},
      event: { name, attributes },
    },
  );
}
