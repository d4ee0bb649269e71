// Every setting. `stall_after` here is also the flag --stall-after and the variable VITALS_STALL_AFTER.

import type { z } from 'zod';
import type { ScheduleRequest } from '../model/api.js';
import type { Labels } from '../model/labels.js';
import { OTLP_SIGNALS } from '../model/outbox.js';
import { DEFAULT_POLICY as POLICY, SOURCES } from '../model/policy.js';
import { formatDuration } from '../model/time.js';
import { DEFAULT_HTTP_ADDR } from './address.js';
import type { GivenTarget, NotifyTarget } from './notify.js';
import { notifyTargets } from './notify.js';
import { schedules } from './schedules.js';
import { type GivenToken, type NamedToken, namedTokens } from './tokens.js';
import * as is from './values.js';

/** Each label multiplies the series that a backend may have to hold. */
const MAX_LABEL_NAMES = 8;
/** A session remembers this many tool calls for each agent at most. */
const MAX_LOOP_WINDOW = 50;

function setting<T>(kind: z.ZodType<T>, byDefault: string | number | boolean, description: string) {
  return { kind, byDefault: String(byDefault), description };
}

function optional<T>(kind: z.ZodType<T>, description: string) {
  return { kind, byDefault: undefined, description };
}

function time(byDefaultMs: number, description: string, kind = is.positiveDuration) {
  return setting(kind, formatDuration(byDefaultMs), description);
}

const SERVING = {
  http_addr: setting(is.address, DEFAULT_HTTP_ADDR, 'where to serve OTLP over HTTP, hooks, the API and the page'),
  grpc_addr: setting(is.addressOrOff, '127.0.0.1:4317', 'where to serve OTLP over gRPC, or off'),
  ops_addr: setting(is.addressOrOff, '127.0.0.1:9464', 'where to serve /metrics, /healthz and /readyz, or off'),

  data_dir: optional(is.path, "where the database and the hash key live; the user's state directory if unset"),
  database_url: optional(
    is.matching(/^postgres(ql)?:\/\/\S*$/, 'a URL that starts with postgres://'),
    'a PostgreSQL database to use in place of SQLite',
  ),
  max_outbox_items: setting(is.whole(1), 100_000, "the most items in each of the outbox's queues"),
  history: time(POLICY.historyMs, 'how long to keep a run after its session has expired, or 0 for none', is.retention),
  confirm_deletion: setting(
    is.listOf(is.shortText),
    '',
    'lowered limits that may delete stored data, such as history=7d',
  ),
  workloads: optional(schedules, 'the schedule of each workload, by its name; JSON outside the file'),
  notify: setting(notifyTargets, '', 'the webhooks, Slack channels and PagerDuty services that hear of incidents'),
  public_url: optional(is.baseUrl, 'where people open the status page, for the links in notifications'),
  max_outbox_age: time(72 * 3_600_000, 'how long an item waits in the outbox for a backend that fails'),

  token: setting(is.listOf(is.token), '', 'the tokens that may send hooks and telemetry'),
  outcome_token: setting(is.listOf(is.token), '', 'the tokens that may register runs and report results'),
  read_token: setting(is.listOf(is.token), '', 'the tokens that may read every session'),
  tokens: setting(namedTokens, '', 'tokens with a name and, for a team, labels: a list in the file, or JSON'),
  allow_unauthenticated: setting(is.boolean, false, 'listen beyond loopback without a token'),
  local_names: optional(is.boolean, "show your own page the names of this machine's sessions; true unless a gateway"),
  tls_cert: optional(is.path, 'a PEM certificate chain for the HTTP and gRPC listeners'),
  tls_key: optional(is.path, "the certificate's PEM private key"),

  relay_url: optional(is.baseUrl, "a gateway to pass each session's state on to"),
  relay_token: optional(is.token, "the gateway's token"),

  relay_send_held: setting(is.boolean, false, 'send this gateway the entries that were queued for another'),
  trusted_proxies: setting(is.listOf(is.subnet), '', 'the proxies whose X-Forwarded-For names the sender'),
  sender_max_rate: setting(is.whole(0), 200, "a gateway's limit on one sender's requests a second, or 0 for none"),
  sender_max_sessions: optional(
    is.whole(0),
    "a gateway's limit on one sender's sessions, or 0 for none; half of max_sessions if unset",
  ),

  forward: setting(is.listOf(is.oneOf(OTLP_SIGNALS)), '', "Claude Code's signals to pass on: logs, metrics, traces"),
  forward_identity: setting(is.oneOf(['drop', 'hash', 'keep']), 'drop', 'drop, hash or keep forwarded identities'),
  forward_attributes: setting(is.listOf(is.shortText), '', 'more attributes to forward, by name'),
  join_key: setting(is.boolean, false, 'also export the plain SHA-256 of each session id, as session.id.sha256'),
  mcp_names: setting(is.boolean, false, 'name an MCP tool by its server, and not mcp_tool'),
  metrics_detail: setting(is.oneOf(['full', 'minimal']), 'full', 'full, or minimal for fewer series'),
  max_attention_series: setting(is.whole(1), 500, 'the most sessions in the attention gauge'),
  log_level: setting(is.oneOf(['debug', 'info', 'warn', 'error', 'silent']), 'info', 'how much to log'),
};

