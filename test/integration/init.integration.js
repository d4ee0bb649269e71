import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CLAUDE_BINARY, CLAUDE_VERSION, prepareClaude } from '../support/claude.js';
import { CLI, runCli } from '../support/cli.js';
import { connectClaude } from '../support/connected-claude.js';
import { createLaptop, onPath } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { deadUrl } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const made = ({ claude }, name = 'made') => existsSync(join(claude.cwd, name));

test('on 2.1.81, init loses no setting, where one newer event would lose them all', async (t) => {
  const settings = {
    env: { MINE: 'mine' },
    hooks: { Stop: [{ hooks: [{ type: 'command', command: 'touch "hook-$MINE"' }] }] },
  };
  const binary = onPath('claude-2.1.81');
  const rig = await connectClaude(t, { binary, settings });
  await rig.run();
  assert.ok(made(rig), 'the permission still holds');
  assert.ok(made(rig, 'hook-mine'), "the user's hook and variable still hold");
  await rig.reaches({ delivery: 'delivered', state: 'outcome_unknown', claude_code_version: '2.1.81' });
  const { delivery, codes } = await rig.laptop.doctor();
  assert.deepEqual([delivery, codes], ['delivered', ['telemetry_untried']]);

  const misled = await connectClaude(t, { binary, settings, init: ['--claude-version', '2.1.88'] });
  await misled.run();
  assert.deepEqual([made(misled), made(misled, 'hook-mine')], [false, false]);
});

test('on 2.1.81, no log event is sent without a protocol, as doctor says', async (t) => {
  const rig = await connectClaude(t, { binary: onPath('claude-2.1.81') });
  rig.laptop.edit(({ env }) => delete env.OTEL_EXPORTER_OTLP_PROTOCOL);
  await rig.start().done;
  assert.deepEqual(
    rig.relay.requests.filter(({ path }) => path === '/v1/logs'),
    [],
  );
  assert.deepEqual((await rig.laptop.doctor()).codes, ['no_protocol']);
});

test("a gateway gets an owned, delivered session by the laptop's token, and no hook's content", async (t) => {
  const rig = await connectClaude(t, { remote: true, env: { VITALS_TOKEN: 'a%2F+b=' } });
  await rig.run();
  rig.assertEveryHookSucceeded();
  await rig.reaches({ delivery: 'delivered', state: 'outcome_unknown', owner: 'login' });
  const hooks = rig.relay.requests
    .filter(({ path }) => path === '/v1/hooks' || path === '/v1/plugin')
    .map(({ body }) => body)
    .join();
  assert.match(hooks, /"tool":"Bash"/);
  assert.match(hooks, /SessionStart.*UserPromptSubmit.*SessionEnd/);
  assert.doesNotMatch(hooks, /CANARY/);
});

for (const [name, remote] of [
  ['curl', false],
  ['claude-vitals hook', true],
]) {
  test(`the breaker stops the agent through ${name}`, async (t) => {
    const rig = await connectClaude(t, {
      remote,
      init: ['--transport', 'command'],
      env: { VITALS_BUDGET_USD: '0.015', VITALS_BUDGET_ENFORCE: 'true' },
      steps: [bash('true'), bash('sleep 5'), bash('touch made')],
    });
    await rig.start().done;
    await rig.reaches({ state: 'failed', reason: 'budget_exceeded' });
    assert.equal(made(rig), false);
  });
}

test('with the sidecar down, commands are silent and the work is done', async (t) => {
  const claude = await prepareClaude(t, { plans: { work: [bash('touch made')] }, allow: ['Bash'] });
  await createLaptop({ url: await deadUrl(), claude }).init();
  const { code, stderr } = await claude.print(prompt('work')).done;
  assert.deepEqual([code, stderr, made({ claude })], [0, '', true]);
});

for (const [answer, written] of [
  ['y', true],
  ['Enter', false],
  ['C-d', false],
]) {
  test(`at a terminal, ${answer} ${written ? 'writes' : 'does not write'} the change`, async (t) => {
    const claude = await prepareClaude(t);
    const laptop = createLaptop({ claude });
    const init = ['node', CLI, 'init', '--url', await deadUrl(), '--managed-dir', laptop.managedDir];
    claude.launch('sh', '-c', '"$@"; sleep 100', 'sh', ...init);
    await claude.sees(/Write this\?/);
    claude.key(answer);
    claude.key('Enter');
    await claude.sees(written ? /Written\./ : /Nothing was written/);
    assert.equal('hooks' in laptop.read(), written);
  });
}

for (const [version, binary] of [
  [CLAUDE_VERSION, CLAUDE_BINARY],
  ['2.1.81', onPath('claude-2.1.81')],
]) {
  test(`${version}: the labels of managed settings leave the shell's owner in place`, async (t) => {
    const sidecar = await startSidecar(t, { env: { VITALS_TOKEN: 'fleet-token' } });
    const labels = { team: 'Büro 文档 100%', workload: 'docs' };
    const flags = ['--url', sidecar.url, '--claude-version', version, '--labels', `team=${labels.team},workload=docs`];
    const { stdout } = await runCli(['init', '--managed', ...flags], { env: { VITALS_TOKEN: 'fleet-token' } });
    // Any settings file's variables replace the shell's.
    const env = { OTEL_RESOURCE_ATTRIBUTES: 'owner=on-call' };
    const claude = await prepareClaude(t, { binary, env, settings: JSON.parse(stdout) });
    assert.equal((await claude.print('hello').done).code, 0);
    const [session] = (await sidecar.get('/v1/sessions', { authorization: 'Bearer fleet-token' })).body.sessions;
    assert.deepEqual([session.owner, session.labels], ['on-call', labels]);
  });
}
