import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { loadChecks } from '#dist/run/checks/load-checks.js';
import { writeFiles } from '../support/checks.js';

const DIGEST = '0123456789'.repeat(7).slice(0, 64);
const CLEAN = `checks:
  tests:
    command: |
      npm ci
      npm test
    timeout: 90s
  always: { command: true }
  report:
    file: out/résumé.md
    sha256: ${DIGEST}
  patch:
    git:
      changed: src/**
      allowed: [test/**]
`;

function load(content, options) {
  const dir = writeFiles({ 'checks.yaml': content });
  return loadChecks({ checks: 'checks.yaml', checkTimeout: 5000, ...options }, { dir, env: {} });
}

test('each kind of check is read, and values that look like numbers or booleans stay text', async () => {
  assert.deepEqual(await load(CLEAN), [
    { name: 'tests', kind: 'command', command: 'npm ci\nnpm test', timeoutMs: 90_000 },
    { name: 'always', kind: 'command', command: 'true', timeoutMs: 5000 },
    { name: 'report', kind: 'file', path: 'out/résumé.md', sha256: DIGEST, timeoutMs: 5000 },
    { name: 'patch', kind: 'git', changed: ['src/**'], allowed: ['test/**'], timeoutMs: 5000 },
  ]);
});

test('a file with a byte order mark, CRLF and trailing blank lines reads like a clean one', async () => {
  assert.deepEqual(await load(`\uFEFF${CLEAN}\n  \n`.replaceAll('\n', '\r\n')), await load(CLEAN));
});

test('lone CR line ends read like clean ones, and a no-break space is named', async () => {
  assert.deepEqual(await load(CLEAN.replaceAll('\n', '\r')), await load(CLEAN));
  await assert.rejects(load('checks:\n\u00a0 a: { command: x }'), /checks\.yaml:2:1: replace the no-break space/);
});

test('a file in another encoding is refused with the cure', async () => {
  for (const bytes of [Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), Buffer.from(CLEAN, 'latin1')]) {
    await assert.rejects(load(bytes), /checks\.yaml is not UTF-8 text\. Save it as UTF-8/);
  }
});

const MISTAKES = [
  ['a misspelt key', 'checks:\n  a:\n    comand: x', /:3:5: checks\.a\.comand is unknown here\. Use: command, file/],
  [
    'a bad time limit',
    'checks:\n  a:\n    command: x\n    timeout: soon',
    /:4:5: checks\.a\.timeout must be a duration/,
  ],
  ['two kinds', 'checks:\n  a: { command: x, file: y }', /:2:3: checks\.a needs exactly one of/],
  ['an empty command', 'checks:\n  a:\n    command:\n', /:3:5: checks\.a\.command must be a shell command/],
  ['a digest without a file', `checks:\n  a: { command: x, sha256: ${DIGEST} }`, /:2:20: .* goes only with file/],
  ['an empty git check', 'checks:\n  a:\n    git: {}', /:3:5: checks\.a\.git needs changed or allowed/],
  [
    'an absolute pattern',
    'checks:\n  a:\n    git:\n      changed:\n        - a\n        - /b',
    /:6:11: .* relative path/,
  ],
  ['a repeated name', 'checks:\n  a: { file: x }\n  a: { file: y }', /:3:3: Map keys must be unique/],
  ['a sentence for a name', 'checks:\n  all is well: { file: x }', /:2:3: checks\.all is well must be up to 64/],
  ['the name __proto__', 'checks:\n  a: { file: x }\n  __proto__: { file: y }', /:3:3: checks\.__proto__ must be/],
  ['a list of checks', 'checks:\n  - command: x', /:1:1: checks must map each name to a check/],
  ['no checks', 'checks: {}', /:1:1: checks is empty/],
  ['an empty file', '', /:1:1: the file must be a mapping\. Its keys: checks/],
  ['a tab', 'checks:\n\ta: { file: x }', /:2:1: Tabs are not allowed/],
  ['a bare glob', 'checks:\n  a:\n    git:\n      changed: *.md', /:4:16: .* leading \* .* in quotes/],
  ['a bare negation', 'checks:\n  a:\n    command: ! grep TODO x', /:3:16: .* leading ! .* in quotes/],
  ['a second document', 'checks:\n  a: { file: x }\n---\nchecks: {}', /:3:1: .*multiple documents/],
];
for (const [mistake, content, message] of MISTAKES) {
  test(`${mistake} is refused with its line and column`, () => assert.rejects(load(content), message));
}

test('a pinned file is read only while its bytes are the pinned ones', async () => {
  const sha256 = createHash('sha256').update(CLEAN).digest('hex').toUpperCase();
  assert.equal((await load(CLEAN, { sha256 })).length, 4);
  await assert.rejects(load(`${CLEAN}#`, { sha256 }), /does not have the pinned SHA-256/);
});

test('a flag cannot replace a check of the file', async () => {
  await assert.rejects(load(CLEAN, { check: [{ name: 'tests', command: 'true' }] }), /two checks are named tests/);
});

test('more checks than the sidecar takes are refused before any runs', async () => {
  const check = Array.from({ length: 28 }, (_, index) => ({ name: `c${index}`, command: 'true' }));
  await assert.rejects(load(CLEAN, { check }), /the limit is 31/);
});
