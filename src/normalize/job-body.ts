// The allowlist for a job's reports.

import { z } from 'zod';
import { CONTEXT } from '../config/context.js';
import { mustBe, NONZERO_DURATION, only, readRequest } from '../config/fields.js';
import type { JobRequest } from '../model/api.js';
import type { Batch, Event } from '../model/events.js';
import { JOB_REASONS, type JobReport, MAX_JOB_SESSIONS } from '../model/jobs.js';
import type { Labels } from '../model/labels.js';
import { STATES } from '../model/states.js';
import type { Origin } from '../model/workloads.js';
import type { NormalizerOptions } from './options.js';
import { CHECK, ELAPSED_MS, EXIT_CODE, givenOnly, JOB_ID, LABEL_TEXT, LABELS, SESSION_ID } from './run-bodies.js';
import { openingNotes, withHashedId } from './sender.js';

const JOB = only({
  age_ms: ELAPSED_MS,
  lease: NONZERO_DURATION.nullish(),
  owner: LABEL_TEXT.nullish(),
  labels: LABELS.nullish(),
  tenant: LABELS.nullish(),
  context: CONTEXT.nullish(),
  session_ids: mustBe(`a list of at most ${MAX_JOB_SESSIONS} ids`, z.array(SESSION_ID).max(MAX_JOB_SESSIONS)).nullish(),
  end: only({
    ago_ms: ELAPSED_MS,
    exit_code: EXIT_CODE,
    state: mustBe(`one of ${STATES.join(', ')}`, z.enum(STATES)),
    reason: mustBe("a session's or a job's reason", z.enum(JOB_REASONS)),
    check: CHECK.nullish(),
  }).nullish(),
});

export interface JobBody {
  report: JobReport;
  origin: Origin;
  tenant?: Labels;
  /** The request without its sessions, and with none of the sidecar's defaults. */
  own: JobRequest;
  /** Tells each of its sessions that it has ended. */
  batch: Batch;
}

/** `given` are the labels in the request's headers. */
export function createJobReader(options: NormalizerOptions) {
  const { hasher, defaults } = options;

  return (id: string, json: unknown, given?: Labels): JobBody => {
    readRequest(z.object({ id: JOB_ID }), { id });
    const body = givenOnly(readRequest(JOB, json));
    const { session_ids: rawIds = [], end } = body;
    const safe = (text: string) => rawIds.reduce((hashed, raw) => withHashedId(hashed, raw, hasher), text);
    const allSafe = (texts: Labels) =>
      Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, safe(text)]));
    const owner = body.owner ?? defaults?.owner;
    const named = allSafe({ ...given, ...body.labels, ...body.tenant });
    const labels = { ...allSafe(defaults?.labels ?? {}), ...named };
    const context = allSafe(body.context ?? {});
    const report: JobReport = { id, ageMs: body.age_ms, leaseMs: body.lease, context };
    const batch: Batch = { events: new Map(), rejected: 0 };
    if (end) {
      const { ago_ms: agoMs, exit_code: exitCode, state, reason, check } = end;
      const session = rawIds[0] && hasher.sessionId(rawIds[0]);
      report.end = { agoMs, exitCode, state, reason, check: check ? safe(check) : undefined, session };
      for (const raw of rawIds) {
        const event: Event = { source: 'run', kind: 'job_ended', report, decides: raw === rawIds[0] };
        batch.events.set(hasher.sessionId(raw), [...openingNotes(raw, options), event]);
      }
    }
    const own: JobRequest = {
      age_ms: body.age_ms,
      lease: body.lease && body.lease / 1000,
      owner: body.owner && safe(body.owner),
      labels: named,
      tenant: body.tenant,
      context,
      end: end && { ...end, check: report.end?.check },
    };
    return { report, origin: { owner: owner && safe(owner), labels, context }, tenant: body.tenant, own, batch };
  };
}
