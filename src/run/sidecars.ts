// Every run is judged by a sidecar of its own, so that no outage elsewhere can stop it. A shared one hears it as well.

import type { Api } from '../client/api.js';
import type { Acknowledgement, Info } from '../model/api.js';
import { createReporter } from './checks/reporter.js';
import type { RunResult } from './conclude.js';
import { flushExports } from './conclude.js';
import { fails } from './exit-codes.js';
import type { Uplink } from './uplink.js';

export interface Sidecars {
  /** The run's own sidecar. What is reported through this also goes to the shared one. */
  api: Api;
  /** The same, with no copy. */
  own: Api;
  /** The own sidecar's ingest token. */
  token: string;
  /** Of the one that exports. */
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

const notHeard = ({ api }: Uplink, cause: string) =>
  `the gateway or sidecar at ${api.url} has not heard all of this run, so it is judged locally: ${cause}`;

/** A shared sidecar that has heard everything has the last word, since it may have limits and checks of its own. */
export async function withSharedVerdict(result: RunResult, uplink: Uplink, isHurried: boolean): Promise<RunResult> {
  await uplink.drain(isHurried);
  const reporter = createReporter(
    uplink.api,
    result.sessions.map(({ rawId }) => rawId),
  );
  const lack = uplink.lack();
  if (lack) reporter.giveUp(lack);
  const shared = await reporter.sessions(isHurried ? [] : undefined);
  if (shared.length < result.sessions.length) reporter.giveUp('it no longer knows a session');
  const fault = reporter.fault();
  if (fault) return { ...result, faults: [...result.faults, notHeard(uplink, fault)], isUnreported: true };

  const sessions = result.sessions.map((own, index) => {
    const theirs = shared[index] ?? own;
    return fails(own.view) && !fails(theirs.view) ? own : theirs;
  });
  return { ...result, sessions, faults: [...result.faults, ...(await flushExports(uplink.api))] };
}
