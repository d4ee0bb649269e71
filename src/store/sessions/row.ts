import { type Gauge, gaugeOf } from '../../health/gauge.js';
import { StoreUnavailable } from '../../model/errors.js';
import { parseOr, tryOr } from '../../model/json.js';
import { SESSION_FORMAT, type Session } from '../../model/session.js';
import { DELIVERIES, SIGNALS, STATES_BY_URGENCY } from '../../model/states.js';
import { OUTDATED } from '../meta.js';
import type { EvidenceTail } from './evidence.js';
import { type SessionV1, upgradeV1 } from './format-1.js';
import type { SessionV2 } from './format-2.js';
import { upgradeV2 } from './format-2.js';

export interface SessionRow extends EvidenceTail {
  session: Session;
  /**
   * At or before the session's deadline. Nearly every event moves the deadline later, and a rare needless step costs
   * less than rewriting an index each time.
   */
  wakeAt: number;
}

export type StoredRow = [wakeAt: number, evidenceCount: number, recentEvidence: string, body: string];

/** Undefined if it is damaged. An earlier format is upgraded on reading, and stored by the next step. */
export function parseSession(body: string): Session | undefined {
  const stored = parseOr<Session | SessionV1 | SessionV2>(body);
  if (!stored) return undefined;
  // A newer format must not count as damaged, which would delete the session.
  if (stored.format > SESSION_FORMAT) throw new StoreUnavailable(OUTDATED);
  return tryOr(() => {
    const second = stored.format === 1 ? upgradeV1(stored) : stored;
    const session = second.format === 2 ? upgradeV2(second) : second;
    return hasPlace(session) ? session : undefined;
  });
}

/** Checks only what the store itself reads. The engine and the views each guard against deeper damage. */
function hasPlace({ revision, status, sender, attempts }: Session): boolean {
  const hasParts = [status.signals, attempts].every(Array.isArray) && status.labels && sender;
  return hasParts && STATES_BY_URGENCY.includes(status.state) && [revision, status.since].every(Number.isFinite);
}

export function rowOf([wakeAt, evidenceCount, recentEvidence, body]: StoredRow): SessionRow | undefined {
  const session = parseSession(body);
  return session && { wakeAt, evidenceCount, recentEvidence, session };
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

export function parseGauge(text: string): Gauge | undefined {
  const isSound = ({ state, delivery, signals }: Gauge) =>
    STATES_BY_URGENCY.includes(state) && DELIVERIES.includes(delivery) && signals.every((one) => SIGNALS.includes(one));
  return parseOr(text, isSound);
}

export function placeOf(session: Session): Place {
  const { status } = session;
  return {
    tier: tierOf(session),
    urgency: STATES_BY_URGENCY.indexOf(status.state),
    since: Math.floor(status.since),
    gauge: status.inGauges ? JSON.stringify(gaugeOf(session)) : '',
    listed: session.sender.canary ? 0 : 1,
    behind: session.exportBehind ? 1 : 0,
  };
}

function tierOf(session: Session): number {
  const { status } = session;
  if (status.inGauges) return status.labels.workload ? TIER.namedWorkload : TIER.other;
  return session.sender.canary && !session.attempts.at(-1)?.exit ? TIER.liveCanary : TIER.ended;
}
