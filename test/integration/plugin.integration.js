// The plugin in a terminal, under managed settings, and behind a relay.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { prepareClaude, REPLIED } from '../support/claude.js';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { createLaptop } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { withEtc } from '../support/policy.js';
import { startSidecar } from '../support/sidecar.js';

const NEEDS_YOU = /Another session needs you/;
const ANY_POLICY = { '/etc/claude-code/managed-settings.json': '{"permissions":{"deny":["WebFetch"]}}' };
const lookUp = async (sidecar, session_id) => (await sidecar.post('/v1/sessions/lookup', { session_id })).body;

async function connect(t, options, env) {
  const sidecar = await startSidecar(t, { env });
  const claude = await prepareClaude(t, options);
  const laptop = createLaptop({ url: sidecar.url, claude });
  await laptop.init();
  return { sidecar, claude, laptop };
}

/** A first start offers auto mode, in a dialog that covers the line. */
async function openAtPrompt(claude, ...args) {
  await claude.open(...args);
  await claude.sees(/Make auto mode/);
  await claude.answer('Escape', /Make auto mode/);
}

async function anotherSessionAsks(sidecar) {
  const send = (hook_event_name, more) => sidecar.post('/v1/hooks', { session_id: 'other', hook_event_name, ...more });
  await send('SessionStart', { source: 'startup', model: 'opus' });
  await send('PermissionRequest', { tool_name: 'Bash' });
  return () => send('SessionEnd');
}

test('a terminal shows a line while another session needs its person', async (t) => {
  const { sidecar, claude } = await connect(t);
  await openAtPrompt(claude);
  const leave = await anotherSessionAsks(sidecar);
  await claude.sees(NEEDS_YOU);
  await leave();
  await eventually(() => assert.doesNotMatch(claude.screen(), NEEDS_YOU));
});

test('the option turns the line off', async (t) => {
  const pluginConfigs = { 'vitals@skills-dir': { options: { status_line: false } } };
  const { sidecar, claude } = await connect(t, { settings: { pluginConfigs } });
  await anotherSessionAsks(sidecar);
  const id = randomUUID();
  await openAtPrompt(claude, '--session-id', id);
  await eventually(async () => assert.equal((await lookUp(sidecar, id)).attempts[0].plugin, true));
  await sleep(5000);
  assert.doesNotMatch(claude.screen(), NEEDS_YOU);
});

test('/clear and /resume move the process to another session, and no cost is counted twice', async (t) => {
  const { sidecar, claude } = await connect(t);
  const id = randomUUID();
  await claude.open('--session-id', id);
  for (const line of ['CANARY one', '/clear', 'CANARY two', `/resume ${id}`, 'CANARY three']) {
    await claude.type(line);
    await (line.startsWith('/') ? sleep(2500) : claude.sees(REPLIED).then(() => sleep(1500)));
  }
  await eventually(async () => {
    const { sessions } = (await sidecar.get('/v1/sessions')).body;
    const spent = sessions.reduce((sum, { usage }) => sum + usage.cost_usd, 0);
    // Each of the stub's replies costs the same.
    assert.deepEqual([sessions.length, spent.toFixed(4)], [2, (claude.model.requests.length * 0.0111).toFixed(4)]);
    const { state, attempts } = await lookUp(sidecar, id);
    assert.deepEqual(
      [state, attempts.map(({ plugin, ended_at }) => [plugin, ended_at !== null])],
      [
        'outcome_unknown',
        [
          [true, true],
          [true, false],
        ],
      ],
    );
  });
});

test('installed by managed settings, it reports under --bare, with the owner and the labels', async (t) => {
  const sidecar = await startSidecar(t);
  const claude = await prepareClaude(t, { plans: { work: [bash('true')] } });
  const flags = [
    '--sources',
    'hooks',
    '--no-tool-hooks',
    '--owner',
    'fleet',
    '--labels',
    'team=docs',
    '--url',
    sidecar.url,
  ];
  const { stdout } = await createLaptop({ claude }).attempt(['--managed', ...flags]);
  assert.equal(JSON.parse(stdout).hooks.PreToolUse, undefined);
  const id = randomUUID();
  const argv = ['claude', '-p', prompt('work'), '--bare', '--allowedTools', 'Bash', '--session-id', id];
  const etc = { '/etc/claude-code/managed-settings.d/claude-vitals.json': stdout };
  assert.equal((await claude.start('unshare', withEtc(etc, argv)).done).stderr, '');
  const { state, ended, owner, labels, usage, attempts } = await lookUp(sidecar, id);
  assert.deepEqual(
    [state, ended, owner, labels, usage.tokens.input, attempts[0].plugin],
    ['outcome_unknown', true, 'fleet', { team: 'docs' }, 2000, true],
  );
});

