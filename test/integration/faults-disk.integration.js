import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { acknowledged, allSessions, assertStored, inParallel, startProbed } from '../faults/rig.js';
import { grpcCall, hook, logs, MIB } from '../server/requests.js';
import { CLI } from '../support/cli.js';
import { encodeRequest } from '../support/encode-request.js';
import { eventually } from '../support/eventually.js';
import { FREE_PORTS, startSidecar } from '../support/sidecar.js';

const UNAVAILABLE = 14;

/** The kernel then fails each write past that offset, and no privilege is needed. */
const limitFiles = ({ child }, bytes) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`]);

test('a disk that fills under load gets 503s, loses nothing acknowledged, and is used again when it has room', async (t) => {
  const sidecar = await startProbed(t);
  limitFiles(sidecar, MIB / 2);
  const receipts = [];
  const refusals = [];
  await inParallel(1500, async (i) => {
    const reply = await sidecar.post('/v1/hooks', hook(`session-${i}`));
    if (reply.status === 200) receipts.push(reply.headers.get('vitals-receipt'));
    else refusals.push(`${reply.status} ${reply.headers.get('retry-after')} ${reply.body.error}`);
  });
  assert.ok(receipts.length > 0);
  assert.deepEqual([...new Set(refusals)], ['503 1 store_unavailable']);
  assert.match(sidecar.output(), /"level":"error".*vitals\.db.*disk (may be|is) full/);

  limitFiles(sidecar, 0);
  assert.equal((await grpcCall(sidecar.grpcAddress, encodeRequest('logs', logs(['late'])))).code, UNAVAILABLE);
  await assertStored(sidecar, receipts);

  limitFiles(sidecar, 'unlimited');
  receipts.push(await acknowledged(sidecar, 'afterwards'));
  await sidecar.stop('SIGKILL');
  const restarted = await startSidecar(t, { dataDir: sidecar.dataDir });
  await assertStored(restarted, receipts);
  assert.equal((await allSessions(restarted)).length, receipts.length, 'a refused request left a session');
});

test('a log that is on the full disk too does not end the process', async (t) => {
  const sidecar = await startProbed(t);
  assert.equal(await sidecar.logTo('/dev/full'), 2);
  limitFiles(sidecar, 0);
  assert.equal((await sidecar.post('/v1/hooks', hook('refused'))).status, 503);
  limitFiles(sidecar, 'unlimited');
  await eventually(() => acknowledged(sidecar, 'afterwards'));
  assert.equal(await sidecar.stop(), 0);
});

test('a read-only database stops the start with its name, and is whole afterwards', async (t) => {
  const first = await startSidecar(t);
  const { dataDir } = first;
  const receipt = await acknowledged(first, 'before');
  await first.stop('SIGKILL');
  const setModes = (mode) => {
    for (const name of readdirSync(dataDir)) chmodSync(join(dataDir, name), mode);
  };

  setModes(0o400);
  const heedingModes = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : [];
  const [program, ...args] = [...heedingModes, process.execPath, CLI, 'serve'];
  const env = { PATH: process.env.PATH, ...FREE_PORTS, VITALS_DATA_DIR: dataDir };
  const { status, stderr } = spawnSync(program, args, { env, encoding: 'utf8', timeout: 60_000 });
  assert.match(stderr, /vitals\.db cannot be written.*read-only/);
  assert.equal(status, 2);

  setModes(0o600);
  await assertStored(await startSidecar(t, { dataDir }), [receipt]);
});
