import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import Libsql from 'libsql';
import pg from 'pg';
import { HISTORY_TABLES, rowsOfRun } from '#dist/history/run-rows.js';
import { upgradeRun } from '#dist/model/runs.js';
import { startPostgres } from '../test/support/postgres.js';
import { median, memoryMib, scoped, startExporting } from './rig.js';

const RUNS = 1_000_000;
const BATCH = 5000;
const SPAN_MS = 30 * 86_400_000;
export const QUERIES = {
  'a page of history': 'history',
  'a page, with a filter that nothing matches': 'history?workload=none',
  'a page of failures': 'history?result=failed',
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
  const tools = ['Bash', 'Read'].map((tool) => ({ tool, calls: 9, failures: n % 3 }));
  return rowsOfRun({ run: { ...upgradeRun(run), tools }, costByModel, heardAt });
}

/** Yields a table's name with some of its rows. */
function* batchesOf(runs) {
  const now = Date.now();
  for (let first = 0; first < runs; first += BATCH) {
    const batch = Array.from({ length: Math.min(BATCH, runs - first) }, (_, n) => runNumber(first + n, runs, now));
    for (const table of Object.keys(HISTORY_TABLES)) yield [table, batch.flatMap((rows) => rows[table])];
  }
}

const columnsOf = (table) => Object.keys(HISTORY_TABLES[table]);

export async function startWithHistory(scope, runs) {
  const empty = await startExporting(scope);
  await empty.stop();
  const path = join(empty.dataDir, 'vitals.db');
  const database = new Libsql(path);
  database.exec('PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000; BEGIN');
  for (const [table, rows] of batchesOf(runs)) {
    const values = columnsOf(table).map((_, index) => `value ->> ${index}`);
    const insert = `INSERT OR IGNORE INTO ${table} (${columnsOf(table)}) SELECT ${values} FROM json_each(?)`;
    database.prepare(insert).run(JSON.stringify(rows));
  }
  database.exec('COMMIT');
  database.close();
  return { bytes: statSync(path).size, ...(await startExporting(scope, { VITALS_DATA_DIR: empty.dataDir })) };
}

async function startOnPostgres(scope, runs) {
  const postgres = await startPostgres();
  scope.after(() => postgres.close());
  const url = await postgres.createDatabase();
  const sidecar = await startExporting(scope, { VITALS_DATABASE_URL: url, VITALS_HASH_KEY: 'k'.repeat(32) });
  const client = new pg.Client(url);
  await client.connect();
  for (const [table, rows] of batchesOf(runs)) {
    const arrays = Object.values(HISTORY_TABLES[table]).map((type, index) => `$${index + 1}::${type}[]`);
    const insert = `INSERT INTO ${table} (${columnsOf(table)}) SELECT * FROM unnest(${arrays}) ON CONFLICT DO NOTHING`;
    await client.query(
      insert,
      arrays.map((_, index) => rows.map((row) => row[index])),
    );
  }
  // As autovacuum would have done during those 30 days.
  await client.query('VACUUM ANALYZE');
  await client.end();
  return sidecar;
}

async function figuresOf(database, sidecar) {
  async function timed(query) {
    const startedAt = performance.now();
    const { status, text } = await sidecar.get(`/v1/${query}`);
    if (status !== 200) throw new Error(text);
    return performance.now() - startedAt;
  }
  const note = `${RUNS.toLocaleString('en')} runs on ${database}`;
  const figures = [];
  for (const [name, query] of Object.entries(QUERIES)) {
    const value = median([await timed(query), await timed(query), await timed(query)]);
    figures.push({ name, value, unit: 'ms', atMost: query.includes('summary') ? 2000 : 100, note });
  }
  const size = sidecar.bytes
    ? { name: 'a stored run', value: sidecar.bytes / RUNS, unit: 'bytes', atMost: 1024, note }
    : [];
  return figures.concat(
    { name: 'peak memory after those', value: memoryMib(sidecar, 'VmHWM'), unit: 'MiB', atMost: 256, note },
    size,
  );
}

export const history = async () => [
  ...(await scoped(async (scope) => figuresOf('SQLite', await startWithHistory(scope, RUNS)))),
  ...(await scoped(async (scope) => figuresOf('PostgreSQL', await startOnPostgres(scope, RUNS)))),
];
