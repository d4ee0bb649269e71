// `gate` and `verify` after a real Claude Code that something else started.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { agentOptions } from '#dist/index.js';
import { CLI } from '../support/cli.js';
import { prompt } from '../support/model-stub.js';
import { MAKES_REPORT, prepareJob } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';

async function prepare(t) {
  const [sidecar, claude] = await Promise.all([startSidecar(t), prepareJob(t)]);
  const settings = JSON.stringify(agentOptions({ url: sidecar.url }).settings);
  return {
    async session(plan, ...args) {
      const id = randomUUID();
      await claude.print(prompt(plan), '--session-id', id, '--settings', settings, ...args).done;
      return id;
    },
    async vitals(...args) {
      const { code, stderr } = await claude.start('node', [CLI, ...args, '--url', sidecar.url]).done;
      return `${code} ${stderr.trim()}`;
    },
  };
}

test('gate fails a session that only talked, passes one that worked, and knows what it raised', async (t) => {
  const { session, vitals } = await prepare(t);
  assert.match(
    await vitals('gate', await session('talks'), ...MAKES_REPORT),
    /^10 .*outcome_missing.*FAILED {2}report/s,
  );
  const id = await session('stumbles');
  assert.match(await vitals('gate', id, ...MAKES_REPORT), /^0 .*complete \(verified\)/);
  assert.match(await vitals('gate', id, '--fail-on', 'looping'), /^19 .*the run raised looping/s);
});

test('verify and gate both fail a session that failed, though its check passes', async (t) => {
  const { session, vitals } = await prepare(t);
  const id = await session('refused');
  assert.match(
    await vitals('verify', '--session-id', id, '--check', 'a=true'),
    /^11 .*is failed \(authentication_failed\)/,
  );
  assert.match(await vitals('gate', id), /^11 .*failed \(authentication_failed\).*repair the credentials/s);
});

test("with no hooks, the agent's exit code ends the session at once", async (t) => {
  const { session, vitals } = await prepare(t);
  const id = await session('works', '--bare');
  assert.match(await vitals('gate', id, '--wait', '0'), /^16 .*has not ended.*--exit-code/s);
  assert.match(await vitals('gate', id, '--exit-code', '0', ...MAKES_REPORT), /^0 .*complete \(verified\)/);
});
