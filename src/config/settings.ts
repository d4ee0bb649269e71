import { UserError } from '../model/errors.js';
import type { Policy } from '../model/policy.js';
import { formatAddress, isLoopback, reachable } from './address.js';
import { describeIssue } from './fields.js';
import { type GivenSettings, SCHEMA, SETTING_NAMES, type SettingName, type Settings, variableOf } from './schema.js';
import { type Flags, fromFile, fromFlags, fromProgram, fromVariables, type Written } from './sources.js';
import { faultsOfTokens } from './tokens.js';

/** Flags win over variables, and variables over the file. Flags are keyed as in the file: `{ ops_addr: 'off' }`. */
export function loadSettings(env: NodeJS.ProcessEnv, flags: Flags = {}): Promise<Settings> {
  return settle(env, fromFlags(flags), flags.config);
}

/** A program's settings have the priority of flags. */
export async function loadGivenSettings(env: NodeJS.ProcessEnv, given: GivenSettings): Promise<Settings> {
  return settle(env, fromProgram(given));
}

type OriginOf = (name: SettingName, ...path: PropertyKey[]) => string;

async function settle(env: NodeJS.ProcessEnv, first: Written, config?: string): Promise<Settings> {
  const file = config || env.VITALS_CONFIG;
  const written = new Map([...(file ? await fromFile(file) : []), ...fromVariables(env), ...first]);
  const originOf: OriginOf = (name, ...path) =>
    written.get(name)?.originAt?.(path) ?? written.get(name)?.origin ?? variableOf(name);

  const faults: string[] = [];
  const entries = SETTING_NAMES.map((name) => {
    const { kind, byDefault } = SCHEMA[name];
    const { data, error } = kind.optional().safeParse(written.get(name)?.value ?? byDefault);
    for (const issue of error?.issues ?? []) faults.push(describeIssue(issue, originOf(name, ...issue.path)));
    return [name, data];
  });
  const settings: Settings = Object.fromEntries(entries);
  if (faults.length === 0) faults.push(...contradictions(settings, originOf));
  if (faults.length > 0) throw new UserError(faults.join('\n'));
  return settings;
}

function contradictions(settings: Settings, originOf: OriginOf): string[] {
  const faults: string[] = [];
  if (settings.loop_repeats > settings.loop_window) {
    faults.push(`${originOf('loop_repeats')} must not exceed ${originOf('loop_window')}`);
  }
  if ((settings.tls_cert === undefined) !== (settings.tls_key === undefined)) {
    faults.push(`${originOf('tls_cert')} and ${originOf('tls_key')} must be set together`);
  }
  if (settings.final_on_exit && settings.database_url !== undefined) {
    faults.push(`${originOf('final_on_exit')} would end the sessions of every replica of ${originOf('database_url')}`);
  }
  const unsupported = unsupportedInUrl(settings.database_url ?? '');
  if (unsupported) faults.push(`${originOf('database_url')} ${unsupported}`);
  const [exposed] = listenersBeyondLoopback(settings);
  if (exposed && settings.gateway === false) {
    faults.push(`${exposed} is not loopback, which makes a gateway. Unset ${originOf('gateway')}`);
  }
  if (settings.local_names && isGateway(settings)) {
    faults.push(`${originOf('local_names')} is only for a sidecar that listens on loopback and is no gateway`);
  }
  if (settings.relay_url && (isGateway(settings) || settings.database_url)) {
    const use = "one machine's sidecar on loopback, and not for a gateway or PostgreSQL";
    faults.push(`${originOf('relay_url')} is for ${use}`);
  }
  if (Object.keys(settings.labels).some((name) => !settings.label_names.includes(name))) {
    const names = settings.label_names.join(', ');
    faults.push(`${originOf('labels')} may use only the names in ${originOf('label_names')}: ${names}`);
  }
  for (const [index, { labels }] of settings.notify.entries()) {
    const names = settings.label_names;
    if (Object.keys(labels).some((name) => !names.includes(name)))
      faults.push(
        `${originOf('notify', index)}: entry ${index + 1}: labels may use only the names in label_names: ${names.join(', ')}`,
      );
  }
  const plain = [...settings.token, ...settings.outcome_token, ...settings.read_token];
  const ofTokens = faultsOfTokens(settings.tokens, plain, settings.label_names);
  return [...faults, ...ofTokens.map(([index, fault]) => `${originOf('tokens', index)}: entry ${index + 1}: ${fault}`)];
}

/** What `psql` takes and our driver does not. */
function unsupportedInUrl(url: string): string | undefined {
  if (/^[^/]*\/\/([^/?]*@)?[^/?@]*,[^/?@]*([/?]|$)/.test(url))
    return 'names several hosts. Give one name that always leads to the primary';
  if (!/[?&]channel_binding=require/.test(url)) return undefined;
  return 'has channel_binding=require, which the driver cannot enforce. Write channel_binding=prefer, with sslmode=verify-full';
}

/** The ingest listeners that other machines can reach, each as VARIABLE=ADDRESS. */
export function listenersBeyondLoopback({ http_addr, grpc_addr }: Settings): string[] {
  return Object.entries({ VITALS_HTTP_ADDR: http_addr, VITALS_GRPC_ADDR: grpc_addr }).flatMap(([variable, address]) =>
    address === 'off' || isLoopback(address.host) ? [] : `${variable}=${formatAddress(address)}`,
  );
}

export function isGateway(settings: Settings): boolean {
  return settings.gateway ?? (settings.database_url !== undefined || listenersBeyondLoopback(settings).length > 0);
}

export function pageUrlOf({ public_url, tls_cert, http_addr }: Settings): string {
  return public_url ?? `${tls_cert ? 'https' : 'http'}://${formatAddress(reachable(http_addr))}`;
}

export function policyOf(settings: Settings, exportSpans = false): Policy {
  return {
    stallAfterMs: settings.stall_after,
    backgroundStallAfterMs: settings.background_stall_after,
    waitDeadlineMs: settings.wait_deadline,
    resultGraceMs: settings.result_grace,
    expireAfterMs: settings.expire_after,
    budgetUsd: settings.budget_usd,
    attended: settings.attended,
    owner: settings.owner,
    labels: settings.labels,
    sources: settings.sources,
    gateway: isGateway(settings),
    relays: settings.relay_url ? true : undefined,
    exportSpans,
    historyMs: settings.history,
    budgetEnforce: settings.budget_enforce,
    hasOutcomeToken: settings.outcome_token.length > 0,
    loopRepeats: settings.loop_repeats,
    loopWindow: settings.loop_window,
    toolFailures: settings.tool_failures,
    burnRateUsdPerMinute: settings.burn_rate_usd_per_minute,
    burnWindowMs: settings.burn_window,
    cacheHitRatio: settings.cache_hit_ratio,
    cacheHitAfterRequests: settings.cache_hit_after_requests,
  };
}
