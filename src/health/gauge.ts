import type { Session, Status } from '../model/session.js';
import { ATTENTION_STATES, BROKEN_DELIVERIES } from '../model/states.js';

/** Whose session it is, and its reason, are there only if a gauge shows them, so that most sessions share a value. */
export type Gauge = Pick<Status, 'state' | 'attended' | 'delivery' | 'signals'> &
  Partial<Pick<Status, 'reason' | 'owner' | 'labels' | 'acknowledged'>> & { spare?: true; ungrouped?: true };

/** It has finished, or is unregistered and at rest, and so can give way to a registered run. */
function isSpare({ status: { state, reason }, attempts, run }: Session): boolean {
  if (state === 'working' || reason === 'pending') return false;
  return state === 'complete' || !!attempts.at(-1)?.exit || (!run && !ATTENTION_STATES.includes(state));
}

export function gaugeOf(session: Session): Gauge {
  const gauge = shownInGauges(session.status);
  return isSpare(session) ? { ...gauge, spare: true } : gauge;
}

function shownInGauges({ state, attended, delivery, signals, reason, owner, labels, acknowledged }: Status): Gauge {
  if (ATTENTION_STATES.includes(state))
    return { state, attended, delivery, signals, reason, owner, labels, acknowledged };
  const flagged = signals.length > 0 || BROKEN_DELIVERIES.includes(delivery);
  return flagged ? { state, attended, delivery, signals, owner, labels } : { state, attended, delivery, signals };
}
