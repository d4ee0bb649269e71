import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { REASONS, SIGNALS, STATES } from '#dist/model/states.js';

const page = readFileSync(new URL('../../docs/reference/states.md', import.meta.url), 'utf8');
const namesIn = (cell) => [...cell.matchAll(/`(\w+)`/g)].map(([, name]) => name);

function firstTableUnder(heading) {
  const [table] = page.slice(page.indexOf(`\n## ${heading}\n`)).match(/(^\|.*\n)+/m);
  return table
    .trim()
    .split('\n')
    .slice(2)
    .map((row) => row.split('|').slice(1, -1));
}

test('the manual lists every state with its reasons, and every signal, in the order of the code', () => {
  const states = firstTableUnder('States').map(([state, , reasons]) => [...namesIn(state), namesIn(reasons)]);
  assert.deepEqual(
    states,
    STATES.map((state) => [state, REASONS[state]]),
  );
  assert.deepEqual(
    firstTableUnder('Signals').flatMap(([signal]) => namesIn(signal)),
    SIGNALS,
  );
});
