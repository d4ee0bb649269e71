// Every run is judged by its own sidecar, so that no outage elsewhere can stop it. A shared sidecar gets a copy.

import type { Api } from '../client/api.js';
import type { Acknowledgement, Info } from '../model/api.js';
import { createReporter } from './checks/reporter.js';
import type { RunResult } from './conclude.js';
import { fails } from './exit-codes.js';
import type { Uplink } from './uplink.js';

export interface Sidecars {
  /** The run's own sidecar. Reports made through this client also go to the shared sidecar. */
  api: Api;
  /** The run's own sidecar alone. */
  own: Api;
  token: string;
  /** The info of the sidecar that exports. */
  info: Info;
  uplink?: Uplink;
}

export function alsoReportingTo(uplink: Uplink | undefined, own: Api): Api {
  if (!uplink) return own;
  const both =
    <Body>(toOwn: (body: Body) => Promise<Acknowledgement>, toShared: (body: Body) => Promise<unknown>) =>
    async (body: Body) => {
      const reply = await toOwn(body);
      await toShared(body);
      return reply;
    };
  return {
    ...own,
    registerRun: both(own.registerRun, uplink.register),
    reportExit: both(own.reportExit, uplink.exit),
    reportOutcome: both(own.reportOutcome, uplink.outcome),
  };
}

export function notHeard(result: RunResult, { api }: Uplink, cause: string): RunResult {
  const fault = `the gateway or sidecar at ${api.url} has not heard all of this run, so it is judged locally: ${cause}`;
  return { ...result, faults: [...result.faults, fault], isUnreported: true };
}

/** A shared sidecar that has received everything decides, because it may have its own limits and checks. */
export async function withSharedVerdict(result: RunResult, uplink: Uplink, isHurried: boolean): Promise<RunResult> {
  await uplink.drain(isHurried);
  const rawIds = result.sessions.map(({ rawId }) => rawId);
  const reporter = createReporter(uplink.api, rawIds);
  const lack = uplink.lack();
  if (lack) reporter.giveUp(lack);
  const shared = await reporter.sessions(isHurried ? [] : undefined);
  if (shared.length < result.sessions.length) reporter.giveUp('it no longer knows a session');
  const fault = reporter.fault();
  if (fault) return notHeard(result, uplink, fault);

  const sessions = result.sessions.map((own, index) => {
    const theirs = shared[index] ?? own;
    return fails(own.view) && !fails(theirs.view) ? own : theirs;
  });
  return { ...result, sessions };
}
