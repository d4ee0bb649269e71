// Tries each boundary in turn: the first with a real start of Claude Code, and the others with a canary. A boundary
// behind a failed one is skipped, never passed.

import type { Api } from '../../client/api.js';
import { sameUrl } from '../../config/address.js';
import type { Info } from '../../model/api.js';
import { UserError } from '../../model/errors.js';
import type { Delivery } from '../../model/states.js';
import { tryBackend } from './backend.js';
import { tryOutcome, tryStorage, watchStream } from './canary.js';
import { type Configured, configuredHooks } from './configured.js';
import { tryCoverage } from './coverage.js';
import { clashes, hookMistakes, telemetryMistakes } from './mistakes.js';
import { createCanary, type Probe } from './probe.js';
import { BOUNDARIES, type BoundaryName, error, failed, judged, type Result, reportOf, skipped } from './report.js';
import { identify, tryTransport } from './transport.js';

type Results = Record<BoundaryName, Result>;

/** The verdict for a request that the sidecar refuses, by the boundary that made the request. */
const REFUSED: Partial<Record<BoundaryName, Delivery>> = {
  transport: 'delivery_failed_hidden',
  storage: 'persistence_unverified',
  backend: 'dashboard_stale',
  outcome: 'false_complete',
};

function examineConfiguration(configured: Configured, url: string, version?: string, info?: Info) {
  const hooks = configuredHooks(configured, url).filter((hook) => sameUrl(hook.url, url));
  const findings = [
    ...configured.unreadable,
    ...hookMistakes(hooks, configured, version),
    ...(info?.sources === 'hooks' ? [] : telemetryMistakes(configured.env, info)),
    ...clashes(configured, url, info),
  ];
  const paths = [...new Set(hooks.map(({ layer }) => layer.path))].join(' and ');
  return { result: judged(`${hooks.length} hooks${paths && ` in ${paths}`}`, findings), hooks };
}

async function follow(probe: Probe, version: string | undefined, results: Results): Promise<void> {
  const stream = await watchStream(probe);
  let boundary: BoundaryName = 'transport';
  try {
    const arrival = await tryTransport(probe, version);
    results.transport = arrival.result;
    results.coverage = tryCoverage(probe, arrival, version);

    boundary = 'storage';
    const { result, stored } = await tryStorage(probe);
    results.storage = result;
    if (!stored) {
      if (arrival.result.status === 'failed')
        results.transport = skipped('without storage, nothing shows what arrived');
      return;
    }
    results.stream = await stream.sees(stored.session_id);

    boundary = 'backend';
    results.backend = await tryBackend(probe, stored.receipt);
    boundary = 'outcome';
    results.outcome = await tryOutcome(probe);
    await probe.api.hook(probe.canary.end);
  } catch (fault) {
    if (!(fault instanceof UserError)) throw fault;
    results[boundary] = failed(error('request_refused', REFUSED[boundary], fault.message, "See the sidecar's log."));
  } finally {
    stream.close();
  }
}

export async function examine(api: Api, configured: Configured, version: string | undefined, timeoutMs: number) {
  const results = Object.fromEntries(BOUNDARIES.map((name) => [name, skipped('not reached')])) as Results;
  const { info, fault } = await identify(api);
  const { result, hooks } = examineConfiguration(configured, api.url, version, info);
  results.configuration = result;
  if (fault) results.transport = failed(fault);
  if (info) await follow({ api, info, configured, hooks, canary: createCanary(), timeoutMs }, version, results);
  return reportOf(results, api.url, version);
}
