// Replicas' clocks differ, so the time since the last beat of any of them is measured on the database's.
import type { Recorder } from '../../model/catalogue.js';
import { type Gap, MAX_SKEW_MS } from '../../model/policy.js';
import { FORGET_RULES_HASH, gapsAfter, isSetBack, MAX_SILENCE_MS } from '../gaps.js';
import type { Connections } from './connections.js';

const NOW = 'round(extract(epoch FROM clock_timestamp()) * 1000)::float8';
// The outer SELECT reads the clock after the lock is granted.
const READ = `SELECT *, ${NOW} AS now FROM (SELECT * FROM vitals_pulse FOR UPDATE) AS locked`;
const WRITE = 'UPDATE vitals_pulse SET beat_at = $1, interrupted = false, gaps = $2';
const ANY_AHEAD = 'SELECT id FROM vitals_sessions WHERE tier <= 1 AND since > $1 LIMIT 1';

interface HeartbeatRow {
  beat_at: number | null;
  interrupted: boolean;
  gaps: string;
  now: number;
}

export function createHeartbeat({ using }: Connections, join: () => Promise<unknown>, record: Recorder) {
  /** This replica's last beat, and how far the database's clock was ahead, within `doubtMs`. */
  let last: { now: number; offsetMs: number; doubtMs: number } | undefined;

  return async (now: number, missed: boolean): Promise<Gap[]> => {
    const startedAt = performance.now();
    // Joining detects a restart of the database.
    await join();
    return using(async (send) => {
      const [, rows] = await Promise.all([send('BEGIN'), send<HeartbeatRow>(READ, [])]);
      const stored = rows[0] as HeartbeatRow;
      const own = { now, offsetMs: stored.now - now, doubtMs: performance.now() - startedAt };
      const jumped = last && Math.abs(own.offsetMs - last.offsetMs) > MAX_SILENCE_MS + own.doubtMs + last.doubtMs;
      const previous = stored.beat_at === null ? undefined : stored.beat_at - own.offsetMs;
      const beat = jumped
        ? { now, previous: last?.now, interrupted: true }
        : { now, previous, interrupted: stored.interrupted || missed };
      const gaps = gapsAfter(stored.gaps, beat, record);
      // A clock that was set back while no replica ran shows only against the stored times.
      if (isSetBack(beat) || (!last && (await send(ANY_AHEAD, [now + MAX_SKEW_MS])).length > 0))
        await send(FORGET_RULES_HASH);
      await Promise.all([send(WRITE, [stored.now, JSON.stringify(gaps)]), send('COMMIT')]);
      last = own;
      return gaps;
    });
  };
}
