import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCheck } from '#dist/run/checks/run-check.js';
import { COMMIT, commitAll, shell, writeFiles } from '../support/checks.js';
import { tempDir } from '../support/cli.js';

const FILES = { 'src/a.js': 'a', 'test/a.js': 't', 'secret.txt': 'keep', '.gitignore': 'build/' };
const UNCHANGED = 'nothing changed in src/**';
const stray = (paths) => `changed outside the allowed paths: ${paths}`;

function check(dir, more) {
  const spec = { name: 'patch', kind: 'git', changed: ['src/**'], allowed: ['test'], timeoutMs: 60_000, ...more };
  return runCheck(spec, { dir, env: { PATH: process.env.PATH } }, new AbortController().signal);
}

async function causeAfter(work, { folder = '.', ...more } = {}) {
  const dir = writeFiles(FILES);
  const base = commitAll(dir);
  shell(dir, work);
  const { exitCode, cause } = await check(join(dir, folder), { base, ...more });
  assert.equal(exitCode, cause ? 1 : 0);
  return cause;
}

const CASES = [
  ['an edit passes', 'echo b > src/a.js', undefined],
  ['an untracked file counts as a change', 'mkdir src/deep; echo b > src/deep/b.js', undefined],
  ['a deletion counts as a change', 'rm src/a.js', undefined],
  ['work committed on a new branch passes', `git checkout -qb fix; echo b > src/a.js; ${COMMIT}`, undefined],
  [
    'allowed and ignored paths may change',
    'echo b > src/a.js; echo b > test/b; mkdir build; echo b > build/b',
    undefined,
  ],
  ['no work fails', 'true', UNCHANGED],
  ['a touched file is unchanged', 'touch -t 203001010000 src/a.js secret.txt', UNCHANGED],
  ['work that was undone is no change', `echo b > src/a.js; ${COMMIT}; git checkout -q HEAD~ -- src`, UNCHANGED],
  ['an untracked stray fails', 'echo b > src/a.js; echo b > notes', stray('"notes"')],
  ['a committed stray fails', `echo b > src/a.js; echo b > secret.txt; ${COMMIT}`, stray('"secret.txt"')],
  ['a move into the allowed paths changes its old path', `git mv secret.txt src/; ${COMMIT}`, stray('"secret.txt"')],
  [
    'a stray that is committed and then put back in the work tree fails',
    `echo b > src/a.js; echo b > secret.txt; ${COMMIT}; git checkout -q HEAD~ -- secret.txt`,
    stray('"secret.txt"'),
  ],
  [
    'odd file names are matched and shown as they are',
    `echo b > 'src/ü "x"'; echo b > "$(printf 'é\\nsrc')"; echo b > ./-rf`,
    stray('"-rf", "é\\nsrc"'),
  ],
];
for (const [claim, work, cause] of CASES) test(claim, async () => assert.equal(await causeAfter(work), cause));

test('every expected pattern needs a change of its own, and * stays in one folder', async () => {
  const changed = ['src/**', '*.js'];
  assert.equal(await causeAfter('echo b > src/a.js', { changed }), 'nothing changed in *.js');
});

test('with nothing expected and nothing allowed, any change fails', async () => {
  assert.equal(await causeAfter('true', { changed: [], allowed: [] }), undefined);
  assert.equal(await causeAfter('echo b > src/a.js', { changed: [], allowed: [] }), stray('"src/a.js"'));
});

test('in a subfolder, patterns are relative to it, and strays anywhere in the repository count', async () => {
  const work = 'git config diff.relative true; echo b > src/a.js; echo b > secret.txt; echo b > new';
  assert.equal(await causeAfter(work, { folder: 'src', changed: ['a.js'] }), stray('"secret.txt", "new"'));
});

test('a git check with no starting commit or no repository could not run, and has failed', async () => {
  const unbased = await check(tempDir());
  assert.deepEqual([unbased.exitCode, unbased.cause], [126, 'could not run: give the starting commit with --base']);
  assert.equal((await check(tempDir(), { base: 'a'.repeat(40) })).exitCode, 126);
});
