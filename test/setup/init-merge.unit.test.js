import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { shellWord, textOfWord } from '#dist/config/shell.js';
import { manifestFor } from '#dist/model/manifest.js';
import { additionsFor } from '#dist/setup/init/additions.js';
import { rewriteJson } from '#dist/setup/init/json-text.js';
import { merge, unmerge } from '#dist/setup/init/merge.js';

const RUNS = { seed: 4, numRuns: 200 };
const plain = (value) => JSON.parse(JSON.stringify(value));
const document = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })).map(plain);
const indent = fc.constantFrom('', '  ', '    ', '\t');

const theirHandler = fc.record({ type: fc.constant('command'), command: fc.string() });
const theirGroups = fc.array(fc.record({ matcher: fc.string(), hooks: fc.array(theirHandler, { maxLength: 2 }) }), {
  maxLength: 2,
});
const theirs = fc
  .record(
    {
      model: fc.string(),
      env: fc.dictionary(
        fc.constantFrom('OTEL_LOGS_EXPORTER', 'CLAUDE_CODE_ENABLE_TELEMETRY', 'EDITOR'),
        fc.oneof(fc.string(), fc.nat()),
      ),
      hooks: fc.dictionary(fc.constantFrom('Stop', 'PreToolUse', 'Setup'), theirGroups),
    },
    { requiredKeys: [] },
  )
  .map(plain);
const setup = fc.record({
  url: fc.constantFrom('http://127.0.0.1:1', 'http://[::1]:2/a b'),
  version: fc.constantFrom('2.1.50', '2.1.81', '2.1.358'),
  sources: fc.constantFrom('both', 'hooks', 'telemetry'),
  token: fc.constantFrom(undefined, 'token'),
});

test('a rewritten document has the new value, whatever the old one was', () => {
  const holds = (before, after, unit) =>
    assert.deepEqual(JSON.parse(rewriteJson(JSON.stringify(before, null, unit), after)), after);
  fc.assert(fc.property(document, document, indent, holds), RUNS);
});

test('any series of runs can be undone to the byte, and repeating the last changes nothing', () => {
  fc.assert(
    fc.property(theirs, indent, fc.array(setup, { minLength: 1, maxLength: 3 }), (original, unit, setups) => {
      const originalText = JSON.stringify(original, null, unit);
      let state = { settings: original, undo: { variables: {}, empties: [] }, text: originalText };
      const run = (choices) => {
        const { settings, undo } = merge(
          state.settings,
          unmerge(state.settings, state.undo),
          additionsFor(choices, {}),
        );
        return plain({ settings, undo, text: rewriteJson(state.text, settings) });
      };
      for (const choices of setups) state = run(choices);
      assert.equal(run(setups.at(-1)).text, state.text);
      assert.equal(rewriteJson(state.text, unmerge(state.settings, state.undo)), originalText);
    }),
    RUNS,
  );
});

test('a shell word reads back as the text that it was made from', () => {
  fc.assert(
    fc.property(fc.string(), (text) => textOfWord(shellWord(text)) === text),
    RUNS,
  );
});

test('an event enters the manifest with the release that first knows it', () => {
  const added = (before, version) => manifestFor(version).filter((event) => !manifestFor(before).includes(event));
  assert.deepEqual(manifestFor('2.1.80'), []);
  assert.equal(manifestFor('2.1.81').length, 17);
  assert.deepEqual(added('2.1.87', '2.1.88'), ['PermissionDenied']);
  assert.deepEqual(added('2.1.117', '2.1.118'), ['PostToolBatch']);
  assert.deepEqual(added('2.1.332', '2.1.337'), ['Interrupt']);
  assert.deepEqual(manifestFor('3.0.0'), manifestFor('2.1.358'));
});
