import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SCHEMA, variableOf } from '#dist/config/schema.js';
import { loadSettings } from '#dist/config/settings.js';
import { tempDir } from '../support/cli.js';

const page = readFileSync(new URL('../../docs/reference/configuration.md', import.meta.url), 'utf8');

test('the docs list every setting with its default, and no other', () => {
  const documented = [...page.matchAll(/^\| `(VITALS_\w+)` \| (?:`([^`]*)`|[^|]*) ?\|/gm)].map(
    ([, name, byDefault]) => [name, byDefault],
  );
  const real = Object.entries(SCHEMA).map(([name, { byDefault }]) => [variableOf(name), byDefault || undefined]);
  assert.deepEqual(documented.sort(), real.sort());
});

test("the docs' example file loads", async () => {
  const config = join(tempDir(), 'vitals.yaml');
  writeFileSync(config, /```yaml\n(.*?)```/s.exec(page)[1]);
  assert.deepEqual((await loadSettings({}, { config })).labels, { workload: 'nightly-docs', team: 'platform' });
});
