// Sessions that a release stored half-way through a recording. The other half is played after the upgrade.
// To print the dump for a release that is built in DIR, with an empty PostgreSQL at URL or without one for SQLite:
//   node test/store/formats/mid-turn.js DIR [URL]

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Libsql from 'libsql';
import { tempDir } from '../../support/cli.js';
import { recordedRequests } from '../../support/normalizer.js';
import { sql } from '../../support/postgres.js';
import { RETENTION } from '../steps.js';

/** How many of each recording's requests came before the upgrade. */
export const HALVES = {
  'permission-approved-then-long-tool': 5,
  'headless-json': 5,
  'background-shell-wakes-the-turn': 7,
  'subagent-asks-while-lead-is-idle': 11,
  'auto-compaction-mid-turn': 10,
  'wakeup-fires-every-minute': 7,
  'stop-vetoed-then-api-error': 3,
  'resumed-after-max-turns': 11,
  'telemetry-only': 1,
};

/** A release's own engine and store, on the recordings' clock. Every session has the check `tests`, passed on the way. */
export async function openRelease(dist, location) {
  const load = (name) => import(new URL(`${name}.js`, dist));
  const modules = ['store/open', 'engine/engine', 'model/policy', 'normalize/normalizer', 'normalize/hasher'];
  const { openStore, createEngine, DEFAULT_POLICY, createNormalizer, createHasher } = Object.assign(
    {},
    ...(await Promise.all(modules.map(load))),
  );
  let now = 0;
  const common = { record() {}, log: console, clock: () => now };
  const policy = { ...DEFAULT_POLICY, exportSpans: true };
  // Each release takes its own name for the limits.
  const limits = { maxSessions: 100, maxOutboxItems: 1000, retention: RETENTION };
  const store = await openStore({ ...common, location, keyFingerprint: 'key', ...limits });
  const engine = createEngine({ ...common, store, policy, monitorGaps: false });
  const forward = { signals: [], identity: 'drop', attributes: [] };
  const normalizer = createNormalizer({ ...common, hasher: createHasher(Buffer.from('key')), labelNames: [], forward });

  /** Resolves to the session's id. */
  async function play(name, from, to) {
    const lines = readFileSync(new URL(`../../recordings/${name}.jsonl`, import.meta.url), 'utf8')
      .trim()
      .split('\n');
    const times = lines.map(JSON.parse).flatMap(({ at, path }) => (path ? Date.parse(at) : []));
    const batches = [];
    for (const { route, json, encoding, body } of recordedRequests(name)) {
      batches.push(route === 'hooks' ? normalizer.hook(json) : await normalizer.otlp(route, encoding, body));
    }
    for (const [index, batch] of [...batches.entries()].slice(from, to)) {
      now = times[index];
      await engine.ingest(batch);
    }
    return [...batches[0].events.keys()][0];
  }
  const pass = (id) =>
    engine.ingest({ events: new Map([[id, [{ source: 'run', kind: 'outcome', check: 'tests', exitCode: 0 }]]]) });
  return { store, policy, play, pass };
}

async function dump(dir, url) {
  const path = join(tempDir(), 'vitals.db');
  const dist = pathToFileURL(join(dir, 'dist/'));
  const { store, play, pass } = await openRelease(dist, url ? { postgres: url } : { sqlite: path });
  for (const [name, half] of Object.entries(HALVES)) await pass(await play(name, 0, half));
  await store.close();
  await printDump(dist, path, url);
}

/** Prints the database at `url`, or else the SQLite file at `path`, as SQL. */
export async function printDump(dist, path, url) {
  const rowsOf = (table) =>
    url ? sql(url, `SELECT * FROM ${table}`) : new Libsql(path).prepare(`SELECT * FROM ${table}`).all();
  const literal = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));
  const { MIGRATIONS } = await import(new URL(`store/${url ? 'postgres' : 'sqlite'}/schema.js`, dist));
  console.log(MIGRATIONS.join('\n'));
  for (const table of [
    'vitals_meta',
    'vitals_sessions',
    'vitals_evidence',
    'vitals_outbox',
    'vitals_runs',
    'vitals_workloads',
  ]) {
    if (!MIGRATIONS.join().includes(table)) continue;
    for (const row of await rowsOf(table)) {
      // PostgreSQL numbers the outbox itself.
      if (url && table === 'vitals_outbox') delete row.id;
      console.log(`INSERT INTO ${table} (${Object.keys(row)}) VALUES (${Object.values(row).map(literal)});`);
    }
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) await dump(...process.argv.slice(2));
