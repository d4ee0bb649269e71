// Turns "nothing came" into advice. It proves nothing: Claude Code has more such settings, and policy that no file shows.

import { PROTOCOLS } from '../../model/export-status.js';
import { KEEP_BOTH } from './existing-telemetry.js';
import type { Layer } from './layers.js';
import { envOf, isSetByPolicy, variablesOf } from './layers.js';
import { sameUrl } from './our-hooks.js';
import type { ClaudeSettings } from './settings-file.js';
import { isOn, routeOf, shownUrl } from './telemetry-route.js';

export interface Suspect {
  code: string;
  /** It names no path, so that it can go into a job's summary. */
  message: string;
  fix: string;
}

export const RUN_INIT = 'Run: claude-vitals init';

const ASK_FOR_DROP_IN = 'Ask your administrator to add what claude-vitals init --managed prints.';

const HOOK_SETTINGS: Record<string, (value: unknown) => boolean> = {
  disableAllHooks: (value) => value === true,
  allowManagedHooksOnly: (value) => value === true,
  strictPluginOnlyCustomization: (value) => value === true || [value].flat().includes('hooks'),
};

export function suspectsForHooks(layers: Layer[], env = envOf(layers)): Suspect[] {
  const inFiles = layers.flatMap(({ scope, settings }) =>
    Object.entries(HOOK_SETTINGS).flatMap(([key, blocks]) => {
      const fix =
        scope !== 'managed' ? 'Remove it.' : key === 'disableAllHooks' ? 'Ask your administrator.' : ASK_FOR_DROP_IN;
      return blocks(settings[key])
        ? { code: 'hooks_disabled', message: `${key} is set in the ${scope} settings`, fix }
        : [];
    }),
  );
  const switches = ['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'].filter((name) => isOn(env[name]));
  return [
    ...inFiles,
    ...switches.map((name) => ({ code: 'hooks_disabled', message: `${name} is set`, fix: `Unset ${name}.` })),
  ];
}

/** The telemetry variables that managed settings decide, whatever a user or `run` asks for. */
export function managedTelemetry(layers: Layer[]): string[] {
  const names = layers.flatMap(({ scope, settings }) => (scope === 'managed' ? Object.keys(settings.env ?? {}) : []));
  return [...new Set(names)].filter((name) =>
    /^(CLAUDE_CODE_ENABLE_TELEMETRY$|OTEL_(LOGS_EXPORTER|EXPORTER_OTLP_|SDK_DISABLED))/.test(name),
  );
}

export function suspectsForTelemetry(layers: Layer[], url: string): Suspect[] {
  const env = envOf(layers);
  const route = routeOf(env, 'logs');
  const byPolicy = managedTelemetry(layers);
  const chosen = byPolicy.length > 0 ? `, and the managed settings set ${byPolicy.join(', ')}` : '';
  const toStay = 'To stay with hooks alone, start the sidecar with VITALS_SOURCES=hooks.';
  const inProject = (holds: (settings: ClaudeSettings) => unknown) =>
    layers.some(({ scope, settings }) => scope === 'project' && holds(settings));
  const hasManagedHelper = isSetByPolicy(layers, 'otelHeadersHelper');

  const rules: [holds: unknown, code: string, message: string, fix: string][] = [
    [
      !route && inProject((settings) => routeOf(variablesOf(settings), 'logs')),
      'telemetry_in_project',
      "Claude Code ignores the telemetry variables in a project's settings",
      RUN_INIT,
    ],
    [
      !route,
      'telemetry_off',
      `CLAUDE_CODE_ENABLE_TELEMETRY is not 1, or OTEL_LOGS_EXPORTER does not list otlp${chosen}`,
      chosen ? `Ask your administrator. ${toStay}` : RUN_INIT,
    ],
    [
      inProject(({ env }) => env?.OTEL_LOGS_EXPORTER === 'none'),
      'telemetry_off',
      'the project settings set OTEL_LOGS_EXPORTER to none',
      'Remove that line.',
    ],
    [
      route && !sameUrl(route.base, url),
      'telemetry_elsewhere',
      `log events go to ${shownUrl(route?.base ?? '')}${chosen}`,
      `${toStay} ${chosen ? 'Or ask your administrator for a copy from that Collector.' : `claude-vitals init --redirect takes them, and so cuts that backend off. ${KEEP_BOTH}`}`,
    ],
    [
      route && !PROTOCOLS.some((known) => known === route.protocol),
      'no_protocol',
      `OTEL_EXPORTER_OTLP_PROTOCOL is none of ${PROTOCOLS.join(', ')}`,
      RUN_INIT,
    ],
    [
      !isOn(env.OTEL_METRICS_INCLUDE_SESSION_ID ?? 'true'),
      'session_id_off',
      'OTEL_METRICS_INCLUDE_SESSION_ID is off, so no event names its session id',
      RUN_INIT,
    ],
    [
      hasManagedHelper,
      'headers_helper',
      'otelHeadersHelper is set in the managed settings, so Claude Code ignores any other endpoint',
      `Ask your administrator for a copy of the telemetry. ${toStay}`,
    ],
    [
      !hasManagedHelper && layers.some(({ settings }) => settings.otelHeadersHelper),
      'headers_helper',
      "otelHeadersHelper outranks the sidecar's token",
      "Have it give the sidecar's token, or remove it.",
    ],
  ];
  return rules.flatMap(([holds, code, message, fix]) => (holds ? { code, message, fix } : []));
}
