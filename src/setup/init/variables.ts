// Fits our variables to those that the person already has.
import { sameUrl } from '../../config/address.js';
import { listIn } from '../../config/lists.js';
import { OTLP_SIGNALS } from '../../model/outbox.js';
import { telemetryEnv, type Variables, type Wiring } from './claude-settings.js';
import { exporterVariable, pairsIn, routesOf } from './telemetry-route.js';

const OUTRANKING = /^OTEL_EXPORTER_OTLP_((LOGS|METRICS|TRACES)_(ENDPOINT|PROTOCOL|HEADERS)|HEADERS)$/;
const ENDPOINT = /^OTEL_EXPORTER_OTLP_(\w+_)?ENDPOINT$/;

/**
 * The telemetry endpoints that are not among `ours`. An endpoint in the shell counts only while Claude Code exports to
 * it, because other programs read the same variable.
 */
export function foreignEndpoints(effective: Variables, inFiles: Variables, ours: (string | undefined)[]): string[] {
  const written = Object.entries(inFiles).filter(([name, value]) => ENDPOINT.test(name) && value);
  const endpoints = [
    ...routesOf(effective).map(({ base }) => base),
    ...written.map(([, url]) => url.replace(/\/v1\/(logs|metrics|traces)$/, '')),
  ];
  return [...new Set(endpoints)].filter((endpoint) => !ours.some((url) => sameUrl(endpoint, url)));
}

/** `current` is Claude Code's environment without us. `attributes` are the owner and the labels. */
export function fittedVariables(wiring: Wiring, attributes: Variables, current: Variables): Variables {
  // Left alone, these would outrank ours or hand a backend's credential to the sidecar.
  const unset = Object.keys(current).filter((name) => OUTRANKING.test(name));
  const wanted = { ...Object.fromEntries(unset.map((name) => [name, ''])), ...telemetryEnv(wiring) };

  for (const name of OTLP_SIGNALS.map(exporterVariable).filter((name) => name in wanted)) {
    wanted[name] = [...new Set([...listIn(current[name]), 'otlp'])].filter((kind) => kind !== 'none').join(',');
  }
  const interval = Number(current.OTEL_LOGS_EXPORT_INTERVAL);
  if (interval > 0 && interval < Number(wanted.OTEL_LOGS_EXPORT_INTERVAL)) delete wanted.OTEL_LOGS_EXPORT_INTERVAL;

  const ours = Object.entries(attributes).map(([name, value]) => [name, encodeURIComponent(value)]);
  if (ours.length > 0) {
    const pairs = Object.entries({ ...pairsIn(current.OTEL_RESOURCE_ATTRIBUTES), ...Object.fromEntries(ours) });
    wanted.OTEL_RESOURCE_ATTRIBUTES = pairs.map((pair) => pair.join('=')).join(',');
  }
  return wanted;
}
