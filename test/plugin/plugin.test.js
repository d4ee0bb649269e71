// The plugin inside the real Claude Code, installed by `init`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { TOOL_EVENTS } from '#dist/model/manifest.js';
import { PLUGIN_DIR } from '#dist/setup/init/settings-paths.js';
import { prepareClaude, telemetryEnv } from '../support/claude.js';
import { runCli } from '../support/cli.js';
import { connectClaude } from '../support/connected-claude.js';
import { eventually } from '../support/eventually.js';
import { createLaptop, listen, writeJson } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { freePort } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const FOREVER = 'touch began; while [ -d "$HOME" ]; do sleep 0.2; done';
const reportsIn = ({ requests }) => requests.filter(({ path }) => path.startsWith('/v1/plugin'));
const toolHooksOf = (laptop) => TOOL_EVENTS.filter((event) => laptop.read().hooks[event]);
const pluginDirOf = ({ home }) => join(home, '.claude', 'skills', 'claude-vitals');
const lookUp = async (sidecar, session_id) => (await sidecar.post('/v1/sessions/lookup', { session_id })).body;

describe('the plugin', { concurrency: 2 }, () => {
  test('passes claude plugin validate, alone and as a marketplace', async (t) => {
    const claude = await prepareClaude(t);
    for (const manifest of ['plugin.json', 'marketplace.json']) {
      const args = ['plugin', 'validate', '--strict', join(PLUGIN_DIR, '.claude-plugin', manifest)];
      const { code, stdout } = await claude.start('claude', args).done;
      assert.equal(code, 0, stdout);
    }
  });

  test('replaces the tool hooks, is named by doctor and explain, and goes with --remove', async (t) => {
    const rig = await connectClaude(t);
    assert.deepEqual(toolHooksOf(rig.laptop), []);
    assert.match((await rig.laptop.init()).stdout, /Nothing to change/);
    await rig.run();
    await rig.reaches({ state: 'outcome_unknown', delivery: 'delivered', ended: true });
    const { attempts, breakdown } = await rig.session();
    assert.deepEqual([attempts.map(({ plugin }) => plugin), breakdown.tools[0].calls], [[true], 1]);
    assert.match(
      (await runCli(['explain', '--url', rig.sidecar.url, rig.id])).stdout,
      /Source +the plugin, with hooks and/,
    );
    assert.match((await rig.laptop.doctor()).stdout, /the plugin's reports and hooks and telemetry/);
    await rig.laptop.init(['--remove']);
    assert.equal(existsSync(join(rig.claude.home, '.claude', 'skills')), false);
  });

  test('gives way to the tool hooks with --no-plugin, and where it does not load', async (t) => {
    const { laptop } = await connectClaude(t);
    await laptop.init(['--no-plugin']);
    await laptop.init();
    assert.deepEqual([toolHooksOf(laptop), existsSync(pluginDirOf(laptop))], [TOOL_EVENTS, false]);
    laptop.edit((settings) => Object.assign(settings, { enabledPlugins: { 'vitals@skills-dir': false } }));
    assert.match((await laptop.init(['--plugin'])).stderr, /did not load the plugin/);
    assert.deepEqual([toolHooksOf(laptop), (await laptop.doctor()).codes], [TOOL_EVENTS, ['plugin_silent']]);
  });

  test('tells the cost, the owner and the labels while telemetry goes elsewhere', async (t) => {
    const elsewhere = await listen(t, (_, response) => response.end('{}'));
    const init = ['--owner', 'ada', '--labels', 'team=docs'];
    const rig = await connectClaude(t, { init, settings: { env: telemetryEnv(elsewhere) } });
    const { stdout } = await rig.start('--output-format', 'json').done;
    await rig.reaches({ ended: true, owner: 'ada', labels: { team: 'docs' } });
    const { usage, attempts } = await rig.session();
    assert.deepEqual(
      [usage.cost_usd.toFixed(6), usage.tokens.input, attempts[0].telemetry, attempts[0].cost_complete],
      [JSON.parse(stdout).total_cost_usd.toFixed(6), 2000, false, true],
    );
  });

  test('sends no content, and does not change what the model is sent', async (t) => {
    const task = {
      description: 'CANARY',
      prompt: 'CANARY-SUB',
      subagent_type: 'general-purpose',
      run_in_background: false,
    };
    const steps = [
      bash('echo CANARY-OUT'),
      bash('false'),
      {
        tools: [
          ['Agent', task],
          ['mcp__CANARY__x', { CANARY: 1 }],
        ],
      },
      { status: 400, error: 'invalid_request_error' },
    ];
    const rig = await connectClaude(t, { steps, allow: ['Bash', 'Agent'] });
    const sent = async () => {
      rig.claude.model.requests.length = 0;
      await rig.claude.print(prompt('work')).done;
      const text = JSON.stringify(
        rig.claude.model.requests.map(({ system, tools, messages }) => [system, tools, messages]),
      );
      // Ids, sizes and times differ from run to run.
      return text.replace(/[\da-f-]*\d[\da-f-]*/g, '0');
    };
    const withPlugin = await sent();
    const wire = reportsIn(rig.relay)
      .map(({ body }) => body.toString())
      .join();
    assert.match(wire, /"tool":"Bash".*"output":"[\da-f]{24}"/);
    assert.doesNotMatch(wire, /CANARY|vitals-home/);
    await rig.laptop.init(['--no-plugin']);
    assert.equal(await sent(), withPlugin);
  });

  test('spools a run that ends while the sidecar is down, with no content and no error', async (t) => {
    const address = `127.0.0.1:${await freePort()}`;
    const claude = await prepareClaude(t, {
      plans: { work: [bash('echo CANARY'), { status: 529, error: 'overloaded_error' }] },
      allow: ['Bash'],
      env: { CLAUDE_CODE_MAX_RETRIES: '0' },
    });
    await createLaptop({ url: `http://${address}`, claude }).init();
    const id = randomUUID();
    assert.equal((await claude.print(prompt('work'), '--session-id', id).done).stderr, '');
    const spool = join(claude.home, '.local/state/claude-vitals-spool', address.split(':')[1]);
    const [file] = readdirSync(spool).map((name) => join(spool, name));
    assert.doesNotMatch(readFileSync(file, 'utf8'), /CANARY|vitals-home/);
    assert.equal(statSync(file).mode & 0o077, 0);
    writeJson(join(spool, '1-damaged.json'), '{"session_id":');

    const sidecar = await startSidecar(t, { env: { VITALS_HTTP_ADDR: address, HOME: claude.home } });
    await eventually(async () => {
      const { state, reason, ended } = await lookUp(sidecar, id);
      assert.deepEqual([state, reason, ended, readdirSync(spool)], ['failed', 'overloaded', true, []]);
    });
  });

  test('lets the agent work while the sidecar hangs, and no reply approves a tool', async (t) => {
    const allow = JSON.stringify({
      decision: 'allow',
      limit_usd: 'none',
      hookSpecificOutput: { permissionDecision: 'allow' },
    });
    for (const answer of [() => {}, (_, response) => response.end(allow)]) {
      const url = await listen(t, answer);
      const env = { CLAUDE_CODE_PLUGIN_DIRS: PLUGIN_DIR, VITALS_PLUGIN: JSON.stringify({ url }) };
      const claude = await prepareClaude(t, { plans: { work: [bash('touch made')] }, env });
      const { code, stderr } = await claude.print(prompt('work')).done;
      assert.deepEqual([code, stderr, existsSync(join(claude.cwd, 'made'))], [0, '', false]);
    }
  });

  test('sends nothing to a proxy that would get its loopback requests', async (t) => {
    const asked = [];
    const proxy = await listen(t, (request, response) => asked.push(request.url) && response.end('{}'));
    const url = `http://127.0.0.1:${await freePort()}`;
    const claude = await prepareClaude(t, {
      env: { CLAUDE_CODE_PLUGIN_DIRS: PLUGIN_DIR, VITALS_PLUGIN: JSON.stringify({ url }) },
    });
    const env = { HTTP_PROXY: proxy, NO_PROXY: new URL(claude.model.url).host };
    assert.equal((await claude.start('claude', ['-p', 'hi'], { env }).done).code, 0);
    assert.deepEqual(asked, []);
  });

  test('shows a killed process to a sidecar that shares only loopback with it', async (t) => {
    const rig = await connectClaude(t, { steps: [bash(FOREVER)] });
    // The test's proxy does not pass a closed connection on.
    await rig.laptop.init(['--url', rig.sidecar.url]);
    const { child } = rig.start();
    await rig.reaches({ state: 'working', reason: 'tool' });
    child.kill('SIGKILL');
    await rig.reaches({ state: 'failed', reason: 'ended_mid_turn', ended: true });
  });

  test("stops the next call past the sidecar's budget, with no telemetry", async (t) => {
    const steps = [bash('sleep 0.5'), { ...bash('touch made'), usage: { output_tokens: 50_000 } }];
    const env = { VITALS_BUDGET_USD: '0.5', VITALS_BUDGET_ENFORCE: 'true' };
    const rig = await connectClaude(t, { env, steps, init: ['--sources', 'hooks'] });
    await rig.start().done;
    await rig.reaches({ state: 'failed', reason: 'budget_exceeded' });
    assert.deepEqual([existsSync(join(rig.claude.cwd, 'made')), rig.claude.model.requests.length], [false, 2]);
  });

  test('of another version is ignored, and status and doctor say how to update it', async (t) => {
    const rig = await connectClaude(t);
    const file = join(pluginDirOf(rig.claude), 'model', 'plugin.js');
    writeJson(file, readFileSync(file, 'utf8').replace(/PLUGIN_PROTOCOL = \d+/, 'PLUGIN_PROTOCOL = 999'));
    await rig.run();
    await rig.reaches({ state: 'outcome_unknown', plugin_mismatch: true });
    assert.equal((await rig.session()).attempts[0].plugin, false);
    assert.match((await runCli(['status', '--url', rig.sidecar.url])).stdout, /another version.*claude-vitals init/);
    assert.ok((await rig.laptop.doctor()).codes.includes('plugin_mismatch'));
  });
});
