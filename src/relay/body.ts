// The allowlist for a relay's requests. Any token holder can write one, so each string's shape is checked again, each
// digest is digested again, and unlisted fields are dropped.

import { z } from 'zod';
import { CONTEXT } from '../config/context.js';
import { readBy } from '../config/fields.js';
import { dropped } from '../model/catalogue.js';
import { BadInput } from '../model/errors.js';
import type { Event, EventsBySession } from '../model/events.js';
import { JOB_REASONS } from '../model/jobs.js';
import type { Labels } from '../model/labels.js';
import { MANIFEST_EVENTS } from '../model/manifest.js';
import { MAX_TASKS } from '../model/plugin.js';
import { SOURCES } from '../model/policy.js';
import { MAX_RELAY_ENTRIES } from '../model/relay.js';
import { API_ERRORS, STATES, STOP_CAUSES } from '../model/states.js';
import { agentType, labelValue, MAX_DURATION_MS, modelName, rawId, toolName, version } from '../normalize/allowlist.js';
import { MAX_REQUEST_TOKENS, MAX_REQUEST_USD } from '../normalize/log-event.js';
import type { NormalizerOptions } from '../normalize/options.js';
import { processStateSchema } from '../normalize/report.js';
import { CHECK, CHECKS, DIGEST, JOB_ID, LABELS, withHashedIdIn } from '../normalize/run-bodies.js';
import { dropIdFromModel, openingNotes } from '../normalize/sender.js';
import { MAX_TIME_MS } from '../normalize/strip-hook.js';
import { MAX_SESSION_TOKENS, MAX_SESSION_USD, TOKEN_TYPES } from '../normalize/usage-point.js';

/** More than one step takes. */
const MAX_EVENTS = 2048;

const upTo = (max: number) => z.number().min(0).max(max);
const [time, duration, flag] = [upTo(MAX_TIME_MS), upTo(MAX_DURATION_MS), z.boolean()];
const times = z.array(time).max(64);
const [maybe, limit] = [flag.optional(), upTo(Number.MAX_SAFE_INTEGER).optional()];
const [tool, label, error] = [readBy(toolName), readBy(labelValue), z.enum(API_ERRORS)];
const elapsed = duration.optional();
const hex = (digits: number) => z.string().regex(new RegExp(`^[\\da-f]{${digits}}$`));

const BODY = z.object({ sent_at: time, entries: z.array(z.unknown()).max(MAX_RELAY_ENTRIES) });
const ENTRY = z.object({
  session_id: readBy(rawId),
  stream: readBy(rawId),
  number: z.int().min(1),
  at: time,
  gaps: z.array(z.object({ from: time, to: time })).max(64),
  events: z.array(z.unknown()).max(MAX_EVENTS),
  denied_over_usd: limit,
});

const JOB_REPORT = z.object({
  id: JOB_ID,
  ageMs: duration,
  context: CONTEXT.optional(),
  end: z.object({
    agoMs: duration,
    exitCode: z.int(),
    state: z.enum(STATES),
    reason: z.enum(JOB_REASONS),
    check: CHECK.optional(),
  }),
});

