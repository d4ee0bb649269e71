import assert from 'node:assert/strict';
import { scrape } from '../test/export/helpers.js';
import { commandOf } from '../test/support/commits.js';
import { NO_COLLECTOR, startCollector } from './collector.js';
import { CONNECTIONS, during, saturate } from './load.js';
import {
  exported,
  liveSessions,
  median,
  processorSeconds,
  REFERENCE,
  scoped,
  startBaseline,
  startExporting,
} from './rig.js';
import { inTurn, logsRequest, newSession, nextHook, RECORDS_IN_BATCH, runAfterRun } from './traffic.js';

const ROUNDS = 3;
/** Until the compiler has finished with the hot code. */
const WARM_SECONDS = 6;
const SECONDS = 6;
const COLLECTOR = 'the Collector';
/** 443fbf0 takes logs faster than it exports their spans, and would also reach its cap on sessions. */
const ROOMY = { VITALS_MAX_OUTBOX_ITEMS: '10000000', VITALS_MAX_SESSIONS: '1000000' };
const startEarlier = (scope) => startExporting(scope, ROOMY, commandOf(REFERENCE.fastest));
/** Each has a name, a function that starts it, and the targets for our rate against its own. */
const earlier = (goals) => [REFERENCE.fastest, startEarlier, goals];
const BASELINE = ['the baseline', startBaseline];
const HOOK_GOALS = { atLeast: 0.8, aim: 1.2 };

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
async function compare(name, unitsInRequest, others, measure) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const rates = {};
    for (const [server, start] of [['ours', startExporting], ...others]) {
      rates[server] = await scoped(async (scope) => measure(await start(scope))).catch((cause) => {
        throw new Error(`${server} failed`, { cause });
      });
    }
    rounds.push(rates);
  }
  const middle = (server, field) => median(rounds.map((rates) => rates[server][field]));
  const rateOfServer = (server) => Math.round(middle(server, 'perSecond') * unitsInRequest);
  const cores = (server) => `at ${middle(server, 'busy').toFixed(2)} cores`;
  const against = others.map(([server, , goals]) => {
    const ratios = rounds.map((rates) => rates.ours.perSecond / rates[server].perSecond);
    const note = `${rateOfServer(server)}/s ${cores(server)}; rounds ${ratios.map((ratio) => ratio.toFixed(2))}`;
    return { name: `  against ${server}`, value: median(ratios), unit: '×', note, ...goals };
  });
  return [{ name, value: rateOfServer('ours') / 1000, unit: 'thousand', note: cores('ours') }, ...against];
}

async function warmRateOf(server, next) {
  const warm = await rateOf(server, next, WARM_SECONDS);
  const rate = await rateOf(server, next, SECONDS);
  return { ...rate, requests: warm.requests + rate.requests };
}

export const hooks = async () => [
  ...(await compare('hooks a second, run after run', 1, [earlier(HOOK_GOALS), BASELINE], (server) => {
    const nextAgent = inTurn(Array.from({ length: 2 * CONNECTIONS }, runAfterRun));
    return warmRateOf(server, () => nextAgent()());
  })),
  ...(await compare('hooks a second, 1,000 long sessions', 1, [earlier(HOOK_GOALS)], async (server) => {
    const nextSession = inTurn(await liveSessions([server.url], 1000));
    return warmRateOf(server, () => nextHook(nextSession()));
  })),
];

export async function logs() {
  const others = [earlier({ atLeast: 1, aim: 1.5 })];
  if (!NO_COLLECTOR) others.push([COLLECTOR, startCollector, { atLeast: 2, aim: 3 }]);
  const figures = await compare('protobuf log records a second', RECORDS_IN_BATCH, others, async (server) => {
    const rate = await warmRateOf(server, () => logsRequest([newSession()]));
    if (server.opsUrl) assert.equal((await scrape(server)).sum('sessions'), rate.requests);
    return rate;
  });
  return NO_COLLECTOR ? [...figures, { name: `  against ${COLLECTOR}`, note: NO_COLLECTOR }] : figures;
}
