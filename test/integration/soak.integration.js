// SOAK_SECONDS makes it longer, and FAULT_SEED chooses other faults.
import { describe, test } from 'node:test';
import { SEED } from '../faults/rig.js';
import { soak } from '../soak/soak.js';

const seconds = Number(process.env.SOAK_SECONDS ?? 15);
const restMs = seconds > 60 ? 5000 : 500;

describe('under a random mix of faults', { concurrency: true }, () => {
  for (const store of ['sqlite', 'postgres']) {
    test(`on ${store}, all that was acknowledged is stored, and all that was queued is exported or counted`, async (t) => {
      t.diagnostic(JSON.stringify(await soak(t, { store, seed: SEED, seconds, restMs })));
    });
  }
});