function eventSchema({ hasher, labelNames }: NormalizerOptions): z.ZodType<Event> {
  const digest = readBy(rawId).transform(hasher.digest);
  const [call, thread] = [digest.optional(), z.enum(['main', 'subagent', 'auxiliary'])];
  const from =
    <S extends string, Base extends z.ZodRawShape>(source: S, base: Base) =>
    <const K extends string, Own extends z.ZodRawShape = Record<never, never>>(kinds: K | K[], own = {} as Own) =>
      z.object({ source: z.literal(source), kind: z.literal([kinds].flat() as K[]), ...base, ...own });
  const hook = from('hook', { agent: call, prompt: call });
  const log = from('log', { agent: call, prompt: call, sequence: z.int().min(0).optional(), sentAt: z.number() });
  const [metric, run, note] = [from('metric', {}), from('run', {}), from('note', {})];
  const modelCall = { thread, attended: maybe, model: readBy(modelName), durationMs: duration };
  const count = upTo(MAX_REQUEST_TOKENS);
  const task = z.object({ id: digest, type: z.enum(['shell', 'subagent', 'teammate', 'other']) });
  const wakeUp = z.object({ at: time.optional() }).optional();
  const tokens = z.object({ input: count, output: count, cacheRead: count, cacheCreation: count });
  const keptLabels = z.object(Object.fromEntries(labelNames.map((name) => [name, label.optional()])));

  return z.discriminatedUnion('kind', [
    hook('prompt', { withoutTools: maybe }),
    hook(['hook_call', 'batch_end', 'idle_notice', 'compaction_start', 'compaction_end', 'other_hook']),
    hook('session_start', {
      cause: z.enum(['startup', 'resume', 'clear', 'compact', 'other']),
      inTerminal: maybe,
      carriesWork: maybe,
    }),
    hook('session_end', { left: flag }),
    hook('tool_start', { tool, call, input: digest, timeoutMs: duration.optional() }),
    hook('tool_end', {
      tool,
      call,
      result: z.enum(['ok', 'failed', 'denied']),
      durationMs: elapsed,
      wakesMain: maybe,
      output: call,
    }),
    hook('permission_request', { tool, input: digest }),
    hook('person_needed', { reason: z.enum(['permission', 'elicitation']) }),
    hook(['elicitation', 'elicitation_result'], { request: digest }),
    hook('stop', { tasks: z.array(task).max(MAX_TASKS).optional(), wakeUp, afterVeto: maybe, reply: call }),
    hook('stop_failure', { error, reply: call }),
    hook('interrupt', { by: z.enum(['person', 'client', 'system']) }),
    hook('subagent_start', { agentType: readBy(agentType) }),
    hook('subagent_stop', { inBackground: maybe, isAwaited: maybe }),

    log(['subagent_completed', 'stop_hooks_started', 'skill_activated', 'other_log']),
    log('user_prompt', { command: flag, attended: maybe }),
    log('api_request', { ...modelCall, costUsd: upTo(MAX_REQUEST_USD), cutBy: error.optional(), tokens }),
    log('api_error', { ...modelCall, error, tooLong: maybe }),
    log(['api_refusal', 'assistant_response'], { thread }),
    log('tool_decision', { tool, call, accepted: flag, byPerson: flag }),
    log('tool_result', { tool, call, failed: flag, durationMs: duration.optional() }),
    log('compaction', { failed: flag, durationMs: duration }),
    log('hook_registered', { event: z.enum(MANIFEST_EVENTS), managed: maybe }),
    log('hook_ran', { event: z.enum(MANIFEST_EVENTS), vetoed: maybe, shared: maybe }),
    log('prompt_hooks_started', { shared: maybe }),
    metric('usage_point', {
      series: digest,
      measure: z.enum(['costUsd', ...TOKEN_TYPES]),
      model: modelCall.model,
      cumulative: flag,
      value: upTo(MAX_SESSION_TOKENS),
      startedAt: z.number(),
      sentAt: z.number(),
    }).refine(({ measure, value }) => measure !== 'costUsd' || value <= MAX_SESSION_USD),

    from('plugin', processStateSchema(hasher).shape)('report', { madeAt: time, clockAt: time }),

    run('run_registered', {
      checks: CHECKS,
      newAttempt: flag,
      run: z.object({
        owner: label.optional(),
        labels: LABELS.optional(),
        attended: maybe,
        sources: z.enum(SOURCES).optional(),
        link: z.object({ traceId: hex(32), spanId: hex(16) }).optional(),
        stallAfterMs: limit,
        backgroundStallAfterMs: limit,
        waitDeadlineMs: limit,
        resultGraceMs: limit,
        expireAfterMs: limit,
        budgetUsd: limit,
        job: JOB_ID.optional(),
        context: CONTEXT.optional(),
      }),
    }),
    run('job_ended', { report: JOB_REPORT, decides: flag }),
    run('run_exit', { exitCode: z.int(), stoppedBy: z.enum(STOP_CAUSES).optional() }),
    run('outcome', {
      check: CHECK,
      exitCode: z.int(),
      digest: DIGEST.optional(),
      observedAt: z.number().optional(),
      durationMs: duration.optional(),
    }),

    note('sender', {
      version: readBy(version).optional(),
      owner: label.optional(),
      labels: (keptLabels as z.ZodType<Record<string, string>>).optional(),
    }),
    note('shutdown'),
    note('watch_closed', { stay: digest, agoMs: duration, isAlive: flag }),
    note('process_gone', { startedAt: time, aliveAt: time, goneAt: time, killedAtWork: flag, othersStartedAt: times }),
  ]);
}

/** An unreadable event is dropped and counted, so that it does not block the relay's queue. */
export function createRelayReader(options: NormalizerOptions) {
  const { hasher, record } = options;
  const schema = eventSchema(options);

  function eventOf(json: unknown, raw: string, labels?: Labels): Event | undefined {
    const event = schema.safeParse(json).data;
    if (!event) return undefined;
    if (event.source === 'run') return withHashedIdIn(event, raw, hasher);
    dropIdFromModel(event, raw);
    if (event.kind !== 'sender') return event;
    return openingNotes(raw, options, labels, event)[0] ?? { source: 'note', kind: 'sender' };
  }

  return (json: unknown, labels?: Labels): { events: EventsBySession; malformed: number } => {
    const body = BODY.safeParse(json).data;
    if (!body) throw new BadInput(`the body must have sent_at, and a list of at most ${MAX_RELAY_ENTRIES} entries`);
    const sentAt = body.sent_at;
    const sessions: EventsBySession = new Map();
    let malformed = 0;
    for (const written of body.entries) {
      const entry = ENTRY.safeParse(written).data;
      if (!entry || sentAt - entry.at > MAX_DURATION_MS) {
        malformed++;
        continue;
      }
      const { session_id: raw, number, at, gaps, denied_over_usd: deniedOverUsd } = entry;
      const events = entry.events.flatMap((event) => eventOf(event, raw, labels) ?? []);
      malformed += entry.events.length - events.length;
      const [id, stream] = [hasher.sessionId(raw), hasher.digest(entry.stream)];
      const own = sessions.get(id) ?? openingNotes(raw, options, labels);
      own.push({ source: 'relay', kind: 'entry', stream, number, at, sentAt, gaps, events, deniedOverUsd });
      sessions.set(id, own);
    }
    if (malformed > 0) record(dropped('bad_record', malformed));
    return { events: sessions, malformed };
  };
}
