import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { hookSettings } from '#dist/setup/init/claude-settings.js';
import { CLAUDE_VERSION, prepareClaude, telemetryEnv } from '../support/claude.js';
import { eventually } from '../support/eventually.js';
import { bash, prompt, USAGE_PER_REQUEST } from '../support/model-stub.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

for (const protocol of PROTOCOLS) {
  test(`over ${protocol} on both sides, Claude Code's session reaches the backend without its content`, async (t) => {
    const backend = await startOtlpReceiver(t, { protocol });
    const sidecar = await startSidecar(t, { env: { ...backend.env, OTEL_METRIC_EXPORT_INTERVAL: '500' } });
    const claude = await prepareClaude(t, {
      allow: ['Bash'],
      plans: { main: [bash('echo CANARY > CANARY.txt')] },
      settings: {
        hooks: hookSettings({ url: sidecar.url, version: CLAUDE_VERSION, carrier: { kind: 'curl-or-node' } }),
      },
      env: {
        ...telemetryEnv(protocol === 'grpc' ? `http://${sidecar.grpcAddress}` : sidecar.url, protocol),
        OTEL_LOG_USER_PROMPTS: '1',
        OTEL_LOG_TOOL_DETAILS: '1',
      },
    });
    const sessionId = randomUUID();
    assert.equal((await claude.print(prompt('main'), '--session-id', sessionId).done).code, 0);
    await sidecar.post('/v1/outcomes', { session_id: sessionId, check: 'tests', exit_code: 1 });

    const latest = (name, key, value) =>
      backend.points(`claude_code.health.${name}`).findLast(({ attributes }) => attributes[key] === value);
    const [{ id }] = (await sidecar.get('/v1/sessions')).body.sessions;
    await eventually(() => {
      const states = backend.transitions().map(({ state }) => state);
      assert.deepEqual(
        [...new Set(states)].filter((state) => state !== 'idle'),
        ['working', 'outcome_unknown', 'outcome_missing'],
      );
      assert.equal(latest('attention', 'session.id', id).value, 1);
      // Only telemetry carries tokens, so this proves the protocol on the way in.
      assert.equal(latest('tokens', 'type', 'input').value, 2 * USAGE_PER_REQUEST.input_tokens);
    });
    assert.doesNotMatch(backend.text(), new RegExp(`CANARY|${sessionId}`));
  });
}
