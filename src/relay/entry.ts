// An entry has a session's whole state, so it needs no other entry. Beside that, it has what its own step added.

import { z } from 'zod';
import { CONTEXT } from '../config/context.js';
import { readBy } from '../config/fields.js';
import { WORK_ATTRIBUTES } from '../health/traces/spans.js';
import type { Digest, SessionId } from '../model/events.js';
import { CALL_RESULTS } from '../model/plugin.js';
import { EVIDENCE_OF_WORK } from '../model/view.js';
import { labelValue, toolOrServerName } from '../normalize/allowlist.js';
import { JOB_ID } from '../normalize/run-bodies.js';
import { digest, JOB_VERDICT, STATE, TURN_NAME, time } from './state.js';

/** More than one step adds. */
const MAX_ADDED = 4096;
export const MAX_EPOCHS = 16;

/** The name of a tool, a model or an error. */
const word = z.string().regex(/^[\w .:/@[\]-]{0,160}$/);
const amount = z.number().min(0).max(Number.MAX_SAFE_INTEGER);
const added = <T extends z.ZodType>(item: T) => z.array(item).max(MAX_ADDED).default([]);

const EVIDENCE = z.object({
  at: time,
  kind: z.enum(EVIDENCE_OF_WORK),
  turn: z.int().optional(),
  agent: digest.optional(),
  name: readBy(labelValue).optional(),
  result: word.optional(),
  duration_ms: time.optional(),
  cost_usd: amount.optional(),
});

const SPAN = z.tuple([
  z.object({
    turn: TURN_NAME.optional(),
    subagent: z.object({ id: digest, startedAt: time, turn: TURN_NAME.optional() }).optional(),
  }),
  z.object({
    key: word,
    name: word,
    kind: z.literal('client').optional(),
    startedAt: time,
    durationMs: time,
    failed: z.boolean().optional(),
    attributes: z.partialRecord(z.enum(WORK_ATTRIBUTES), z.union([amount, word])),
  }),
]);

export const MEASUREMENT = z.object({
  metric: z.enum(['toolCalls', 'toolDuration', 'turnDuration', 'waitDuration']),
  value: amount,
  attributes: z.object({ tool: readBy(toolOrServerName), result: z.enum(CALL_RESULTS) }).optional(),
});

const JOB_END = z.object({
  decides: z.boolean(),
  report: z.object({
    id: JOB_ID,
    ageMs: time,
    context: CONTEXT.optional(),
    end: JOB_VERDICT.extend({ agoMs: time, session: digest.optional() }),
  }),
});

export const ENTRY = z.object({
  /** A heartbeat repeats the number of the session's last entry. The `last` entry tells of the session's expiry. */
  kind: z.enum(['step', 'heartbeat', 'last']),
  number: z.int().min(1),
  epochs: z.array(z.tuple([digest, z.int()])).max(MAX_EPOCHS),
  gaps: added(z.object({ from: time, to: time })),
  state: STATE,
  evidence: added(EVIDENCE),
  spans: added(SPAN),
  measurements: added(MEASUREMENT),
  jobEnd: JOB_END.optional(),
});

/** An entry as its gateway has read it. */
export interface Entry extends z.infer<typeof ENTRY> {
  stream: Digest;
  parent?: SessionId;
  /** What to add to its times, to put them on our clock. */
  shiftMs: number;
  /** It has a run or a check, and its token may not report those. */
  isUnvouched: boolean;
}
