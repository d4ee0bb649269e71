import { Cron } from 'croner';
import { expandCron } from './cron.js';
import { parseDurationMs } from './time.js';

export interface Schedule {
  cron: string;
  timezone: string;
  graceMs: number;
  maxDurationMs?: number;
}

/** Each workload is a few series that never expire. */
export const MAX_WORKLOADS = 1000;

/** No zone changes its offset twice within this. */
const PROBE_MS = 7 * 86_400_000;
/** A time that the clocks skip year after year never comes. */
const MAX_CLOCK_CHANGES = 20;

/** The interval of `@every 1h30m`, in whole seconds as Kubernetes rounds it. */
export function intervalMs(cron: string): number | undefined {
  const written = /^@every (\S*[a-z])$/.exec(cron)?.[1];
  const ms = written ? parseDurationMs(written) : undefined;
  return ms === undefined ? undefined : Math.max(1, Math.floor(ms / 1000)) * 1000;
}

/** Making a formatter takes a hundred times as long as using one, and schedules mostly share a zone. */
let last: { timeZone: string; format: Intl.DateTimeFormat } | undefined;

function offsetMs(timeZone: string, at: number): number {
  if (timeZone === 'UTC') return 0;
  if (last?.timeZone !== timeZone)
    last = { timeZone, format: new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }) };
  const [, sign, hours = 0, minutes = 0] = /GMT(.)(\d+):(\d+)/.exec(last.format.format(at)) ?? [];
  return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The first moment up to `until` at which the zone's offset is not that of `from`. */
function clockChange(timeZone: string, from: number, until: number): number | undefined {
  const offset = offsetMs(timeZone, from);
  const differs = (at: number) => offsetMs(timeZone, at) !== offset;
  let [before, after] = [from, Math.min(from + PROBE_MS, until)];
  while (!differs(after)) {
    if (after === until) return undefined;
    [before, after] = [after, Math.min(after + PROBE_MS, until)];
  }
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (differs(middle)) after = middle;
    else before = middle;
  }
  return after;
}

/**
 * Undefined if the schedule never comes due. As in Kubernetes, a time that the clocks skip is not due, and one that
 * they repeat is due twice. So the library sees only the wall clock, one stretch of equal offset at a time.
 */
export function nextTime({ cron, timezone }: Pick<Schedule, 'cron' | 'timezone'>, after: number): number | undefined {
  const everyMs = intervalMs(cron);
  if (everyMs) return Math.floor(after / 1000) * 1000 + everyMs;
  const pattern = new Cron(expandCron(cron), { utcOffset: 0 });
  let [from, offset] = [Math.floor(after), offsetMs(timezone, after + 1)];
  for (let changes = 0; changes < MAX_CLOCK_CHANGES; changes++) {
    const onTheWall = pattern.nextRun(new Date(from + offset))?.getTime();
    if (onTheWall === undefined) return undefined;
    const change = clockChange(timezone, from + 1, onTheWall - offset);
    if (change === undefined) return onTheWall - offset;
    [from, offset] = [change - 1, offsetMs(timezone, change)];
  }
  return undefined;
}
