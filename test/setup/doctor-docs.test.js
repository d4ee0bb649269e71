import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { MANIFEST_EVENTS, manifestFor } from '#dist/model/manifest.js';
import { DELIVERIES } from '#dist/model/states.js';
import { runCli } from '../support/cli.js';

const root = new URL('../../', import.meta.url);
const read = (path) => readFileSync(new URL(path, root), 'utf8');
const section = (page, title) => read(`docs/guides/${page}.md`).split(`\n## ${title}\n`)[1].split('\n## ')[0];
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
const firstColumn = (text) => found(found(text, /^\| (`.*?) \|/gm).join(), /`(.+?)`/g);

test('the docs list every verdict, in the order in which they are tried', () => {
  assert.deepEqual(firstColumn(section('delivery', 'Verdicts')), DELIVERIES);
});

test('the docs list exactly the findings that doctor can make', () => {
  const source = readdirSync(new URL('src/setup/doctor', root))
    .map((name) => read(`src/setup/doctor/${name}`))
    .concat(read('src/setup/init/suspects.ts'))
    .join();
  const codes = found(source, /(?:\b(?:error|warning|lost|report|suspect)\(\s*|code: )'(\w+)'/g).filter(
    (word) => !DELIVERIES.includes(word),
  );
  assert.deepEqual(new Set(firstColumn(section('delivery', 'Findings'))), new Set(codes));
});

test("the docs list exactly init's flags", async () => {
  const flags = found((await runCli(['init', '--help'])).stdout, /^ {2}(?:-y, )?(--[\w-]+)/gm);
  const documented = firstColumn(section('setup', 'What `init` writes')).filter((name) => name.startsWith('--'));
  assert.deepEqual(documented.sort(), flags.sort());
});

test('the docs give each event with its first version', () => {
  const listed = [];
  for (const [, version, events] of section('setup', 'The manifest').matchAll(/^\| ([\d.]+) \|(.*)/gm)) {
    listed.push(...found(events, /`(\w+)`/g));
    assert.deepEqual(listed.toSorted(), manifestFor(version).sort());
  }
  assert.equal(listed.length, MANIFEST_EVENTS.length);
});
