import { dropped } from '../model/catalogue.js';
import type { Batch, Event, Labels } from '../model/events.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from '../otlp/encoding.js';
import { hookEvent } from './hook-event.js';
import type { NormalizerOptions } from './options.js';
import { type RunBody, readOutcome, readRun, readRunExit, withHashedIdIn } from './run-bodies.js';
import { openingNotes } from './sender.js';
import { stripHook } from './strip-hook.js';
import { createTelemetryNormalizer } from './telemetry.js';

/** Turns a request into events. `labels` come from its headers. Each method throws `BadInput` for a bad request. */
export interface Normalizer {
  hook(json: unknown, labels?: Labels): Batch;
  run(json: unknown, labels?: Labels): Batch;
  runExit(json: unknown, labels?: Labels): Batch;
  outcome(json: unknown, labels?: Labels): Batch;
  /** The body is already decompressed. After `TooManyEntries`, nothing of it has been counted. */
  otlp(signal: OtlpSignal, encoding: Encoding, body: Uint8Array, maxEntries?: number, labels?: Labels): Promise<Batch>;
}

export function createNormalizer(options: NormalizerOptions): Normalizer {
  const { hasher, record } = options;
  const onDrop = (what: string) => record(dropped(what));

  function batchOf(rawSessionId: string, event: Event, labels?: Labels): Batch {
    const events = openingNotes(rawSessionId, options, labels);
    events.push(event);
    return { events: new Map().set(hasher.sessionId(rawSessionId), events), rejected: 0 };
  }

  const runBatch = ({ rawSessionId: raw, event }: RunBody, labels?: Labels) =>
    batchOf(raw, withHashedIdIn(event, raw, hasher), labels);

  return {
    hook(json, labels) {
      const hook = stripHook(json, hasher.digest, onDrop);
      return batchOf(hook.session_id, hookEvent(hook, hasher.digest), labels);
    },
    run: (json, labels) => runBatch(readRun(json), labels),
    runExit: (json, labels) => runBatch(readRunExit(json), labels),
    outcome: (json, labels) => runBatch(readOutcome(json), labels),
    otlp: createTelemetryNormalizer(options),
  };
}
