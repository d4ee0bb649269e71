import { dropped } from '../model/catalogue.js';
import type { Batch, Event } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import { toolOrServerName } from './allowlist.js';
import { hookEvent } from './hook-event.js';
import { createJobReader } from './job-body.js';
import type { NormalizerOptions } from './options.js';
import { createReportReader } from './report.js';
import { type RunBody, readOutcome, readRun, readRunExit, withHashedIdIn } from './run-bodies.js';
import { openingNotes, parentOf } from './sender.js';
import { stripHook } from './strip-hook.js';
import { createTelemetryNormalizer } from './telemetry.js';

export type Normalizer = ReturnType<typeof createNormalizer>;

/** Each method turns a request into events, or throws `BadInput`. `labels` come from the request's headers. */
export function createNormalizer(options: NormalizerOptions) {
  const { hasher, record } = options;
  const onDrop = (what: string) => record(dropped(what));

  function batchOf(rawSessionId: string, event: Event, labels?: Labels, parent?: string): Batch {
    const events: Event[] = openingNotes(rawSessionId, options, labels, {}, parent);
    events.push(event);
    return { events: new Map().set(hasher.sessionId(rawSessionId), events), rejected: 0 };
  }

  const runReader = (read: (json: unknown) => RunBody) => (json: unknown, labels?: Labels) => {
    const { rawSessionId, event } = read(json);
    return batchOf(rawSessionId, withHashedIdIn(event, rawSessionId, hasher), labels);
  };

  return {
    hook(json: unknown, labels?: Labels): Batch {
      const hook = stripHook(json, hasher.digest, onDrop);
      const event = hookEvent(hook, hasher.digest);
      if (options.namesServers && 'tool' in event) event.tool = toolOrServerName(Object(json).tool_name);
      if (event.kind === 'session_start') event.parent = parentOf(hook.session_id, hook.parent_session_id, hasher);
      return batchOf(hook.session_id, event, labels, hook.parent_session_id);
    },
    report: createReportReader(options),
    run: runReader(readRun),
    runExit: runReader(readRunExit),
    outcome: runReader(readOutcome),
    job: createJobReader(options),
    /** The body is already decompressed. After `TooManyEntries`, nothing of it has been counted. */
    otlp: createTelemetryNormalizer(options),
  };
}
