import type { SessionId } from '../model/events.js';
import { inPrometheus } from '../model/labels.js';
import { isNotifyQueue, QUEUES } from '../model/outbox.js';
import type { Status } from '../model/session.js';
import {
  ATTENTION_STATES,
  BROKEN_DELIVERIES,
  DELIVERIES,
  SIGNALS,
  STATES,
  STATES_BY_URGENCY,
} from '../model/states.js';
import type { Summary } from '../model/summary.js';
import { createWorkloadReader } from '../workloads/rows.js';
import type { Counts } from './counts.js';
import { type Database, firstInOutbox } from './database.js';
import { readable } from './sessions/reading.js';
import { parseGauge, TIER } from './sessions/row.js';

/** Each part is one index lookup. */
const OLDEST = [
  ...STATES_BY_URGENCY.flatMap((state, urgency) =>
    [TIER.namedWorkload, TIER.other].map(
      (tier) => `SELECT '${state}' AS name, min(since) AS at FROM vitals_sessions
        WHERE tier = ${tier} AND urgency = ${urgency}`,
    ),
  ),
  ...QUEUES.map((queue) => `SELECT '${queue}', (SELECT queued_at ${firstInOutbox('queue', `'${queue}'`)} LIMIT 1)`),
  `SELECT queue, min(queued_at) FROM vitals_outbox WHERE queue BETWEEN 'notify-' AND 'notify.' GROUP BY queue`,
].join(' UNION ALL ');
const ATTENTION = `
  SELECT id, since, gauge FROM vitals_sessions
  WHERE tier IN (${TIER.namedWorkload}, ${TIER.other}) AND urgency < ${ATTENTION_STATES.length}
    AND strpos(gauge, '"acknowledged":true') = 0
  ORDER BY tier, urgency, since, id LIMIT $1`;

export async function summarize(database: Database, counts: Counts, limit: number): Promise<Summary> {
  const notifying = [...counts.queues.keys()].filter((queue) => isNotifyQueue(queue) && counts.of(queue).items > 0);
  const [tallies, oldest, attention, workloads] = await Promise.all([
    database.tallies(),
    database.query<{ name: string; at: number | null }>(OLDEST),
    database.query<{ id: SessionId; since: number; gauge: string }>(ATTENTION, [limit]),
    createWorkloadReader(database).all(),
  ]);
  const oldestOf = (key: string, field: string) => {
    const times = oldest.flatMap(({ name, at }) => (name === key && at !== null ? at : []));
    return times.length > 0 ? { [field]: Math.min(...times) } : {};
  };
  const summary: Summary = {
    states: recordOf(STATES, (state) => ({ attended: 0, unattended: 0, ...oldestOf(state, 'oldestSince') })),
    signals: recordOf(SIGNALS, () => 0),
    deliveries: recordOf(DELIVERIES, () => 0),
    attention: await readable(database, attention, ({ id, since, gauge }) => {
      const { spare: _, ...shown } = parseGauge(gauge) ?? {};
      return 'reason' in shown ? { id, status: { ...shown, since, inGauges: true } as Status } : undefined;
    }),
    flagged: [],
    acknowledged: 0,
    workloads,
    outbox: recordOf([...QUEUES, ...notifying], (queue) => ({
      items: counts.of(queue).items,
      ...oldestOf(queue, 'oldestQueuedAt'),
    })),
  };

  const flagged = new Map<string, Summary['flagged'][number]>();
  for (const [text, sessions] of tallies) {
    const gauge = parseGauge(text);
    if (!gauge) continue;
    const { state, attended, delivery, signals, owner, labels = {}, acknowledged } = gauge;
    summary.states[state][attended ? 'attended' : 'unattended'] += sessions;
    if (acknowledged) summary.acknowledged += sessions;
    summary.deliveries[delivery] += sessions;
    for (const signal of signals) summary.signals[signal] += sessions;
    if (gauge.ungrouped) continue;
    for (const flag of BROKEN_DELIVERIES.includes(delivery) ? [...signals, delivery] : signals) {
      // Named workloads sort first. The rest of the order only has to be stable, so that no series flickers at the
      // limit.
      const pairs = Object.entries(labels).map(([name, value]) => [inPrometheus(name), value]);
      const key = JSON.stringify([labels.workload ? 0 : 1, flag, attended, owner, pairs.sort()]);
      const total = sessions + (flagged.get(key)?.sessions ?? 0);
      flagged.set(key, { flag, attended, ...(owner !== undefined && { owner }), labels, sessions: total });
    }
  }
  const kept = [...flagged.keys()].sort().slice(0, limit);
  summary.flagged = kept.flatMap((key) => flagged.get(key) ?? []);
  return summary;
}

function recordOf<K extends string, V>(keys: readonly K[], value: (key: K) => V): Record<K, V> {
  return Object.fromEntries(keys.map((key) => [key, value(key)])) as Record<K, V>;
}
