import type { Address } from '../config/address.js';
import * as is from '../config/values.js';
import type { Logger } from '../model/logger.js';
import { OTLP_SIGNALS, type OtlpSignal } from '../model/outbox.js';
import { type Destination, destinationOf, endpoint, PREFIX } from './destination.js';
import { isOwnAddress } from './own-address.js';
import { type Env, flag, isSet, milliseconds, pairs, read } from './variables.js';

/** The specification's default. */
const DEFAULT_INTERVAL_MS = 60_000;
/** Prometheus forgets a series that has had no sample for this long. */
const LOOKBACK_MS = 300_000;
const EXPORTERS = is.listOf(is.oneOf(['otlp', 'none', 'console', 'prometheus']));
const TEMPORALITY = is.oneOf(['cumulative', 'delta', 'lowmemory']);
const OPTION = '(ENDPOINT|PROTOCOL|HEADERS|COMPRESSION|TIMEOUT|INSECURE|(CLIENT_)?CERTIFICATE|CLIENT_KEY)';

export interface Backend {
  takes(signal: OtlpSignal): boolean;
  destinations: Partial<Record<OtlpSignal, Destination>>;
  /** Our own metrics are also printed. */
  console: boolean;
  exportsAnything: boolean;
  intervalMs: number;
  /** Push our counters and histograms as deltas. */
  deltas: boolean;
  resourceAttributes: Record<string, string>;
  /** The variables that the SDK reads itself. */
  sdkEnv: Env;
}

/**
 * An endpoint that points at this sidecar was meant for Claude Code. It is ignored with its options, because its
 * headers hold our ingest token, which no backend should see.
 */
function withoutInherited(env: Env, ownAddresses: readonly Address[], log: Logger): Env {
  const kept = { ...env };
  for (const prefix of [PREFIX, ...OTLP_SIGNALS.map((signal) => `${PREFIX}${signal.toUpperCase()}_`)]) {
    const url = read(env, endpoint('http'), `${prefix}ENDPOINT`);
    if (!url || !isOwnAddress(url, ownAddresses)) continue;
    const ignored = Object.keys(env).filter((name) => name.match(`^${prefix}${OPTION}$`) && isSet(env, name));
    for (const name of ignored) delete kept[name];
    log.warn({ ignored }, `${prefix}ENDPOINT is this sidecar itself, so it is ignored`);
  }
  return kept;
}

function resourceAttributesOf(env: Env, log: Logger): Record<string, string> {
  const given = Object.fromEntries(read(env, pairs, 'OTEL_RESOURCE_ATTRIBUTES') ?? []);
  const name = env.OTEL_SERVICE_NAME?.trim() || given['service.name'];
  // Under Claude Code's service name, a Collector would route our exports back to us.
  const inherited = name === 'claude-code' || name === 'claude-code-desktop';
  if (inherited) log.warn({}, `the service name ${name} is Claude Code's, so claude-vitals is used`);
  return { ...given, 'service.name': name && !inherited ? name : 'claude-vitals' };
}

/** With no endpoint nothing is exported, because the SDK's default endpoint is the sidecar's own port. */
export function resolveBackend(fullEnv: Env, ownAddresses: readonly Address[], log: Logger): Backend {
  const env = read(fullEnv, flag, 'OTEL_SDK_DISABLED') === 'true' ? {} : withoutInherited(fullEnv, ownAddresses, log);
  const exportersOf = (signal: OtlpSignal) => read(env, EXPORTERS, `OTEL_${signal.toUpperCase()}_EXPORTER`) ?? ['otlp'];
  const destinations: Backend['destinations'] = {};
  for (const signal of OTLP_SIGNALS) {
    if (exportersOf(signal).includes('otlp')) destinations[signal] = destinationOf(env, signal);
  }
  const intervalMs = read(env, milliseconds, 'OTEL_METRIC_EXPORT_INTERVAL') ?? DEFAULT_INTERVAL_MS;
  if (destinations.metrics && intervalMs >= LOOKBACK_MS) {
    log.warn({}, 'OTEL_METRIC_EXPORT_INTERVAL is 5 minutes or more, so alerts will lose the series between pushes');
  }
  const takes = (signal: OtlpSignal) => destinations[signal] !== undefined;
  const console = exportersOf('metrics').includes('console');
  const { OTEL_LOG_LEVEL, OTEL_NODE_RESOURCE_DETECTORS, OTEL_RESOURCE_ATTRIBUTES } = env;
  return {
    takes,
    destinations,
    console,
    exportsAnything: console || OTLP_SIGNALS.some(takes),
    intervalMs,
    deltas: (read(env, TEMPORALITY, `${PREFIX}METRICS_TEMPORALITY_PREFERENCE`) ?? 'cumulative') !== 'cumulative',
    resourceAttributes: resourceAttributesOf(env, log),
    sdkEnv: { OTEL_LOG_LEVEL, OTEL_NODE_RESOURCE_DETECTORS, OTEL_RESOURCE_ATTRIBUTES },
  };
}
