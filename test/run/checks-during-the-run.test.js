import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeResult } from '#dist/run/checks/describe.js';
import { withBaselines } from '#dist/run/checks/load-checks.js';
import { runCheck } from '#dist/run/checks/run-check.js';
import { COMMIT, commitAll, shell, writeFiles } from '../support/checks.js';
import { tempDir } from '../support/cli.js';

const FILES = { 'src/a.js': 'a', 'secret.txt': 'keep', '.gitignore': 'build/\n*.log\n!keep.log\n', 'test.sh': 'true' };
const FILE = { kind: 'file', path: 'report.md' };
const GIT = { kind: 'git', changed: ['src'], allowed: ['.gitignore'] };
const COMMAND = { kind: 'command', command: 'sh test.sh' };
const WORK = 'echo work > src/a.js';
/** More than a tick of the file system's clock. */
const TICK_MS = 30;

/** `run` sees the workspace beforehand. `gate` knows only when the session began. */
async function resultOf(how, spec, before, during, mayHaveAdded = 'claudes') {
  const dir = writeFiles(FILES);
  const check = { name: 'a', timeoutMs: 60_000, base: commitAll(dir), ...spec };
  const workspace = { dir, env: { PATH: process.env.PATH, HOME: tempDir() } };
  shell(dir, before);
  const [planned] = how === 'run' ? await withBaselines([check], workspace) : [check];
  const since = await sleep(TICK_MS).then(Date.now);
  await sleep(TICK_MS);
  shell(dir, during);
  const known = { trail: { since, visited: [], mayHaveAdded }, startedAt: how === 'gate' ? since : undefined };
  return describeResult(await runCheck(planned, { ...workspace, ...known }, new AbortController().signal));
}

const PASSES = /^passed {2}a \([^)]+\)$/;
const stray = (path) => new RegExp(`^FAILED.*outside the allowed paths: .*"${path}"`);

const CASES = [
  ["yesterday's file", FILE, 'echo old > report.md', ':', /^FAILED.*as it was before the run/],
  ["yesterday's file, written anew", FILE, 'echo old > report.md', 'echo new > report.md', PASSES],
  ['an uncommitted edit from before', GIT, WORK, ':', /^FAILED.*nothing changed in src/],
  ['the same, only committed', GIT, WORK, COMMIT, /^FAILED.*nothing changed in src/],
  ['the same, edited again', GIT, WORK, 'echo more >> src/a.js', PASSES],
  ['a stray from before', GIT, 'echo old > notes', WORK, PASSES],
  ['a stray from before, edited', GIT, 'echo old > notes', `${WORK}; echo new > notes`, stray('notes')],
  ['a stray from before, committed', GIT, 'echo old > notes', `${WORK}; ${COMMIT}`, stray('notes')],
  ['a stray behind a new .gitignore', GIT, ':', `${WORK}; mkdir x; echo '*' > x/.gitignore; : > x/y`, stray('x/y')],
  ['a stray behind a new rule', GIT, ':', `${WORK}; echo notes >> .gitignore; : > notes`, stray('notes')],
  [
    'an edit that git is told to overlook',
    GIT,
    ':',
    `${WORK}; git update-index --assume-unchanged secret.txt; echo x > secret.txt`,
    stray('secret.txt'),
  ],
  ['files that the committed rules ignore', GIT, ':', `${WORK}; mkdir -p a/build; : > a/build/x; : > a/b.log`, PASSES],
  ['a file that they except', GIT, ':', `${WORK}; : > keep.log`, stray('keep.log')],
  ['a folder that ignored itself before', GIT, "mkdir x; echo '*' > x/.gitignore", `${WORK}; : > x/y`, PASSES],
  ["a test runner's cache", GIT, ':', `${WORK}; mkdir c; echo '*' > c/.gitignore; : > c/CACHEDIR.TAG; : > c/y`, PASSES],
  [
    'work in a new worktree',
    COMMAND,
    ':',
    'git worktree add -q .claude/worktrees/w; echo false > .claude/worktrees/w/test.sh',
    /^FAILED.*work is in the worktree/,
  ],
  [
    'work that is committed there',
    COMMAND,
    ':',
    `git worktree add -q .claude/worktrees/w; cd .claude/worktrees/w; ${WORK}; ${COMMIT}`,
    /^FAILED.*work is in the worktree/,
  ],
  [
    'work that was merged from there',
    COMMAND,
    ':',
    `git worktree add -q .claude/worktrees/w; (cd .claude/worktrees/w; ${WORK}; ${COMMIT}); git merge -q w`,
    PASSES,
  ],
  [
    "an older worktree's work",
    COMMAND,
    'git worktree add -q .claude/worktrees/w; : > .claude/worktrees/w/x',
    ':',
    PASSES,
  ],
  ['the worktree of a job beside it', COMMAND, ':', 'git worktree add -q "$PWD-beside"; : > "$PWD-beside/x"', PASSES],
];

for (const [name, spec, before, during, expected] of CASES) {
  test(`${name}: ${expected === PASSES ? 'passes' : 'fails'} under run and gate`, async () => {
    for (const how of ['run', 'gate']) assert.match(await resultOf(how, spec, before, during), expected, how);
  });
}

test('under run, a touch is no work, and nor does a rule in .git hide a stray', async () => {
  assert.match(await resultOf('run', FILE, 'echo old > report.md', 'touch report.md'), /as it was before/);
  assert.match(await resultOf('run', GIT, WORK, 'touch src/a.js'), /nothing changed/);
  assert.match(await resultOf('run', GIT, ':', `${WORK}; echo notes >> .git/info/exclude; : > notes`), stray('notes'));
  assert.match(await resultOf('run', GIT, 'echo mine > secret.txt', `git checkout -q .; ${WORK}`), stray('secret.txt'));
});

test('a script that a check names, and that the agent rewrote, is named in the result', async () => {
  assert.match(await resultOf('run', COMMAND, ':', 'echo : > test.sh'), /^passed.*test\.sh, which it names, changed/);
});

test('any new worktree counts for an agent that spoke of one', async () => {
  const during = 'git worktree add -q "$PWD-beside"; : > "$PWD-beside/x"';
  assert.match(await resultOf('run', COMMAND, ':', during, 'any'), /work is in the worktree/);
});
