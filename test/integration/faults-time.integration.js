import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { acknowledged, allSessions, detailOf, PATIENT, startProbed } from '../faults/rig.js';
import { eventually } from '../support/eventually.js';
import { logRecord, logs } from '../support/normalizer.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';

const SESSIONS = 40;
const STALL_AFTER_MS = 8000;
const HOUR_MS = 3_600_000;
const TOOL = { tool_name: 'Bash', tool_use_id: 'call' };

/** Each resolves to the sidecar that then runs. */
const ABSENCES = {
  async 'a stop'(sidecar, restart) {
    await sidecar.stop();
    return sleep(STALL_AFTER_MS).then(restart);
  },
  async 'a kill'(sidecar, restart) {
    await sidecar.stop('SIGKILL');
    return sleep(STALL_AFTER_MS).then(restart);
  },
  async 'a suspension'(sidecar) {
    sidecar.child.kill('SIGSTOP');
    await sleep(STALL_AFTER_MS);
    sidecar.child.kill('SIGCONT');
    return sidecar;
  },
  'a clock set an hour ahead': (sidecar) => sidecar.moveClock(HOUR_MS).then(() => sidecar),
};

async function startWorking(t) {
  const backend = await startOtlpReceiver(t);
  const env = { ...backend.env, VITALS_STALL_AFTER: `${STALL_AFTER_MS / 1000}s` };
  const sidecar = await startProbed(t, { env });
  // In one request, so that on a busy machine the first have not stalled by the time that the last begin.
  const prompts = Array.from({ length: SESSIONS }, (_, i) =>
    logRecord('user_prompt', { 'session.id': `session-${i}` }),
  );
  assert.equal((await sidecar.post('/v1/logs', logs(...prompts))).status, 200);
  const entered = (state) => backend.transitions().filter((transition) => transition.state === state);
  return { sidecar, entered, restart: () => startProbed(t, { env, dataDir: sidecar.dataDir }) };
}

/** Progress is made again until it stalls, since on a loaded machine the sidecar may miss a heartbeat for real. */
function stallsAfterProgress(sidecar, session) {
  let calls = 0;
  return eventually(async () => {
    const { state } = await detailOf(sidecar, session);
    if (calls === 0 || state === 'uncertain') {
      await acknowledged(sidecar, session, 'PreToolUse', { ...TOOL, tool_use_id: `call-${++calls}` });
    }
    assert.equal(state, 'stalled');
  }, PATIENT);
}

describe('a gap in our own uptime', { concurrency: true }, () => {
  for (const [name, beAbsent] of Object.entries(ABSENCES)) {
    test(`after ${name} silent sessions are uncertain, and only a silence that we then watch is a stall`, async (t) => {
      const { entered, restart, ...before } = await startWorking(t);
      const sidecar = await beAbsent(before.sidecar, restart);
      await eventually(() => assert.ok(entered('uncertain').length + entered('stalled').length >= SESSIONS), PATIENT);
      assert.deepEqual(entered('stalled'), []);
      assert.deepEqual(
        (await allSessions(sidecar)).map(({ state, reason }) => `${state} ${reason}`),
        Array(SESSIONS).fill('uncertain monitor_gap'),
      );
      await stallsAfterProgress(sidecar, 'session-0');
    });
  }

  test('after a clock set an hour back nothing stalls falsely, and a silence that we then watch is a stall', async (t) => {
    const { sidecar, entered } = await startWorking(t);
    await sidecar.moveClock(-HOUR_MS);
    await stallsAfterProgress(sidecar, 'session-0');
    await eventually(() => assert.equal(entered('stalled').length, 1));
  });
});
