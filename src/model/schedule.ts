import { Cron } from 'croner';
import { DURATION_HINT, parseDurationMs } from './duration.js';
import { BadInput } from './errors.js';

export interface Schedule {
  cron: string;
  timezone: string;
  graceMs: number;
  maxDurationMs?: number;
}

/** Each is a few series that never expire. */
export const MAX_WORKLOADS = 1000;

const FIELDS = ['cron', 'timezone', 'grace', 'max_duration'];
/** Time for a cluster to find a node and pull an image. */
const DEFAULT_GRACE = '15m';
const MAX_CRON_LENGTH = 256;

/** Undefined if it never comes. */
export function nextTime({ cron, timezone }: Pick<Schedule, 'cron' | 'timezone'>, after: number): number | undefined {
  return new Cron(cron, { timezone }).nextRun(new Date(after))?.getTime();
}

/** Throws `BadInput`, which names the field. */
export function readSchedule(written: unknown): Schedule {
  const { cron, timezone = 'UTC', grace = DEFAULT_GRACE, max_duration } = Object(written);
  if (Object.keys(Object(written)).some((name) => !FIELDS.includes(name))) {
    throw new BadInput(`a schedule has only the fields ${FIELDS.join(', ')}`);
  }
  if (typeof timezone !== 'string' || !attempt(() => new Intl.DateTimeFormat('en', { timeZone: timezone }))) {
    throw new BadInput('timezone must be an IANA name, such as Europe/Berlin');
  }
  // With a colon, the library would read it as one date.
  const isPattern = typeof cron === 'string' && cron.length <= MAX_CRON_LENGTH && !cron.includes(':');
  if (!isPattern || !attempt(() => nextTime({ cron, timezone }, Date.now()))) {
    throw new BadInput('cron must be a cron expression that comes due, such as "0 2 * * *" or @daily');
  }
  const graceMs = durationOf(grace);
  if (graceMs === undefined) throw new BadInput(`grace must be ${DURATION_HINT}`);
  const maxDurationMs = durationOf(max_duration);
  if (max_duration !== undefined && !maxDurationMs) {
    throw new BadInput(`max_duration must be ${DURATION_HINT}, and not zero`);
  }
  return { cron: cron.trim(), timezone, graceMs, maxDurationMs };
}

function durationOf(value: unknown): number | undefined {
  return typeof value === 'string' || typeof value === 'number' ? parseDurationMs(value) : undefined;
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
