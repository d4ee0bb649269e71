import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { optionsFor, play } from './play.js';
import { faultsOf } from './shrink.js';

const REGRESSIONS = JSON.parse(readFileSync(new URL('regressions.json', import.meta.url), 'utf8'));

/** A fixed few of the campaign's scripts, and those that once showed a fault. */
export function testSlice({ interactive, count }) {
  const seeds = Array.from({ length: count }, (_, i) => `slice ${i}`);
  const scripts = [
    ...seeds.map((seed) => ({ seed, options: { ...optionsFor(seed, interactive), sandbox: false } })),
    ...seeds.map((seed) => ({
      seed: `${seed} with the plugin`,
      options: { ...optionsFor(seed, interactive), sandbox: false, plugin: true },
    })),
    ...REGRESSIONS.filter(({ options }) => (options.mode === 'terminal') === interactive),
  ];
  describe('no false green and no false page', { concurrency: 2 }, () => {
    for (const script of scripts) {
      test(script.steps?.map(([name]) => name).join(', ') ?? script.seed, async () => {
        const played = await play(script);
        assert.equal(played.error, undefined);
        assert.ok(played.script.steps.length >= (script.steps?.length ?? 1), 'a step no longer fits');
        assert.deepEqual(await faultsOf(played, script.seed), []);
      });
    }
  });
}
