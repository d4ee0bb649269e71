// A relay's request holds the entries of many sessions. Each gets its own answer, so that none blocks the rest.

import { z } from 'zod';
import type { Engine } from '../engine/engine.js';
import { dropped } from '../model/catalogue.js';
import { BadInput } from '../model/errors.js';
import type { Batch } from '../model/events.js';
import type { EntryResult } from '../model/relay.js';
import { MAX_RELAY_ENTRIES, RELAY_PROTOCOL } from '../model/relay.js';
import type { NormalizerOptions } from '../normalize/options.js';
import { readEntry } from '../relay/body.js';
import type { TakeJob } from './jobs.js';
import type { RefusalCause } from './refusal.js';
import { refusalOf } from './refusal.js';
import type { Stamp } from './stamp.js';

const REQUEST = z.object({
  protocol: z.literal(RELAY_PROTOCOL),
  sent_at: z.number(),
  entries: z.array(z.unknown()).max(MAX_RELAY_ENTRIES),
});
const JOB = z.object({ id: z.string(), at: z.number(), job: z.looseObject({ end: z.looseObject({}).optional() }) });
const RESULTS: Partial<Record<RefusalCause, EntryResult>> = {
  bad_input: 'malformed',
  forbidden: 'forbidden',
  internal: 'failed',
};

const resultOf = (error: unknown) => RESULTS[refusalOf(error).code] ?? 'again';

export type TakeRelayed = ReturnType<typeof createRelayIntake>;

export function createRelayIntake(options: NormalizerOptions, takeJob: TakeJob, engine: Engine, clock = Date.now) {
  let hasNewChecks = false;

  return async (json: unknown, stamp: Stamp, commit: (batch: Batch) => Promise<unknown>): Promise<EntryResult[]> => {
    const request = REQUEST.safeParse(json).data;
    if (!request)
      throw new BadInput(
        'the relay is of another version than this gateway, and keeps its queue: upgrade the older of the two',
      );
    const { sent_at: sentAt, entries } = request;
    const { labels, mayReportRuns = false } = stamp;
    const arrival = { offsetMs: clock() - sentAt, labels, mayReportRuns };

    async function takeJobReport({ id, at, job }: z.infer<typeof JOB>): Promise<EntryResult> {
      // Any sender can make a workload fail, and only a token for outcomes can make it pass.
      if (!mayReportRuns && !job.end?.exit_code) return 'no_outcome';
      await takeJob(id, { ...job, session_ids: [] }, stamp, Math.max(0, sentAt - at));
      return 'taken';
    }

    async function takeSession(entry: ReturnType<typeof readEntry>): Promise<EntryResult> {
      if (!entry) return 'malformed';
      await commit({ events: new Map([[entry.id, entry.events]]), rejected: 0 });
      return entry.isUnvouched ? 'no_outcome' : 'taken';
    }

    // Entries share a transaction, in their order.
    const results: Promise<EntryResult>[] = [];
    for (const written of entries) {
      const report = JOB.safeParse(written).data;
      const entry = report ? undefined : readEntry(written, arrival, options);
      // A backlog must not hurry a job with no check past the news that its workload has checks.
      const needsNews = hasNewChecks && entry?.hasChecks === false;
      if (report || needsNews) await Promise.all(results);
      if (needsNews) await engine.refreshWorkloads();
      if (entry) hasNewChecks = entry.hasChecks;
      results.push((report ? takeJobReport(report) : takeSession(entry)).catch(resultOf));
      if (report) await results.at(-1);
    }
    const answers = await Promise.all(results);
    for (const answer of answers)
      if (answer !== 'taken' && answer !== 'again') options.record(dropped('relayed_entry'));
    return answers;
  };
}
