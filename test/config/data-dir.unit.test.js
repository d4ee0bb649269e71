import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { prepareStorage } from '#dist/config/data-dir.js';
import { loadSettings } from '#dist/config/settings.js';
import { tempDir } from '../support/cli.js';

const prepare = async (env) => prepareStorage(await loadSettings(env), env);
const modeOf = (path) => statSync(path).mode & 0o777;

test("the first start makes a private directory and key in the user's state directory, and the next reuses them", async () => {
  const env = { XDG_STATE_HOME: join(tempDir(), 'state') };
  const storage = await prepare(env);
  const dir = join(env.XDG_STATE_HOME, 'claude-vitals');
  assert.equal(dirname(storage.location.sqlite), dir);
  assert.deepEqual(
    [readdirSync(dir), modeOf(dir), modeOf(join(dir, 'hash.key'))],
    [['hash.key', 'vitals.db'], 0o700, 0o600],
  );
  assert.deepEqual(await prepare(env), storage);
  assert.notEqual((await prepare({ HOME: tempDir() })).key, storage.key);
});

test("the key file's text is the same key in VITALS_HASH_KEY, which is never written down", async () => {
  const [first, second] = [tempDir(), tempDir()];
  const { key } = await prepare({ VITALS_DATA_DIR: first });
  const moved = await prepare({
    VITALS_DATA_DIR: second,
    VITALS_HASH_KEY: readFileSync(join(first, 'hash.key'), 'utf8'),
  });
  assert.deepEqual([moved.key, readdirSync(second)], [key, ['vitals.db']]);
});

test('a damaged or missing key beside a database is an error, and is not replaced', async () => {
  const env = { VITALS_DATA_DIR: tempDir() };
  const keyFile = join(env.VITALS_DATA_DIR, 'hash.key');
  writeFileSync((await prepare(env)).location.sqlite, '');
  writeFileSync(keyFile, 'abc');
  await assert.rejects(prepare(env), /hash.key is damaged/);
  assert.equal(readFileSync(keyFile, 'utf8'), 'abc');
  rmSync(keyFile);
  await assert.rejects(prepare(env), /hash.key is missing/);
  assert.deepEqual(readdirSync(env.VITALS_DATA_DIR), ['vitals.db']);
});

test("a directory with other people's files keeps its mode, and the database in it is still private", async () => {
  const dir = tempDir();
  writeFileSync(join(dir, 'theirs'), '');
  chmodSync(dir, 0o755);
  const { location } = await prepare({ VITALS_DATA_DIR: dir });
  assert.deepEqual([modeOf(dir), modeOf(location.sqlite)], [0o755, 0o600]);
  await assert.rejects(prepare({ VITALS_DATA_DIR: join(dir, 'theirs', 'data') }), /ENOTDIR.*VITALS_DATA_DIR/);
});

test('replicas need a shared key, and no directory', async () => {
  const env = { HOME: tempDir(), VITALS_DATABASE_URL: 'postgres://db/vitals' };
  await assert.rejects(prepare(env), /needs VITALS_HASH_KEY, the same on every replica/);
  assert.deepEqual((await prepare({ ...env, VITALS_HASH_KEY: 'k' })).location, { postgres: env.VITALS_DATABASE_URL });
  assert.deepEqual(readdirSync(env.HOME), []);
});
