// The real Claude Code with its sandbox on, which blocks http hooks.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { prepareClaude, REPLIED } from '../support/claude.js';
import { connectClaude } from '../support/connected-claude.js';
import { createLaptop, startProxy, writeJson } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { MAKES_REPORT, sdkProgram, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const sandbox = { enabled: true, enableWeakerNestedSandbox: true };
const plans = { main: [bash('echo done > report.md')] };

for (const place of ['user', 'project', '--settings']) {
  test(`run passes a good job, and hears every hook, with the sandbox on in the ${place} settings`, async (t) => {
    const claude = await prepareClaude(t, { plans, allow: ['Bash'], settings: place === 'user' ? { sandbox } : {} });
    if (place === 'project') writeJson(join(claude.cwd, '.claude', 'settings.json'), { sandbox });
    const args = place === '--settings' ? [place, JSON.stringify({ sandbox })] : [];
    const result = await startRun(claude, { flags: MAKES_REPORT, args }).done;
    assert.deepEqual([verdictOf(result), result.report.delivery], ['0 complete verified', 'healthy']);
  });
}

test('run --program hears every hook of a program that turns the sandbox on itself', async (t) => {
  const claude = await prepareClaude(t, { plans });
  const command = sdkProgram({ rounds: [['main']], options: { sandbox } });
  const result = await startRun(claude, { flags: ['--program', ...MAKES_REPORT], command }).done;
  assert.deepEqual([verdictOf(result), result.report.delivery], ['0 complete verified', 'healthy']);
});

test('init carries the hooks past the sandbox without widening it, and a terminal shows no dialog', async (t) => {
  const rig = await connectClaude(t, { settings: { sandbox } });
  assert.deepEqual(rig.laptop.read().sandbox, sandbox);
  assert.equal((await rig.laptop.doctor()).delivery, 'healthy');
  await rig.claude.open('--session-id', rig.id);
  await rig.claude.type(prompt('work'));
  await rig.claude.sees(REPLIED);
  await rig.reaches({ state: 'outcome_unknown', delivery: 'delivered' });
});

test('under the scrub of variables, hooks by the socket arrive, and doctor names it for those that need a token', async (t) => {
  const env = { VITALS_TOKEN: 'a-token-that-is-long-enough' };
  const sidecar = await startSidecar(t, { env });
  const laptop = createLaptop({ claude: await prepareClaude(t), env: { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: '1' } });
  await laptop.init(['--url', sidecar.url], env);
  assert.deepEqual((await laptop.doctor()).codes, []);

  await laptop.init(['--url', (await startProxy(t, () => sidecar.url)).url], env);
  assert.deepEqual((await laptop.doctor()).codes, ['token_scrubbed']);
});
