// What holds the real Claude Code back: a dead MCP server, a full context, and its plan's limit.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prepareClaude } from '../support/claude.js';
import { runCli } from '../support/cli.js';
import { bash } from '../support/model-stub.js';
import { startRun } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

async function sessionAfter(t, { plans = { main: [bash('sleep 1')] }, flags, args, env, settings }) {
  const sidecar = await startSidecar(t, { env: settings });
  const claude = await prepareClaude(t, { plans, allow: ['Bash'], env });
  const { code, stderr } = await startRun(claude, { flags, args, env: { VITALS_URL: sidecar.url } }).done;
  assert.equal(code, 0, stderr);
  const [{ id }] = (await sidecar.get('/v1/sessions')).body.sessions;
  const [run] = (await sidecar.get('/v1/history')).body.runs;
  const explained = (await runCli(['explain', id, '--url', sidecar.url])).stdout;
  return { session: (await sidecar.get(`/v1/sessions/${id}`)).body, run, explained };
}

const DEAD_SERVER = ['--mcp-config', JSON.stringify({ mcpServers: { tickets: { command: 'false' } } })];

for (const [name, options, tool] of [
  ['by its name, on request', { settings: { VITALS_MCP_NAMES: 'true' } }, 'mcp__tickets'],
  ['with no name by default', {}, 'mcp_tool'],
  ['with no plugin', { flags: ['--claude-version', '2.1.240'] }, 'mcp_tool'],
]) {
  test(`an MCP server that does not connect is seen ${name}`, async (t) => {
    const { session, run } = await sessionAfter(t, { ...options, args: DEAD_SERVER });
    assert.deepEqual(run.signals, ['mcp_unavailable']);
    assert.deepEqual(
      run.tools.filter(({ failures }) => failures > 0).map((each) => each.tool),
      [tool],
    );
    assert.equal(JSON.stringify(session).includes('tickets'), tool === 'mcp__tickets');
  });
}

test('a context that is nearly full raises its signal, and a small one raises none', async (t) => {
  const small = await sessionAfter(t, {});
  assert.deepEqual(small.run.signals, []);
  const usage = { input_tokens: 10, cache_read_input_tokens: Math.round(small.session.usage.context_window * 0.9) };
  const plans = { main: [{ ...bash('sleep 1'), usage }, { usage }] };
  const { run, explained } = await sessionAfter(t, { plans, env: { DISABLE_AUTO_COMPACT: '1' } });
  assert.ok(run.signals.includes('context_full'), run.signals.join());
  assert.match(explained, /90%/);
});

test("a plan's limit that is nearly used up raises its signal, with the time of its reset", async (t) => {
  const resetsAt = Math.floor(Date.now() / 1000) + 3600;
  function plans({ tools, messages }, response) {
    const limits = { status: 'allowed_warning', '5h-utilization': '0.95', '5h-reset': resetsAt };
    for (const [name, value] of Object.entries(limits))
      response.setHeader(`anthropic-ratelimit-unified-${name}`, value);
    return tools?.length && !JSON.stringify(messages).includes('tool_result') ? bash('sleep 1') : {};
  }
  const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'dummy-token-for-the-model-stub' };
  const { session, run } = await sessionAfter(t, { plans, env });
  assert.deepEqual(run.signals, ['plan_limit']);
  assert.deepEqual(session.plan_limit, {
    window: 'five_hour',
    percent_used: 95,
    resets_at: new Date(resetsAt * 1000).toISOString(),
  });
});