test("under any managed settings, a user's plugin still tells an error's class, a shell and the cost", async (t) => {
  const plans = {
    work: [bash('sleep 1', { run_in_background: true }), {}, { status: 401, error: 'authentication_error' }],
  };
  const { sidecar, claude, laptop } = await connect(t, {
    plans,
    allow: ['Bash'],
    env: { CLAUDE_CODE_MAX_RETRIES: '0' },
  });
  await laptop.init(['--sources', 'hooks']);
  const id = randomUUID();
  await claude.start('unshare', withEtc(ANY_POLICY, ['claude', '-p', prompt('work'), '--session-id', id])).done;
  await eventually(async () => {
    const { state, reason, usage, evidence } = await lookUp(sidecar, id);
    assert.deepEqual([state, reason, usage.cost_usd], ['failed', 'authentication_failed', 0.0222]);
    assert.ok(evidence.some(({ name }) => name === 'waiting_background'));
  });
});

test("under any managed settings, the plugin tells an error's class with no StopFailure hook", async (t) => {
  const fails = (status, message) => ({ status, error: 'api_error', message });
  const withLogin = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'dummy' };
  const cases = [
    ['authentication_failed', fails(401)],
    ['authentication_failed', fails(401, 'invalid x-api-key')],
    ['authentication_failed', {}, { ANTHROPIC_API_KEY: undefined }],
    ['billing_error', fails(400, 'Your credit balance is too low')],
    ['rate_limit', fails(429)],
    ['rate_limit', fails(429), withLogin],
    ['model_not_found', fails(404)],
    ['invalid_request', fails(400, 'prompt is too long: 250000 tokens > 200000 maximum')],
    ['invalid_request', fails(400, 'This organization has been disabled.')],
    ['invalid_request', fails(413)],
    ['overloaded', fails(529)],
    ['server_error', { breaksOff: true }],
    ['server_error', { delayMs: 60_000 }, { API_TIMEOUT_MS: '500' }],
  ];
  // Claude Code may keep a reply that broke off and ask for the rest, so each later request fails too.
  const plans = Object.fromEntries(cases.map(([, step], index) => [`case-${index}`, Array(20).fill(step)]));
  const { sidecar, claude, laptop } = await connect(t, { plans, env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
  await laptop.init(['--sources', 'hooks']);
  laptop.edit((settings) => delete settings.hooks.StopFailure);
  for (const [index, [expected, , env]] of cases.entries()) {
    const id = randomUUID();
    const command = ['claude', '-p', prompt(`case-${index}`), '--session-id', id];
    const { stdout } = await claude.start('unshare', withEtc(ANY_POLICY, command), { env }).done;
    await eventually(async () => {
      const { state, reason, ended } = await lookUp(sidecar, id);
      assert.deepEqual([state, reason, ended], ['failed', expected, true], `case ${index}: ${stdout}`);
    });
  }
});

test('through a relay, the gateway gets the same verdict and cost', async (t) => {
  const gateway = await startSidecar(t);
  const { claude } = await connect(
    t,
    { plans: { work: [bash('true')] }, allow: ['Bash'] },
    { VITALS_RELAY_URL: gateway.url },
  );
  const id = randomUUID();
  await claude.print(prompt('work'), '--session-id', id).done;
  await eventually(async () => {
    const { state, ended, usage, attempts } = await lookUp(gateway, id);
    assert.deepEqual(
      [state, ended, usage.cost_usd, attempts.map(({ plugin }) => plugin)],
      ['outcome_unknown', true, 0.0222, [true]],
    );
  });
});

test('run uses it, and its budget stops a second Claude Code that the agent starts', async (t) => {
  const spend = { ...bash('touch spent'), usage: { output_tokens: 50_000 } };
  const plans = { work: [bash(`claude -p '${prompt('nested')}'`)], nested: [bash('sleep 0.5'), spend] };
  const claude = await prepareClaude(t, { plans, allow: ['Bash'] });
  const json = join(claude.home, 'report.json');
  const args = ['run', '--embedded', '--budget-usd', '0.5', '--json', json, '--', 'claude', '-p', prompt('work')];
  const { code, stderr } = await runCli(args, { env: claude.env, cwd: claude.cwd });
  assert.equal(code, 19, stderr);
  assert.equal((await claude.start('ls', []).done).stdout, '');
});
