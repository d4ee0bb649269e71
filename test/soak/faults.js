// Three lanes, which run side by side. A fault gets the stage, a seeded source of choices and how long to last.
import { execFileSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../faults/rig.js';
import { hook, logs, MIB } from '../server/requests.js';
import { spansOf } from '../support/otlp-receiver.js';
import { sql } from '../support/postgres.js';

/** Floods name the same sessions again and again, so that no cap evicts one whose receipt is still to be read. */
const FLOOD_SESSIONS = 2000;
const json = (value) => Buffer.from(JSON.stringify(value));
// One character outside Latin-1 makes a string take two bytes for each.
const text = (bytes) => '→ '.padEnd(bytes, 'some source text ');

async function lasting(ms, begin, end) {
  await begin();
  await sleep(ms);
  await end();
}

const MACHINE = {
  kill: (stage, _random, ms) => stage.betweenBooks(() => sleep(ms / 2).then(stage.restart)),

  'full disk'({ sidecar, databaseUrl }, random, ms) {
    const limit = (bytes) => () => execFileSync('prlimit', [`--pid=${sidecar.child.pid}`, `--fsize=${bytes}:`]);
    if (!databaseUrl) return lasting(ms, limit(random.pick([0, MIB / 2])), limit('unlimited'));
    // Another process's disk: a constraint that nothing meets stands in for it.
    const alter = (change) => () => sql(databaseUrl, `ALTER TABLE vitals_sessions ${change}`);
    return lasting(ms, alter('ADD CONSTRAINT no_room CHECK (false) NOT VALID'), alter('DROP CONSTRAINT no_room'));
  },

  'lost database'(stage, random, ms) {
    const { postgres, sidecar } = stage;
    const signal = random.pick(['SIGINT', 'SIGQUIT']);
    if (postgres) return stage.betweenBooks(() => lasting(ms, () => postgres.stop(signal), postgres.start));
    const [here, away] = [sidecar.dataDir, `${sidecar.dataDir}.away`];
    return lasting(
      ms,
      () => renameSync(here, away),
      () => renameSync(away, here),
    );
  },
};

const sick =
  (answer) =>
  async ({ backend, sidecar }, _random, ms) => {
    backend.sickness = answer;
    // A sidecar that is backing off would sleep through it.
    await Promise.all([sleep(ms), sidecar.post('/v1/flush', {}).catch(() => {})]);
    backend.sickness = undefined;
  };

const BACKEND = {
  'backend down': ({ backend }, _random, ms) => lasting(ms, backend.down, backend.up),
  'backend slow': sick((request) => ({ delayMs: 30 * spansOf([request]).length })),
  'backend hangs': sick(() => ({ hang: true })),
  'backend throttles': sick(() => ({ status: 429, retryAfter: 1 })),
  'backend limits size': sick(({ bytes }) => (bytes.length > 32 * 1024 ? { status: 413 } : {})),
  'backend refuses spans': sick((request) =>
    spansOf([request]).some(({ spanId }) => spanId.endsWith('0')) ? { status: 400 } : {},
  ),
};

/** A flood that meets a sidecar which is down would prove nothing. */
async function land(stage, ...request) {
  while (!stage.isOver && (await stage.send(...request)) === 0) await sleep(1000);
}

const TRAFFIC = {
  'flood of hooks'(stage, random) {
    const first = random.below(FLOOD_SESSIONS);
    return inParallel(300, (i) => land(stage, '/v1/hooks', hook(`flood-${(first + i) % FLOOD_SESSIONS}`)), 100);
  },

  'flood of telemetry'(stage, random) {
    const batch = () => logs(Array.from({ length: 200 }, () => `flood-${random.below(FLOOD_SESSIONS)}`));
    return Promise.all([batch(), batch(), batch()].map((body) => land(stage, '/v1/logs', body)));
  },

  'flood of reads'(stage) {
    const scrape = () => fetch(`${stage.sidecar.opsUrl}/metrics`).then((reply) => reply.arrayBuffer());
    return inParallel(20, (i) => (i % 2 ? land(stage, '/v1/sessions?limit=1000') : scrape().catch(() => {})), 20);
  },

  'large bodies'(stage, random) {
    const tool_input = { content: text((10 + random.below(22)) * MIB) };
    const write = json(hook('writer', 'PreToolUse', { tool_name: 'Write', tool_input }));
    const batch = logs(Array(20 + random.below(43)).fill('writer'));
    const body = { stringValue: text(MIB) };
    for (const record of batch.resourceLogs[0].scopeLogs[0].logRecords) record.body = body;
    const records = json(batch);
    return Promise.all([0, 1].flatMap(() => [land(stage, '/v1/hooks', write), land(stage, '/v1/logs', records)]));
  },
};

export const LANES = { MACHINE, BACKEND, TRAFFIC };
