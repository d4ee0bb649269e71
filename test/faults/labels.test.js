import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scrape } from '../export/helpers.js';
import { startSidecar } from '../support/sidecar.js';
import { acknowledged, detailOf } from './rig.js';

test('labels that have one name in Prometheus never meet in a series', async (t) => {
  const env = { VITALS_LABEL_NAMES: 'a.b,c.d,c__d', VITALS_LABELS: 'a.b=setting,c.d=first,c__d=second' };
  const sidecar = await startSidecar(t, { env });
  const register = async (session_id, labels) => (await sidecar.post('/v1/runs', { session_id, labels })).status;
  for (const labels of [{ a_b: '1', a__b: '2' }, { session__id: '1' }])
    assert.equal(await register('job', labels), 400);
  for (const labels of [{ a_b: 'run' }, { 'a._b': 'later' }]) assert.equal(await register('job', labels), 200);
  assert.equal(await register('other', { a__b: 'run' }), 200);
  for (const id of ['job', 'other']) await acknowledged(sidecar, id, 'PermissionRequest', { tool_name: 'Bash' });

  assert.deepEqual((await detailOf(sidecar, 'job')).labels, { a_b: 'run', 'c.d': 'first' });
  const { of, sum } = await scrape(sidecar);
  assert.equal(sum('dropped_total', { what: 'colliding_label' }), 4);
  const flagged = of('flagged', { flag: 'wait_unowned' }).map(({ labels, value }) => [labels.a_b, value]);
  assert.deepEqual(flagged, [['run', 2]]);
});
