// Five recordings that no single hook explains, played live and judged by what the backend holds.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { agentCall, connectedClaude } from '../export/connected-claude.js';
import { eventually } from '../support/eventually.js';
import { bash, prompt } from '../support/model-stub.js';
import { startSidecar } from '../support/sidecar.js';
import { startVictoriaMetrics } from '../support/victoria-metrics.js';

const PATIENT = { timeoutMs: 120_000, intervalMs: 500 };
const HANGS = { delayMs: 600_000 };

function otherHook(event, answer) {
  const hook = { type: 'command', command: `echo '${JSON.stringify(answer)}'` };
  return ['--settings', JSON.stringify({ hooks: { [event]: [{ hooks: [hook] }] } })];
}
const VETOES = otherHook('Stop', { decision: 'block', reason: 'CANARY' });
const DEFERS = otherHook('PreToolUse', {
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'defer' },
});

/** `play` resolves when the situation has come about. The default waits for the process to exit. */
const CASES = {
  'stop-vetoed-then-api-error': {
    steps: [{}, { status: 500, error: 'api_error' }],
    args: VETOES,
    verdict: 'failed server_error',
  },
  'stop-vetoed-then-model-hangs': {
    steps: [{}, HANGS],
    args: VETOES,
    run: { stall_after: '10s' },
    play: ({ model }) => eventually(() => assert.equal(model.requests.length, 2), PATIENT),
    verdict: 'stalled model',
  },
  'terminated-while-background-subagent-runs': {
    steps: [{ tools: [agentCall('hangs', { run_in_background: true })] }],
    async play({ child, state }) {
      await eventually(async () => assert.equal(await state(), 'waiting_background'), PATIENT);
      child.kill('SIGTERM');
    },
    verdict: 'failed ended_mid_turn',
  },
  'tool-deferred-by-another-hook': { steps: [bash('true')], args: DEFERS, verdict: 'waiting_human deferred' },
  'report-bare-refusal': {
    steps: [{ stopReason: 'refusal' }, { stopReason: 'refusal' }],
    args: ['--bare'],
    verdict: 'failed invalid_request',
  },
};

test('the backend holds the right verdict', async (t) => {
  const victoria = await startVictoriaMetrics(t);
  const sidecar = await startSidecar(t, { env: { ...victoria.env, OTEL_METRIC_EXPORT_INTERVAL: '1000' } });
  for (const [name, { steps, args = [], run, play = ({ done }) => done, verdict }] of Object.entries(CASES)) {
    await t.test(name, async (t) => {
      const plans = { main: steps, hangs: [HANGS] };
      const claude = await connectedClaude(t, sidecar, { plans, env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
      const session_id = randomUUID();
      const { id } = (await sidecar.post('/v1/runs', { session_id, ...run })).body;
      const state = async () => (await sidecar.get(`/v1/sessions/${id}`)).body.state;
      await play({ ...claude.print(prompt('main'), '--session-id', session_id, ...args), model: claude.model, state });

      await eventually(async () => {
        const series = await victoria.query(
          `last_over_time(claude_code_health_attention{session_id="${id}"}[5m]) == 1`,
        );
        assert.deepEqual(
          series.map(({ labels }) => `${labels.state} ${labels.reason}`),
          [verdict],
        );
      }, PATIENT);
    });
  }
});
