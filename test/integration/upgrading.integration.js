// Follows docs/guides/upgrading.md from the last release to this one, and back.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { hook, logs } from '../server/requests.js';
import { tempDir } from '../support/cli.js';
import { commandOf, hasCommit } from '../support/commits.js';
import { eventually } from '../support/eventually.js';
import { startPostgres } from '../support/postgres.js';
import { succeed } from '../support/programs.js';
import { startSidecar } from '../support/sidecar.js';

const COMMIT = '8fc27cc';
const skip = !hasCommit(COMMIT) && `this checkout has no commit ${COMMIT}`;
const RELEASED = skip || commandOf(COMMIT);
const PAGE = readFileSync(new URL('../../docs/guides/upgrading.md', import.meta.url), 'utf8');
const postgres = await startPostgres();
after(() => postgres.close());

async function failRun(sidecar, session_id) {
  await sidecar.post('/v1/runs', { session_id, checks: ['tests'], labels: { workload: 'nightly' } });
  await sidecar.post('/v1/hooks', hook(session_id));
  await sidecar.post('/v1/logs', logs([session_id], 1.5));
  await sidecar.post('/v1/hooks', hook(session_id, 'Stop'));
  await sidecar.post('/v1/runs/exit', { session_id, exit_code: 0 });
  await sidecar.post('/v1/outcomes', { session_id, check: 'tests', exit_code: 1 });
}

async function factsOf(sidecar) {
  const [{ runs }, { sessions }, { workloads }] = await Promise.all(
    ['history', 'sessions', 'workloads'].map(async (name) => (await sidecar.get(`/v1/${name}`)).body),
  );
  return [
    runs.map(({ id, state, usage }) => [id, state, usage.cost_usd]),
    sessions.map(({ id, state }) => [id, state]),
    workloads.map(({ name, status }) => [name, status]),
  ];
}

for (const database of ['SQLite', 'PostgreSQL']) {
  test(`on ${database}`, { skip }, async (t) => {
    const section = PAGE.split(`## On ${database}`)[1].split('\n## ')[0];
    const [backUp, goBack] = [...section.matchAll(/^```sh\n(.*?)^```/gms)].map(([, commands]) => commands);
    const [cwd, dataDir] = [tempDir(), join(tempDir(), 'data')];
    const [url, RESTORED_URL] =
      database === 'SQLite' ? [] : [await postgres.createDatabase(), await postgres.createDatabase()];
    const envOn = (VITALS_DATABASE_URL) =>
      VITALS_DATABASE_URL && { VITALS_DATABASE_URL, VITALS_HASH_KEY: 'k'.repeat(32) };
    writeFileSync(join(cwd, 'claude-vitals'), `#!/bin/sh\nexec node '${RELEASED}' "$@"`, { mode: 0o755 });
    const env = {
      PATH: `${cwd}:${process.env.PATH}`,
      HOME: cwd,
      VITALS_DATA_DIR: dataDir,
      RESTORED_URL,
      ...envOn(url),
    };
    const type = (commands) => succeed('bash', ['-ec', commands], { cwd, env });

    const earlier = await startSidecar(t, { cli: RELEASED, dataDir, env: envOn(url) });
    await failRun(earlier, 'before');
    const before = await factsOf(earlier);
    assert.deepEqual([before[0][0].slice(1), before[2]], [['outcome_missing', 1.5], [['nightly', 'failing']]]);
    await type(backUp);
    await earlier.stop();

    const upgraded = await startSidecar(t, { dataDir, env: envOn(url) });
    await eventually(async () => assert.deepEqual(await factsOf(upgraded), before));
    await failRun(upgraded, 'after');
    assert.equal((await factsOf(upgraded))[0].length, 2);
    await upgraded.stop();

    await assert.rejects(startSidecar(t, { cli: RELEASED, dataDir, env: envOn(url) }), /exited with 2/);
    await type(goBack);
    assert.deepEqual(
      await factsOf(await startSidecar(t, { cli: RELEASED, dataDir, env: envOn(RESTORED_URL) })),
      before,
    );
  });
}
