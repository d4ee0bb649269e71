// The part of a session that a relay passes on. The relay uses it to pick the fields, and the gateway as its allowlist.

import { z } from 'zod';
import { CONTEXT } from '../config/context.js';
import { readBy } from '../config/fields.js';
import { MAX_ATTEMPTS } from '../correlate/closing.js';
import { JOB_REASONS } from '../model/jobs.js';
import { LABEL_NAME } from '../model/labels.js';
import { MANIFEST_EVENTS } from '../model/manifest.js';
import { MAX_MODELS } from '../model/plugin.js';
import { SOURCES } from '../model/policy.js';
import { REASONS, STATES, STOP_CAUSES } from '../model/states.js';
import { agentType, labelValue, modelName, toolOrServerName, version } from '../normalize/allowlist.js';
import { PLAN_LIMIT, USAGE_TOTALS } from '../normalize/report.js';
import { CHECK, DIGEST, JOB_ID } from '../normalize/run-bodies.js';
import { MAX_TIME_MS } from '../normalize/strip-hook.js';
import { MAX_SESSION_TOKENS, MAX_SESSION_USD } from '../normalize/usage-point.js';

const upTo = (max: number) => z.number().min(0).max(max);
const list = <T extends z.ZodType>(item: T, max = 256) => z.array(item).max(max);
export const time = upTo(MAX_TIME_MS);
const [delay, count, flag] = [z.number().min(-MAX_TIME_MS).max(MAX_TIME_MS), z.int().min(0), z.boolean()];
const [maybe, later, limit] = [flag.optional(), time.optional(), upTo(Number.MAX_SAFE_INTEGER).optional()];
export const digest = z.string().regex(/^[\w-]{1,32}$/);
const [id, tool, label] = [digest.optional(), readBy(toolOrServerName), readBy(labelValue)];
const [doubt, reason] = [z.enum(REASONS.uncertain).optional(), z.enum(Object.values(REASONS).flat())];
const hex = (digits: number) => z.string().regex(new RegExp(`^[\\da-f]{${digits}}$`));
// A session that an earlier release stored may have a label whose name is now reserved.
const labels = z
  .record(z.string().regex(LABEL_NAME), label)
  .refine((all) => Object.keys(all).length <= 16)
  .optional();
const events = list(z.enum(MANIFEST_EVENTS));
const models = list(USAGE_TOTALS.extend({ model: readBy(modelName) }), MAX_MODELS + 1);
const kind = <const K extends string, Own extends z.ZodRawShape>(kinds: K[], own: Own) =>
  z.object({ kind: z.literal(kinds), agent: id, since: time, ...own });
const ending = <const How extends string, Own extends z.ZodRawShape>(how: How[], own: Own) =>
  z.object({ how: z.literal(how), at: time, byHook: maybe, confirmed: maybe, ...own });

export const TURN_NAME = z.object({ number: count, prompt: id });
const TURN = TURN_NAME.extend({
  startedAt: time,
  end: z
    .discriminatedUnion('how', [
      ending(['finished', 'interrupted', 'deferred', 'unknown'], { objected: maybe }),
      ending(['failed'], { reason: z.enum(REASONS.failed) }),
      ending(['cut_short'], { reason: z.enum(['halted', 'ended_mid_turn']) }),
    ])
    .optional(),
  costUsd: upTo(MAX_SESSION_USD),
  logged: maybe,
  typedAfter: maybe,
  sealed: maybe,
  resumed: z.object({ count, at: time }).optional(),
});

const AGENT = z.object({
  progressAt: time,
  recentInputs: list(digest, 2500),
  recentChanges: list(digest),
  failuresInARow: count,
});

const OWED = z.discriminatedUnion('kind', [
  kind(['start', 'compaction', 'exit'], {}),
  kind(['tool'], { name: tool, id, timeoutMs: later, releasedAt: later }),
  kind(['answer'], { name: z.enum(REASONS.waiting_human), tool: tool.optional(), doubt }),
  kind(['task'], { name: z.enum(['shell', 'subagent', 'teammate', 'other', 'unseen']) }),
  kind(['wake'], { queued: maybe, isNewWork: maybe }),
  kind(['wake_up'], { at: later }),
]);

const CHECK_VIEW = z.object({
  name: label,
  status: z.enum(['passed', 'failed', 'void', 'no_result']),
  exit_code: z.int().nullable(),
  at: z.iso.datetime().nullable(),
  digest: DIGEST.nullable(),
});

