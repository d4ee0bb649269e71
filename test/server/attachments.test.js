import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tempDir } from '../support/cli.js';
import { startSidecar } from '../support/sidecar.js';
import { hook } from './requests.js';

/** The state in which a restarted sidecar finds an open turn. `meanwhile` runs as the first one is told to stop. */
async function stateAfterStop(t, meanwhile) {
  const options = { dataDir: tempDir(), env: { VITALS_FINAL_ON_EXIT: 'true' } };
  const sidecar = await startSidecar(t, options);
  const attachment = await fetch(`${sidecar.url}/v1/runs/attach`, { method: 'POST' });
  await sidecar.post('/v1/hooks', hook('s'));
  const [code] = await Promise.all([sidecar.stop(), meanwhile(attachment)]);
  assert.equal(code, 0);
  return (await (await startSidecar(t, options)).get('/v1/sessions')).body.sessions[0].state;
}

test('a stop while a run is attached ends no session, and tells the run to come back', async (t) => {
  const stays = async (attachment) => assert.deepEqual(await attachment.json(), { held: true });
  assert.equal(await stateAfterStop(t, stays), 'working');
});

test('a stop is final if the run goes with it', async (t) => {
  assert.equal(await stateAfterStop(t, ({ body }) => body.cancel()), 'failed');
});
