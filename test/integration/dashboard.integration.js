import assert from 'node:assert/strict';
import { test } from 'node:test';
import { asGrafanaSends, PANELS, pathOf, RULES_FILE } from '../deploy/kit.js';
import { hook, logs } from '../server/requests.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startPrometheus } from '../support/prometheus.js';
import { startSidecar } from '../support/sidecar.js';

/** The demo's only finished run passes. */
async function playCostlyFailure(sidecar, session_id) {
  await sidecar.post('/v1/runs', { session_id, budget_usd: 0.1, labels: { team: 'docs' } });
  for (const event of ['UserPromptSubmit', 'PreToolUse', 'PermissionRequest', 'PostToolUse'])
    await sidecar.post('/v1/hooks', hook(session_id, event, { tool_name: 'Bash', tool_use_id: '1' }));
  await sidecar.post('/v1/logs', logs([session_id]));
  await sidecar.post('/v1/runs/exit', { session_id, exit_code: 1 });
}

test('every panel has data above zero from a real Prometheus after the demo', async (t) => {
  // A backend that takes nothing and a short queue give the pipeline's panels a backlog and drops to show.
  const backend = await startOtlpReceiver(t, { fault: { status: 503 } });
  const sidecar = await startSidecar(t, { env: { ...backend.env, VITALS_MAX_OUTBOX_ITEMS: '20' } });
  const prometheus = await startPrometheus(t, { targets: [sidecar.opsUrl], ruleFiles: [pathOf(RULES_FILE)] });
  const total = async (query) => (await prometheus.query(asGrafanaSends(query)))[0]?.value;
  const attributes = [{ key: 'event.name', value: { stringValue: 'api_request' } }];
  const resource = { attributes: [{ key: 'service.name', value: { stringValue: 'claude-code' } }] };
  const recordWithNoSession = { resourceLogs: [{ resource, scopeLogs: [{ logRecords: [{ attributes }] }] }] };

  // Twice, with a scrape between, because a rate needs a counter to rise.
  for (const round of [1, 2]) {
    const demo = await runCli(['demo', '--count', '--url', sidecar.url]);
    assert.equal(demo.code, 0, demo.stdout + demo.stderr);
    await playCostlyFailure(sidecar, `costly-${round}`);
    await sidecar.post('/v1/logs', recordWithNoSession);
    await sidecar.post('/v1/hooks', '{');
    await eventually(async () => assert.equal(await total('claude_code_health_ingest_refused_total'), round), {
      timeoutMs: 60_000,
    });
  }

  for (const { title, targets, transformations } of PANELS) {
    await t.test(title, async () => {
      for (const { expr, legendFormat = '' } of targets) {
        const series = await prometheus.query(asGrafanaSends(expr));
        assert.ok(
          series.some(({ value }) => value > 0 && Number.isFinite(value)),
          `${expr} gave ${JSON.stringify(series)}`,
        );
        const columns = Object.keys(transformations?.[0].options.indexByName ?? {}).filter((name) => name !== 'Value');
        for (const label of [...columns, ...(legendFormat.match(/(?<=\{\{)\w+/g) ?? [])]) {
          assert.ok(
            series.some(({ labels }) => label in labels),
            `no series has ${label}`,
          );
        }
      }
    });
  }

  await t.test("the cost in the range is the sum of the sessions' own costs", async () => {
    const { sessions } = (await sidecar.get('/v1/sessions')).body;
    const spent = sessions.reduce((sum, { usage }) => sum + usage.cost_usd, 0);
    const shown = await total(PANELS.find(({ title }) => title === 'Cost in this range').targets[0].expr);
    assert.equal(shown.toFixed(3), spent.toFixed(3));
  });
});
