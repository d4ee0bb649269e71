import assert from 'node:assert/strict';
import { scrape } from '../test/export/helpers.js';
import { NO_COLLECTOR, startCollector } from './collector.js';
import { CONNECTIONS, during, saturate } from './load.js';
import { exported, liveSessions, median, processorSeconds, scoped, startBaseline, startExporting } from './rig.js';
import { inTurn, logsRequest, newSession, nextHook, RECORDS_IN_BATCH, runAfterRun } from './traffic.js';

const ROUNDS = 3;
/** Until the compiler has finished with the hot code. */
const WARM_SECONDS = 6;
const SECONDS = 6;
const HOOK_GOALS = { atLeast: 0.35, aim: 0.7 };
const LOG_GOALS = { atLeast: 1.5, aim: 3 };
const UNTRACED = '  the same, exporting no traces';
const COLLECTOR = "  the Collector's";
const SERVERS = {
  baseline: startBaseline,
  sidecar: startExporting,
  [UNTRACED]: (scope) => startExporting(scope, { OTEL_TRACES_EXPORTER: 'none' }),
  [COLLECTOR]: startCollector,
};

/** The time runs on until the backend has everything. */
export async function rateOf(server, next, seconds) {
  const [startedAt, usedBefore] = [performance.now(), processorSeconds(server)];
  const requests = await saturate([server.url], during(seconds, next));
  if (server.opsUrl) await exported(server);
  await server.drained?.(requests);
  const elapsed = (performance.now() - startedAt) / 1000;
  const used = processorSeconds(server) - usedBefore;
  return { requests, perSecond: requests / elapsed, busy: used / elapsed, microseconds: (used / requests) * 1e6 };
}

/** The servers take turns, each in a new process, so that a change in the machine's speed falls on all. */
async function compare(name, goals, unitsInRequest, others, measure) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const rates = {};
    for (const server of ['baseline', 'sidecar', ...others]) {
      rates[server] = await scoped(async (scope) => measure(await SERVERS[server](scope)));
    }
    rounds.push(rates);
  }
  const describe = (server) => {
    const middle = (field) => median(rounds.map((rates) => rates[server][field]));
    return `${Math.round(middle('perSecond') * unitsInRequest)}/s at ${middle('busy').toFixed(2)} cores`;
  };
  const figureOf = (server) => {
    const ratios = rounds.map((rates) => rates[server].perSecond / rates.baseline.perSecond);
    const note = `${describe(server)}, baseline ${describe('baseline')}; rounds ${ratios.map((ratio) => ratio.toFixed(2))}`;
    return { value: median(ratios), unit: '× baseline', note };
  };
  return [
    { name, ...goals, ...figureOf('sidecar') },
    ...others.map((server) => ({ name: server, ...figureOf(server) })),
  ];
}

async function warmRateOf(server, next) {
  const warm = await rateOf(server, next, WARM_SECONDS);
  const rate = await rateOf(server, next, SECONDS);
  return { ...rate, requests: warm.requests + rate.requests };
}

export const hooks = async () => [
  ...(await compare('hooks a second, run after run', HOOK_GOALS, 1, [UNTRACED], (server) => {
    const nextAgent = inTurn(Array.from({ length: 2 * CONNECTIONS }, runAfterRun));
    return warmRateOf(server, () => nextAgent()());
  })),
  ...(await compare('hooks a second, 1,000 long sessions', HOOK_GOALS, 1, [], async (server) => {
    const nextSession = inTurn(await liveSessions([server.url], 1000));
    return warmRateOf(server, () => nextHook(nextSession()));
  })),
];

export async function logs() {
  const others = NO_COLLECTOR ? [UNTRACED] : [UNTRACED, COLLECTOR];
  const figures = await compare(
    'protobuf log records a second',
    LOG_GOALS,
    RECORDS_IN_BATCH,
    others,
    async (server) => {
      const rate = await warmRateOf(server, () => logsRequest([newSession()]));
      if (server.opsUrl) assert.equal((await scrape(server)).sum('sessions'), rate.requests);
      return rate;
    },
  );
  return NO_COLLECTOR ? [...figures, { name: COLLECTOR, note: NO_COLLECTOR }] : figures;
}
