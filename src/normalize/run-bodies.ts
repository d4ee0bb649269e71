// The bodies of the three run routes. They are our own format, so unlike hooks they are read strictly:
// a misspelt `checks` that was let through would make a run look as if it had nothing to prove.
import { DURATION_HINT, parseDurationMs } from '../model/duration.js';
import type { RunEvent } from '../model/events.js';
import { STOP_CAUSES } from '../model/states.js';
import { amount, MAX_DURATION_MS, MAX_ID_LENGTH, matching, oneOf, rawId } from './allowlist.js';
import { field, readBody } from './body-fields.js';
import type { Hasher } from './hasher.js';
import { LABEL_TEXT, LABELS } from './run-labels.js';
import { withHashedId, withoutRawId } from './sender.js';

/** Every check is stored with its session. */
export const MAX_CHECKS = 32;
const CHECK_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_ .:/+-]{0,63}$/u;
const DIGEST = /^([a-z0-9]{1,16}:)?[0-9a-fA-F]{1,128}$/;
const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}$/;
/** Without a zone, Date.parse would assume ours. */
const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d)$/;

const SESSION_ID = field(`a string of 1 to ${MAX_ID_LENGTH} characters`, rawId);
export const CHECK = field('1 to 64 letters, digits, spaces or _ . : / + -', (name) => matching(CHECK_NAME, name));
const EXIT_CODE = field('a whole number', (code) => (Number.isSafeInteger(code) ? Number(code) : undefined));
const STOPPED_BY = field(`one of ${STOP_CAUSES.join(', ')}`, (name) => oneOf(STOP_CAUSES, name));
const FLAG = field('true or false', (flag) => (typeof flag === 'boolean' ? flag : undefined));
const DURATION = field(DURATION_HINT, (value) =>
  typeof value === 'string' || typeof value === 'number' ? parseDurationMs(value) : undefined,
);
const NONZERO_DURATION = field(`${DURATION_HINT}, and not zero`, (value) => DURATION.read(value) || undefined);

const RUN_OPTIONS = {
  checks: field(`a list of at most ${MAX_CHECKS} names, each of ${CHECK.hint}`, (list): string[] | undefined =>
    Array.isArray(list) && list.length <= MAX_CHECKS && list.every(CHECK.read) ? list : undefined,
  ),
  owner: LABEL_TEXT,
  labels: LABELS,
  attended: FLAG,
  sources: field('both, hooks or telemetry', (name) => oneOf(['both', 'hooks', 'telemetry'] as const, name)),
  budget_usd: field('a number above zero', (usd) => amount(usd, Number.MAX_SAFE_INTEGER) || undefined),
  traceparent: field('a W3C traceparent', (value) => {
    const [, traceId, spanId] = (typeof value === 'string' && TRACEPARENT.exec(value)) || [];
    return traceId && spanId ? { traceId, spanId } : undefined;
  }),
  new_attempt: FLAG,
  stall_after: NONZERO_DURATION,
  background_stall_after: NONZERO_DURATION,
  wait_deadline: NONZERO_DURATION,
  result_grace: DURATION,
  expire_after: NONZERO_DURATION,
};

const OUTCOME = { session_id: SESSION_ID, check: CHECK, exit_code: EXIT_CODE };
export const OUTCOME_OPTIONS = {
  digest: field('at most 128 hex digits, with or without a prefix such as sha256:', (text) => matching(DIGEST, text)),
  observed_at: field('an ISO time with its zone', (text) => Date.parse(matching(ISO_TIME, text) ?? '') || undefined),
  duration_ms: field(`a number from 0 to ${MAX_DURATION_MS}`, (ms) => amount(ms, MAX_DURATION_MS)),
};

/** A run is merged over the settings, where a key without a value would hide the setting. */
function definedOnly<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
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
  const body = readBody(json, { session_id: SESSION_ID }, RUN_OPTIONS);
  const run = definedOnly({
    owner: body.owner,
    labels: body.labels,
    attended: body.attended,
    sources: body.sources,
    link: body.traceparent,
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
  const body = readBody(json, { session_id: SESSION_ID, exit_code: EXIT_CODE }, { stopped_by: STOPPED_BY });
  const exit = definedOnly({ exitCode: body.exit_code, stoppedBy: body.stopped_by });
  return { rawSessionId: body.session_id, event: { source: 'run', kind: 'run_exit', ...exit } };
}

export function readOutcome(json: unknown): RunBody {
  const { session_id, check, exit_code, digest, observed_at, duration_ms } = readBody(json, OUTCOME, OUTCOME_OPTIONS);
  const result = definedOnly({ check, exitCode: exit_code, digest, observedAt: observed_at, durationMs: duration_ms });
  return { rawSessionId: session_id, event: { source: 'run', kind: 'outcome', ...result } };
}
