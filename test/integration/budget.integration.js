import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { commitAll, writeFiles } from '../support/checks.js';
import { telemetryEnv } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { createJob } from '../support/github-runner.js';
import { createLaptop } from '../support/laptop.js';
import { bash, prompt } from '../support/model-stub.js';
import { JOB_PLANS, prepareJob, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

const BUDGET = ['--budget-usd', '1'];
const DEAR = { usage: { output_tokens: 100_000 } };
const plans = {
  ...JOB_PLANS,
  endless: [{ ...bash('true'), ...DEAR }, ...JOB_PLANS.spends],
  dear: [DEAR],
  nests: [bash(`claude -p '${prompt('dear')}'`)],
  nestsBare: [bash(`claude --bare -p '${prompt('dear')}'`)],
  moves: [{ tools: [['EnterWorktree', { name: 'fix' }]] }, bash('echo false > test.sh')],
};

const run = (claude, plan, flags) => startRun(claude, { flags, command: ['claude', '-p', prompt(plan)] }).done;

for (const mode of [[], ['--program']]) {
  const name = ['run', ...mode].join(' ');

  test(`${name} with a budget and no other flag stops an agent that overspends, and fails one that has`, async (t) => {
    const claude = await prepareJob(t, { plans });
    assert.equal(verdictOf(await run(claude, 'endless', [...mode, ...BUDGET])), '19 failed budget_exceeded');
    assert.ok(claude.model.requests.length < 100);
    assert.equal((await run(claude, 'dear', [...mode, ...BUDGET])).code, 19);
    assert.equal((await run(claude, 'works', [...mode, ...BUDGET])).code, 0);
  });

  test(`${name} with a budget counts a claude that the agent starts, and does not pass one that it cannot see`, async (t) => {
    const claude = await prepareJob(t, { plans });
    assert.equal((await run(claude, 'nests', [...mode, ...BUDGET])).code, 19);
    const { code, report, stderr } = await run(claude, 'nestsBare', [...mode, ...BUDGET]);
    assert.deepEqual([code, report.run.cost_complete], [22, false], stderr);
    assert.match(report.run.why, /budget may not have held, since .* sent (nothing|no telemetry)/);
    assert.equal((await run(claude, 'nests', mode)).code, 0);
  });

  test(`${name} does not pass an agent whose work is in a worktree`, async (t) => {
    const claude = await prepareJob(t, { plans });
    commitAll(writeFiles({ 'test.sh': 'true' }, claude.cwd));
    const result = await run(claude, 'moves', [...mode, '--check', 'tests=sh test.sh']);
    assert.deepEqual([result.code, /work is in the worktree/.test(result.stderr)], [10, true]);
  });
}

test('gate with a budget fails a session that is over it, and one whose cost is unknown', async (t) => {
  const [sidecar, claude] = await Promise.all([startSidecar(t), prepareJob(t, { plans })]);
  await createLaptop({ url: sidecar.url, claude }).init(['--sources', 'hooks', '--no-plugin']);
  async function gate(plan, env) {
    const id = randomUUID();
    await claude.start('claude', ['-p', prompt(plan), '--session-id', id], { env }).done;
    return (await claude.start('node', [CLI, 'gate', id, '--url', sidecar.url, ...BUDGET]).done).code;
  }
  const seen = telemetryEnv(sidecar.url);
  assert.deepEqual([await gate('works', seen), await gate('dear', seen), await gate('works')], [0, 19, 22]);
});

test("the Action's budget stops the agent and holds in a step that turns telemetry off", async (t) => {
  async function gated(plan, stepEnv) {
    const claude = await prepareJob(t, { plans });
    const job = createJob(claude);
    await job.uses('connect', { 'budget-usd': '1' });
    await job.run(`claude -p '${prompt(plan)}' </dev/null`, stepEnv);
    const { outputs } = await job.uses('gate');
    assert.ok(claude.model.requests.length < 100);
    return outputs['exit-code'];
  }
  const silent = { CLAUDE_CODE_ENABLE_TELEMETRY: '0' };
  assert.deepEqual([await gated('works'), await gated('endless'), await gated('dear', silent)], ['0', '19', '19']);
});
