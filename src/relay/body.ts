// Reads one entry of a relay's request. Any token holder can write one, so the allowlist is applied again.

import { z } from 'zod';
import { readBy } from '../config/fields.js';
import { JITTER_MS } from '../health/clock.js';
import type { Event } from '../model/events.js';
import { parseOr } from '../model/json.js';
import type { Labels } from '../model/labels.js';
import { rawId } from '../normalize/allowlist.js';
import type { NormalizerOptions } from '../normalize/options.js';
import { openingNotes, parentOf, withHashedId } from '../normalize/sender.js';
import type { Entry } from './entry.js';
import { ENTRY } from './entry.js';
import { digest, STATE } from './state.js';

/** A relay's clock is corrected in such steps, so that a request's travel time moves nothing. */
const CLOCK_STEP_MS = 10_000;

const ENVELOPE = z.object({
  session_id: readBy(rawId),
  parent_session_id: readBy(rawId).optional(),
  stream: digest,
  /** How far the relay's clock has been set since the entry was made. */
  moved_ms: z.number(),
  entry: z.looseObject({ state: z.object({ id: STATE.shape.id }).loose() }),
});

export interface RelayArrival {
  /** Our clock minus the relay's, as the request was sent. */
  offsetMs: number;
  /** The labels in the request's headers. */
  labels?: Labels;
  mayReportRuns: boolean;
}

const only = (names: string[], labels: Labels = {}) =>
  Object.fromEntries(Object.entries(labels).filter(([name]) => names.includes(name)));

/** Undefined if the entry is malformed. */
export function readEntry(
  json: unknown,
  { offsetMs, labels, mayReportRuns }: RelayArrival,
  options: NormalizerOptions,
) {
  const { hasher, labelNames } = options;
  const envelope = ENVELOPE.safeParse(json).data;
  if (!envelope) return undefined;
  const { session_id: raw, parent_session_id, stream, moved_ms, entry: written } = envelope;
  const id = hasher.sessionId(raw);
  // A label, a job or a span may hold the relay's hash of the id.
  const read = ENTRY.safeParse(
    parseOr(withHashedId(JSON.stringify(written), raw, hasher).replaceAll(written.state.id, id)),
  ).data;
  if (!read) return undefined;

  const { state } = read;
  const { run, checks, attempts, sender } = state;
  const [note = { source: 'note', kind: 'sender' }] = openingNotes(raw, options, labels, {
    ...sender,
    labels: only(labelNames, sender.labels),
  });
  const isUnvouched = !mayReportRuns && !note.canary && (!!run || checks.length > 0 || attempts.some(({ job }) => job));
  // Such a token could not have loosened a limit by itself.
  if (isUnvouched && run)
    state.run = { owner: run.owner, labels: only(labelNames, run.labels), job: run.job, context: run.context };
  if (!mayReportRuns && read.jobEnd?.report.end.exitCode === 0) read.jobEnd = undefined;

  if (read.jobEnd) read.jobEnd.report.end.session = read.jobEnd.decides ? id : undefined;

  const entry: Entry = {
    ...read,
    stream: hasher.digest(stream),
    parent: parentOf(raw, parent_session_id, hasher),
    shiftMs: Math.floor((offsetMs + moved_ms + JITTER_MS) / CLOCK_STEP_MS) * CLOCK_STEP_MS,
    isUnvouched,
  };
  const event: Event = {
    source: 'relay',
    kind: 'entry',
    entry,
    labels: { ...run?.labels, ...run?.tenant },
    isRun: !!run && !isUnvouched,
  };
  return {
    id,
    events: [{ ...note, hasOtherPlugin: sender.hasOtherPlugin }, event],
    isUnvouched,
    hasChecks: checks.length > 0,
  };
}
