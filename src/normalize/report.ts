// The allowlist for the plugin's reports. Any sender can write one, so each string's shape is checked, each id is
// digested, and unlisted fields are dropped.

import { z } from 'zod';
import { readBy } from '../config/fields.js';
import { BadInput } from '../model/errors.js';
import type { Batch, Event, ReportEvent, Sender } from '../model/events.js';
import { isObject } from '../model/json.js';
import type { Labels } from '../model/labels.js';
import {
  CALL_RESULTS,
  MAX_ACTIVITIES,
  MAX_DOWN_SERVERS,
  MAX_MODELS,
  MAX_TASKS,
  PLAN_WINDOWS,
  PLUGIN_PROTOCOL,
  TURN_RESULTS,
  WAIT_REASONS,
} from '../model/plugin.js';
import {
  agentId,
  agentType,
  MAX_DURATION_MS,
  MAX_ID_LENGTH,
  modelName,
  rawId,
  toolName,
  toolOrServerName,
} from './allowlist.js';
import { apiError } from './api-error.js';
import type { NormalizerOptions } from './options.js';
import { dropIdFromModel, openingNotes, parentOf, senderFrom } from './sender.js';
import { MAX_TIME_MS } from './strip-hook.js';
import { MAX_SESSION_TOKENS, MAX_SESSION_USD } from './usage-point.js';

/** Longer than the plugin ever waits between two reports. */
const MAX_BEAT_MS = 600_000;

const upTo = (max: number) => z.number().min(0).max(max);
const time = upTo(MAX_TIME_MS);
const count = z.int().min(0);
const mark = z.object({ serial: count, at: time });
const tokens = upTo(MAX_SESSION_TOKENS);
export const USAGE_TOTALS = z.object({
  costUsd: upTo(MAX_SESSION_USD),
  input: tokens,
  output: tokens,
  cacheRead: tokens,
  cacheCreation: tokens,
  requests: tokens,
  durationMs: time,
});

export const PLAN_LIMIT = z.object({ window: z.enum(PLAN_WINDOWS), percentUsed: upTo(1e6), resetsAt: time.optional() });

function processStateSchema({ hasher: { digest: digestOf }, namesServers }: NormalizerOptions) {
  const digest = readBy(rawId).transform(digestOf);
  const agent = readBy(agentId).transform(digestOf).optional();
  const common = { id: digest, agent, began: mark, ended: mark.optional() };
  const tool = readBy(namesServers ? toolOrServerName : toolName);
  const turn = z.object({
    ...common,
    kind: z.literal('turn'),
    prompt: digest.optional(),
    agentType: readBy(agentType).optional(),
    progressed: mark.optional(),
    result: z.enum(TURN_RESULTS).optional(),
    error: readBy((named) => apiError(named)).optional(),
    status: upTo(599).optional(),
  });
  const call = z.object({
    ...common,
    kind: z.literal('call'),
    tool,
    input: digest.optional(),
    output: digest.optional(),
    timeoutMs: upTo(MAX_DURATION_MS).optional(),
    result: z.enum(CALL_RESULTS).optional(),
  });
  const wait = z.object({ ...common, kind: z.literal('wait'), reason: z.enum(WAIT_REASONS), tool: tool.optional() });
  const compaction = z.object({ ...common, kind: z.literal('compaction') });
  const task = z.object({ id: digest, type: z.enum(['shell', 'other']) });
  return z.object({
    stay: digest,
    number: count,
    startedAt: time,
    sentAt: time,
    nextInMs: upTo(MAX_BEAT_MS),
    attended: z.boolean(),
    isOneShot: z.boolean(),
    busy: mark.optional(),
    activities: z.array(z.discriminatedUnion('kind', [turn, call, wait, compaction])).max(MAX_ACTIVITIES),
    background: z.object({
      tasks: z.array(task).max(MAX_TASKS),
      wakeUp: z.object({ at: time.optional() }).optional(),
    }),
    seesHooks: z.boolean(),
    usage: z.array(USAGE_TOTALS.extend({ model: readBy(modelName) })).max(MAX_MODELS),
    acknowledgedUsage: USAGE_TOTALS,
    contextTokens: tokens,
    contextWindow: tokens.optional(),
    planLimit: PLAN_LIMIT.optional(),
    downServers: z.array(tool).max(MAX_DOWN_SERVERS).optional(),
    dropped: count,
    end: z.enum(['left', 'exited', 'unloaded']).optional(),
  });
}

/** `readAt` is given for a report from the spool, which has waited on this machine since it was made. */
export function createReportReader(options: NormalizerOptions) {
  const { hasher, labelNames, record } = options;
  const schema = processStateSchema(options);

  function senderOf(report: Record<string, unknown>): Sender {
    const given = { ...Object(report.labels), owner: report.owner, 'service.version': report.version };
    return senderFrom((name) => (Object.hasOwn(given, name) ? given[name] : undefined), labelNames, record);
  }

  return (json: unknown, labels?: Labels, readAt?: number): Batch => {
    const report = isObject(json) ? json : {};
    const raw = rawId(report.session_id);
    if (!raw) throw new BadInput(`session_id must be a string of 1 to ${MAX_ID_LENGTH} characters`);
    const batchOf = (events: Event[]) => ({ events: new Map([[hasher.sessionId(raw), events]]), rejected: 0 });
    if (report.protocol !== PLUGIN_PROTOCOL) return batchOf([{ source: 'note', kind: 'sender', hasOtherPlugin: true }]);

    const { data: state, error } = schema.safeParse(report);
    if (!state) throw new BadInput(`the report's ${String(error.issues[0]?.path[0])} is malformed`);
    for (const each of state.activities)
      if (each.kind === 'turn' && each.result === 'failed') each.error = apiError(each.error, each.status);
    const { sentAt } = state;
    const event: ReportEvent = {
      source: 'plugin',
      kind: 'report',
      ...state,
      sentAt: readAt ?? sentAt,
      madeAt: sentAt,

      parent: parentOf(raw, report.parent_session_id, hasher),
    };
    dropIdFromModel(event, raw);
    return batchOf([...openingNotes(raw, options, labels, senderOf(report), report.parent_session_id), event]);
  };
}
