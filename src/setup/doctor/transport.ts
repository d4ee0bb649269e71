import { existsSync } from 'node:fs';
import type { Api } from '../../client/api.js';
import { createClient } from '../../client/api.js';
import { ApiError } from '../../client/request.js';
import { poll } from '../../client/waiting.js';
import { sameUrl } from '../../config/address.js';
import type { Info } from '../../model/api.js';
import { UserError } from '../../model/errors.js';
import { isAtLeast } from '../../model/manifest.js';
import { UPDATE_PLUGIN } from '../../model/plugin.js';
import type { Delivery } from '../../model/states.js';
import type { SessionDetailView } from '../../model/view.js';
import { copiedScript } from '../init/hook-install.js';
import { hasUserPlugin, PLUGIN_ID } from '../init/plugin.js';
import { gatewayBehind } from '../init/relay.js';
import { RUN_INIT, type Suspect, suspectsForHooks, suspectsForTelemetry } from '../init/suspects.js';
import { isOn, routeOf, shownUrl } from '../init/telemetry-route.js';
import { configuredHooks, runsCopiedScript } from './configured.js';
import { lacksToken, type Probe } from './probe.js';
import { error, type Finding, failed, judged, type Result, warning } from './report.js';
import { startClaude } from './start-claude.js';

const NEW_TOKEN = 'Set VITALS_TOKEN to a token of the sidecar, and run: claude-vitals init';
const lost = (code: string, message: string, fix: string) => error(code, 'delivery_failed_hidden', message, fix);

function blame(delivery: Delivery, opening = '') {
  return ({ code, message, fix }: Suspect) => error(code, delivery, opening + message, fix);
}

export async function identify(api: Api): Promise<{ info?: Info; fault?: Finding }> {
  try {
    return { info: await api.info() };
  } catch (fault) {
    if (!(fault instanceof UserError)) throw fault;
    return { fault: whyUnidentified(api.url, fault) };
  }
}

function whyUnidentified(url: string, fault: UserError): Finding {
  const { status, code } = fault instanceof ApiError ? fault : { status: 200, code: undefined };
  if (status === undefined) {
    const [message = '', fix = 'See that the sidecar runs and can be reached.'] = fault.message.split(/(?<=\))\. /);
    return lost('unreachable', message, fix);
  }
  if (code && lacksToken(fault)) return lost('token_refused', fault.message, NEW_TOKEN);
  if (status >= 500)
    return lost('unavailable', `${url} answered ${status}`, 'See the log of the sidecar, or of the proxy before it.');
  const fix = 'Stop it, or start the sidecar with another --http-addr and give init that --url.';
  return lost('another_program', `another program answers at ${url}`, fix);
}

export interface Arrival {
  result: Result;
  detail?: SessionDetailView;
}

/** Earlier versions log nothing until they are given a prompt. */
const LOGS_ITS_START = '2.1.274';

function whyNoHooks({ api, configured, hooks }: Probe): Finding[] {
  const { layers, env } = configured;
  const [elsewhere] = configuredHooks(configured, api.url);
  if (!elsewhere) return [error('no_hooks', 'manifest_drift', 'no hook of ours is configured', RUN_INIT)];
  if (hooks.length === 0) {
    const message = `the hooks in ${elsewhere.layer.path} go to ${shownUrl(elsewhere.url)}, not to ${api.url}`;
    return [error('hooks_elsewhere', 'manifest_drift', message, 'Give doctor that --url, or give init this one.')];
  }
  const suspects = suspectsForHooks(layers);
  if (suspects.length > 0) return suspects.map(blame('manifest_drift', 'no hook arrived: '));
  if (hooks.some(runsCopiedScript) && !existsSync(copiedScript())) {
    return [lost('hook_program_missing', `the hooks run ${copiedScript()}, which is gone`, RUN_INIT)];
  }
  if (isOn(env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB) && env.VITALS_TOKEN) {
    const message = 'no hook arrived: CLAUDE_CODE_SUBPROCESS_ENV_SCRUB keeps VITALS_TOKEN from the hooks';
    return [lost('token_scrubbed', message, 'Use a relay, whose hooks need no token: claude-vitals init --relay')];
  }
  if (hooks.every(({ layer }) => layer.scope === 'managed')) {
    const message = 'no hook arrived. Claude Code ignores the managed files if a server or MDM policy applies';
    const fix =
      'See which applies with /status in Claude Code. Put our settings in that policy, or set its managedSourcesBehavior to "merge".';
    return [lost('nothing_arrived', message, fix)];
  }
  const fix = `${RUN_INIT}, with the sidecar running. If that does not help, see its log, and look for a policy with /status in Claude Code.`;
  return [lost('nothing_arrived', 'Claude Code started, but no hook arrived', fix)];
}

