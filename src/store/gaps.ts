import { dropped, type Recorder } from '../model/catalogue.js';
import { parseOr } from '../model/json.js';
import { type Gap, MAX_SKEW_MS } from '../model/policy.js';

/** The engine beats every second. A busy machine may be one or two seconds late, and a hook gives up after five. */
export const MAX_SILENCE_MS = 4000;
/** Every step scans the gaps, and only those since a session's last progress matter. */
const MAX_GAPS = 32;

export interface Beat {
  now: number;
  /** Absent on a new database. */
  previous?: number;
  /** At some moment since the previous beat, no replica was listening. */
  interrupted: boolean;
}

/** After the clock is set back, stored deadlines lie too far ahead. This makes the review judge every session again. */
export const FORGET_RULES_HASH = 'UPDATE vitals_pulse SET edition = NULL';
export const isSetBack = ({ now, previous = now }: Beat) => previous > now + MAX_SKEW_MS;

export function gapsAfter(stored: string, { now, previous, interrupted }: Beat, record: Recorder): Gap[] {
  const sound = parseOr<Gap[]>(stored, (gaps) => gaps.every(({ from, to }) => Number.isFinite(from + to)));
  if (!sound) record(dropped('damaged_row'));
  // With no record of when we listened, no earlier silence can be trusted.
  const gaps = sound ?? [{ from: 0, to: now }];
  if (previous === undefined || (!interrupted && Math.abs(now - previous) <= MAX_SILENCE_MS)) return gaps;
  // The new gap absorbs those that it touches, and those that a clock set back has left in the future.
  const start = Math.min(previous, now);
  const from = Math.min(start, ...gaps.filter(({ to }) => to >= start).map((gap) => gap.from));
  const all = [...gaps.filter(({ to }) => to < start), { from, to: now }];
  if (all.length > MAX_GAPS) record(dropped('gap'));
  return all.slice(-MAX_GAPS);
}
