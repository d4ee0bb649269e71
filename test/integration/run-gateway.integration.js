// A gateway's trouble stops no job.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually } from '../support/eventually.js';
import { asRemote, listen, startProxy } from '../support/laptop.js';
import { prompt } from '../support/model-stub.js';
import { deadUrl } from '../support/ports.js';
import { MAKES_REPORT, prepareJob, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const TOKENS = { VITALS_TOKEN: 'old-ingest', VITALS_OUTCOME_TOKEN: 'old-outcome' };

async function run(t, plan, env, flags = MAKES_REPORT) {
  return startRun(await prepareJob(t), { flags, command: ['claude', '-p', prompt(plan)], env }).done;
}

const TROUBLES = {
  'is down': () => deadUrl(),
  hangs: (t) => listen(t, () => {}),
  'answers 503': (t) => listen(t, (_, response) => response.writeHead(503).end('upstream')),
  'is a page that says 200': (t) => listen(t, (_, response) => response.end('{}')),
};

for (const [name, urlOf] of Object.entries(TROUBLES)) {
  test(`with a gateway that ${name}, a job runs and is gated, and its report says that the gateway has not heard`, async (t) => {
    const env = { VITALS_URL: await urlOf(t) };
    const results = [await run(t, 'works', env), await run(t, 'talks', env, ['--program', ...MAKES_REPORT])];
    assert.deepEqual(results.map(verdictOf), ['0 complete verified', '10 outcome_missing check_failed']);
    for (const { report } of results)
      assert.deepEqual([report.run.reported, /has not heard/.test(report.run.problems)], [false, true]);
  });
}

test('a gateway that comes back during the checks hears the whole run, and agrees', async (t) => {
  const gateway = await startSidecar(t, { env: { ...TOKENS, VITALS_GATEWAY: 'true', VITALS_READ_TOKEN: 'read' } });
  const claude = await prepareJob(t);
  const isUp = () => existsSync(join(claude.cwd, 'checking'));
  const ingress = await startProxy(t, (_, response) => (isUp() ? gateway.url : response.writeHead(502).end()));
  const flags = ['--labels', 'workload=nightly', '--check', 'slow=touch checking; sleep 3; test -s report.md'];
  const env = { ...TOKENS, VITALS_URL: asRemote(ingress.url) };
  const result = await startRun(claude, { flags, command: ['claude', '-p', prompt('works')], env }).done;

  assert.deepEqual(
    [verdictOf(result), result.report.run.reported, result.report.run.problems],
    ['0 complete verified', true, []],
  );
  assert.ok(result.report.usage.cost_usd > 0);
  const hooks = ingress.requests.filter(({ path }) => path === '/v1/hooks');
  assert.ok(hooks.length > 0 && hooks.every(({ body }) => !body.includes('CANARY')));
  await eventually(async () =>
    assert.equal((await gateway.get('/v1/workloads', { authorization: 'Bearer read' })).body.workloads[0].status, 'ok'),
  );
});

test('a job that has NEW,OLD reports to a gateway that knows only OLD', async (t) => {
  const gateway = await startSidecar(t, { env: { ...TOKENS, VITALS_GATEWAY: 'true' } });
  const env = { VITALS_URL: gateway.url, VITALS_TOKEN: 'new,old-ingest', VITALS_OUTCOME_TOKEN: 'newer, old-outcome' };
  const result = await run(t, 'works', env);
  assert.deepEqual(
    [verdictOf(result), result.report.run.reported, result.report.delivery],
    ['0 complete verified', true, 'healthy'],
  );
});
