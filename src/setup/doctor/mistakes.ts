// The mistakes of a set-up whose events may still arrive.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DENIAL } from '../../client/hook/denial.js';
import { isLocal } from '../../config/address.js';
import { VERSION } from '../../config/version.js';
import type { Info } from '../../model/api.js';
import { knowsEvent, MANIFEST_EVENTS } from '../../model/manifest.js';
import type { Delivery } from '../../model/states.js';
import { TEMPORALITY, type Variables } from '../init/claude-settings.js';
import { copiedScript } from '../init/hook-install.js';
import { mergedVariables } from '../init/layers.js';
import { ourHooks } from '../init/our-hooks.js';
import { RUN_INIT, suspectsForHooks } from '../init/suspects.js';
import { contentSwitchesOn, prometheusPortOf, routeOf, routesOf, shownUrl } from '../init/telemetry-route.js';
import { type Configured, type ConfiguredHook, runsCopiedScript } from './configured.js';
import { error, type Finding, warning } from './report.js';

const distinct = <T>(items: T[]) => [...new Set(items)];
const eventsOf = (hooks: ConfiguredHook[]) => distinct(hooks.map(({ event }) => event)).join(', ');

/** Claude Code runs a handler once however many files list it, so only different handlers double an event. */
function twice(hooks: ConfiguredHook[], { layers }: Configured): Finding[] {
  // Such a policy leaves only one of the copies running.
  if (suspectsForHooks(layers).length > 0) return [];
  const actionOf = ({ handler }: ConfiguredHook) => handler.command ?? handler.url;
  const differ = (a: ConfiguredHook, b: ConfiguredHook) => a.event === b.event && actionOf(a) !== actionOf(b);
  const doubled = hooks.filter((hook) => hooks.some((other) => differ(hook, other)));
  if (doubled.length === 0) return [];
  const paths = distinct(doubled.map(({ layer }) => layer.path));
  const fix = paths.length > 1 ? `Keep one. Run: claude-vitals init --remove --settings ${paths[0]}` : RUN_INIT;
  const message = `hooks are installed twice, in ${paths.join(' and ')}: ${eventsOf(doubled)}`;
  return [error('hooks_twice', undefined, message, fix)];
}

function passesReplyOn({ event, handler }: ConfiguredHook): boolean {
  const command = String(handler.command);
  return handler.type === 'http' || (event === 'PreToolUse' && command.includes('curl ') && !command.includes(DENIAL));
}

export function hookMistakes(hooks: ConfiguredHook[], configured: Configured, version = ''): Finding[] {
  const isUnknown = ({ event }: ConfiguredHook) =>
    MANIFEST_EVENTS.some((known) => known === event && version && !knowsEvent(version, known));
  const findings = twice(hooks, configured);
  function report(code: string, found: ConfiguredHook[], delivery: Delivery | undefined, message: string): void {
    const isManaged = found.some(({ layer }) => layer.scope === 'managed');
    const fix = isManaged ? 'Print the drop-in anew with claude-vitals init --managed.' : RUN_INIT;
    if (found.length > 0) findings.push(error(code, delivery, `${message}: ${eventsOf(found)}`, fix));
  }
  const voidsFile = `Claude Code ${version} may ignore a whole settings file for an event that it does not know`;
  const unsafe = 'these hooks give Claude Code whatever answers on the port, which could approve a tool';
  const asyncHooks = hooks.filter(({ handler }) => handler.async);
  report('unknown_event', hooks.filter(isUnknown), 'coverage_gap', voidsFile);
  report('async_hook', asyncHooks, 'coverage_gap', 'async hooks lose their events when a headless run exits');
  report('unsafe_hook', hooks.filter(passesReplyOn), undefined, unsafe);
  if (hooks.some(runsCopiedScript) && isCopyOutdated()) {
    const message = 'the hooks run a copy of another version of claude-vitals';
    findings.push(warning('hook_program_outdated', message, RUN_INIT));
  }
  return findings;
}

function isCopyOutdated(): boolean {
  const manifest = join(copiedScript(), '..', '..', '..', 'package.json');
  return existsSync(manifest) && !readFileSync(manifest, 'utf8').includes(`"${VERSION}"`);
}

function contentSwitches(env: Variables): Finding[] {
  const on = contentSwitchesOn(env).join(', ');
  if (!on) return [];
  const remote = routesOf(env).find(({ base }) => !isLocal(base));
  const unset = 'The sidecar drops what they add, so unset them.';
  if (!remote) return [warning('content_switches', `content switches are on: ${on}`, unset)];
  const fix = `Unset ${on}, unless that backend is meant to have the content: it would get none from then on.`;
  const message = `content switches send content to ${shownUrl(remote.base)}: ${on}`;
  return [error('content_switches', undefined, message, fix)];
}

function temporality(env: Variables, info: Info | undefined): Finding[] {
  if (!info?.forward.includes('metrics') || !info.export.metrics.configured) return [];
  if (!routeOf(env, 'metrics'))
    return [warning('metrics_off', 'the sidecar forwards metrics, but Claude Code sends none', RUN_INIT)];

  const sent = env[TEMPORALITY]?.trim().toLowerCase() === 'cumulative' ? 'cumulative' : 'delta';
  const taken = info.export.metrics.temporality;
  if (sent === taken) return [];
  const message = `Claude Code sends ${sent} sums, which are forwarded as they are, but the backend is set to take ${taken} ones`;
  const fix = `Run claude-vitals init, or set ${TEMPORALITY}=${taken} for Claude Code.`;
  return [error('temporality_mismatch', 'dashboard_stale', message, fix)];
}

export const telemetryMistakes = (env: Variables, info?: Info) => [...contentSwitches(env), ...temporality(env, info)];

/** The ways in which our set-up would take a port or a setting from the host. */
export function clashes({ env, layers }: Configured, url: string, info: Info | undefined): Finding[] {
  const findings: Finding[] = [];
  const port = prometheusPortOf(env);
  if (port && isLocal(url) && port === info?.ops_port) {
    const message = `the sidecar has port ${port}, so Claude Code's own Prometheus exporter cannot serve there`;
    const fix = 'Start the sidecar with a free port in VITALS_OPS_ADDR. For the service, claude-vitals init does that.';
    findings.push(error('port_clash', undefined, message, fix));
  }

  const managed = layers.filter(({ scope }) => scope === 'managed');
  const at = managed.findLastIndex(({ settings }) => ourHooks(settings).length > 0);
  const ours = managed[at]?.settings.env ?? {};
  const theirs = mergedVariables(managed.slice(0, Math.max(at, 0)).map(({ settings }) => settings));
  const overridden = Object.keys(ours).filter((name) => name in theirs && theirs[name] !== ours[name]);
  if (overridden.length > 0) {
    const message = `${managed[at]?.path} overrides the policy's ${overridden.join(', ')}`;
    const fix = 'Print it anew with claude-vitals init --managed --sources hooks.';
    findings.push(error('policy_overridden', undefined, message, fix));
  }
  return findings;
}
