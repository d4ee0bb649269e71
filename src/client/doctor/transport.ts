import { UserError } from '../../model/errors.js';
import type { SessionDetailView } from '../../model/view.js';
import { type Api, ApiError, type Info } from '../api.js';
import { KEEP_BOTH } from '../init/existing-telemetry.js';
import { sameUrl } from '../init/our-hooks.js';
import { routeOf, shownUrl } from '../init/telemetry-route.js';
import { RUN_INIT } from './hook-mistakes.js';
import { lacksToken, type Probe, poll } from './probe.js';
import { error, type Finding, judged, type Result, skipped, warning } from './report.js';
import { mayRun, sendHook } from './send-hook.js';
import { sendLogs } from './send-logs.js';
import { hasProtocol } from './telemetry-mistakes.js';

const NEW_TOKEN = 'Set VITALS_TOKEN to a token of the sidecar, and run: claude-vitals init';
const lost = (code: string, message: string, fix: string) => error(code, 'delivery_failed_hidden', message, fix);

export async function identify(api: Api): Promise<{ info?: Info; fault?: Finding }> {
  try {
    return { info: await api.info() };
  } catch (fault) {
    if (!(fault instanceof UserError)) throw fault;
    const { status, code } = fault instanceof ApiError ? fault : { status: 200, code: undefined };
    if (status === undefined) {
      const [message = '', fix = 'See that the sidecar runs and can be reached.'] = fault.message.split(/(?<=\))\. /);
      return { fault: lost('unreachable', message, fix) };
    }
    if (code && lacksToken(fault)) return { fault: lost('token_refused', fault.message, NEW_TOKEN) };
    if (status >= 500)
      return {
        fault: lost(
          'unavailable',
          `${api.url} answered ${status}`,
          'See the log of the sidecar, or of the proxy before it.',
        ),
      };
    const fix = 'Stop it, or start the sidecar with another --http-addr and give init that --url.';
    return { fault: lost('another_program', `another program answers at ${api.url}`, fix) };
  }
}

export interface Carried {
  result: Result;
  /** The canary, as the configured senders alone left it. */
  detail?: SessionDetailView;
  /** The last one that an http hook was given. */
  receipt?: string;
  /** The steps that a hook was run for. */
  sent: Probe['canary']['steps'];
}

async function carryHooks({ hooks, canary, configured, api }: Probe) {
  const findings: Finding[] = [];
  const sent: Carried['sent'] = [];
  let receipt: string | undefined;
  for (const step of canary.steps) {
    const event = step.hook.hook_event_name;
    const hook = hooks.find((candidate) => candidate.event === event && mayRun(candidate));
    if (!hook) continue;
    const outcome = await sendHook(hook, step.hook, configured);
    if (outcome.fault) {
      const fix =
        outcome.status === 401 || outcome.status === 403
          ? NEW_TOKEN
          : `See the sidecar's log. If it is well: claude-vitals init`;
      findings.push(lost('hook_failed', `the ${event} hook ${outcome.fault}`, fix));
      break;
    }
    sent.push(step);
    receipt = outcome.receipt ?? receipt;
  }

  const detail = await api.lookup(canary.id);
  // A command waits for the commit before it exits, so what is missing now is lost.
  if (sent.length > 0 && !receipt && !detail) {
    const fix =
      'To see why, run the command without its redirection, and with --verbose or curl -v. claude-vitals init writes it afresh.';
    findings.push(lost('nothing_arrived', 'every hook exited 0, but nothing arrived', fix));
  }
  const unrun = hooks.find((hook) => !mayRun(hook));
  if (unrun)
    findings.push(
      warning('hook_not_run', `a command in ${unrun.layer.path} is not as init writes it, and was not run`, RUN_INIT),
    );
  return { findings, sent, receipt, detail };
}

async function carryLogs({ api, canary, configured: { env }, info, timeoutMs }: Probe) {
  const route = info.sources === 'hooks' ? undefined : routeOf(env, 'logs');
  if (!route || !hasProtocol(route)) return undefined;
  const direct = sameUrl(route.base, api.url);
  const place = `${shownUrl(route.base)} over ${route.protocol}`;
  const redirect = `To leave telemetry where it goes, start the sidecar with VITALS_SOURCES=hooks. claude-vitals init --redirect takes it, and so cuts ${shownUrl(route.base)} off. ${KEEP_BOTH}`;

  const fault = await sendLogs(canary.logs(), route, env);
  if (fault) {
    const fix = fault.startsWith('unauthorized') && direct ? NEW_TOKEN : direct ? RUN_INIT : redirect;
    return { findings: [error('telemetry_refused', 'coverage_gap', `log events to ${place} failed: ${fault}`, fix)] };
  }
  // Only telemetry carries the version. A Collector on the way may hold it for a while.
  const arrived = (detail?: SessionDetailView) => detail?.claude_code_version;
  const detail = await poll(() => api.lookup(canary.id), arrived, timeoutMs);
  const missing = error(
    'telemetry_elsewhere',
    'coverage_gap',
    `log events were taken by ${place}, and did not reach the sidecar`,
    redirect,
  );
  return { findings: arrived(detail) || direct ? [] : [missing], detail, proof: `log events over ${route.protocol}` };
}

export async function tryTransport(probe: Probe): Promise<Carried> {
  const { findings, sent, receipt, detail } = await carryHooks(probe);
  const logs = await carryLogs(probe);
  const proofs = [sent.length > 0 && `${sent.length} hooks`, logs?.proof].filter(Boolean);
  const result = judged(`${probe.api.url} took ${proofs.join(' and ')}`, [...findings, ...(logs?.findings ?? [])]);
  const tried = proofs.length > 0 || result.status === 'failed';
  return {
    result: tried ? result : { ...skipped('the sidecar answers, but nothing could be sent to it'), findings },
    detail: sent.length > 0 ? detail : logs?.detail,
    receipt,
    sent,
  };
}
