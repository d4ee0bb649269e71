import type { Session, Status } from '../model/session.js';
import { ATTENTION_STATES, BROKEN_DELIVERIES, STATES_BY_URGENCY } from '../model/states.js';
import type { EvidenceTail } from './evidence.js';
import { type SessionV1, upgradeV1 } from './format-1.js';

export interface Row extends EvidenceTail {
  session: Session;
  /**
   * At or before the session's deadline. Nearly every event moves the deadline later, and a rare needless step costs
   * less than rewriting an index each time.
   */
  wakeAt: number;
}

export type StoredRow = [wakeAt: number, evidenceCount: number, recentEvidence: string, body: string];
export const ROW_COLUMNS = 'wake_at, evidence_count, recent_evidence, body';

/** A session of an earlier format is upgraded as it is read, and stored anew by its next step. */
export function parseSession(body: string): Session {
  const session: Session | SessionV1 = JSON.parse(body);
  return session.format === 1 ? upgradeV1(session) : session;
}

export function rowOf([wakeAt, evidenceCount, recentEvidence, body]: StoredRow): Row | Error {
  try {
    return { wakeAt, evidenceCount, recentEvidence, session: parseSession(body) };
  } catch {
    return new Error('a stored session is corrupt');
  }
}

/** The first two count in the gauges. These numbers are stored. */
export const TIER = { namedWorkload: 0, other: 1, ended: 2, liveCanary: 3 } as const;
export const TALLIES = `SELECT gauge, count(*) AS sessions FROM vitals_sessions WHERE tier <= ${TIER.other} GROUP BY gauge`;

/** A session's indexed columns. Most events leave them as they are. */
export interface Place {
  tier: number;
  urgency: number;
  since: number;
  /** A `Gauge` in JSON, or empty outside the gauges. */
  gauge: string;
  listed: number;
  behind: number;
}

/** Whose session it is, and its reason, are there only if a gauge shows them, so that most sessions share a value. */
export type Gauge = Pick<Status, 'state' | 'attended' | 'delivery' | 'signals'> &
  Partial<Pick<Status, 'reason' | 'owner' | 'labels' | 'acknowledged'>>;

export function placeOf(session: Session): Place {
  const { status } = session;
  return {
    tier: tierOf(session),
    urgency: STATES_BY_URGENCY.indexOf(status.state),
    since: Math.floor(status.since),
    gauge: status.inGauges ? JSON.stringify(gaugeOf(status)) : '',
    listed: session.sender.canary ? 0 : 1,
    behind: session.exportBehind ? 1 : 0,
  };
}

function tierOf(session: Session): number {
  const { status } = session;
  if (status.inGauges) return status.labels.workload ? TIER.namedWorkload : TIER.other;
  return session.sender.canary && !session.attempts.at(-1)?.exit ? TIER.liveCanary : TIER.ended;
}

function gaugeOf({ state, attended, delivery, signals, reason, owner, labels, acknowledged }: Status): Gauge {
  if (ATTENTION_STATES.includes(state))
    return { state, attended, delivery, signals, reason, owner, labels, acknowledged };
  const flagged = signals.length > 0 || BROKEN_DELIVERIES.includes(delivery);
  return flagged ? { state, attended, delivery, signals, owner, labels } : { state, attended, delivery, signals };
}
