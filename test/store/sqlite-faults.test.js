import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import Libsql from 'libsql';
import { StoreUnavailable, UserError } from '#dist/model/errors.js';
import { tempDir } from '../support/cli.js';
import { A, B, drainAll, idsUpTo, openTestStore, put, revisionOf } from './steps.js';

const PAGE_BYTES = 4096;
const newFile = () => join(tempDir(), 'vitals.db');
const open = (t, sqlite) => openTestStore(t, { sqlite });
const refusal = (pattern) => (error) => error instanceof UserError && pattern.test(error.message);

/** The store in a process of its own, whose files cannot grow past `maxBlocks`. */
async function startWriter(t, path, maxBlocks = 'unlimited') {
  const writer = fileURLToPath(new URL('writer.js', import.meta.url));
  const args = ['-c', `ulimit -f ${maxBlocks} && exec "$@"`, 'sh', process.execPath, writer, path];
  const child = spawn('sh', args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL') && exited;
  t.after(kill);
  await once(child, 'message');
  return { kill, write: async (options) => child.send(options) && (await once(child, 'message'))[0] };
}

/** A database with sessions that no process has open, and whose log is empty. */
async function storedFile(t, sql = '') {
  const path = newFile();
  const writer = await startWriter(t, path);
  await writer.write({ ids: idsUpTo(200) });
  await writer.kill();
  const database = new Libsql(path);
  database.exec(`${sql}; PRAGMA wal_checkpoint(TRUNCATE)`);
  database.close();
  return path;
}

test('a second instance is refused until the first is killed, and then finds all that it acknowledged', async (t) => {
  const path = newFile();
  const first = await startWriter(t, path);
  await assert.rejects(open(t, path), refusal(/in use by another process/));
  assert.deepEqual(await first.write({ ids: [A] }), { revision: 1 });
  await first.kill();
  assert.equal(await revisionOf(await open(t, path), A), 1);
});

test('after a clean stop, a copy of the one file holds everything', async (t) => {
  const [path, copy] = [newFile(), newFile()];
  const store = await open(t, path);
  await store.sessions.update([A], put());
  await store.close();
  copyFileSync(path, copy);
  assert.equal(await revisionOf(await open(t, copy), A), 1);
});

const DAMAGE = {
  'text in place of a database': [() => Buffer.from('not a database\n'.repeat(100)), /is corrupt/],
  'a file cut short': [(bytes) => bytes.subarray(0, 20 * PAGE_BYTES), /is corrupt/],
  'a page of rubbish': [(bytes) => bytes.fill(0xa5, 25 * PAGE_BYTES, 26 * PAGE_BYTES), /is corrupt/],
  // Permissions do not hold root back, but this byte of the header makes SQLite open a file read-only for anyone.
  'a read-only file': [(bytes) => bytes.fill(3, 18, 19), /cannot be written/],
};
for (const [name, [damage, message]] of Object.entries(DAMAGE)) {
  test(`${name} is refused by name, and left as it is`, async (t) => {
    const path = await storedFile(t);
    const damaged = damage(readFileSync(path));
    writeFileSync(path, damaged);
    await assert.rejects(open(t, path), (error) => refusal(message)(error) && error.message.includes(path));
    assert.ok(readFileSync(path).equals(damaged));
  });
}

test('a directory that is not there is refused', async (t) => {
  await assert.rejects(open(t, join(tempDir(), 'missing', 'vitals.db')), refusal(/cannot be written/));
});

test('a newer schema is refused', async (t) => {
  const path = await storedFile(t, 'UPDATE vitals_meta SET version = 99');
  await assert.rejects(open(t, path), refusal(/newer claude-vitals \(schema 99/));
});

test('bytes that are no text cost their row, and not the process', async (t) => {
  const rubbish = `CAST(x'7bff' AS TEXT)`;
  const edit = `UPDATE vitals_sessions SET body = ${rubbish}, gauge = ${rubbish} WHERE id = '${A}'`;
  const store = await open(t, await storedFile(t, edit));
  assert.equal((await store.sessions.list({ limit: 1000 })).sessions.length, 199);
  const changes = await store.sessions.update([A, B], put());
  assert.deepEqual([changes.get(A).session.revision, changes.get(B).session.revision], [1, 2]);
  assert.equal((await store.summary(10)).states.working.unattended, 200);
});

test('a full disk refuses a write whole, and takes writes again when there is room', async (t) => {
  const path = newFile();
  const writer = await startWriter(t, path, 2048);
  assert.deepEqual(await writer.write({ ids: [A] }), { revision: 1 });
  const refused = await writer.write({ ids: [A], spanBytes: 4 * 2 ** 20 });
  assert.equal(refused.error, 'StoreUnavailable');
  assert.match(refused.message, /disk may be full/);
  assert.deepEqual(await writer.write({ ids: [A] }), { revision: 2 });
  await writer.kill();
  const store = await open(t, path);
  assert.deepEqual([await revisionOf(store, A), (await drainAll(store)).length], [2, 2]);
});

test('a failed commit leaves no trace in the sessions, the gauges, the counts or the watchers', async (t) => {
  const path = newFile();
  const store = await openTestStore(t, { sqlite: path }, { maxSessions: 2 });
  await store.sessions.update([A], put());
  const before = await store.summary(10);
  const other = new Libsql(path);
  t.after(() => other.close());
  other.exec(`CREATE TRIGGER fail BEFORE INSERT ON vitals_outbox BEGIN SELECT RAISE(ABORT, 'a fault'); END`);
  const told = [];
  store.sessions.watch((id) => told.push(id));
  await assert.rejects(store.sessions.update([A, B], put({ state: 'failed', spans: ['one'] })), /a fault/);
  assert.deepEqual([await store.summary(10), told, store.total('enqueued', { queue: 'spans' })], [before, [], 0]);
  const changes = await store.sessions.update([A, B], put());
  assert.deepEqual([changes.get(A).session.revision, changes.get(B).session.revision], [2, 1]);
});

test('a time in which writes were refused is logged once, and is a gap', async (t) => {
  const path = newFile();
  const store = await open(t, path);
  await store.heartbeat(1000);
  const other = new Libsql(path);
  other.exec('BEGIN IMMEDIATE');
  for (const id of [A, B]) await assert.rejects(store.sessions.update([id], put()), StoreUnavailable);
  other.exec('ROLLBACK');
  other.close();
  assert.deepEqual(await store.heartbeat(2000), [{ from: 1000, to: 2000 }]);
  assert.equal(store.logged.length, 1);
});
