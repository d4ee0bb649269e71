import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { abridgeJson, parseJson } from '#dist/server/json-body.js';
import { eventsOf, hookOf, testNormalizer } from '../support/normalizer.js';

const LONG = '"→\\\n'.repeat(100_000);
const abridged = async (json, indent) => parseJson(await abridgeJson(Buffer.from(JSON.stringify(json, null, indent))));
const eventOf = async (name, fields) => eventsOf(testNormalizer().hook(await abridged(hookOf(name, fields))))[0];

test('beside a long value, every other reads as it was written', async () => {
  const keepsTheRest = fc.asyncProperty(fc.jsonValue(), fc.string(), fc.nat(2), async (value, key, indent) => {
    const { tool_input, after } = await abridged(
      { tool_input: { long: LONG, [`${key}.`]: value }, after: value },
      indent,
    );
    assert.equal(JSON.stringify([tool_input[`${key}.`], after]), JSON.stringify([value, value]));
    assert.ok(JSON.stringify(tool_input.long).length < 100);
  });
  await fc.assert(keepsTheRest, { seed: 1, numRuns: 100 });
});

test('a long input is the same in any hook and in any order of its keys, and differs by its last character', async () => {
  const inputOf = async (name, tool_input, more) =>
    (await eventOf(name, { tool_name: 'Write', tool_input, ...more })).input;
  const input = await inputOf('PreToolUse', { path: 'a', content: `${LONG}1` });
  assert.equal(await inputOf('PermissionRequest', { content: `${LONG}1`, path: 'a' }, { suggestions: LONG }), input);
  assert.notEqual(await inputOf('PreToolUse', { path: 'a', content: `${LONG}2` }), input);
});

test('a long list of tasks is still work, and a long session id is still refused', async () => {
  const background_tasks = Array.from({ length: 20_000 }, (_, id) => ({ id: `task-${id}` }));
  assert.notDeepEqual((await eventOf('Stop', { background_tasks })).tasks ?? [], []);
  await assert.rejects(eventOf('Stop', { session_id: LONG }), /session_id must be/);
});
