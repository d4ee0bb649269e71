import { Cron } from 'croner';

export interface Schedule {
  cron: string;
  timezone: string;
  graceMs: number;
  maxDurationMs?: number;
}

/** Each workload is a few series that never expire. */
export const MAX_WORKLOADS = 1000;

/** Undefined if the schedule never comes due. */
export function nextTime({ cron, timezone }: Pick<Schedule, 'cron' | 'timezone'>, after: number): number | undefined {
  return new Cron(cron, { timezone }).nextRun(new Date(after))?.getTime();
}
