import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startCompany } from '../support/company.js';
import { follow } from '../support/tutorial.js';

test('my laptop', async (t) => {
  const { home } = await follow(t, 'laptop');
  assert.doesNotMatch(readFileSync(join(home, '.claude/settings.json'), 'utf8'), /vitals|OTEL/);
});

test('a CI job', async (t) => {
  const { cwd } = await follow(t, 'ci');
  assert.match(readFileSync(join(cwd, 'vitals.xml'), 'utf8'), /failures="0"/);
});

test('a fleet', (t) => follow(t, 'fleet'));

test('we already have a Collector and a policy', async (t) => {
  const { collector, policy, logsUrl } = await startCompany(t);
  await follow(t, 'collector', { policy, variables: { COLLECTOR_URL: collector.endpoint(), LOGS_URL: logsUrl } });
});
