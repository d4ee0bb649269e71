import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startSidecar } from '../support/sidecar.js';
import { COST_USD, detailOf, requestsOf } from './rig.js';

/** Long enough for a person to have typed. */
const OUTAGE_MS = 1000;

test('whichever request loses its reply to kill -9, sending it again changes no outcome', async (t) => {
  const sessions = [...requestsOf('').keys()].map((lost) => ({ id: `session-${lost}`, lost }));
  const first = await startSidecar(t);
  for (const { id, lost } of sessions)
    for (const request of requestsOf(id).slice(0, lost + 1)) await first.post(...request);
  await first.stop('SIGKILL');
  await sleep(OUTAGE_MS);

  const second = await startSidecar(t, { dataDir: first.dataDir });
  for (const { id, lost } of sessions) {
    for (const request of requestsOf(id).slice(lost)) await second.post(...request);
    const { state, usage } = await detailOf(second, id);
    assert.deepEqual([id, state, usage.cost_usd], [id, 'complete', COST_USD]);
  }
});
