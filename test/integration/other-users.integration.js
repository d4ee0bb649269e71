// It needs root, to be another user of the machine.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { socketOf } from '#dist/config/socket.js';
import { prepareClaude } from '../support/claude.js';
import { createLaptop } from '../support/laptop.js';
import { attempt } from '../support/programs.js';
import { startSidecar } from '../support/sidecar.js';

const NOBODY = { uid: 65534, gid: 65534, cwd: '/' };

test("with no setting, the sidecar's own user gets the names, and another gets neither them nor the socket", async (t) => {
  const claude = await prepareClaude(t);
  const sidecar = await startSidecar(t, { env: { HOME: claude.home } });
  await createLaptop({ url: sidecar.url, claude }).init();
  await claude.print('Hello').done;

  const names = async (user) => JSON.parse((await attempt('curl', ['-qs', `${sidecar.url}/v1/names`], user)).stdout);
  assert.deepEqual(
    (await names()).names.map(({ project }) => project),
    ['CANARY-PROJECT'],
  );
  assert.deepEqual(await names(NOBODY), { enabled: false, names: [] });

  const bySocket = async (user) =>
    (await attempt('curl', ['-qsf', '--unix-socket', socketOf(sidecar.url), `${sidecar.url}/v1/info`], user)).code;
  assert.deepEqual([await bySocket(), await bySocket(NOBODY)], [0, 7]);
});
