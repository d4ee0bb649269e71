// Likely causes when nothing arrives. They prove nothing: Claude Code has more such settings, and policy that no file
// shows.

import { sameUrl } from '../../config/address.js';
import { PROTOCOLS } from '../../model/export-status.js';
import { HOOKS_ALONE, KEEP_BOTH } from './existing-telemetry.js';
import { envOf, isSetByPolicy, type Layer, mergedVariables, settingsIn } from './layers.js';
import { isOn, routeOf, shownUrl } from './telemetry-route.js';

export interface Suspect {
  code: string;
  /** It names no path, so that it can go into a job's summary. */
  message: string;
  fix: string;
}

export const RUN_INIT = 'Run: claude-vitals init';

const ASK_FOR_DROP_IN = 'Ask your administrator to add what claude-vitals init --managed prints.';

const LOG_ROUTING = /^(CLAUDE_CODE_ENABLE_TELEMETRY$|OTEL_(LOGS_EXPORTER|EXPORTER_OTLP_|SDK_DISABLED))/;

const HOOK_SETTINGS: Record<string, (value: unknown) => boolean> = {
  disableAllHooks: (value) => value === true,
  allowManagedHooksOnly: (value) => value === true,
  strictPluginOnlyCustomization: (value) => value === true || [value].flat().includes('hooks'),
};

const hooksDisabled = (message: string, fix: string): Suspect => ({ code: 'hooks_disabled', message, fix });

export function suspectsForHooks(layers: Layer[], env = envOf(layers)): Suspect[] {
  const inFiles = layers.flatMap(({ scope, settings }) => {
    const keys = Object.keys(HOOK_SETTINGS).filter((key) => HOOK_SETTINGS[key]?.(settings[key]));
    const ask = (key: string) => (key === 'disableAllHooks' ? 'Ask your administrator.' : ASK_FOR_DROP_IN);
    return keys.map((key) =>
      hooksDisabled(`${key} is set in the ${scope} settings`, scope === 'managed' ? ask(key) : 'Remove it.'),
    );
  });
  const switches = ['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'].filter((name) => isOn(env[name]));
  return [...inFiles, ...switches.map((name) => hooksDisabled(`${name} is set`, `Unset ${name}.`))];
}

/** The telemetry variables that managed settings decide, whatever a user or `run` asks for. */
export function managedTelemetry(layers: Layer[]): string[] {
  const managed = mergedVariables(settingsIn(layers, 'managed'));
  return Object.keys(managed).filter((name) => LOG_ROUTING.test(name));
}

export function suspectsForTelemetry(layers: Layer[], url: string): Suspect[] {
  const env = envOf(layers);
  const route = routeOf(env, 'logs');
  const byPolicy = managedTelemetry(layers);
  const chosen = byPolicy.length > 0 ? `, and the managed settings set ${byPolicy.join(', ')}` : '';
  const project = settingsIn(layers, 'project').map((settings) => mergedVariables([settings]));
  const suspects: Suspect[] = [];
  const suspect = (code: string, message: string, fix = RUN_INIT) => suspects.push({ code, message, fix });

  if (!route && project.some((variables) => routeOf(variables, 'logs'))) {
    suspect('telemetry_in_project', "Claude Code ignores the telemetry variables in a project's settings");
  }
  if (!route) {
    const message = `CLAUDE_CODE_ENABLE_TELEMETRY is not 1, or OTEL_LOGS_EXPORTER does not list otlp${chosen}`;
    suspect('telemetry_off', message, chosen ? `Ask your administrator. ${HOOKS_ALONE}` : RUN_INIT);
  }
  if (project.some((variables) => variables.OTEL_LOGS_EXPORTER === 'none')) {
    suspect('telemetry_off', 'the project settings set OTEL_LOGS_EXPORTER to none', 'Remove that line.');
  }
  if (route && !sameUrl(route.base, url)) {
    const redirect = `claude-vitals init --redirect takes them, and so cuts that backend off. ${KEEP_BOTH}`;
    const other = chosen ? 'Or ask your administrator for a copy from that Collector.' : redirect;
    suspect('telemetry_elsewhere', `log events go to ${shownUrl(route.base)}${chosen}`, `${HOOKS_ALONE} ${other}`);
  }
  if (route && !PROTOCOLS.some((known) => known === route.protocol)) {
    suspect('no_protocol', `OTEL_EXPORTER_OTLP_PROTOCOL is none of ${PROTOCOLS.join(', ')}`);
  }
  if (!isOn(env.OTEL_METRICS_INCLUDE_SESSION_ID ?? 'true')) {
    suspect('session_id_off', 'OTEL_METRICS_INCLUDE_SESSION_ID is off, so no event names its session id');
  }
  if (isSetByPolicy(layers, 'otelHeadersHelper')) {
    const message = 'otelHeadersHelper is set in the managed settings, so Claude Code ignores any other endpoint';
    suspect('headers_helper', message, `Ask your administrator for a copy of the telemetry. ${HOOKS_ALONE}`);
  } else if (layers.some(({ settings }) => settings.otelHeadersHelper)) {
    const fix = "Have it give the sidecar's token, or remove it.";
    suspect('headers_helper', "otelHeadersHelper outranks the sidecar's token", fix);
  }
  return suspects;
}
