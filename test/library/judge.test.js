import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { judge } from 'claude-code-vitals';
import { hook } from '../server/requests.js';
import { runCli } from '../support/cli.js';

const FILE = fileURLToPath(new URL('../recordings/headless-protobuf-gzip.jsonl', import.meta.url));
const PROMPT = { at: '2026-01-31T09:00:00Z', path: '/v1/hooks', json: hook('a') };

test('it gives what replay prints, from the text, its lines or their objects, side by side', async () => {
  const { sessions } = JSON.parse((await runCli(['replay', FILE, '--json'])).stdout);
  const text = readFileSync(FILE, 'utf8');
  const lines = text.trim().split('\n');
  const forms = [
    `\uFEFF${text.replaceAll('\n', '\r\n')}`,
    lines,
    lines.values(),
    lines.map((line) => JSON.parse(line)),
  ];
  assert.equal(sessions.length, 1);
  for (const judged of await Promise.all(forms.map((form) => judge(form)))) assert.deepEqual(judged, sessions);
});

test('the time and the settings bear on the verdict, and the environment does not', async (t) => {
  process.env.VITALS_STALL_AFTER = '1s';
  t.after(() => delete process.env.VITALS_STALL_AFTER);
  const stateOf = async (at, settings) =>
    (await judge([PROMPT], { at, settings: { sources: 'hooks', ...settings } }))[0]?.state;
  const later = '2026-01-31T09:02:00Z';
  assert.equal(await stateOf(later), 'working');
  for (const at of [later, new Date(later), Date.parse(later)])
    assert.equal(await stateOf(at, { stall_after: 60 }), 'stalled');
  assert.equal(await stateOf('2026-01-31T08:00:00Z'), undefined);
});

test('a line that is no request is an error, and a request that a sidecar would refuse is a warning', async () => {
  await assert.rejects(judge([PROMPT, '{"CANARY']), /^Error: the recording, line 2: not valid JSON; [^{]*$/);
  for (const at of ['2026-01-31 09:00', new Date(Number.NaN)]) await assert.rejects(judge([], { at }), /at must be/);
  const warnings = [];
  const sessions = await judge([{ ...PROMPT, json: {} }, PROMPT], { warn: (message) => warnings.push(message) });
  assert.equal(sessions.length, 1);
  assert.match(warnings.join(), /^the recording, line 1: skipped, as the sidecar would answer 400/);
});
