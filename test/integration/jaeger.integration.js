import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { agentCall, connectedClaude, EVERY_CONTENT_SWITCH } from '../export/connected-claude.js';
import { eventually } from '../support/eventually.js';
import { startJaeger } from '../support/jaeger.js';
import { bash, prompt } from '../support/model-stub.js';
import { PROTOCOLS } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

const valuesOf = (fields) => Object.fromEntries(fields.map(({ key, value }) => [key, value]));
const referenceOf = ({ references }, type) => references.find(({ refType }) => refType === type);

for (const protocol of PROTOCOLS) {
  test(`Jaeger has a real turn as one tree, with its subagent and its transitions, over ${protocol}`, async (t) => {
    const jaeger = await startJaeger(t);
    const sidecar = await startSidecar(t, { env: { ...jaeger.env(protocol), VITALS_FINAL_ON_EXIT: 'true' } });
    const claude = await connectedClaude(t, sidecar, {
      allow: ['Agent', 'Bash'],
      env: EVERY_CONTENT_SWITCH,
      plans: {
        main: [{ tools: [agentCall('helper', { run_in_background: false })] }],
        helper: [bash('exit 3'), { say: 'CANARY-RESULT' }],
      },
    });
    const [raw, ciTrace] = [randomUUID(), 'ab'.repeat(16)];
    const { body } = await sidecar.post('/v1/runs', {
      session_id: raw,
      traceparent: `00-${ciTrace}-${'cd'.repeat(8)}-01`,
    });
    assert.equal((await claude.print(prompt('main'), '--session-id', raw).done).code, 0);
    assert.equal(await sidecar.stop(), 0);

    const { spans, turn, childrenOf } = await eventually(async () => {
      const search = { operation: 'invoke_agent claude-code', tags: JSON.stringify({ 'session.id': body.id }) };
      const [{ spans }, ...others] = await jaeger.traces(search);
      assert.deepEqual(others, []);
      const childrenOf = ({ spanID }) => spans.filter((span) => referenceOf(span, 'CHILD_OF')?.spanID === spanID);
      const work = (parent) =>
        childrenOf(parent)
          .map(({ operationName }) => operationName.replace(/^chat .*/, 'chat'))
          .filter((name) => !/^(transition|run) /.test(name))
          .sort();
      const [turn, subagent] = ['claude-code', 'general-purpose'].map((name) =>
        spans.find(({ operationName }) => operationName === `invoke_agent ${name}`),
      );
      assert.deepEqual(work(turn), ['chat', 'chat', 'execute_tool Agent', 'invoke_agent general-purpose']);
      assert.deepEqual(work(subagent), ['chat', 'chat', 'execute_tool Bash']);
      return { spans, turn, childrenOf };
    });

    // Jaeger warns of a span that takes no time, or that lacks its parent. Skew it infers from a span's overhang.
    assert.deepEqual(
      spans.flatMap(({ warnings }) => warnings ?? []).filter((warning) => !warning.includes('clock skew')),
      [],
    );
    assert.equal(referenceOf(turn, 'FOLLOWS_FROM').traceID, ciTrace);
    assert.equal(valuesOf(spans.find(({ operationName }) => operationName === 'execute_tool Bash').tags).error, true);
    const transitions = childrenOf(turn)
      .flatMap(({ logs }) => logs)
      .sort((a, b) => a.timestamp - b.timestamp)
      .map(({ fields }) => valuesOf(fields))
      .filter(({ event }) => event === 'claude_code.health.transition');
    assert.deepEqual([transitions[0].state, transitions.at(-1).state], ['working', 'outcome_unknown']);
    assert.ok(transitions.every(({ reason, next_action }) => reason && next_action));
    assert.doesNotMatch(JSON.stringify(await jaeger.traces({})), new RegExp(`CANARY|${raw}`));
  });
}
