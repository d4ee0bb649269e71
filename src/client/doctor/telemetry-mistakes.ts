import type { Info } from '../api.js';
import { isLocal } from '../init/choose.js';
import { TEMPORALITY, type Variables } from '../init/claude-settings.js';
import { variablesOf } from '../init/layers.js';
import { contentSwitchesOn, isOn, type Route, routeOf, routesOf, shownUrl } from '../init/telemetry-route.js';
import type { Configured } from './configured.js';
import { RUN_INIT } from './hook-mistakes.js';
import { error, type Finding, warning } from './report.js';

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'];

const gap = (code: string, message: string, fix = RUN_INIT) => error(code, 'coverage_gap', message, fix);

export const hasProtocol = ({ protocol = '' }: Route) => PROTOCOLS.includes(protocol);

function switchedOff({ env, layers }: Configured): Finding {
  const inProject = layers.find(({ scope, settings }) => scope === 'project' && routeOf(variablesOf(settings), 'logs'));
  if (inProject) return gap('telemetry_in_project', `Claude Code ignores the telemetry variables in ${inProject.path}`);
  const cause = isOn(env.CLAUDE_CODE_ENABLE_TELEMETRY)
    ? 'OTEL_LOGS_EXPORTER does not list otlp'
    : 'CLAUDE_CODE_ENABLE_TELEMETRY is not 1';
  return gap('telemetry_off', `Claude Code sends no log events: ${cause}`);
}

function contentSwitches(env: Variables): Finding[] {
  const on = contentSwitchesOn(env).join(', ');
  if (!on) return [];
  const remote = routesOf(env).find(({ base }) => !isLocal(base));
  if (remote)
    return [
      error(
        'content_switches',
        undefined,
        `content switches send content to ${shownUrl(remote.base)}: ${on}`,
        `Unset ${on}, unless that backend is meant to have the content: it would get none from then on.`,
      ),
    ];
  return [
    warning('content_switches', `content switches are on: ${on}`, 'The sidecar drops what they add, so unset them.'),
  ];
}

function temporality(env: Variables, info: Info | undefined): Finding[] {
  if (!info?.forward.includes('metrics') || !info.export.metrics.configured) return [];
  if (!routeOf(env, 'metrics'))
    return [warning('metrics_off', 'the sidecar forwards metrics, but Claude Code sends none', RUN_INIT)];
  const sent = env[TEMPORALITY]?.trim().toLowerCase() === 'cumulative' ? 'cumulative' : 'delta';
  const taken = info.export.metrics.temporality;
  if (sent === taken) return [];
  const message = `Claude Code sends ${sent} sums, which are forwarded as they are, but the backend is set to take ${taken} ones`;
  return [
    error(
      'temporality_mismatch',
      'dashboard_stale',
      message,
      `Run claude-vitals init, or set ${TEMPORALITY}=${taken} for Claude Code.`,
    ),
  ];
}

export function examineTelemetry(configured: Configured, info: Info | undefined): Finding[] {
  const { env, layers } = configured;
  if (!routeOf(env, 'logs')) return [switchedOff(configured)];
  const findings: Finding[] = [];

  const lost = routesOf(env).find((route) => !hasProtocol(route));
  if (lost) {
    const state = lost.protocol
      ? `is none of ${PROTOCOLS.join(', ')}`
      : 'is not set, and without it older versions send nothing';
    findings.push(gap('no_protocol', `OTEL_EXPORTER_OTLP_PROTOCOL ${state}`));
  }
  if (!isOn(env.OTEL_METRICS_INCLUDE_SESSION_ID ?? 'true')) {
    findings.push(gap('session_id_off', 'OTEL_METRICS_INCLUDE_SESSION_ID is off, so no event names its session id'));
  }
  const muting = layers.find(
    ({ scope, settings }) => scope === 'project' && settings.env?.OTEL_LOGS_EXPORTER === 'none',
  );
  if (muting)
    findings.push(gap('telemetry_off', `${muting.path} sets OTEL_LOGS_EXPORTER to none`, 'Remove that line.'));

  const helper = layers.find(({ settings }) => settings.otelHeadersHelper);
  if (helper) {
    const message = `otelHeadersHelper in ${helper.path} outranks the configured headers, and was not run`;
    findings.push(
      warning(
        'headers_helper',
        message,
        "Keep it if it gives the sidecar's token, or that of a backend which Claude Code exports to: without it, that backend is cut off. Otherwise remove it.",
      ),
    );
  }
  return [...findings, ...contentSwitches(env), ...temporality(env, info)];
}
