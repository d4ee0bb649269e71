import type { Session, Status } from '../model/session.js';
import { ATTENTION_STATES, BROKEN_DELIVERIES } from '../model/states.js';

/**
 * What the gauges need of a session. Ownership and reason are present only if a gauge shows them, so that most sessions
 * share a value.
 */
export type Gauge = Pick<Status, 'state' | 'attended' | 'delivery' | 'signals'> &
  Partial<Pick<Status, 'reason' | 'owner' | 'labels' | 'acknowledged'>> & { spare?: true; ungrouped?: true };

/** Whether a full store may evict the session for a registered run: it has finished, or is unregistered and idle. */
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
