// Eviction when the store is full. A stored session is never refused, and a working one is never evicted.

import type { SessionId } from '../../model/events.js';
import { rowOf, TIER } from './row.js';

/** The share by which registered runs may exceed the cap, so that a flood of sessions cannot shut them out. */
export const RUN_HEADROOM = 0.1;

export interface Room {
  /** Below zero while the store is over its cap. */
  free: number;
  headroom: number;
  /** The sessions that this transaction registers as runs. */
  runs: ReadonlySet<SessionId>;
}

export interface Evicted {
  id: SessionId;
  gauge: string;
  evidence_count: number;
  recent_evidence: string;
  body: string;
}

export const rowOfEvicted = (found: Evicted) => rowOf([0, found.evidence_count, found.recent_evidence, found.body]);

const evict = (filter: string, order: string) => `
  WITH chosen AS MATERIALIZED (
    SELECT id FROM vitals_sessions WHERE ${filter} AND NOT (id = ANY($1))
    ORDER BY ${order}, since LIMIT $2 FOR UPDATE SKIP LOCKED)
  DELETE FROM vitals_sessions WHERE id = ANY(ARRAY(SELECT id FROM chosen)) RETURNING id, gauge, evidence_count, recent_evidence, body`;
const EVICT_ENDED = evict(`tier = ${TIER.ended}`, 'urgency DESC');
const EVICT_SPARE = evict(`tier <= ${TIER.other} AND gauge LIKE '%"spare":true}'`, 'urgency DESC, tier DESC');

/**
 * The statements to try in turn, each with the total to have evicted after it. `$1` is the ids to keep, and `$2` how
 * many to take. Any new session evicts one that has ended and left the gauges. Only a run evicts a spare one.
 */
export function evictionsFor(absent: SessionId[], { free, runs }: Room): [sql: string, total: number][] {
  const lacking = (count: number) => (count > 0 ? count - free : 0);
  return [
    [EVICT_ENDED, lacking(absent.length)],
    [EVICT_SPARE, lacking(absent.filter((id) => runs.has(id)).length)],
  ];
}
