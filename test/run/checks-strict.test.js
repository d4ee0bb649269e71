import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { readChecksFile } from '#dist/run/checks/checks-file.js';
import { runCheck } from '#dist/run/checks/run-check.js';
import { writeFiles } from '../support/checks.js';
import { tempDir } from '../support/cli.js';

const run = (command) =>
  runCheck(
    { kind: 'command', name: 'a', command, timeoutMs: 60_000 },
    { dir: tempDir(), env: { PATH: process.env.PATH } },
    new AbortController().signal,
  );

const FAILING = [
  'false | tee log',
  'false && true\ntrue',
  '! true\ntrue',
  'false && echo exit\ntrue',
  'for i in 1; do cd absent && ls; true; done',
  'case a in a) false && true;; esac; true',
  'f() { false && true; true; }; f',
  '{ false && true; } | cat; true',
  'false && cat <<END\ntext\nEND\ntrue',
  'echo "é😀"; false && true # why\ntrue',
  'echo "$(false)"',
  'echo `false`',
  'export X=$(false)\ntrue',
  'trap true EXIT; test -z "$(false)"',
  'diff <(false) /dev/null',
  'false & true & wait',
];

const PASSING = [
  'false || true',
  '! false\ntrue',
  'if false && true; then exit 1; fi',
  'while false && true; do :; done',
  'x=$(false) || true',
  'test -z "$(grep x /dev/null || true)"',
  'set +e; false; test $? = 1',
  'grep -q x /dev/null && exit 1\ntrue',
  'false && { echo no; exit 1; }\ntrue',
  'true && cat <<END\ntext\nEND',
  'echo `true && echo \\`true && true\\``',
  'sleep 50 &\nkill $!\nwait',
  'set -u; { true & }; wait',
];

test('a failing command fails its check, wherever in the script it is', async () => {
  for (const command of FAILING) assert.equal((await run(command)).exitCode, 1, command);
});

test('a failure that the script handles itself does not', async () => {
  for (const command of PASSING) assert.equal((await run(command)).exitCode, 0, command);
});

test('a pipe that its reader cut short fails, and says so', async () => {
  assert.match((await run('yes | head -1')).cause, /reader.*left early/);
});

const load = (value) =>
  readChecksFile(join(writeFiles({ file: `checks:\n  a:\n    command:${value}\n` }), 'file'), 1000);

test('commands that YAML has joined into one line are refused', async () => {
  const values = [
    '\n      lint\n      test',
    ' lint\n      test',
    ' >\n      lint\n      test',
    ' "lint\n      test"',
    " 'lint\r\n      test'",
  ];
  for (const value of values) await assert.rejects(load(value), /file:\d:\d+: YAML joins these lines/, value);
});

test('lines that stay apart, or that plainly go on, are read', async () => {
  const commands = {
    ' |\n      lint\n      test': 'lint\ntest',
    ' >\n      lint &&\n      test': 'lint && test',
    ' >\n      pytest\n      --quiet': 'pytest --quiet',
    ' lint\n\n      test': 'lint\ntest',
  };
  for (const [value, command] of Object.entries(commands)) assert.equal((await load(value))[0].command, command);
});
