import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runCli } from '../support/cli.js';

const ROOT = new URL('../../', import.meta.url);
const read = (path) => readFileSync(new URL(path, ROOT), 'utf8');
const filesIn = (dir, ending) =>
  readdirSync(new URL(dir, ROOT), { recursive: true }).flatMap((name) => (name.endsWith(ending) ? dir + name : []));
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, part]) => part);
const prose = (path) => read(path).replaceAll(/^```.*?^```/gms, '');
const anchorOf = (heading) =>
  `#${heading
    .toLowerCase()
    .replaceAll(/[^\w -]/g, '')
    .replaceAll(' ', '-')}`;

const PAGES = filesIn('docs/', '.md');

test('every link inside the project leads to a file and a heading', () => {
  const broken = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md', ...PAGES].flatMap((page) =>
    found(prose(page), /\]\((?!https?:)(.+?)\)/g).flatMap((link) => {
      const target = new URL(link, new URL(page, ROOT));
      const headings = () => found(prose(target), /^#+ (.*)/gm).map(anchorOf);
      return existsSync(target) && (!target.hash || headings().includes(target.hash)) ? [] : `${page}: ${link}`;
    }),
  );
  assert.deepEqual(broken, []);
});

test('the README lists every page', () => {
  assert.deepEqual(
    PAGES.filter((page) => !read('README.md').includes(`](${page})`)),
    [],
  );
});

test('the settings for connecting by hand are those that init writes', async () => {
  const [snippet] = found(read('docs/guides/installing.md'), /^```json\n(.*?)^```/gms);
  const { stdout } = await runCli(['init', '--print', '--url', 'http://127.0.0.1:4318', '--temporality', 'delta']);
  const { env } = JSON.parse(stdout);
  assert.equal(JSON.parse(snippet).env.OTEL_LOGS_EXPORTER, 'otlp');
  assert.deepEqual({ ...env, ...JSON.parse(snippet).env }, env);
});

test('the docs name everything that can be dropped', () => {
  const source = filesIn('src/', '.ts').map(read).join();
  const names = found(source, /\b(?:dropped\(|onDrop\(|count\(|reject\(|hasRoom\(.*, )'(\w+)'/g);
  const docs = PAGES.map(read).join();
  assert.ok(names.length > 20);
  assert.deepEqual(
    names.filter((name) => !new RegExp(`[\`"]${name}[\`"]`).test(docs)),
    [],
  );
});