export const JOB_VERDICT = z.object({
  exitCode: z.int(),
  state: z.enum(STATES),
  reason: z.enum(JOB_REASONS),
  check: CHECK.optional(),
});

const ATTEMPT = z.object({
  relayKey: digest,
  number: count,
  startedAt: time,
  aliveAt: time,
  progressAt: time,
  registered: maybe,
  job: JOB_ID.optional(),
  parent: id,
  attended: maybe,
  version: readBy(version).optional(),
  exit: z
    .object({
      at: time,
      left: maybe,
      code: z.int().optional(),
      byHook: maybe,
      found: z.enum(['killed', 'gone']).optional(),
      leftTasks: maybe,
    })
    .optional(),
  stoppedBy: z.enum(STOP_CAUSES).optional(),
  run: z.object({ state: z.enum(STATES), reason, checks: list(CHECK_VIEW) }).optional(),
  /** As they were before the entry's step. A gateway that has lost the attempt does not count these again. */
  before: z.object({ finished: maybe, models }),
  turns: list(TURN),
  main: AGENT,
  subagents: list(
    AGENT.extend({ id: digest, type: readBy(agentType), turn: TURN_NAME.optional(), startedAt: time, endedAt: later }),
  ),
  obligations: list(OWED, 1024),
  deniedTools: list(tool),
  downServers: list(tool).optional(),
  work: z
    .object({ waitMs: time, tools: list(z.object({ tool, calls: count, failures: count, durationMs: time })) })
    .optional(),
  jobEnd: JOB_VERDICT.optional(),
  usage: z.object({
    models,
    contextTokens: upTo(MAX_SESSION_TOKENS),
    contextWindow: limit,
    planLimit: PLAN_LIMIT.optional(),
  }),
  hooks: z.object({
    lastAt: later,
    unregistered: events.optional(),
    shared: events,
    reportedAt: later,
    expectedAt: later,
    missed: maybe,
  }),
  logs: z
    .object({
      ranges: list(z.tuple([count, count])),
      ...{ firstAt: time, earliest: time, latest: time, lastAt: time },
      ...{ delayMs: delay, firstDelayMs: delay, arrivedAt: later },
    })
    .optional(),
  plugin: z
    .object({
      ...{ stay: digest, number: count, serial: z.int(), turnEnd: z.int(), dropped: count },
      ...{ heardAt: time, sentAt: time, silentAt: time },
      ...{ isSilent: maybe, isLost: maybe, isOneShot: flag, isBusy: flag, seesHooks: flag, seesServers: maybe },
    })
    .optional(),
  doubts: z
    .object({
      ...{ work: doubt, silence: doubt, ending: doubt, failure: doubt, outcome: doubt },
      ...{ stop: z.literal(true).optional(), cost: z.literal(true).optional() },
    })
    .optional(),
});

const RUN = z.object({
  owner: label.optional(),
  labels: labels,
  job: JOB_ID.optional(),
  context: CONTEXT.optional(),
  tenant: labels,
  attended: maybe,
  sources: z.enum(SOURCES).optional(),
  link: z.object({ traceId: hex(32), spanId: hex(16) }).optional(),
  stallAfterMs: limit,
  backgroundStallAfterMs: limit,
  waitDeadlineMs: limit,
  resultGraceMs: limit,
  expireAfterMs: limit,
  budgetUsd: limit,
});

const RESULT = z.object({ exitCode: z.int(), at: time, digest: DIGEST.optional(), void: maybe });

export const STATE = z.object({
  id: hex(32),
  firstSeenAt: time,
  lastSeenAt: time,
  steppedAt: time,
  workAt: later,
  final: maybe,
  expectsCheck: maybe,
  sender: z.object({
    version: readBy(version).optional(),
    owner: label.optional(),
    labels: labels,
    hasOtherPlugin: maybe,
  }),
  run: RUN.optional(),
  attempts: list(ATTEMPT, MAX_ATTEMPTS),
  checks: list(z.object({ name: label, declaredAt: time, result: RESULT.optional() })),
  earlierUsage: models,
  timing: z.object({
    toolMs: time,
    waitMs: time,
    slowestTools: list(z.object({ tool, durationMs: time })),
    byTool: list(z.object({ tool, calls: count, durationMs: time })).optional(),
  }),
});

export type RelayedState = z.infer<typeof STATE>;
