import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { QUERIES, startWithHistory } from './history.js';
import { atRate, openConnection, sendEach } from './load.js';
import { exported, liveSessions, median, quantile, scoped, startBaseline } from './rig.js';
import { failingHook, inTurn, logsRequest, newSession, nextHook, RECORDS_IN_BATCH } from './traffic.js';

const ROUNDS = 5;
const LOAD = { perSecond: 1000, seconds: 6 };
/** The default cap on the attention gauge. */
const FAILED_SESSIONS = 500;
const STORED_RUNS = 100_000;
/** A Collector's batch processor sends 8,192 records at once by default. */
const SESSIONS_IN_LARGE_BATCH = Math.ceil(8192 / RECORDS_IN_BATCH);

export function latencyOf(times) {
  const note = `median ${median(times).toFixed(2)}, p99.9 ${quantile(times, 0.999).toFixed(1)}, worst ${quantile(times, 1).toFixed(1)}`;
  return { value: quantile(times, 0.99), unit: 'ms', note };
}

/** Sends the requests at even intervals, for as long as a load lasts. */
export async function spreadOver(seconds, url, requests) {
  const { send, close } = await openConnection(url);
  for (const request of requests) await Promise.all([send(request), sleep((seconds * 1000) / requests.length)]);
  close();
}

const nextQuery = inTurn(Object.values(QUERIES));
/** Each makes the request that is sent once a second beside the hooks. */
const OTHER_WORK = {
  'a large batch': () => logsRequest(Array.from({ length: SESSIONS_IN_LARGE_BATCH }, newSession)),
  'a metric export': () =>
    'POST /v1/flush HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}',
  'a history query': () => `GET /v1/${nextQuery()} HTTP/1.1\r\nHost: localhost\r\n\r\n`,
};

async function hookTimer({ url }) {
  const nextSession = inTurn(await liveSessions([url], 1000));
  return async (requestOf) => {
    const others = requestOf ? Array.from({ length: LOAD.seconds }, requestOf) : [];
    const hooks = atRate([url], () => nextHook(nextSession()), LOAD);
    return (await Promise.all([hooks, spreadOver(LOAD.seconds, url, others)]))[0];
  };
}

/** One sidecar does each in turn, so that a change in the machine's speed falls on all. The first round warms it. */
async function besideOtherWork(scope) {
  const sidecar = await startWithHistory(scope, STORED_RUNS);
  const failing = Array.from({ length: FAILED_SESSIONS }, newSession);
  for (const requestOf of [nextHook, failingHook]) await sendEach([sidecar.url], failing, requestOf);
  assert.equal((await sidecar.get('/v1/sessions?state=failed&limit=500')).body.sessions.length, FAILED_SESSIONS);
  const timeHooks = await hookTimer(sidecar);
  const rounds = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const times = {};
    for (const work of ['nothing', ...Object.keys(OTHER_WORK)]) {
      await exported(sidecar);
      times[work] = await timeHooks(OTHER_WORK[work]);
    }
    if (round > 0) rounds.push(times);
  }
  // A busy host only adds, and a bad round alone would flatter every ratio. So each is taken from its calmest round.
  const calmest = (work) => {
    const all = rounds.map((times) => latencyOf(times[work]));
    const [{ value, note }] = all.toSorted((a, b) => a.value - b.value);
    return { value, unit: 'ms', note: `${note}; rounds ${all.map(({ value }) => value.toFixed(1))} ms` };
  };
  const alone = calmest('nothing');
  return [
    { name: 'hook p99 at 1,000 a second', atMost: 5, aim: 2, ...alone },
    ...Object.keys(OTHER_WORK).map((work) => {
      const { value, note } = calmest(work);
      return {
        ...{ name: `  beside ${work} each second`, value: value / alone.value, unit: '× alone', atMost: 1.5, aim: 1.1 },
        note,
      };
    }),
  ];
}

async function ofBaseline(scope) {
  const timeHooks = await hookTimer(await startBaseline(scope));
  return { name: "the baseline's p99", ...latencyOf(await timeHooks()) };
}

export const latency = async () => [...(await scoped(besideOtherWork)), await scoped(ofBaseline)];
