import type { Batch } from '../model/batch.js';
import { dropped } from '../model/catalogue.js';
import type { Event } from '../model/events.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from '../otlp/encoding.js';
import { hookEvent } from './hook-event.js';
import type { NormalizerOptions } from './options.js';
import { type RunBody, readOutcome, readRun, readRunExit, withHashedIdIn } from './run-bodies.js';
import { openingNotes } from './sender.js';
import { stripHook } from './strip-hook.js';
import { createTelemetryNormalizer } from './telemetry.js';

/** The one way in. Each function throws BadInput for a request that can never succeed. */
export interface Normalizer {
  hook(json: unknown): Batch;
  run(json: unknown): Batch;
  runExit(json: unknown): Batch;
  outcome(json: unknown): Batch;
  /** The body is already decompressed. With `TooManyEntries`, nothing of it has been counted. */
  otlp(signal: OtlpSignal, encoding: Encoding, body: Uint8Array, maxEntries?: number): Promise<Batch>;
}

export function createNormalizer(options: NormalizerOptions): Normalizer {
  const { hasher, record } = options;
  const onDrop = (what: string) => record(dropped(what));

  function batchOf(rawSessionId: string, event: Event): Batch {
    const events = openingNotes(rawSessionId, hasher);
    events.push(event);
    return { events: new Map().set(hasher.sessionId(rawSessionId), events), rejected: 0 };
  }

  const runBatch = ({ rawSessionId: raw, event }: RunBody) => batchOf(raw, withHashedIdIn(event, raw, hasher));

  return {
    hook(json) {
      const hook = stripHook(json, hasher.digest, onDrop);
      return batchOf(hook.session_id, hookEvent(hook, hasher.digest));
    },
    run: (json) => runBatch(readRun(json)),
    runExit: (json) => runBatch(readRunExit(json)),
    outcome: (json) => runBatch(readOutcome(json)),
    otlp: createTelemetryNormalizer(options),
  };
}
