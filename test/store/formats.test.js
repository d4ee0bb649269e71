// Each file in formats/ is a database as a release left it. None may be edited: a change of format needs a migration.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Libsql from 'libsql';
import { detailOf } from '#dist/health/view.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { workloadKey } from '#dist/model/workloads.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { MINUTE, openEngine, START } from '../engine/rig.js';
import { runCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { listen } from '../support/laptop.js';
import { FREE_PORTS, startSidecar } from '../support/sidecar.js';
import { assertUpgradesMidTurn } from './formats/upgrade.js';
import { assertUpgradesWorkloads } from './formats/workloads.js';
import { A, B, C, D, drainAll, openTestStore } from './steps.js';

function withDatabase(path, work) {
  const database = new Libsql(path);
  try {
    return work(database);
  } finally {
    database.close();
  }
}

async function openFormat1(t) {
  const path = join(tempDir(), 'vitals.db');
  withDatabase(path, (database) => database.exec(readFileSync(new URL('formats/1.sql', import.meta.url), 'utf8')));
  return { ...(await openEngine(t, { location: { sqlite: path }, time: { now: START + MINUTE } })), path };
}

test('format 1 opens with its sessions, evidence, gauges, gaps and outbox', async (t) => {
  const { store, verdictOf } = await openFormat1(t);
  assert.deepEqual(await Promise.all([A, B, C, D].map(verdictOf)), [
    'complete/verified',
    'outcome_unknown/pending',
    'working/tool',
    'waiting_human/permission',
  ]);
  const [recorded] = (await store.sessions.list({ limit: 10 })).sessions.filter(({ id }) => ![A, B, C, D].includes(id));
  const view = detailOf(recorded, (await store.sessions.detail(recorded.id)).evidence, DEFAULT_POLICY);
  assert.deepEqual([view.usage.tokens.input, view.evidence.length], [13_000, 53]);
  const { states, attention, workloads } = await store.summary(10);
  assert.deepEqual([states.working.unattended, attention[0].id], [1, D]);
  assert.deepEqual(
    [...workloads].map(([key, { completedAt }]) => [key, completedAt]),
    [[workloadKey('nightly'), START]],
  );
  assert.deepEqual(await store.heartbeat(START + MINUTE), [{ from: START, to: START + MINUTE }]);
  assert.equal((await drainAll(store))[0].span.event.attributes.state, 'waiting_human');
  assert.equal((await drainAll(store, 'logs'))[0].json, '{"resourceLogs":[]}');
});

test('the sessions of format 1 go on: deadlines pass, events apply, and all expire', async (t) => {
  const { store, time, tick, send, verdictOf } = await openFormat1(t);
  await send(D, { source: 'hook', kind: 'tool_end', tool: 'Bash', call: 'c1', result: 'ok' });
  time.now = START + 15 * MINUTE;
  await tick();
  assert.deepEqual(await Promise.all([B, C, D].map(verdictOf)), [
    'outcome_missing/no_result',
    'stalled/tool',
    'working/model',
  ]);
  time.now += 8 * 24 * 60 * MINUTE;
  await tick();
  assert.deepEqual((await store.sessions.list({ limit: 10 })).sessions, []);
  assert.match(store.logged.map(({ message }) => message).join('\n'), /^upgrading the database.*$/);
  assert.equal((await store.summary(0)).states.stalled.unattended, 0);
});

test('the sessions of format 1 enter the history and the filters at the first start', async (t) => {
  const { store, start } = await openFormat1(t);
  await start();
  const verdicts = (all) => all.map(({ id, state }) => `${id} ${state}`).sort();
  const { sessions } = await store.sessions.list({ limit: 10 });
  await eventually(async () => {
    const { runs } = await store.history.list({ limit: 10 });
    assert.deepEqual(verdicts(runs), verdicts(sessions.map(({ id, status }) => ({ id, ...status }))));
  });
  const { sessions: nightly } = await store.sessions.list({ limit: 10, whose: { labels: { workload: 'nightly' } } });
  assert.ok(nightly.some(({ id }) => id === A));
});

test('a database of format 1 is migrated to the same schema that a new one has', async (t) => {
  const fresh = join(tempDir(), 'vitals.db');
  await openTestStore(t, { sqlite: fresh });
  const schemaOf = (path) =>
    withDatabase(path, (database) => database.prepare('SELECT name, sql FROM sqlite_schema ORDER BY name').all());
  assert.deepEqual(schemaOf((await openFormat1(t)).path), schemaOf(fresh));
});

test('the workloads of format 2 keep their status, schedule and incident, and get their tenant', async (t) => {
  const path = join(tempDir(), 'vitals.db');
  const dumped = readFileSync(new URL('formats/2-workloads.sqlite.sql', import.meta.url), 'utf8');
  withDatabase(path, (database) => database.exec(dumped));
  await assertUpgradesWorkloads(t, { sqlite: path }, dumped);
});

for (const format of [1, 2]) {
  test(`sessions that format ${format} stored in mid-turn go on whole, and the earlier database is kept`, async (t) => {
    const path = join(tempDir(), 'vitals.db');
    const dump = readFileSync(new URL(`formats/${format}-mid-turn.sqlite.sql`, import.meta.url), 'utf8');
    withDatabase(path, (database) => database.exec(dump));
    const contents = (database) =>
      ['meta', 'sessions', 'outbox'].map((table) => database.prepare(`SELECT * FROM vitals_${table}`).all());
    const before = withDatabase(path, contents);

    await assertUpgradesMidTurn(t, { sqlite: path }, format);
    assert.deepEqual(withDatabase(`${path}.schema-${format}`, contents), before);
    assert.equal(statSync(`${path}.schema-${format}`).mode & 0o777, 0o600);
  });
}

test('a start that cannot have one of its ports migrates nothing', async (t) => {
  const dir = tempDir();
  const path = join(dir, 'vitals.db');
  withDatabase(path, (database) => database.exec(readFileSync(new URL('formats/1.sql', import.meta.url), 'utf8')));
  const fingerprint = createHasher(Buffer.from('key')).sessionId('claude-vitals key fingerprint');
  withDatabase(path, (database) => database.prepare('UPDATE vitals_meta SET key_fingerprint = ?').run([fingerprint]));
  const version = () =>
    withDatabase(path, (database) => database.prepare('SELECT version FROM vitals_meta').all()[0].version);
  const env = { ...FREE_PORTS, VITALS_DATA_DIR: dir, VITALS_HASH_KEY: 'key' };

  const taken = new URL(await listen(t)).host;
  assert.match((await runCli(['serve'], { env: { ...env, VITALS_OPS_ADDR: taken } })).stderr, /EADDRINUSE/);
  assert.equal(version(), 1);
  await (await startSidecar(t, { env })).stop();
  assert.ok(version() > 1);
});
