import { z } from 'zod';
import { tryOr } from '../model/json.js';
import type { Labels } from '../model/labels.js';
import { MAX_WORKLOADS, nextTime, type Schedule } from '../model/schedule.js';
import { DURATION, mustBe, NONZERO_DURATION, only } from './fields.js';
import * as is from './values.js';

/** Time for a cluster to find a node and pull an image. */
const DEFAULT_GRACE = '15m';

const CRON_HINT = 'a cron expression that comes due, such as "0 2 * * *" or @daily';

const isTimezone = (timeZone: string) => tryOr(() => new Intl.DateTimeFormat('en', { timeZone }));

export type DeclaredSchedule = Schedule & { tenant?: Labels };

function faultOf(schedule: Schedule): string | undefined {
  try {
    return nextTime(schedule, Date.now()) ? undefined : 'no date matches this one';
  } catch (error) {
    return error instanceof RangeError ? error.message : 'this one cannot be read';
  }
}

export const SCHEDULE = only({
  cron: mustBe(CRON_HINT, z.string().trim().min(1).max(256)),
  timezone: mustBe('an IANA name, such as Europe/Berlin', z.string().refine(isTimezone)).default('UTC'),
  grace: DURATION.prefault(DEFAULT_GRACE),
  max_duration: NONZERO_DURATION.optional(),
  tenant: is.labels.optional(),
})
  .transform(
    ({ grace, max_duration, ...when }): DeclaredSchedule => ({ ...when, graceMs: grace, maxDurationMs: max_duration }),
  )
  .superRefine((schedule, context) => {
    const fault = faultOf(schedule);
    if (fault) context.addIssue({ code: 'custom', path: ['cron'], message: `must be ${CRON_HINT}: ${fault}` });
  });

const tooMany = ({ input }: { input: unknown }) =>
  `${Object(input).size} schedules are too many: the limit is ${MAX_WORKLOADS}`;

export const schedules = is
  .json(
    'names with their schedules, such as {"nightly": {"cron": "0 2 * * *"}}',
    z.record(is.workloadName, z.unknown()),
  )
  .transform((written) => new Map(Object.entries(written)))
  .pipe(z.map(z.string(), z.unknown()).max(MAX_WORKLOADS, { error: tooMany }))
  .pipe(z.map(z.string(), SCHEDULE));
