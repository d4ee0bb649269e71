// Prints a database of the current format as SQL. Run it once for each new format, before its release:
//   node test/store/formats/dump.js > test/store/formats/N.sql
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import Libsql from 'libsql';
import { readRecording } from '#dist/cli/recording.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { payloadOf } from '#dist/server/body.js';
import { createIntake, INGEST_ROUTES } from '#dist/server/intake.js';
import { openEngine, PROMPT, START, STOP } from '../../engine/rig.js';
import { tempDir } from '../../support/cli.js';
import { A, B, C, D, drainAll } from '../steps.js';

const path = join(tempDir(), 'vitals.db');
const engine = await openEngine(
  { after() {} },
  { location: { sqlite: path }, monitorGaps: true, policy: { exportSpans: true } },
);

// Real traffic, for a session with most of its fields in use.
const forward = { signals: [], identity: 'drop', attributes: [] };
const normalizer = createNormalizer({ hasher: createHasher(Buffer.from('key')), record() {}, labelNames: [], forward });
const intake = createIntake(normalizer, engine, () => {});
const recording = new URL('../../recordings/subagent-works-while-another-waits.jsonl', import.meta.url);
for (const { path, headers, body } of await readRecording(fileURLToPath(recording))) {
  const route = INGEST_ROUTES.get(path);
  await intake(route, payloadOf(Readable.from([body]), headers, route.encodings));
}

const run = { owner: 'ci', labels: { workload: 'nightly' } };
await engine.send([A, B], { source: 'run', kind: 'run_registered', run, checks: ['tests'], newAttempt: false });
await engine.send([A, B], PROMPT, STOP);
await engine.send(A, { source: 'run', kind: 'outcome', check: 'tests', exitCode: 0 });
await engine.send([C, D], PROMPT, { source: 'hook', kind: 'tool_start', tool: 'Bash', call: 'c1', input: 'i1' });
await drainAll(engine.store);
await engine.send(D, { source: 'hook', kind: 'permission_request', tool: 'Bash', input: 'i1' });
await engine.store.outbox.enqueue({ queue: 'logs', key: 'key', json: '{"resourceLogs":[]}' });
engine.time.now = START + 10_000;
await engine.stop();

const database = new Libsql(path);
const literal = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));
for (const { type, name, sql } of database.prepare('SELECT * FROM sqlite_schema WHERE sql NOT NULL').all()) {
  console.log(`${sql};`);
  const rows = type === 'table' ? database.prepare(`SELECT * FROM ${name}`).all() : [];
  for (const row of rows) console.log(`INSERT INTO ${name} VALUES (${Object.values(row).map(literal).join(', ')});`);
}
await engine.store.close();
