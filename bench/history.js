import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Libsql from 'libsql';
import { RUN_KEY, runRow } from '#dist/history/run-rows.js';
import { RUN_FIELDS } from '#dist/model/runs.js';
import { median, memoryMib, scoped, startExporting } from './rig.js';

const RUNS = 1_000_000;
const SPAN_MS = 30 * 86_400_000;
export const QUERIES = {
  'a page of history': 'history',
  'a page, with a filter that nothing matches': 'history?workload=none',
  'a 30-day summary by team': 'history/summary?by=team&since=30d',
  'a 30-day summary by model': 'history/summary?by=model&since=30d',
  'a 30-day summary by day': 'history/summary?by=day&since=30d',
};

/** A job's run with one check and two models, in a fleet of 200 workloads and 20 teams. */
function runNumber(n, runs, now) {
  const startedAt = Math.floor(now - SPAN_MS + (n / runs) * SPAN_MS);
  const heardAt = startedAt + 1000 + ((n * 7919) % 900_000);
  const [started_at, ended_at] = [startedAt, heardAt].map((time) => new Date(time).toISOString());
  const costByModel = {
    'claude-sonnet-4-5-20250929': (n % 9973) / 7000,
    'claude-haiku-4-5-20251001': (n % 997) / 70_000,
  };
  const run = {
    ...{ id: randomBytes(16).toString('hex'), attempt: 1, started_at, ended_at, attended: false, exit_code: 0 },
    ...(n % 13 ? { state: 'complete', reason: 'verified' } : { state: 'failed', reason: 'overloaded' }),
    ...{ owner: `oncall-${n % 20}`, labels: { workload: `nightly-job-${n % 200}`, team: `team-${n % 20}` } },
    claude_code_version: `2.1.${350 + Math.floor((n / runs) * 10)}`,
    checks: [{ name: 'tests', status: 'passed', exit_code: 0, at: ended_at, digest: null }],
    usage: {
      cost_usd: Number(
        Object.values(costByModel)
          .reduce((a, b) => a + b)
          .toFixed(9),
      ),
      cache_hit_ratio: 1 / (1.1 + (n % 7)),
      tokens: { input: 12_345, output: 6789, cache_read: 1_234_567, cache_creation: 98_765 },
    },
  };
  return runRow({ run, costByModel, heardAt });
}

function fill(path, runs) {
  const database = new Libsql(path);
  const insert = database.prepare(
    `INSERT INTO vitals_runs (${RUN_KEY}, ${RUN_FIELDS}) VALUES (${Array(10).fill('?')})`,
  );
  const now = Date.now();
  database.exec('PRAGMA journal_mode = OFF');
  database.transaction(() => {
    for (let n = 0; n < runs; n++) insert.run(runNumber(n, runs, now));
  })();
  database.close();
}

export async function startWithHistory(scope, runs) {
  const empty = await startExporting(scope);
  await empty.stop();
  const path = join(empty.dataDir, 'vitals.db');
  fill(path, runs);
  return { bytes: statSync(path).size, ...(await startExporting(scope, { VITALS_DATA_DIR: empty.dataDir })) };
}

export const history = () =>
  scoped(async (scope) => {
    const sidecar = await startWithHistory(scope, RUNS);
    const figures = [{ name: 'a stored run', value: sidecar.bytes / RUNS, unit: 'bytes', atMost: 1024, note: '' }];
    // The sidecar sums up the days that are over a minute after it starts, as it would have done day by day.
    await sleep(75_000);
    async function timed(query) {
      const startedAt = performance.now();
      const { status, text } = await sidecar.get(`/v1/${query}`);
      if (status !== 200) throw new Error(text);
      return performance.now() - startedAt;
    }
    for (const [name, query] of Object.entries(QUERIES)) {
      const times = [await timed(query), await timed(query), await timed(query)];
      figures.push({
        name,
        value: median(times),
        unit: 'ms',
        atMost: 1000,
        note: `of ${RUNS.toLocaleString('en')} runs`,
      });
    }
    figures.push({ name: 'peak memory after those', value: memoryMib(sidecar, 'VmHWM'), unit: 'MiB', note: '' });
    return figures;
  });
