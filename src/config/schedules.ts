import { z } from 'zod';
import { tryOr } from '../model/json.js';
import { MAX_WORKLOADS, nextTime, type Schedule } from '../model/schedule.js';
import { DURATION, mustBe, NONZERO_DURATION, only } from './fields.js';
import * as is from './values.js';

/** Time for a cluster to find a node and pull an image. */
const DEFAULT_GRACE = '15m';

/** With a colon, the library would read the expression as one date. */
const CRON_TEXT = /^[^:]{1,256}$/;
const CRON_HINT = 'a cron expression that comes due, such as "0 2 * * *" or @daily';

const isTimezone = (timeZone: string) => tryOr(() => new Intl.DateTimeFormat('en', { timeZone }));

export const SCHEDULE = only({
  cron: mustBe(CRON_HINT, z.string().trim().regex(CRON_TEXT)),
  timezone: mustBe('an IANA name, such as Europe/Berlin', z.string().refine(isTimezone)).default('UTC'),
  grace: DURATION.prefault(DEFAULT_GRACE),
  max_duration: NONZERO_DURATION.optional(),
})
  .transform(({ grace, max_duration, ...when }): Schedule => ({ ...when, graceMs: grace, maxDurationMs: max_duration }))
  .refine((schedule) => tryOr(() => nextTime(schedule, Date.now())), { path: ['cron'], error: `must be ${CRON_HINT}` });

const tooMany = ({ input }: { input: unknown }) =>
  `${Object(input).size} schedules are too many: the limit is ${MAX_WORKLOADS}`;

export const schedules = is
  .json('names with their schedules, such as {"nightly": {"cron": "0 2 * * *"}}', z.record(is.shortText, z.unknown()))
  .transform((written) => new Map(Object.entries(written)))
  .pipe(z.map(z.string(), z.unknown()).max(MAX_WORKLOADS, { error: tooMany }))
  .pipe(z.map(z.string(), SCHEDULE));
