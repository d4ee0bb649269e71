import { z } from 'zod';
import { CONTEXT } from '../config/context.js';
import { DURATION, mustBe, NONZERO_DURATION, only, readBy, readRequest } from '../config/fields.js';
import type { Run, RunEvent } from '../model/events.js';
import { isObject } from '../model/json.js';
import { fitsInPath, inPrometheus, LABEL_NAME, type Labels, RESERVED_LABELS } from '../model/labels.js';
import { SOURCES } from '../model/policy.js';
import { STOP_CAUSES } from '../model/states.js';
import { parseIsoTime } from '../model/time.js';
import { amount, labelValue, MAX_DURATION_MS, MAX_ID_LENGTH, MAX_LABEL_LENGTH, rawId } from './allowlist.js';
import type { Hasher } from './hasher.js';
import { withHashedId, withoutRawId } from './sender.js';

/** Every check is stored with its session. */
const MAX_CHECKS = 32;
const CHECK_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_ .:/+-]{0,63}$/u;
const HEX = /^([a-z0-9]{1,16}:)?[0-9a-fA-F]{1,128}$/;
const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}$/;
/** Every label is on each of its session's series. */
const MAX_LABELS = 8;

export const LABEL_TEXT = mustBe(`one line of 1 to ${MAX_LABEL_LENGTH} characters`, readBy(labelValue));
const FEW_LABELS = z.custom<Labels>((labels) => isObject(labels) && Object.keys(labels).length <= MAX_LABELS);
const namesInPrometheus = (labels: Labels) => new Set(Object.keys(labels).map(inPrometheus));

export const LABELS = mustBe(`an object of at most ${MAX_LABELS} labels`, FEW_LABELS).superRefine((labels, context) => {
  const names = namesInPrometheus(labels);
  if (!Object.keys(labels).every((name) => LABEL_NAME.test(name))) {
    context.addIssue('must have names of 1 to 64 letters, digits, dots and underscores, starting with a letter');
  }
  if (RESERVED_LABELS.some((name) => names.has(name)))
    context.addIssue(`must not be named ${RESERVED_LABELS.join(', ')}`);
  if (names.size < Object.keys(labels).length)
    context.addIssue('must have names that differ by more than dots and underscores');
  if (!fitsInPath(labels.workload)) context.addIssue('must not name a workload . or ..');
  if (!Object.values(labels).every(labelValue)) context.addIssue(`must each be ${LABEL_TEXT.description}`);
});

export const JOB_ID = mustBe('32 hex digits', z.string().regex(/^[\da-f]{32}$/));
export const SESSION_ID = mustBe(`a string of 1 to ${MAX_ID_LENGTH} characters`, readBy(rawId));
export const CHECK = mustBe('1 to 64 letters, digits, spaces or _ . : / + -', z.string().regex(CHECK_NAME));
export const CHECKS = mustBe(
  `a list of at most ${MAX_CHECKS} names, each of ${CHECK.description}`,
  z.array(CHECK).max(MAX_CHECKS),
);
export const DIGEST = mustBe('at most 128 hex digits, with or without a prefix such as sha256:', z.string().regex(HEX));
export const EXIT_CODE = mustBe('a whole number', z.int());
const FLAG = mustBe('true or false', z.boolean());
const BUDGET = readBy((usd) => amount(usd, Number.MAX_SAFE_INTEGER) || undefined);
export const ELAPSED_MS = mustBe(
  `a number from 0 to ${MAX_DURATION_MS}`,
  readBy((ms) => amount(ms, MAX_DURATION_MS)),
);

// Optional fields take null too, which many JSON libraries write for a field that is not set.
const RUN = only({
  session_id: SESSION_ID,
  checks: CHECKS.nullish(),
  owner: LABEL_TEXT.nullish(),
  labels: LABELS.nullish(),
  attended: FLAG.nullish(),
  sources: mustBe('both, hooks or telemetry', z.enum(SOURCES)).nullish(),
  budget_usd: mustBe('a number above zero', BUDGET).nullish(),
  traceparent: mustBe('a W3C traceparent', readBy(parseTraceparent)).nullish(),
  new_attempt: FLAG.nullish(),
  job: JOB_ID.nullish(),
  context: CONTEXT.nullish(),
  tenant: LABELS.nullish(),
  stall_after: NONZERO_DURATION.nullish(),
  background_stall_after: NONZERO_DURATION.nullish(),
  wait_deadline: NONZERO_DURATION.nullish(),
  result_grace: DURATION.nullish(),
  expire_after: NONZERO_DURATION.nullish(),
});

const EXIT = only({
  session_id: SESSION_ID,
  exit_code: EXIT_CODE,
  stopped_by: mustBe(`one of ${STOP_CAUSES.join(', ')}`, z.enum(STOP_CAUSES)).nullish(),
});

const OUTCOME = only({
  session_id: SESSION_ID,
  check: CHECK,
  exit_code: EXIT_CODE,
  digest: DIGEST.nullish(),
  observed_at: mustBe('an ISO time with its zone', readBy(parseIsoTime)).nullish(),
  duration_ms: ELAPSED_MS.nullish(),
});

function parseTraceparent(value: unknown): Run['link'] {
  const [, traceId, spanId] = (typeof value === 'string' && TRACEPARENT.exec(value)) || [];
  return traceId && spanId ? { traceId, spanId } : undefined;
}

/** A run is merged over the settings, where a key without a value would hide the setting. */
export function givenOnly<T extends object>(fields: T) {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(given) as { [K in keyof T]: Exclude<T[K], null> };
}

export interface RunBody {
  rawSessionId: string;
  event: RunEvent;
}

export function withHashedIdIn(event: RunEvent, rawSessionId: string, hasher: Hasher): RunEvent {
  const safe = (name: string) => withHashedId(name, rawSessionId, hasher);
  if (event.kind === 'outcome') return { ...event, check: safe(event.check) };

  if (event.kind !== 'run_registered') return event;
  return { ...event, run: withoutRawId(event.run, rawSessionId, hasher), checks: event.checks.map(safe) };
}

export function readRun(json: unknown): RunBody {
  const body = readRequest(RUN, json);
  const run = givenOnly({
    owner: body.owner,
    labels: body.labels,
    attended: body.attended,
    sources: body.sources,
    link: body.traceparent,
    job: body.job,
    context: body.context,
    tenant: body.tenant,
    budgetUsd: body.budget_usd,
    stallAfterMs: body.stall_after,
    backgroundStallAfterMs: body.background_stall_after,
    waitDeadlineMs: body.wait_deadline,
    resultGraceMs: body.result_grace,
    expireAfterMs: body.expire_after,
  });
  const checks = [...new Set(body.checks)];
  const newAttempt = body.new_attempt ?? false;
  return { rawSessionId: body.session_id, event: { source: 'run', kind: 'run_registered', run, checks, newAttempt } };
}

export function readRunExit(json: unknown): RunBody {
  const body = readRequest(EXIT, json);
  const exit = givenOnly({ exitCode: body.exit_code, stoppedBy: body.stopped_by });
  return { rawSessionId: body.session_id, event: { source: 'run', kind: 'run_exit', ...exit } };
}

export function readOutcome(json: unknown): RunBody {
  const { session_id, check, exit_code, digest, observed_at, duration_ms } = readRequest(OUTCOME, json);
  const result = givenOnly({ check, exitCode: exit_code, digest, observedAt: observed_at, durationMs: duration_ms });
  return { rawSessionId: session_id, event: { source: 'run', kind: 'outcome', ...result } };
}
