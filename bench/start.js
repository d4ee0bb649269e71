import assert from 'node:assert/strict';
import { tempDir } from '../test/support/cli.js';
import { startSidecar } from '../test/support/sidecar.js';
import { median, podSettings, scoped } from './rig.js';

const STARTS = 9;

/** From the spawn until `/readyz` has answered 200. */
export const timeStarts = (name, dataDirOf) =>
  scoped(async (scope) => {
    const env = await podSettings(scope);
    const times = [];
    for (let start = 0; start < STARTS; start++) {
      const startedAt = performance.now();
      const sidecar = await startSidecar(scope, { env, dataDir: dataDirOf() });
      assert.equal((await fetch(`${sidecar.opsUrl}/readyz`)).status, 200);
      times.push((performance.now() - startedAt) / 1000);
      await sidecar.stop();
    }
    return {
      name,
      value: median(times),
      unit: 's',
      atMost: 1,
      aim: 0.4,
      note: `worst ${Math.max(...times).toFixed(2)}`,
    };
  });

export const start = async () => [await timeStarts('start to ready', tempDir)];
