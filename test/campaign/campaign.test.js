import assert from 'node:assert/strict';
import { test } from 'node:test';
import { play } from './play.js';
import { faultsOf } from './shrink.js';
import { testSlice } from './slice.js';

testSlice({ interactive: false, count: 6 });

test('the campaign finds a verdict that the truth does not allow', async () => {
  const played = await play({ options: { mode: 'print' }, steps: [['reply', 0]] });
  const gradesIf = async (main) => {
    played.lines.findLast(({ truth }) => truth).truth[0].main = main;
    return new Set((await faultsOf(played, 'seed')).map(({ grade }) => grade));
  };
  assert.deepEqual(await gradesIf('finished'), new Set());
  assert.ok((await gradesIf('failed')).has('false green'));
});
