// A relay's request holds many sessions. One that is refused for good is dropped, so that it does not block the rest.

import type { RelayReply } from '../model/api.js';
import { dropped } from '../model/catalogue.js';
import { type Batch, unwrapped } from '../model/events.js';
import type { Rejection } from '../model/relay.js';
import type { NormalizerOptions } from '../normalize/options.js';
import { createRelayReader } from '../relay/body.js';
import { Refusal } from './refusal.js';
import type { Stamp } from './stamp.js';

export type TakeRelayed = ReturnType<typeof createRelayIntake>;

export function createRelayIntake(options: NormalizerOptions) {
  const read = createRelayReader(options);

  return async (json: unknown, stamp: Stamp | undefined, commit: (batch: Batch) => Promise<unknown>) => {
    const { labels, mayReportRuns } = stamp ?? {};
    const { events, malformed } = read(json, labels);
    const reply: RelayReply = { rejected: malformed, cause: malformed > 0 ? 'malformed' : undefined };
    function leaveOut(cause: Rejection, count: number): void {
      if (count === 0) return;
      reply.cause = cause;
      reply.rejected += count;
      options.record(dropped('relayed_event', count));
    }
    const sessions = Array.from(events, async ([id, own]) => {
      for (const entry of own) {
        if (entry.source !== 'relay' || mayReportRuns) continue;
        const allowed = entry.events.filter(({ source }) => source !== 'run');
        leaveOut('no_outcome', entry.events.length - allowed.length);
        entry.events = allowed;
      }
      await commit({ events: new Map([[id, own]]), rejected: 0 }).catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        const lost = unwrapped(own).filter(({ source }) => source !== 'note');
        leaveOut(error.code === 'forbidden' ? 'forbidden' : 'not_kept', lost.length);
      });
    });
    await Promise.all(sessions);
    return reply;
  };
}