function whyNoTelemetry({ api, configured }: Probe, version: string): Finding[] {
  const suspects = suspectsForTelemetry(configured.layers, api.url);
  if (suspects.length > 0) return suspects.map(blame('coverage_gap', 'no log event arrived: '));
  if (!isAtLeast(version, LOGS_ITS_START)) {
    const fix = 'Run a session, and see that status shows its cost.';
    return [warning('telemetry_untried', `Claude Code ${version} logs nothing without a prompt`, fix)];
  }
  const fix = `See the sidecar's log for a refusal. ${NEW_TOKEN}`;
  return [error('telemetry_lost', 'coverage_gap', 'Claude Code started, but no log event arrived', fix)];
}

const LOSSES = {
  hooks: 'The plugin gives the verdict. If it fails to load, there will be no hooks to fall back on.',
  telemetry: 'The plugin gives the verdict and the cost. Traces will have no span for each model request.',
};

function whyNoPlugin({ configured }: Probe, detail: SessionDetailView | undefined): Finding[] {
  if (detail?.plugin_mismatch)
    return [
      warning('plugin_mismatch', 'the plugin is of another version than the sidecar, which ignores it', UPDATE_PLUGIN),
    ];
  const isManaged = configured.layers.some(({ settings }) => PLUGIN_ID in Object(settings.enabledPlugins));
  if (!hasUserPlugin() && !isManaged) return [];
  const message = 'the plugin is installed and did not report, so verdicts are inferred from hooks and telemetry';
  const fix = `A policy, a setting or a proxy may keep it from working. ${RUN_INIT}, which then adds the tool hooks.`;
  return [warning('plugin_silent', message, fix)];
}

/** A Collector may copy the telemetry straight to a relay's gateway, which then has both sources. */
async function lookUpAlongTheWay({ api, info }: Probe, id: string, goesElsewhere: boolean) {
  const here = await api.lookup(id);
  if (!info.relay || !goesElsewhere) return here;
  const token = gatewayBehind(api.url)?.token ?? process.env.VITALS_RELAY_TOKEN ?? process.env.VITALS_TOKEN;
  const there = await createClient({ url: info.relay.url, token })
    .lookup(id)
    .catch(() => undefined);
  const hasAll = there?.attempts.some(
    ({ hooks, telemetry }) => telemetry && hooks === !!here?.attempts.some((each) => each.hooks),
  );
  // The telemetry can reach the gateway before the relay has passed on the last hook.
  const hasCaughtUp = there?.ended || !here?.ended;
  return hasAll && hasCaughtUp ? there : here;
}

export async function tryTransport(probe: Probe, version: string | undefined): Promise<Arrival> {
  const { api, info, configured, timeoutMs } = probe;
  const { id, fault, skippedProject } = await startClaude(configured);
  const noClaude = 'See that claude is on the PATH, and starts in this shell.';
  if (fault) return { result: failed(error('no_claude', undefined, fault, noClaude)) };

  const wanted = info.sources === 'both' ? (['hooks', 'telemetry'] as const) : [info.sources];
  // The process has exited, so only a Collector on the way can still hold something.
  const route = routeOf(configured.env, 'logs');
  const mayBeHeld = wanted.includes('telemetry') && route && !sameUrl(route.base, api.url);
  const hasLogs = (found?: SessionDetailView) => found?.attempts.some(({ telemetry }) => telemetry);
  const detail = await poll(() => lookUpAlongTheWay(probe, id, !!mayBeHeld), hasLogs, mayBeHeld ? timeoutMs : 0);
  const arrived = wanted.filter((source) => detail?.attempts.some((attempt) => attempt[source]));

  const hasPlugin = !!detail?.attempts.some(({ plugin }) => plugin);
  const findings = wanted.flatMap((source) => {
    if (arrived.includes(source)) return [];
    const causes = source === 'hooks' ? whyNoHooks(probe) : whyNoTelemetry(probe, version ?? LOGS_ITS_START);
    // The plugin tells all that a verdict needs.
    return hasPlugin ? causes.map(({ code, message }) => warning(code, message, LOSSES[source])) : causes;
  });
  if (!hasPlugin) findings.push(...whyNoPlugin(probe, detail));
  if (skippedProject) {
    const fix = 'Start claude here once and trust the folder, then run doctor again.';
    const message = "this folder's own settings were not tried, since it is not trusted";
    findings.push(warning('project_untried', message, fix));
    const ofProject = configured.layers.filter(({ scope }) => scope === 'project');
    findings.push(...suspectsForHooks(ofProject, {}).map(blame('manifest_drift')));
  }
  const sources = [...(hasPlugin ? ["plugin's reports"] : []), ...arrived].join(' and ');
  const proof = `${api.url} got the ${sources} of a real start of Claude Code${hasPlugin ? '' : ', with no plugin'}`;
  return { result: judged(proof, findings), detail };
}