/** These affect verdicts, so `replay` takes them too. */
const JUDGING = {
  hash_key: optional(is.matching(/^.+$/, 'one line of text'), 'the key that hashes session ids; generated if unset'),
  max_sessions: setting(is.whole(1), 50_000, 'the most sessions to keep'),
  gateway: optional(is.boolean, 'the senders are other machines; true beyond loopback, or with a database URL'),
  sources: setting(is.oneOf(SOURCES), POLICY.sources, 'which evidence Claude Code sends'),
  attended: setting(is.boolean, POLICY.attended, 'assume that a person is present where nothing says'),
  owner: optional(is.shortText, 'the owner of a session that names none'),
  labels: setting(is.labels, '', 'the labels of a session that names none, as NAME=VALUE pairs'),
  label_names: setting(
    is.listOf(is.labelName, MAX_LABEL_NAMES),
    'workload,team',
    "the sender's resource attributes to keep as labels",
  ),

  stall_after: time(POLICY.stallAfterMs, 'the silence after which an open turn is stalled'),
  background_stall_after: time(POLICY.backgroundStallAfterMs, 'the silence after which background work is stalled'),
  wait_deadline: time(POLICY.waitDeadlineMs, 'the time after which a wait for a person is overdue'),
  result_grace: time(POLICY.resultGraceMs, 'the time that a declared check has to report', is.duration),
  expire_after: time(POLICY.expireAfterMs, 'the silence after which a session is forgotten'),
  final_on_exit: setting(is.boolean, false, 'end every session when the sidecar stops, as in a Job'),

  budget_usd: optional(is.dollars, 'the cost of one session that raises over_budget'),
  budget_enforce: setting(is.boolean, POLICY.budgetEnforce, 'stop a session that is over its budget'),
  loop_repeats: setting(is.whole(2, MAX_LOOP_WINDOW), POLICY.loopRepeats, 'the equal tool calls that raise looping'),
  loop_window: setting(is.whole(2, MAX_LOOP_WINDOW), POLICY.loopWindow, 'the recent calls in which to count them'),
  tool_failures: setting(is.whole(1), POLICY.toolFailures, 'the failures in a row that raise tool_failures'),
  burn_rate_usd_per_minute: setting(is.dollars, POLICY.burnRateUsdPerMinute, 'the spending that raises burn_rate'),
  burn_window: time(POLICY.burnWindowMs, 'the time over which spending is measured'),
  cache_hit_ratio: setting(is.ratio, POLICY.cacheHitRatio, 'the ratio under which low_cache_hit is raised'),
  cache_hit_after_requests: setting(is.whole(1), POLICY.cacheHitAfterRequests, 'the requests before it is judged'),
};

export const SCHEMA = { ...SERVING, ...JUDGING };

type Schema = typeof SCHEMA;
export type SettingName = keyof Schema;
/** Durations are in milliseconds. */
export type Settings = {
  [N in SettingName]: z.output<Schema[N]['kind']> | Extract<Schema[N]['byDefault'], undefined>;
};

/** A setting as a program gives it. Numbers, lists and maps keep their types. */
type GivenValue<T> = T extends string | boolean
  ? T
  : T extends number
    ? number | string
    : T extends readonly (infer Item)[]
      ? readonly GivenValue<Item>[]
      : T extends ReadonlyMap<string, unknown>
        ? Record<string, ScheduleRequest>
        : T extends NamedToken
          ? GivenToken
          : T extends NotifyTarget
            ? GivenTarget
            : T extends Labels
              ? Labels
              : string;
export type GivenSettings = { [Name in SettingName]?: GivenValue<NonNullable<Settings[Name]>> };

export type JudgingName = keyof typeof JUDGING;

export const SETTING_NAMES = Object.keys(SCHEMA) as SettingName[];
export const JUDGING_NAMES = Object.keys(JUDGING) as SettingName[];

export const variableOf = (name: string) => `VITALS_${name.toUpperCase()}`;
export const flagOf = (name: string) => `--${name.replaceAll('_', '-')}`;
