import assert from 'node:assert/strict';
import { copyFileSync, cpSync, existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { hook, logs } from '../server/requests.js';
import { runCli, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { FREE_PORTS, startSidecar } from '../support/sidecar.js';
import { acknowledged, allSessions, assertStored, inParallel } from './rig.js';

const probe = async ({ opsUrl }, path) => (await fetch(opsUrl + path)).status;
const databaseIn = (dir) => join(dir, 'vitals.db');

async function backUp({ dataDir }) {
  const backup = join(tempDir(), 'backups', 'monday');
  const { code, stdout, stderr } = await runCli(['backup', backup], { env: { VITALS_DATA_DIR: dataDir } });
  assert.equal(code, 0, stderr);
  return { backup, stdout };
}

function restore(backup, dataDir) {
  rmSync(dataDir, { recursive: true });
  cpSync(backup, dataDir, { recursive: true });
}

const LOSSES = {
  'the directory is deleted': (dir) => rmSync(dir, { recursive: true }),
  'the directory is replaced': (dir, backup) => restore(backup, dir),
  'a file takes its place': (dir) => [rmSync(dir, { recursive: true }), writeFileSync(dir, '')],
  'the log is deleted': (dir) => rmSync(`${databaseIn(dir)}-wal`),
  'the key is deleted': (dir) => rmSync(join(dir, 'hash.key')),
  'the database is emptied': (dir) => writeFileSync(databaseIn(dir), ''),
  'a backup is copied over the database': (dir, backup) => copyFileSync(databaseIn(backup), databaseIn(dir)),
};

describe('the real process', { concurrency: 2 }, () => {
  for (const [name, lose] of Object.entries(LOSSES)) {
    test(`acknowledges nothing once ${name}, and fails its probes`, async (t) => {
      const sidecar = await startSidecar(t);
      await acknowledged(sidecar, 'before');
      lose(sidecar.dataDir, (await backUp(sidecar)).backup);
      assert.equal((await sidecar.post('/v1/hooks', hook('before', 'Stop'))).status, 503);
      assert.equal((await sidecar.post('/v1/logs', logs(['after']))).status, 503);
      assert.deepEqual([await probe(sidecar, '/readyz'), await probe(sidecar, '/healthz')], [503, 503]);
      assert.match(sidecar.output(), /"level":"error".*(deleted or replaced|cannot be found)/);
      assert.equal(await sidecar.stop(), 0);
    });
  }

  test('notices a loss while idle, and goes on when the directory is put back', async (t) => {
    const sidecar = await startSidecar(t);
    const receipts = [await acknowledged(sidecar, 'before')];
    renameSync(sidecar.dataDir, `${sidecar.dataDir}.aside`);
    await eventually(async () => assert.equal(await probe(sidecar, '/readyz'), 503));
    renameSync(`${sidecar.dataDir}.aside`, sidecar.dataDir);
    receipts.push(await acknowledged(sidecar, 'after'));
    await sidecar.stop('SIGKILL');
    await assertStored(await startSidecar(t, { dataDir: sidecar.dataDir }), receipts);
  });

  test('is backed up under load, refuses nothing meanwhile, and is restored with all from before the backup', async (t) => {
    const sidecar = await startSidecar(t);
    const receipts = [];
    const send = async (i) => receipts.push(await acknowledged(sidecar, `session-${i}`));
    await inParallel(300, send);
    const before = [...receipts];
    let done;
    const backingUp = backUp(sidecar).finally(() => {
      done = true;
    });
    for (let i = 300; !done; i++) await send(i);
    const { backup, stdout } = await backingUp;
    const modes = [backup, ...readdirSync(backup).map((name) => join(backup, name))].map((path) => statSync(path).mode);
    assert.deepEqual(modes, [0o40700, 0o100600, 0o100600]);

    await sidecar.stop('SIGKILL');
    restore(backup, sidecar.dataDir);
    const restored = await startSidecar(t, { dataDir: sidecar.dataDir });
    await assertStored(restored, before);
    assert.match(stdout, new RegExp(`Backed up ${(await allSessions(restored)).length} sessions`));
    await acknowledged(restored, 'afterwards');
  });

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    test(`never lays a later log over a database that was put back after ${signal}`, async (t) => {
      const first = await startSidecar(t);
      const { dataDir } = first;
      const copy = databaseIn(tempDir());
      await acknowledged(first, 'old');
      await first.stop();
      copyFileSync(databaseIn(dataDir), copy);
      const second = await startSidecar(t, { dataDir });
      await inParallel(50, (i) => acknowledged(second, `new-${i}`));
      await second.stop(signal);
      copyFileSync(copy, databaseIn(dataDir));
      if (signal === 'SIGKILL') {
        const { code, stderr } = await runCli(['serve'], { env: { ...FREE_PORTS, VITALS_DATA_DIR: dataDir } });
        assert.deepEqual([code, /vitals\.db-wal is the log of the earlier one/.test(stderr)], [2, true]);
        rmSync(`${databaseIn(dataDir)}-wal`);
      }
      assert.equal((await allSessions(await startSidecar(t, { dataDir }))).length, 1);
    });
  }

  test('is backed up after a crash, with what was only in its log', async (t) => {
    const sidecar = await startSidecar(t);
    const receipt = await acknowledged(sidecar, 'before');
    await sidecar.stop('SIGKILL');
    const { backup } = await backUp(sidecar);
    for (const dataDir of [backup, sidecar.dataDir]) await assertStored(await startSidecar(t, { dataDir }), [receipt]);
  });
});

test('a backup that cannot be made says why, and leaves nothing behind', async () => {
  const [empty, damaged, parent] = [tempDir(), tempDir(), tempDir()];
  writeFileSync(databaseIn(damaged), 'not a database\n'.repeat(100));
  for (const [to, env, message] of [
    [join(parent, 'new'), { VITALS_DATA_DIR: empty }, /no vitals\.db in .*--data-dir/],
    [join(parent, 'new'), { VITALS_DATA_DIR: damaged }, /is corrupt/],
    [join(parent, 'new'), { VITALS_DATABASE_URL: 'postgres://localhost/vitals' }, /pg_dump/],
    [damaged, { VITALS_DATA_DIR: damaged }, /is not empty/],
    [databaseIn(damaged), { VITALS_DATA_DIR: damaged }, /new directory.*ENOTDIR/],
  ]) {
    const { code, stderr } = await runCli(['backup', to], { env });
    assert.match(stderr, message);
    assert.equal(code, 2);
  }
  assert.deepEqual([readdirSync(parent), existsSync(databaseIn(empty))], [[], false]);
});
