import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { startReplicas, sumOver } from '../test/support/gateway.js';
import { sql, startPostgres } from '../test/support/postgres.js';
import { latencyOf, spreadOver } from './latency.js';
import { atRate } from './load.js';
import { exported, liveSessions, memoryMib, podSettings, scoped } from './rig.js';
import { inTurn, logsRequest, newSession, nextHook } from './traffic.js';

const NAME = 'gateway hook p99, 5,000 live sessions';
const SESSIONS = 5000;
const LOAD = { perSecond: 1000, seconds: 30 };
/** Ten a second, each of a new session. */
const BATCHES = LOAD.seconds * 10;

async function underLoad(replicas, nextSession) {
  const urls = replicas.map(({ url }) => url);
  const batches = Array.from({ length: BATCHES }, () => logsRequest([newSession()]));
  const [times] = await Promise.all([
    atRate(urls, () => nextHook(nextSession()), LOAD),
    spreadOver(LOAD.seconds, urls[0], batches),
  ]);
  const backlog = await sumOver(replicas, /^claude_code_health_outbox_queued/);
  const { value, note } = latencyOf(times);
  const mib = Math.max(...replicas.map((replica) => memoryMib(replica))).toFixed(0);
  return { value, unit: 'ms', note: `${note}; ${backlog} spans queued at the end; ${mib} MiB a replica` };
}

async function measure(scope) {
  const postgres = await startPostgres();
  scope.after(postgres.close);
  const database = await postgres.createDatabase();
  const replicas = await startReplicas(scope, database, await podSettings(scope));
  const urls = replicas.map(({ url }) => url);
  const nextSession = inTurn(await liveSessions(urls, SESSIONS));
  await exported(...replicas);

  const cold = await underLoad(replicas, nextSession);
  // Until its first checkpoint, some minutes in, a new server holds up all commits to create each file of its log.
  await sql(database, 'CHECKPOINT');
  const steady = await underLoad(replicas, nextSession);
  await exported(...replicas);
  assert.equal(await sumOver(replicas, /^claude_code_health_sessions/), SESSIONS + 2 * BATCHES);
  return [
    { name: 'gateway hook p99, on a new server', atMost: 50, ...cold },
    { name: NAME, atMost: 50, ...steady },
  ];
}

export async function gateway() {
  if (spawnSync('initdb', ['--version']).error) return [{ name: NAME, note: "PostgreSQL's initdb is not on the PATH" }];
  return scoped(measure);
}
