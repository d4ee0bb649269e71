import { parseGauge, TALLIES } from '../sessions/row.js';
import type { SqliteConnection } from './connection.js';

/** Owners and labels make a value of up to 3 KB. Past this many, a session counts everywhere but in `flagged`. */
const MAX_VALUES = 4000;

function withoutWhose(text: string): string {
  const { state, attended, delivery, signals, acknowledged } = parseGauge(text) ?? {};
  return JSON.stringify({ state, attended, delivery, signals, acknowledged, ungrouped: true });
}

/** How many sessions have each value of `Place.gauge`. */
export function createTallies(query: SqliteConnection['query']) {
  const tallies = new Map<string, number>();

  /** Sessions with one value may be counted under both of its keys. The sums hold whichever key a session leaves. */
  function tally(gauge: string | undefined, change: number): void {
    if (!gauge) return;
    const key = tallies.has(gauge) || (change > 0 && tallies.size < MAX_VALUES) ? gauge : withoutWhose(gauge);
    const sessions = (tallies.get(key) ?? 0) + change;
    if (sessions > 0) tallies.set(key, sessions);
    else tallies.delete(key);
  }

  for (let offset = 0; ; offset += MAX_VALUES) {
    const rows = query<{ gauge: string; sessions: number }>(`${TALLIES} LIMIT ${MAX_VALUES} OFFSET $1`, [offset]);
    for (const { gauge, sessions } of rows) tally(gauge, sessions);
    if (rows.length < MAX_VALUES) return { tallies, tally };
  }
}
