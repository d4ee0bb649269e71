import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { tempDir } from '../support/cli.js';
import { createLaptop, writeJson } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';

const url = await deadUrl();
const modeOf = (path) => fs.statSync(path).mode & 0o777;

test('a byte-order mark, CRLF, tabs, inline lists and escapes all stay, and --remove gives back every byte', async () => {
  const own = ['\t"permissions": { "allow": ["Bash(ls)", "Read"] }', '\t"n": 1.50', '\t"s": "\\u00e9 // $& ,}"'].join(
    ',\r\n',
  );
  const original = `\uFEFF{\r\n${own}\r\n}\r\n\r\n`;
  const laptop = createLaptop({ url, settings: original });
  await laptop.init();
  assert.ok(
    laptop.text().startsWith(`\uFEFF{\r\n${own},\r\n\t"env": {\r\n\t\t"CLAUDE_CODE_ENABLE_TELEMETRY": "1",\r\n`),
  );
  assert.doesNotMatch(laptop.text(), /[^\r]\n|\n\t* /);
  await laptop.init(['--remove']);
  assert.equal(laptop.text(), original);
});

for (const [name, original] of [
  ['an empty file', ''],
  ['an empty object', '{ }\n'],
  ['no file', undefined],
]) {
  test(`init starts from ${name}, and --remove leaves ${name}`, async () => {
    const laptop = createLaptop({ url, settings: original });
    await laptop.init();
    assert.match(laptop.text(), /^{\n {2}"env": {\n/);
    await laptop.init(['--remove']);
    assert.equal(fs.existsSync(laptop.path) ? laptop.text() : undefined, original);
  });
}

const UNUSABLE = [
  ['a comment', '{\n  "a": "http://x",\n  // mine\n  "b": 1\n}', /line 3, column 3: JSON allows no comments/],
  ['a trailing comma', '{\r\n  "a": [1, 2,\r\n  ]\r\n}', /line 2, column 13: JSON allows no comma/],
  ['a missing comma', '{\n  "a": 1\n  "b": 2\n}', /line 3, column 3: this is not valid JSON/],
  ['an unquoted value', '{\n  "key": SECRET\n}', /line 2, column 10/],
  ['UTF-16', Buffer.from('\uFEFF{}', 'utf16le'), /Save it as UTF-8/],
  ['a list', '[]', /must hold a JSON object/],
  ['hooks of another shape', '{"hooks": {"Stop": "say done"}}', /"hooks.Stop" .* must be a list/],
];
for (const [name, settings, message] of UNUSABLE) {
  test(`a file with ${name} is left alone, and the message names the fault`, async () => {
    const laptop = createLaptop({ url, settings });
    const { code, stderr } = await laptop.attempt(['--yes']);
    assert.equal(code, 2);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /SECRET/);
    assert.deepEqual(fs.readFileSync(laptop.path), Buffer.from(settings));
  });
}

test('a link into a dotfiles folder stays a link, its file keeps its mode, and nothing else appears there', async () => {
  const laptop = createLaptop({ url });
  const target = join(tempDir(), 'claude.json');
  writeJson(target, { model: 'opus' });
  fs.chmodSync(target, 0o664);
  fs.mkdirSync(dirname(laptop.path));
  fs.symlinkSync(target, laptop.path);
  await laptop.init();
  assert.ok(fs.lstatSync(laptop.path).isSymbolicLink());
  assert.ok(JSON.parse(fs.readFileSync(target, 'utf8')).hooks.Stop);
  assert.equal(modeOf(target), 0o664);
  assert.deepEqual(fs.readdirSync(dirname(target)), ['claude.json']);
});

test('a token is not shown, and the file is private for as long as it holds one', async () => {
  const laptop = createLaptop({ url, settings: { model: 'opus' } });
  fs.chmodSync(laptop.path, 0o644);
  const { stdout, stderr } = await laptop.init([], { VITALS_TOKEN: 'SECRET-1,SECRET-2' });
  assert.doesNotMatch(stdout + stderr, /SECRET/);
  assert.equal(laptop.read().env.VITALS_TOKEN, 'SECRET-1');
  assert.equal(modeOf(laptop.path), 0o600);
  await laptop.init(['--remove']);
  assert.equal(modeOf(laptop.path), 0o644);
});

test('CLAUDE_CONFIG_DIR chooses the file', async () => {
  const dir = join(tempDir(), 'not yet there');
  const laptop = createLaptop({ url, env: { CLAUDE_CONFIG_DIR: dir } });
  await laptop.init();
  assert.deepEqual(fs.readdirSync(dir), ['settings.json', 'skills']);
  assert.equal(fs.existsSync(laptop.path), false);
});

test('without a terminal or --yes, init shows the change and writes nothing; nor does --print', async () => {
  const laptop = createLaptop({ url });
  const { code, stdout, stderr } = await laptop.attempt();
  assert.equal(code, 2);
  assert.match(stdout, /^\+ env.CLAUDE_CODE_ENABLE_TELEMETRY = "1"$/m);
  assert.match(stderr, /no terminal.*--yes/);
  assert.deepEqual(Object.keys(JSON.parse((await laptop.attempt(['--print'])).stdout)), ['env', 'hooks']);
  assert.deepEqual(fs.readdirSync(laptop.home), []);
});

test("a project's settings get hooks alone, with the reason", async () => {
  const laptop = createLaptop({ url });
  const { stderr } = await laptop.init(['--settings', '.claude/settings.local.json']);
  assert.match(stderr, /ignores telemetry variables in a project's settings/);
  assert.deepEqual(Object.keys(JSON.parse(fs.readFileSync(join(laptop.cwd, '.claude/settings.local.json'), 'utf8'))), [
    'hooks',
  ]);
});
