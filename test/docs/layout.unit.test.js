import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { LAYERS, layerFaults } from '../../scripts/layers.js';
import { writeFiles } from '../support/checks.js';

const root = new URL('../../', import.meta.url);
const read = (path) => readFileSync(new URL(path, root), 'utf8');

test('the architecture page lists the folders of src, in the order of their layers', () => {
  const listed = Array.from(
    read('docs/internals/architecture.md').matchAll(/^\| (\d+) \| `([\w.]+)` \|/gm),
    ([, layer, name]) => `${layer} ${name}`,
  );
  assert.deepEqual(
    listed,
    LAYERS.flatMap((folders, index) => folders.map((name) => `${index + 1} ${name}`)),
  );
  assert.deepEqual(readdirSync(new URL('src', root)).sort(), LAYERS.flat().sort());
});

test('the linter refuses an import from a higher or an equal layer, and a folder in no layer', () => {
  const src = writeFiles({
    'store/sessions/a.ts': "import { a } from '../b.js';\nimport type { B } from '../../model/b.js';",
    'store/b.ts': "import type { Engine } from '../engine/engine.js';",
    'normalize/c.ts': "const c = await import('../correlate/step.js');",
    'extras/d.ts': '',
  });
  assert.deepEqual(layerFaults(src).sort(), [
    'extras/d.ts is in no layer',
    'normalize/c.ts imports correlate/step.js, which is not in a lower layer',
    'store/b.ts imports engine/engine.js, which is not in a lower layer',
  ]);
});

test('each name of a type has one meaning', () => {
  const files = readdirSync(new URL('src', root), { recursive: true }).filter((file) => file.endsWith('.ts'));
  const namesIn = (file) =>
    Array.from(read(`src/${file}`).matchAll(/^(?:export )?(?:class|interface|type) (\w+)/gm), ([, name]) => name);
  const names = files.flatMap(namesIn);
  assert.ok(names.includes('Session'));
  assert.deepEqual(
    names.filter((name, index) => names.indexOf(name) < index),
    [],
  );
});
