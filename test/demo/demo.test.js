import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { createClient } from '#dist/client/api.js';
import { STATES } from '#dist/model/states.js';
import { runCli } from '../support/cli.js';
import { startSidecar } from '../support/sidecar.js';

const TOKENS = {
  VITALS_TOKEN: 'ingest-token-for-the-demo-test',
  VITALS_OUTCOME_TOKEN: 'outcome-token-for-the-demo-test',
  VITALS_READ_TOKEN: 'read-token-for-the-demo-test',
};

const demo = (sidecar, env) => runCli(['demo', '--url', sidecar.url], { env });

// Side by side, because each mostly waits for a deadline.
describe('claude-vitals demo', { concurrency: true }, () => {
  test('the demo leaves one labelled session in each state, and nothing in the history or the totals', async (t) => {
    const sidecar = await startSidecar(t);
    const { code, stdout, stderr } = await demo(sidecar);
    assert.equal(code, 0, stdout + stderr);
    assert.ok(stdout.includes(`${sidecar.url}/`));

    const { sessions } = (await sidecar.get('/v1/sessions')).body;
    assert.deepEqual(sessions.map(({ state }) => state).sort(), STATES.toSorted());
    for (const { labels, owner, usage } of sessions) {
      assert.equal(labels.team, 'demo');
      assert.match(owner, /^demo-/);
      assert.ok(usage.cost_usd > 0 && usage.cache_hit_ratio > 0);
    }
    const signals = sessions.flatMap((session) => session.signals).sort();
    assert.deepEqual(signals, ['looping', 'low_cache_hit', 'over_budget', 'tool_failures', 'wait_overdue']);

    const metrics = await (await fetch(`${sidecar.opsUrl}/metrics`)).text();
    assert.doesNotMatch(metrics, /^claude_code_health_(cost|tokens|runs|version_cost)_total.* (?!0$)\S+$/m);
    assert.deepEqual((await sidecar.get('/v1/history')).body.runs, []);
    const series = ['tool_calls_total', 'workload_last_completed_seconds'];
    for (const name of [...series, ...['turn', 'tool', 'wait'].map((what) => `${what}_duration_seconds_sum`)]) {
      const samples = [...metrics.matchAll(new RegExp(`^claude_code_health_${name}(?:{.*})? (\\S+)`, 'gm'))];
      assert.ok(
        samples.some(([, value]) => Number(value) > 0),
        name,
      );
    }
  });

  test('the demo works with tokens, and can be run again', async (t) => {
    const sidecar = await startSidecar(t, { env: TOKENS });
    for (const run of ['first', 'second']) assert.equal((await demo(sidecar, TOKENS)).code, 0, run);
    const { sessions } = await createClient({ url: sidecar.url, readToken: TOKENS.VITALS_READ_TOKEN }).sessions();
    assert.equal(sessions.length, 2 * STATES.length);

    const refused = await demo(sidecar, { VITALS_TOKEN: TOKENS.VITALS_TOKEN });
    assert.equal(refused.code, 2);
    assert.match(refused.stderr, /VITALS_OUTCOME_TOKEN/);
  });

  test("the demo reaches its states whatever the sidecar's own thresholds are", async (t) => {
    const env = {
      VITALS_STALL_AFTER: '1s',
      VITALS_SOURCES: 'telemetry',
      VITALS_ATTENDED: 'true',
      VITALS_GATEWAY: 'true',
      VITALS_BUDGET_ENFORCE: 'true',
      VITALS_BUDGET_USD: '0.01',
    };
    const { code, stdout, stderr } = await demo(await startSidecar(t, { env }));
    assert.equal(code, 0, stdout + stderr);
  });

  test('the demo fails when a session does not reach its state', async (t) => {
    const sidecar = await startSidecar(t);
    const lossy = createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray())
        .toString()
        .replace('"Interrupt"', '"Unheard"');
      const { status, text } = await (body ? sidecar.post(request.url, body) : sidecar.get(request.url));
      response.writeHead(status).end(text);
    });
    await once(lossy.listen(0, '127.0.0.1'), 'listening');
    t.after(() => lossy.close());
    const { code, stdout } = await demo({ url: `http://127.0.0.1:${lossy.address().port}` });
    assert.equal(code, 1);
    assert.deepEqual(stdout.match(/^FAIL.*/gm), ['FAIL  idle                the sidecar says working']);
  });
});
